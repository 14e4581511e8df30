// SPDX-License-Identifier: GPL-2.0-or-later
/* shelf.c - names watch's exports, and keeps them within their room on the disk. */
#include "shelf.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "report.h"

#define DATE "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
#define PATTERN "?*.?*." DATE "T[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]Z.[0-9]*.rrctl"

/* A process chooses its own name, so little of that is trusted. */
void shelf_name(struct shelved *file, const char *program, const char *cause, uint64_t utc_ns,
		unsigned int pid)
{
	time_t seconds = utc_ns / NS_PER_SECOND;
	char safe[32], date[20];
	struct tm parts;

	snprintf(safe, sizeof(safe), "%s", program[0] ? program : "_");
	for (char *next = safe; *next; next++) {
		if (!isalnum((unsigned char)*next) && (next == safe || *next != '-'))
			*next = '_';
	}
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &parts));
	snprintf(file->name, sizeof(file->name), "%s.%.32s.%s.%03uZ.%u.rrctl", safe, cause, date,
		 (unsigned int)(utc_ns % NS_PER_SECOND / 1000000), pid);
}

bool shelf_is_ours(const char *name)
{
	return strlen(name) < sizeof(((struct shelved *)NULL)->name) &&
	       !fnmatch(PATTERN, name, FNM_PERIOD);
}

static size_t failure_length(const struct shelved *file)
{
	return strchr(strchr(file->name, '.') + 1, '.') + 1 - file->name;
}

static int by_failure(const struct shelved *a, const struct shelved *b)
{
	return strncmp(a->name, b->name, failure_length(a));
}

static int by_age(const void *one, const void *other)
{
	const struct shelved *a = one, *b = other;

	return compare_u64(a->modified_ns, b->modified_ns) ?: strcmp(a->name, b->name);
}

static int by_failure_and_age(const void *one, const void *other)
{
	return by_failure(one, other) ?: by_age(one, other);
}

/*
 * Puts the files in the order in which they are to go: repeats of a failure, and then the first of
 * each, both oldest first. Returns how many have to. One always stays.
 */
size_t shelf_choose(struct shelved *files, size_t count, uint64_t max_bytes)
{
	size_t repeats = 0, going = 0;
	struct shelved first;
	uint64_t bytes = 0;

	if (!count)
		return 0;
	qsort(files, count, sizeof(*files), by_failure_and_age);
	for (size_t i = 0; i < count; i++) {
		struct shelved file = files[i];

		bytes += file.bytes;
		if (!i || by_failure(&first, &file)) {
			first = file;
		} else {
			files[i] = files[repeats];
			files[repeats++] = file;
		}
	}
	qsort(files, repeats, sizeof(*files), by_age);
	qsort(files + repeats, count - repeats, sizeof(*files), by_age);
	while (bytes > max_bytes && going + 1 < count)
		bytes -= files[going++].bytes;
	return going;
}

struct companion {
	char name[sizeof(((struct shelved *)NULL)->name) + sizeof(SHELF_DIAGNOSIS)];
};

static struct companion diagnosis_of(const struct shelved *file)
{
	struct companion diagnosis;

	snprintf(diagnosis.name, sizeof(diagnosis.name), "%s" SHELF_DIAGNOSIS, file->name);
	return diagnosis;
}

static int list(DIR *folder, struct rrctl_buffer *files, struct rrctl_error *error)
{
	struct dirent *entry;

	while ((entry = readdir(folder))) {
		struct shelved file = {};
		struct stat status;

		if (!shelf_is_ours(entry->d_name) ||
		    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		memcpy(file.name, entry->d_name, strlen(entry->d_name));
		file.modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
		file.bytes = status.st_size;
		if (!fstatat(dirfd(folder), diagnosis_of(&file).name, &status, AT_SYMLINK_NOFOLLOW))
			file.bytes += status.st_size;
		if (rrctl_buffer_append(files, &file, sizeof(file), error))
			return -1;
	}
	return 0;
}

/* A diagnosis goes with its export. Other files in the folder neither count nor go. */
int shelf_prune(const char *path, uint64_t max_bytes, struct rrctl_error *error)
{
	struct rrctl_buffer buffer __cleanup_buffer = {};
	DIR *folder = opendir(path);
	struct shelved *files;
	size_t going = 0;
	int failed;

	if (!folder)
		return rrctl_fail(error, "cannot list %s: %m", path);
	failed = list(folder, &buffer, error);
	files = buffer.data;
	if (!failed && files)
		going = shelf_choose(files, rrctl_buffer_count(&buffer, *files), max_bytes);
	for (size_t i = 0; i < going && !failed; i++) {
		unlinkat(dirfd(folder), diagnosis_of(&files[i]).name, 0);
		if (unlinkat(dirfd(folder), files[i].name, 0) && errno != ENOENT)
			failed = rrctl_fail(error, "cannot delete %s/%s: %m", path, files[i].name);
		else
			report("deleted %s, to stay within --max-disk", files[i].name);
	}
	closedir(folder);
	return failed;
}
