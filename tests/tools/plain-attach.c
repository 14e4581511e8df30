// SPDX-License-Identifier: GPL-2.0-or-later
/* plain-attach PID: as a client of the library does, which tells the module of no sites to trap. */
#include <err.h>
#include <rrctl.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct rrctl_error error;

	if (argc != 2)
		errx(2, "usage: plain-attach PID");
	if (rrctl_process_attach(strtol(argv[1], NULL, 10), NULL, &error))
		errx(1, "%s", error.message);
	return 0;
}
