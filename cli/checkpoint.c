// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>

#include "options.h"
#include "report.h"

static int run(int argc, char **argv)
{
	int pid, status = parse_plain_command(argc, argv, &pid);
	struct rrctl_error error;
	uint64_t epoch;

	if (status || !pid)
		return status;
	if (rrctl_process_checkpoint(pid, &epoch, &error))
		return report_error(&error);
	printf("%" PRIu64 "\n", epoch);
	return 0;
}

const struct command checkpoint_command = {
	.name = "checkpoint",
	.arguments = "PID",
	.summary = "End a process's epoch now, and print the new one's number",
	.options = "",
	.run = run,
};
