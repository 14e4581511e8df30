/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_DIAGNOSE_SHADOW_H
#define RRCTL_DIAGNOSE_SHADOW_H

/* Says of each granule of the process's memory whether the program may touch it. */

#include "util/table.h"

#define RRCTL_GRANULE 8
#define RRCTL_SHEET_BYTES (1 << 16)
#define RRCTL_SHEETS_AT_HAND 1024

/* Between the first two: so many bytes end a block, and the rest of the granule is red. */
enum rrctl_shade {
	RRCTL_SHADE_UNKNOWN,
	RRCTL_SHADE_LIVE = RRCTL_GRANULE,
	RRCTL_SHADE_RED,
	RRCTL_SHADE_FREED,
	RRCTL_NR_SHADES
};

/* The shades of RRCTL_SHEET_BYTES. One that is all of a shade may be shared. */
struct rrctl_sheet {
	uint8_t shades[RRCTL_SHEET_BYTES / RRCTL_GRANULE];
	bool is_shared;
};

/* All zero is all unknown. */
struct rrctl_shadow {
	struct rrctl_table sheets;
	size_t nr_own;
	struct rrctl_sheet *plain[RRCTL_NR_SHADES];
	struct {
		uint64_t number; /* plus one */
		struct rrctl_sheet *sheet;
	} at_hand[RRCTL_SHEETS_AT_HAND];
};

void rrctl_shadow_deinit(struct rrctl_shadow *shadow);

/* @start and @end are multiples of the granule. */
int rrctl_shadow_paint(struct rrctl_shadow *shadow, uint64_t start, uint64_t end, uint8_t shade,
		       struct rrctl_error *error);
uint8_t rrctl_shadow_at(struct rrctl_shadow *shadow, uint64_t addr);

/* Returns how many of the bytes come before the first that is forbidden. */
uint64_t rrctl_shadow_allowed(struct rrctl_shadow *shadow, uint64_t addr, uint64_t size);

#endif /* RRCTL_DIAGNOSE_SHADOW_H */
