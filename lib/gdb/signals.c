// SPDX-License-Identifier: GPL-2.0-or-later
/* signals.c - gdb's protocol has numbers of its own for signals. */
#include "gdb/session.h"

#define FIRST_REAL_TIME 32
#define LAST_REAL_TIME 64

int rrctl_signal_for_gdb(int signal)
{
	static const uint8_t others[FIRST_REAL_TIME] = {
		[SIGBUS] = 10,	[SIGUSR1] = 30, [SIGUSR2] = 31, [SIGSTKFLT] = 143,
		[SIGCHLD] = 20, [SIGCONT] = 19, [SIGSTOP] = 17, [SIGTSTP] = 18,
		[SIGURG] = 16,	[SIGIO] = 23,	[SIGPWR] = 32,	[SIGSYS] = 12,
	};

	if (signal < FIRST_REAL_TIME)
		return others[signal] ?: signal;
	if (signal == FIRST_REAL_TIME || signal == LAST_REAL_TIME)
		return signal == FIRST_REAL_TIME ? 77 : 78;
	return signal + 12;
}
