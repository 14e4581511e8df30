// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits for a signal, and then for another thread, without making any system call. */
#include "subject.h"

static volatile sig_atomic_t released;

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	released = 1;
}

static void *release_later(void *unused)
{
	usleep(100000);
	released = 2;
	return unused;
}

int main(void)
{
	pthread_t other;

	handle(SIGALRM, on_alarm, 0);
	ualarm(100000, 0);
	while (released != 1)
		;
	other = start_thread(release_later, NULL);
	while (released != 2)
		;
	puts("released");
	return pthread_join(other, NULL);
}
