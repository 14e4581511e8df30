// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * forward.c - passes signals on to the command, unless it has got them itself.
 *
 * A signal does not say whether it was sent to us alone, or to our whole process group or cgroup.
 * So an idle witness stands beside the command, and forwards those that it did not receive too.
 */
#include "forward.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base.h"

/* A service manager signals its processes one after another. */
#define WITNESS_PATIENCE_NS 50000000
#define SUSPEND_PATIENCE_MS 1000

struct sighting {
	int signal;
	pid_t sender;
};

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
static volatile sig_atomic_t channel = -1, doorbell = -1, followed;
static sigset_t interrupting;
static atomic_int interruption;
static pid_t witness;

static void tell_witness(int signal, siginfo_t *info, void *context)
{
	struct sighting sighting = { signal, info->si_pid };
	int saved = errno;

	(void)context;
	send(channel, &sighting, sizeof(sighting), MSG_NOSIGNAL | MSG_DONTWAIT);
	if (sigismember(&interrupting, signal)) {
		interruption = signal;
		eventfd_write(doorbell, 1);
	}
	errno = saved;
}

static bool command_is_running(void)
{
	siginfo_t info = {};

	return followed &&
	       !waitid(P_PID, followed, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) &&
	       !info.si_pid;
}

/* The shell takes the terminal back as soon as we stop, so the command has to be done with it. */
static void suspend_after_command(int signal)
{
	struct sigaction ours, plain = { .sa_handler = SIG_DFL };
	int saved = errno;

	for (int i = 0; i < SUSPEND_PATIENCE_MS && command_is_running(); i++)
		poll(NULL, 0, 1);
	sigaction(signal, &plain, &ours);
	raise(signal);
	sigaction(signal, &ours, NULL);
	errno = saved;
}

static void follow_suspension(pid_t command)
{
	struct sigaction old, action = { .sa_handler = suspend_after_command,
					 .sa_flags = SA_RESTART | SA_NODEFER };

	followed = command;
	if (!sigaction(SIGTSTP, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(SIGTSTP, &action, NULL);
}

static void __attribute__((__noreturn__)) be_witness(int sightings, pid_t command)
{
	struct sighting sighting;
	int pidfd;

	/* Whoever signals rrctl by name means the recorder. */
	prctl(PR_SET_NAME, "signal-witness");
	dup2(sightings, 0);
	closefrom(1);
	pidfd = pidfd_open(command, 0);
	while (TEMP_FAILURE_RETRY(read(0, &sighting, sizeof(sighting))) == sizeof(sighting)) {
		struct timespec patience = { .tv_nsec = WITNESS_PATIENCE_NS };
		sigset_t only;

		sigemptyset(&only);
		sigaddset(&only, sighting.signal);
		if (sigtimedwait(&only, NULL, &patience) < 0 && sighting.sender != command)
			pidfd_send_signal(pidfd, sighting.signal, NULL, 0);
	}
	_exit(0);
}

static void take_signal(int signal, const struct sigaction *action)
{
	struct sigaction old;

	sigaction(signal, action, &old);
	/* One that is ignored, as under nohup, is meant to end nothing. */
	if (old.sa_handler == SIG_DFL && signal != SIGUSR1 && signal != SIGUSR2)
		sigaddset(&interrupting, signal);
}

/*
 * From now on these signals do not end us, so that we can save the command's end. Those that ask
 * for an end ring the eventfd @bell. Other threads have to block them all.
 */
int forward_begin(pid_t command, int bell)
{
	struct sigaction action = { .sa_sigaction = tell_witness,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -1;
	sigemptyset(&action.sa_mask);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaddset(&action.sa_mask, forwarded[i]);
	sigprocmask(SIG_BLOCK, &action.sa_mask, &before);
	witness = fork();
	if (!witness)
		be_witness(ends[1], command);

	channel = ends[0];
	doorbell = bell;
	close(ends[1]);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		take_signal(forwarded[i], &action);
	follow_suspension(command);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return witness < 0 ? -1 : 0;
}

/* Before the command is reaped, while its id is still its own. */
void forward_end(void)
{
	int old = channel;

	channel = -1;
	doorbell = -1;
	followed = 0;
	cleanup_close(&old);
	if (witness <= 0)
		return;
	kill(witness, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
	witness = 0;
}

/* The last signal that asked for an end since the previous call, or 0. */
int forward_take_interruption(void)
{
	return atomic_exchange(&interruption, 0);
}
