// SPDX-License-Identifier: GPL-2.0-or-later
/* typist [AWAITED TYPED]...: talks to bash on a terminal, and prints all that appears there. */
#include <pty.h>

#include "subject.h"

static char screen[1 << 16];
static size_t shown;

static bool read_more(int terminal)
{
	ssize_t got = read(terminal, screen + shown, sizeof(screen) - 1 - shown);

	if (got <= 0)
		return false;
	CHECK(write(STDOUT_FILENO, screen + shown, got) == got);
	shown += got;
	return true;
}

int main(int argc, char **argv)
{
	const char *seen = screen;
	int terminal;
	pid_t shell = forkpty(&terminal, NULL, NULL, NULL);

	CHECK(shell >= 0 && argc % 2);
	if (!shell) {
		/* Whatever runs the tests may have been ignoring these. */
		signal(SIGINT, SIG_DFL);
		signal(SIGTSTP, SIG_DFL);
		setenv("PS1", "prompt> ", 1);
		setenv("HISTFILE", "", 1);
		execlp("bash", "bash", "--norc", "--noediting", "-i", NULL);
		_exit(127);
	}
	for (int i = 1; i < argc; i += 2) {
		while (!strstr(seen, argv[i]))
			CHECK(read_more(terminal));
		seen = strstr(seen, argv[i]) + strlen(argv[i]);
		CHECK(write(terminal, argv[i + 1], strlen(argv[i + 1])) >= 0);
	}
	while (read_more(terminal))
		;
	await_success(shell);
	return 0;
}
