// SPDX-License-Identifier: LGPL-2.1-or-later
/* properties.c - who recorded what, and where. What cannot be learnt is left out. */
#include "control/properties.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#define DESCRIPTORS_MAX 1024

static __printf(3, 4) int add(struct rrctl_buffer *properties, struct rrctl_error *error,
			      const char *format, ...)
{
	char *text __cleanup_free = NULL;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		text = NULL;
		return rrctl_fail_memory(error);
	}
	return rrctl_buffer_append(properties, text, length + 1, error);
}

static int add_host(struct rrctl_buffer *properties, struct rrctl_error *error)
{
	int fd __cleanup_close = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	struct utsname names = {};
	char boot_id[37] = "";

	uname(&names);
	if (add(properties, error, "host=%s", names.nodename) ||
	    add(properties, error, "kernel=%s", names.release))
		return -1;
	if (read(fd, boot_id, sizeof(boot_id) - 1) <= 0)
		return 0;
	return add(properties, error, "boot_id=%s", boot_id);
}

static int add_operator(struct rrctl_buffer *properties, struct rrctl_error *error)
{
	struct passwd entry, *found = NULL;
	char room[4096];

	getpwuid_r(getuid(), &entry, room, sizeof(room), &found);
	if (found && add(properties, error, "operator=%s", found->pw_name))
		return -1;
	return add(properties, error, "operator_uid=%u", getuid());
}

static bool read_link(int pid, const char *name, char *target)
{
	char path[NAME_MAX + 32];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	length = readlink(path, target, PATH_MAX - 1);
	target[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

static bool survives_exec(int pid, const char *number)
{
	char path[NAME_MAX + 32], text[128] = "", *flags;
	int fd __cleanup_close = -1;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%s", pid, number);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	flags = strstr(text, "flags:");
	return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_CLOEXEC);
}

static int add_descriptors(struct rrctl_buffer *properties, int pid, struct rrctl_error *error)
{
	char name[NAME_MAX + 8], target[PATH_MAX];
	int result = 0, count = 0;
	struct dirent *entry;
	DIR *folder;

	snprintf(name, sizeof(name), "/proc/%d/fd", pid);
	folder = opendir(name);
	if (!folder)
		return 0;
	while (!result && count < DESCRIPTORS_MAX && (entry = readdir(folder))) {
		snprintf(name, sizeof(name), "fd/%s", entry->d_name);
		if (!read_link(pid, name, target) || !survives_exec(pid, entry->d_name))
			continue;
		result = add(properties, error, "descriptor=%s %s", entry->d_name, target);
		count++;
	}
	closedir(folder);
	return result;
}

static int add_origin(struct rrctl_buffer *properties, struct rrctl_error *error)
{
	if (add(properties, error, "recorder=rrctl %s", rrctl_version()))
		return -1;
	return add_host(properties, error) ?: add_operator(properties, error);
}

/* @note may be NULL. */
int rrctl_properties_add_export(struct rrctl_buffer *properties, const char *note,
				struct rrctl_error *error)
{
	time_t now = time(NULL);
	struct tm parts;
	char utc[32];

	strftime(utc, sizeof(utc), "%FT%TZ", gmtime_r(&now, &parts));
	if (add_origin(properties, error) || add(properties, error, "exported=%s", utc))
		return -1;
	return note ? add(properties, error, "note=%s", note) : 0;
}

/* One for each of the strings in the @size bytes of @values, which a NUL follows. */
int rrctl_properties_add_each(struct rrctl_buffer *properties, const char *name, const char *values,
			      size_t size, struct rrctl_error *error)
{
	for (const char *value = values; value < values + size; value += strlen(value) + 1) {
		if (add(properties, error, "%s=%s", name, value))
			return -1;
	}
	return 0;
}

/* Likewise, from the module's list of descriptors. */
int rrctl_properties_add_files(struct rrctl_buffer *properties, const char *list, size_t size,
			       struct rrctl_error *error)
{
	size_t first = min_u64(strlen(list) + 1, size);

	if (list[0] && add(properties, error, "directory=%s", list))
		return -1;
	return rrctl_properties_add_each(properties, "descriptor", list + first, size - first,
					 error);
}

int rrctl_properties_collect(struct rrctl_buffer *properties, int pid,
			     const struct rrctl_record_options *options, struct rrctl_error *error)
{
	char directory[PATH_MAX];

	if (add_origin(properties, error))
		return -1;
	if ((options->flags & RRCTL_RECORD_CHAOS) &&
	    add(properties, error, "chaos_seed=%" PRIu64, options->chaos_seed))
		return -1;
	for (const char *const *argv = options->argv; argv && *argv; argv++) {
		if (add(properties, error, "argument=%s", *argv))
			return -1;
	}
	if (read_link(pid, "cwd", directory) && add(properties, error, "directory=%s", directory))
		return -1;
	return add_descriptors(properties, pid, error);
}
