// SPDX-License-Identifier: GPL-2.0-or-later
/* headroom.c - keeps a replay from taking the memory that the machine's other processes need. */
#include "replay/headroom.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#define MIB (1ULL << 20)
#define UNCHECKED_BYTES (16 * MIB)
/* Below this part of its memory, a machine's rings begin to be dropped. */
#define RESERVE_DIVISOR 20

static uint64_t field(const char *text, const char *name)
{
	const char *line = strstr(text, name);

	return line ? strtoull(line + strlen(name), NULL, 10) * 1024 : 0;
}

static bool read_text(const char *path, char *text, size_t room)
{
	int fd __cleanup_close = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, room - 1);

	if (size <= 0)
		return false;
	text[size] = '\0';
	return true;
}

/* UINT64_MAX if it is not known. */
uint64_t rrctl_headroom_bytes(void)
{
	uint64_t available, reserve;
	char text[4096];

	if (!read_text("/proc/meminfo", text, sizeof(text)))
		return UINT64_MAX;
	available = field(text, "MemAvailable:") + field(text, "SwapFree:");
	reserve = field(text, "MemTotal:") / RESERVE_DIVISOR;
	return available - min_u64(available, reserve);
}

/* The tightest limit of our cgroup and those above it, or UINT64_MAX. */
uint64_t rrctl_headroom_cgroup_bytes(void)
{
	char groups[PATH_MAX], path[2 * PATH_MAX], text[32], *group = NULL, *end;
	uint64_t least = UINT64_MAX;

	if (read_text("/proc/self/cgroup", groups, sizeof(groups)))
		group = strstr(groups, "0::/");
	if (!group)
		return least;
	group += strlen("0::");
	for (end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
		*end = '\0';
		snprintf(path, sizeof(path), "/sys/fs/cgroup%s/memory.max", group);
		if (read_text(path, text, sizeof(text)))
			least = min_u64(least, strtoull(text, NULL, 10) ?: UINT64_MAX);
	}
	return least;
}

/* Before the @pages of a checkpoint are filled in. */
int rrctl_headroom_check(struct rrctl_runs pages, struct rrctl_error *error)
{
	uint64_t needed = 0, spare;

	for (size_t i = 0; i < pages.count; i++)
		needed += pages.runs[i].ref ? pages.runs[i].pages * RRCTL_PAGE_SIZE : 0;
	spare = needed > UNCHECKED_BYTES ? rrctl_headroom_bytes() : UINT64_MAX;
	if (needed <= spare)
		return 0;
	rrctl_error_set(error, RRCTL_UNSUPPORTED,
			"cannot replay: the process's memory is %" PRIu64
			" MiB, and this machine can spare %" PRIu64 " MiB",
			(uint64_t)(needed / MIB), (uint64_t)(spare / MIB));
	rrctl_error_hint(error, "replay an export of it on another machine");
	return -1;
}
