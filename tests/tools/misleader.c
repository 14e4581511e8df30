// SPDX-License-Identifier: GPL-2.0-or-later
/* misleader COMMAND...: records it, and tells the module that the mark of "marked" is an RDRAND. */
#include <err.h>
#include <sys/wait.h>

#include "util/error.h"

static size_t find_mark(void *context, int fd, uint64_t *offsets, size_t room)
{
	static char bytes[65536];
	ssize_t size = pread(fd, bytes, sizeof(bytes), 0);
	const char *mark = size > 0 ? memmem(bytes, size, context, strlen(context)) : NULL;

	if (!mark || !room)
		return 0;
	*offsets = mark - bytes;
	return 1;
}

int main(int argc, char **argv)
{
	struct rrctl_record_options options = { .size = sizeof(options),
						.keep_epochs = 1,
						.flags = RRCTL_RECORD_FINDS_SITES };
	struct rrctl_error error;
	struct rrctl_recorder *recorder = rrctl_recorder_create(&error);
	int go[2], status;
	pid_t pid;

	if (argc < 2 || !recorder || pipe(go))
		errx(1, "cannot begin");
	pid = fork();
	if (!pid) {
		if (read(go[0], &status, 1) == 1)
			execv(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	if (rrctl_recorder_start(recorder, pid, &options, &error) || write(go[1], "", 1) != 1 ||
	    rrctl_recorder_serve_sites(recorder, find_mark, "\xf4\xc7MARK", &error))
		errx(1, "%s", error.message);
	return waitpid(pid, &status, 0) != pid || status;
}
