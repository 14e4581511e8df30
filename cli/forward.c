// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * forward.c - passes signals on to the command, unless it has got them itself.
 *
 * A signal does not say whether it was sent to us alone, or to our whole process group or cgroup.
 * So an idle witness stands beside the command, and forwards those that it did not receive too.
 */
#include "forward.h"

#include <errno.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base.h"

/* A service manager signals its processes one after another. */
#define WITNESS_PATIENCE_NS 50000000

struct sighting {
	int signal;
	pid_t sender;
};

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
static volatile sig_atomic_t channel = -1;
static pid_t witness;

static void tell_witness(int signal, siginfo_t *info, void *context)
{
	struct sighting sighting = { signal, info->si_pid };
	int saved = errno;

	(void)context;
	send(channel, &sighting, sizeof(sighting), MSG_NOSIGNAL | MSG_DONTWAIT);
	errno = saved;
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

/* From now on these signals do not end us, so that we can save the command's end. */
int forward_begin(pid_t command)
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
	close(ends[1]);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaction(forwarded[i], &action, NULL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return witness < 0 ? -1 : 0;
}

/* Before the command is reaped, while its id is still its own. */
void forward_end(void)
{
	if (witness <= 0)
		return;
	kill(witness, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(witness, NULL, 0));
	witness = 0;
}
