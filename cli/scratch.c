// SPDX-License-Identifier: GPL-2.0-or-later
/* scratch.c - a temporary folder, and a child that removes it once its parent has let go. */
#include "scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#define OPEN_FOLDERS 4

static int remove_entry(const char *path, const struct stat *status __attribute__((__unused__)),
			int type __attribute__((__unused__)),
			struct FTW *place __attribute__((__unused__)))
{
	remove(path);
	return 0;
}

static void __attribute__((__noreturn__)) await_and_remove(const char *path, int leash)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	dup2(leash, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	(void)!read(STDIN_FILENO, &byte, 1);
	_exit(nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT));
}

int scratch_init(struct scratch *scratch, struct rrctl_error *error)
{
	const char *folder = getenv("TMPDIR");
	int ends[2];

	folder = folder && folder[0] == '/' ? folder : "/tmp";
	if (asprintf(&scratch->path, "%s/rrctl-XXXXXX", folder) < 0) {
		scratch->path = NULL;
		return rrctl_fail_memory(error);
	}
	if (pipe2(ends, O_CLOEXEC))
		return rrctl_fail(error, "cannot make a pipe: %m");
	scratch->leash = ends[1];
	scratch->janitor = mkdtemp(scratch->path) ? fork() : -1;
	if (!scratch->janitor)
		await_and_remove(scratch->path, ends[0]);
	if (scratch->janitor < 0) {
		rrctl_error_set(error, RRCTL_FAILED, "cannot make a folder in %s: %m", folder);
		rrctl_error_hint(error, "name another in TMPDIR");
		close(ends[1]);
	}
	close(ends[0]);
	return scratch->janitor < 0 ? -1 : 0;
}

void scratch_deinit(struct scratch *scratch)
{
	if (scratch->janitor > 0) {
		close(scratch->leash);
		while (waitpid(scratch->janitor, NULL, 0) < 0 && errno == EINTR)
			;
	}
	free(scratch->path);
}
