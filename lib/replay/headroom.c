// SPDX-License-Identifier: GPL-2.0-or-later
/* headroom.c - keeps a replay from taking the memory that the machine's other processes need. */
#include "replay/headroom.h"

#include <fcntl.h>
#include <inttypes.h>

#define MIB (1ULL << 20)
#define UNCHECKED_BYTES (16 * MIB)
/* Below this part of its memory, a machine's rings begin to be dropped. */
#define RESERVE_DIVISOR 20

static uint64_t field(const char *text, const char *name)
{
	const char *line = strstr(text, name);

	return line ? strtoull(line + strlen(name), NULL, 10) * 1024 : 0;
}

/* UINT64_MAX if it is not known. */
uint64_t rrctl_headroom_bytes(void)
{
	int fd __cleanup_close = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
	uint64_t available, reserve;
	char text[4096] = "";

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return UINT64_MAX;
	available = field(text, "MemAvailable:") + field(text, "SwapFree:");
	reserve = field(text, "MemTotal:") / RESERVE_DIVISOR;
	return available - min_u64(available, reserve);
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
