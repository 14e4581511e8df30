// SPDX-License-Identifier: GPL-2.0-or-later
/* launch.c - runs a command so that neither it nor our caller notices that we are in between. */
#include "launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "forward.h"

#define EXIT_NOT_RELEASED 125

/* A full disk is an error like any other. */
static void take_signals(void)
{
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

/* Every run starts with the signals as we got them, not as an earlier run left ours. */
static pid_t fork_pristine(void)
{
	static struct sigaction inherited[NSIG];
	static bool known;
	sigset_t all, before;
	pid_t pid;

	for (int number = 1; !known && number < NSIG; number++)
		sigaction(number, NULL, &inherited[number]);
	known = true;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	pid = fork();
	for (int number = 1; !pid && number < NSIG; number++)
		sigaction(number, &inherited[number], NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return pid;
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

/* @bell is for forward_begin(). */
int launch_prepare(struct launch *launch, char **argv, int bell, struct rrctl_error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return rrctl_fail(error, "cannot start %s: %m", argv[0]);
	launch->pid = fork_pristine();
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
	take_signals();
	launch->pidfd = pidfd_open(launch->pid, 0);
	if (launch->pidfd < 0 || forward_begin(launch->pid, bell)) {
		rrctl_error_set(error, RRCTL_FAILED, "cannot start %s: %m", argv[0]);
		launch_cancel(launch);
		return -1;
	}
	return 0;
}

/*
 * Whoever is at the other end has to notice when the command closes a descriptor. All of our own
 * are close-on-exec, and we still need stderr.
 */
void launch_drop_inherited(void)
{
	int null __cleanup_close = open("/dev/null", O_RDWR | O_CLOEXEC);
	DIR *folder = opendir("/proc/self/fd");
	struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		int fd = atoi(entry->d_name);

		if (entry->d_name[0] == '.' || fd == STDERR_FILENO || fcntl(fd, F_GETFD))
			continue;
		if (fd < STDERR_FILENO)
			dup2(null, fd);
		else
			close(fd);
	}
	if (folder)
		closedir(folder);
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

	TEMP_FAILURE_RETRY(waitid(P_PID, launch->pid, &ignored, WEXITED | WNOWAIT));
	forward_end();
	cleanup_close(&launch->pidfd);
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
