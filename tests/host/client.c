// SPDX-License-Identifier: GPL-2.0-or-later
/* A user of the public library, in C that is also C++: prints a recording's command and epochs. */
#include <rrctl.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	struct rrctl_recording *recording;
	struct rrctl_error error;
	int failed;

	if (argc != 2)
		return 2;
	recording = rrctl_recording_open(argv[1], &error);
	failed = !recording || rrctl_recording_verify(recording, NULL, &error);
	if (failed)
		printf("failed: %s\n", error.message);
	else
		printf("%s %zu\n", rrctl_recording_property(recording, "argument", 0),
		       rrctl_recording_epoch_count(recording));
	rrctl_recording_close(recording);
	return failed ? error.status : RRCTL_OK;
}
