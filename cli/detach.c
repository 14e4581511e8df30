// SPDX-License-Identifier: GPL-2.0-or-later
#include "options.h"
#include "report.h"

static int run(int argc, char **argv)
{
	struct rrctl_error error;
	int pid, status = parse_plain_command(argc, argv, &pid);

	if (status || !pid)
		return status;
	return rrctl_process_detach(pid, &error) ? report_error(&error) : 0;
}

const struct command detach_command = {
	.name = "detach",
	.arguments = "PID",
	.summary = "Stop recording a process and free its epochs, also after its death",
	.options = "",
	.run = run,
};
