// SPDX-License-Identifier: GPL-2.0-or-later
/* touched.c - skips over memory that the tracee has never touched, which can be terabytes. */
#include <fcntl.h>
#include <linux/ioctl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "epoch/format.h"
#include "replay/space.h"
#include "util/io.h"

#define ENTRIES_AT_ONCE 8192
#define ENTRY_PRESENT BIT(63)
#define ENTRY_SWAPPED BIT(62)
#define ENTRY_EXCLUSIVE BIT(56)

/* PAGEMAP_SCAN, from Linux 6.7, which Debian 12's headers lack. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, nr_regions, max_pages;
	uint64_t inverted, required, any_of, reported;
};

struct scan_region {
	uint64_t start, end, categories;
};

#define SCAN _IOWR('f', 16, struct scan_request)
#define CATEGORY_PRESENT BIT(3)
#define CATEGORY_SWAPPED BIT(4)

static bool scan(int pagemap, uint64_t start, uint64_t end, uint64_t *addr)
{
	struct scan_region region = {};
	struct scan_request request = {
		.size = sizeof(request),
		.start = start,
		.end = end,
		.regions = (uintptr_t)&region,
		.nr_regions = 1,
		.max_pages = 1,
		.any_of = CATEGORY_PRESENT | CATEGORY_SWAPPED,
		.reported = CATEGORY_PRESENT | CATEGORY_SWAPPED,
	};
	int found = ioctl(pagemap, SCAN, &request);

	*addr = found > 0 ? region.start : end;
	return found >= 0;
}

/* Returns how many entries it read: up to @count, for pages in [@start, @end). */
static ssize_t read_entries(struct rrctl_space *space, uint64_t start, uint64_t end,
			    uint64_t *entries, size_t count)
{
	ssize_t size = min_u64(count, (end - start) / RRCTL_PAGE_SIZE) * sizeof(*entries);
	uint64_t offset = start / RRCTL_PAGE_SIZE * sizeof(*entries);

	if (rrctl_read_at(space->tracee->pagemap, entries, size, offset) != size)
		return rrctl_fail(space->error, "cannot read the replay's page map: %m");
	return size / sizeof(*entries);
}

/* Sets @addr to the first page in [@start, @end) that may not be zero, or else to @end. */
int rrctl_space_next_touched(struct rrctl_space *space, uint64_t start, uint64_t end,
			     uint64_t *addr)
{
	uint64_t entries[ENTRIES_AT_ONCE];
	/* The answer is usually near. */
	size_t wanted = 16;

	/* A store through one mapping leaves no trace in the page tables of its alias. */
	end = rrctl_aliases_next(space, start, end);
	*addr = end;
	if (start >= end || scan(space->tracee->pagemap, start, end, addr))
		return 0;
	for (*addr = start; *addr < end; wanted = min_u64(8 * wanted, ENTRIES_AT_ONCE)) {
		ssize_t count = read_entries(space, *addr, end, entries, wanted);

		if (count < 0)
			return -1;
		for (ssize_t i = 0; i < count; i++, *addr += RRCTL_PAGE_SIZE) {
			if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED))
				return 0;
		}
	}
	return 0;
}

static bool add_field(const char *text, const char *name, uint64_t *pages)
{
	const char *field = strstr(text, name);

	if (field)
		*pages += strtoull(field + strlen(name), NULL, 10) * 1024 / RRCTL_PAGE_SIZE;
	return field;
}

/* Those in memory and in swap; neither the annex nor the shared page of zeroes counts. */
static bool count_all_pages(pid_t pid, uint64_t *pages)
{
	int fd __cleanup_close = -1;
	char path[64], text[4096] = "";

	snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	*pages = 0;
	return read(fd, text, sizeof(text) - 1) > 0 && add_field(text, "\nAnonymous:", pages) &&
	       add_field(text, "\nSwap:", pages);
}

/*
 * Whether every page that may not be zero is provably within @ranges. Without PAGEMAP_SCAN, counting
 * is the only way to learn that in less than a second per terabyte. Returns 1, 0 or -1.
 */
int rrctl_space_is_touched_only_in(struct rrctl_space *space, const struct rrctl_ranges *ranges)
{
	uint64_t entries[ENTRIES_AT_ONCE], all, found = 1; /* our own */
	struct rrctl_span span;

	if (rrctl_aliases_next(space, 0, RRCTL_ADDRESS_END) < RRCTL_ADDRESS_END ||
	    !count_all_pages(space->tracee->pid, &all))
		return 0;
	rrctl_for_each_span(span, ranges, 0, RRCTL_ADDRESS_END) {
		while (span.start < span.end) {
			ssize_t count =
				read_entries(space, span.start, span.end, entries, ENTRIES_AT_ONCE);

			if (count < 0)
				return -1;
			for (ssize_t i = 0; i < count; i++)
				found += !!(entries[i] & (ENTRY_EXCLUSIVE | ENTRY_SWAPPED));
			span.start += count * RRCTL_PAGE_SIZE;
		}
	}
	return found == all;
}
