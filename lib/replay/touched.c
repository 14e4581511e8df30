// SPDX-License-Identifier: GPL-2.0-or-later
/* touched.c - skips over memory that the tracee has never touched, which can be terabytes. */
#include <linux/ioctl.h>
#include <sys/ioctl.h>

#include "replay/space.h"
#include "util/io.h"

#define ENTRIES_AT_ONCE 8192
#define ENTRY_PRESENT BIT(63)
#define ENTRY_SWAPPED BIT(62)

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

/* Sets @addr to the first page in [@start, @end) that may not be zero, or else to @end. */
int rrctl_space_next_touched(struct rrctl_space *space, uint64_t start, uint64_t end,
			     uint64_t *addr)
{
	int pagemap = space->tracee->pagemap;
	uint64_t entries[ENTRIES_AT_ONCE];
	/* The answer is usually near. */
	size_t count = 16;

	if (start >= end) {
		*addr = end;
		return 0;
	}
	if (scan(pagemap, start, end, addr))
		return 0;
	for (*addr = start; *addr < end; count = min_u64(8 * count, ENTRIES_AT_ONCE)) {
		ssize_t size = min_u64(count, (end - *addr) / RRCTL_PAGE_SIZE) * sizeof(*entries);

		if (rrctl_read_at(pagemap, entries, size,
				  *addr / RRCTL_PAGE_SIZE * sizeof(*entries)) != size)
			return rrctl_fail(space->error, "cannot read the replay's page map: %m");
		for (size_t i = 0; i < size / sizeof(*entries); i++, *addr += RRCTL_PAGE_SIZE) {
			if (entries[i] & (ENTRY_PRESENT | ENTRY_SWAPPED))
				return 0;
		}
	}
	return 0;
}
