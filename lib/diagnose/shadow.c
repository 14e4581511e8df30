// SPDX-License-Identifier: GPL-2.0-or-later
/* shadow.c - keeps the shades in sheets, so that a large block costs little. */
#include "diagnose/shadow.h"

#include "util/buffer.h"

/* 16 GiB of small blocks, and 256 GiB in all. */
#define OWN_SHEETS_MAX (1 << 18)
#define SHEETS_MAX (1 << 22)
/* A longer access would fault long before. */
#define CHECKED_BYTES_MAX (1ULL << 32)

static void release(void *sheet)
{
	if (!((struct rrctl_sheet *)sheet)->is_shared)
		free(sheet);
}

void rrctl_shadow_deinit(struct rrctl_shadow *shadow)
{
	rrctl_table_deinit(&shadow->sheets, release);
	for (size_t i = 0; i < RRCTL_NR_SHADES; i++)
		free(shadow->plain[i]);
	memset(shadow, 0, sizeof(*shadow));
}

static struct rrctl_sheet *find(struct rrctl_shadow *shadow, uint64_t number)
{
	typeof(*shadow->at_hand) *at_hand = &shadow->at_hand[number % RRCTL_SHEETS_AT_HAND];

	if (at_hand->number != number + 1) {
		at_hand->number = number + 1;
		at_hand->sheet = rrctl_table_get(&shadow->sheets, number);
	}
	return at_hand->sheet;
}

static void drop(struct rrctl_shadow *shadow, uint64_t number)
{
	struct rrctl_sheet *sheet = rrctl_table_get(&shadow->sheets, number);

	shadow->at_hand[number % RRCTL_SHEETS_AT_HAND].number = 0;
	if (!sheet)
		return;
	shadow->nr_own -= !sheet->is_shared;
	rrctl_table_remove(&shadow->sheets, number);
	release(sheet);
}

static int replace(struct rrctl_shadow *shadow, uint64_t number, struct rrctl_sheet *sheet,
		   struct rrctl_error *error)
{
	drop(shadow, number);
	if (shadow->sheets.count == SHEETS_MAX || shadow->nr_own == OWN_SHEETS_MAX)
		return rrctl_fail(error, "the process's heap is too large to be checked");
	return rrctl_table_add(&shadow->sheets, number, sheet, error);
}

static struct rrctl_sheet *own(struct rrctl_shadow *shadow, uint64_t number,
			       struct rrctl_error *error)
{
	struct rrctl_sheet *old = find(shadow, number), *sheet;

	if (old && !old->is_shared)
		return old;
	sheet = calloc(1, sizeof(*sheet));
	if (sheet && old)
		memcpy(sheet->shades, old->shades, sizeof(sheet->shades));
	if (replace(shadow, number, sheet, error)) {
		free(sheet);
		return NULL;
	}
	shadow->nr_own++;
	return sheet;
}

static int paint_whole(struct rrctl_shadow *shadow, uint64_t number, uint8_t shade,
		       struct rrctl_error *error)
{
	struct rrctl_sheet **plain = &shadow->plain[shade];

	if (shade == RRCTL_SHADE_UNKNOWN) {
		drop(shadow, number);
		return 0;
	}
	if (!*plain) {
		*plain = malloc(sizeof(**plain));
		if (!*plain)
			return rrctl_fail_memory(error);
		memset((*plain)->shades, shade, sizeof((*plain)->shades));
		(*plain)->is_shared = true;
	}
	return replace(shadow, number, *plain, error);
}

/* Paints what one sheet has of the range. */
static int paint_sheet(struct rrctl_shadow *shadow, uint64_t number, uint64_t start, uint64_t end,
		       uint8_t shade, struct rrctl_error *error)
{
	uint64_t base = number * RRCTL_SHEET_BYTES;
	uint64_t from = max_u64(start, base) - base, to = min_u64(end - base, RRCTL_SHEET_BYTES);
	struct rrctl_sheet *sheet;

	if (to - from == RRCTL_SHEET_BYTES)
		return paint_whole(shadow, number, shade, error);
	if (shade == RRCTL_SHADE_UNKNOWN && !find(shadow, number))
		return 0;
	sheet = own(shadow, number, error);
	if (!sheet)
		return -1;
	memset(sheet->shades + from / RRCTL_GRANULE, shade, (to - from) / RRCTL_GRANULE);
	return 0;
}

/* For a mapping of terabytes, it is quicker to go through the sheets that there are. */
static int forget_vast(struct rrctl_shadow *shadow, uint64_t start, uint64_t end,
		       struct rrctl_error *error)
{
	struct rrctl_buffer numbers __cleanup_buffer = {};

	for (size_t i = 0; i < shadow->sheets.capacity; i++) {
		const struct rrctl_table_entry *entry = &shadow->sheets.entries[i];

		if (entry->value && entry->key >= start / RRCTL_SHEET_BYTES &&
		    entry->key <= (end - 1) / RRCTL_SHEET_BYTES &&
		    rrctl_buffer_append(&numbers, &entry->key, sizeof(entry->key), error))
			return -1;
	}
	for (size_t i = 0; i < rrctl_buffer_count(&numbers, uint64_t); i++) {
		if (paint_sheet(shadow, ((uint64_t *)numbers.data)[i], start, end,
				RRCTL_SHADE_UNKNOWN, error))
			return -1;
	}
	return 0;
}

int rrctl_shadow_paint(struct rrctl_shadow *shadow, uint64_t start, uint64_t end, uint8_t shade,
		       struct rrctl_error *error)
{
	if (start >= end)
		return 0;
	if (shade == RRCTL_SHADE_UNKNOWN &&
	    (end - start) / RRCTL_SHEET_BYTES > shadow->sheets.capacity)
		return forget_vast(shadow, start, end, error);
	for (uint64_t i = start / RRCTL_SHEET_BYTES; i <= (end - 1) / RRCTL_SHEET_BYTES; i++) {
		if (paint_sheet(shadow, i, start, end, shade, error))
			return -1;
	}
	return 0;
}

uint8_t rrctl_shadow_at(struct rrctl_shadow *shadow, uint64_t addr)
{
	const struct rrctl_sheet *sheet = find(shadow, addr / RRCTL_SHEET_BYTES);

	return sheet ? sheet->shades[addr % RRCTL_SHEET_BYTES / RRCTL_GRANULE] :
		       RRCTL_SHADE_UNKNOWN;
}

uint64_t rrctl_shadow_allowed(struct rrctl_shadow *shadow, uint64_t addr, uint64_t size)
{
	uint64_t end = addr + min_u64(size, CHECKED_BYTES_MAX);

	for (uint64_t at = ALIGN_DOWN(addr, RRCTL_GRANULE); at < end;) {
		const struct rrctl_sheet *sheet = find(shadow, at / RRCTL_SHEET_BYTES);
		uint8_t shade = sheet ? sheet->shades[at % RRCTL_SHEET_BYTES / RRCTL_GRANULE] : 0;
		uint64_t step = RRCTL_GRANULE;

		if (shade % RRCTL_GRANULE) {
			uint64_t bad = max_u64(addr, at + (shade < RRCTL_GRANULE ? shade : 0));

			return bad < end ? bad - addr : size;
		}
		if (!sheet || sheet->is_shared)
			step = RRCTL_SHEET_BYTES - at % RRCTL_SHEET_BYTES;
		if (__builtin_add_overflow(at, step, &at))
			break;
	}
	return size;
}
