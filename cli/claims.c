// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * claims.c - tells the next watch which rings a killed one has left, since a dead process is in no
 * cgroup. A claim is a hidden link in the folder of exports, whose target is the claimant's pid.
 */
#include "claims.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "util/base.h"

#define PREFIX ".ring-"

struct path {
	char text[PATH_MAX];
};

/* The time tells it from a recording of the same number, before the module was last loaded. */
static struct path path_of(const char *folder, const struct rrctl_state *first)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/" PREFIX "%llu-%llu", folder, first->recording,
		 first->since_ns);
	return path;
}

/* Returns the claimant's pid, or 0 if there is no claim. */
static int claimant_of(const char *path)
{
	char text[16] = "";

	return readlink(path, text, sizeof(text) - 1) > 0 ? (int)strtol(text, NULL, 10) : 0;
}

static bool has_gone(int pid)
{
	return pid > 0 && kill(pid, 0) && errno == ESRCH;
}

/* If that fails, all that is lost is the ring's export after a kill. */
void claim_make(const char *folder, const struct rrctl_state *first)
{
	struct path path = path_of(folder, first);
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", getpid());
	unlink(path.text);
	if (symlink(pid, path.text))
		return;
}

void claim_drop(const char *folder, const struct rrctl_state *first)
{
	unlink(path_of(folder, first).text);
}

/* In a container, each watch may have the same pid. */
bool claim_is_orphaned(const char *folder, const struct rrctl_state *first)
{
	int pid = claimant_of(path_of(folder, first).text);

	return pid == getpid() || has_gone(pid);
}

/* Removes the orphans that nobody has taken over. */
void claims_sweep(const char *folder)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	struct path path;

	while (listing && (entry = readdir(listing))) {
		snprintf(path.text, sizeof(path.text), "%s/%s", folder, entry->d_name);
		if (!strncmp(entry->d_name, PREFIX, strlen(PREFIX)) &&
		    has_gone(claimant_of(path.text)))
			unlink(path.text);
	}
	if (listing)
		closedir(listing);
}
