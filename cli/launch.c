// SPDX-License-Identifier: GPL-2.0-or-later
/* launch.c - runs a command so that neither it nor our caller notices that we are in between. */
#include "launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define EXIT_NOT_RELEASED 125

static volatile sig_atomic_t child;

/* What the terminal sends, the command has got too. */
static void forward(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (child > 0 && info->si_code <= 0 && info->si_pid != child)
		kill(child, signal);
	errno = saved;
}

/* We outlive the command, in order to save its end. A full disk is an error like any other. */
static void take_signals(void)
{
	static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_sigaction = forward, .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaction(forwarded[i], &action, NULL);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

static void __attribute__((__noreturn__)) await_release(int gate, char **argv)
{
	int reason;
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_NOT_RELEASED);
	execvp(argv[0], argv);
	reason = errno;
	send(gate, &reason, sizeof(reason), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RELEASED);
}

int launch_prepare(struct launch *launch, char **argv, struct rrctl_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return rrctl_fail(error, "cannot start %s: %m", argv[0]);
	launch->pid = fork();
	if (!launch->pid) {
		close(ends[0]);
		await_release(ends[1], argv);
	}
	if (launch->pid < 0)
		rrctl_error_set(error, RRCTL_FAILED, "cannot start %s: %m", argv[0]);
	close(ends[1]);
	if (launch->pid < 0) {
		close(ends[0]);
		return -1;
	}
	launch->gate = ends[0];
	child = launch->pid;
	take_signals();
	return 0;
}

/* Returns 0 once the command runs, or the errno of its exec. */
int launch_release(struct launch *launch)
{
	int reason = 0;

	if (write(launch->gate, "", 1) == 1 &&
	    TEMP_FAILURE_RETRY(read(launch->gate, &reason, sizeof(reason))) != sizeof(reason))
		reason = 0;
	close(launch->gate);
	return reason;
}

void launch_cancel(struct launch *launch)
{
	close(launch->gate);
	launch_wait(launch);
}

int launch_wait(struct launch *launch)
{
	siginfo_t ignored;
	int status = 0;

	/* Signals stop being forwarded while the id is still the command's. */
	TEMP_FAILURE_RETRY(waitid(P_PID, launch->pid, &ignored, WEXITED | WNOWAIT));
	child = 0;
	TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0));
	return status;
}

/* Dies of the same signal, without a core of our own, or else returns the status to exit with. */
int exit_like(int wait_status)
{
	int number = WTERMSIG(wait_status);
	sigset_t only;

	if (WIFEXITED(wait_status))
		return WEXITSTATUS(wait_status);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return 128 + number;
}
