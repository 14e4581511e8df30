// SPDX-License-Identifier: GPL-2.0-or-later
/* slots.c - moves slots between their regions and the threads' bins, and reports what is amiss. */
#include "preload/heap.h"

#define EVEN_CLASSES 8
#define CLASSES_PER_DOUBLING 4
/* For each bin. What passes through it is written all over, and so is saved with every checkpoint. */
#define QUARANTINE_BYTES (32 << 10)
#define QUARANTINE_MIN 4
#define READY_BYTES (16 << 10)
#define READY_MIN 4

unsigned char heap_classes[RRCTL_SLOT_MAX / RRCTL_SLOT_MIN + 1];

/* By class, the regions that have a slot to give. */
static struct rrctl_region *stocked[NR_CLASSES];

size_t class_bytes(unsigned int class)
{
	unsigned int above = class - EVEN_CLASSES;

	if (class <= EVEN_CLASSES)
		return max_u64(class, 1) * RRCTL_SLOT_MIN;
	return (EVEN_CLASSES * RRCTL_SLOT_MIN / CLASSES_PER_DOUBLING) *
		       (CLASSES_PER_DOUBLING + above % CLASSES_PER_DOUBLING)
	       << above / CLASSES_PER_DOUBLING;
}

void slots_init(void)
{
	for (unsigned int i = 0, class = 1; i < sizeof(heap_classes); i++) {
		class += class_bytes(class) < i * RRCTL_SLOT_MIN;
		heap_classes[i] = class;
	}
}

void bin_init(struct bin *bin, unsigned int class)
{
	size_t bytes = class_bytes(class), length = QUARANTINE_MAX;

	while (length > QUARANTINE_MIN && length * bytes > QUARANTINE_BYTES)
		length /= 2;
	bin->slot_bytes = bytes;
	bin->reciprocal = BIT(RECIPROCAL_SHIFT) / bytes + 1;
	bin->ready_max = min_u64(max_u64(READY_BYTES / bytes, READY_MIN), READY_MAX);
	bin->turn_mask = length - 1;
}

static void stock(struct rrctl_region *region)
{
	struct rrctl_region **first = &stocked[unit_kind(region)];

	region->next = *first;
	if (*first)
		(*first)->link = &region->next;
	region->link = first;
	*first = region;
}

static void unstock(struct rrctl_region *region)
{
	*region->link = region->next;
	if (region->next)
		region->next->link = region->link;
	region->link = NULL;
}

static void write_guard(struct rrctl_region *region, size_t above)
{
	memset((char *)region + above * region->slot_bytes - RRCTL_GUARD_BYTES, RRCTL_CANARY,
	       RRCTL_GUARD_BYTES);
}

static struct rrctl_region *add_region(unsigned int class)
{
	struct rrctl_region *region =
		region_reuse(RRCTL_UNIT_BYTES) ?: region_map(RRCTL_UNIT_BYTES);
	size_t bytes = class_bytes(class);
	size_t head = sizeof(*region) + (RRCTL_UNIT_BYTES / bytes + 1) * sizeof(*region->states);

	if (!region)
		return NULL;
	memset(region->spare, 0,
	       min_u64(head, region->dirty_bytes) - offsetof(struct rrctl_region, spare));
	region->offset = 0;
	region->nr_spare = 0;
	region->slot_bytes = bytes;
	region->first_slot = (head + RRCTL_POISON_BYTES) / bytes + 1;
	region->end_slot = region->first_slot;
	write_guard(region, region->first_slot);
	in_order();
	region->use = RRCTL_REGION_SLOTS;
	region_set_kind(region, class);
	stock(region);
	return region;
}

/* Both fill @end downwards, so that the bin gives its slots out in ascending order. */
static size_t take_spare(struct rrctl_region *region, unsigned char **end, size_t count)
{
	size_t bytes = region->slot_bytes, taken = 0;

	count = min_u64(count, region->nr_spare);
	region->nr_spare -= count;
	for (size_t word = region->first_slot / 64; taken < count; word++) {
		uint64_t bits = region->spare[word];

		for (; bits && taken < count; bits &= bits - 1, taken++)
			*--end = (void *)region + (word * 64 + __builtin_ctzll(bits)) * bytes;
		region->spare[word] = bits;
	}
	return count;
}

static size_t take_fresh(struct rrctl_region *region, unsigned char **end, size_t count)
{
	size_t bytes = region->slot_bytes;
	unsigned char *slot = (void *)region + region->end_slot * bytes;

	count = min_u64(count, RRCTL_SLOTS_END / bytes - region->end_slot);
	for (size_t i = 0; i < count; i++) {
		*--end = slot;
		slot += bytes;
		memset(slot - RRCTL_GUARD_BYTES, RRCTL_CANARY, RRCTL_GUARD_BYTES);
	}
	in_order();
	region->end_slot += count;
	region->dirty_bytes = max_u64(region->dirty_bytes, region->end_slot * bytes);
	return count;
}

/* The bin has none ready. Returns false without memory. */
bool bin_refill(struct bin *bin)
{
	unsigned int class = class_of(bin->slot_bytes - RRCTL_GUARD_BYTES);
	size_t wanted = bin->ready_max / 2, count = 0;
	struct rrctl_region *region;

	pthread_mutex_lock(&heap_lock);
	region = stocked[class] ?: add_region(class);
	if (region) {
		count = (region->nr_spare ? take_spare : take_fresh)(region, bin->ready + wanted,
								     wanted);
		if (!region->nr_spare && (region->end_slot + 1) * bin->slot_bytes > RRCTL_SLOTS_END)
			unstock(region);
	}
	pthread_mutex_unlock(&heap_lock);
	if (count < wanted)
		memmove(bin->ready, bin->ready + wanted - count, count * sizeof(*bin->ready));
	bin->nr_ready = count;
	return count;
}

/* All of its slots are spare. This is the last look at their poison. */
static void dissolve(struct rrctl_region *region)
{
	struct rrctl_damage damage;

	for (size_t index = 0; rrctl_slots_next_damage(region, &index, &damage);) {
		report_damage(&damage);
		region->dirty_bytes = RRCTL_UNIT_BYTES;
	}
	unstock(region);
	region_release(region);
}

/* Gives back the half of the ready slots that has waited longest. */
void bin_drain(struct bin *bin)
{
	size_t count = bin->nr_ready / 2;

	pthread_mutex_lock(&heap_lock);
	for (size_t i = 0; i < count; i++) {
		struct rrctl_region *region = unit_of(bin->ready[i]);
		size_t index = slot_index(bin->ready[i], bin->reciprocal);

		region->spare[index / 64] |= BIT(index % 64);
		if (!region->link)
			stock(region);
		if (++region->nr_spare == region->end_slot - region->first_slot)
			dissolve(region);
	}
	pthread_mutex_unlock(&heap_lock);
	bin->nr_ready -= count;
	memmove(bin->ready, bin->ready + count, bin->nr_ready * sizeof(*bin->ready));
}

/* Mends the guards too. The neighbours' tails may be in another thread's hands. */
void slot_report_damage(unsigned char *slot)
{
	struct rrctl_region *region = unit_of(slot);
	struct rrctl_damage damage;
	size_t index;

	if (!rrctl_region_is_valid(region, (uintptr_t)region))
		return;
	index = (slot - (unsigned char *)region) / region->slot_bytes;
	if (rrctl_slot_find_damage(region, index, &damage))
		report_damage(&damage);
	write_guard(region, index);
	write_guard(region, index + 1);
}

static unsigned int state_around(const unsigned char *pointer, size_t *offset)
{
	size_t bytes = class_bytes(unit_kind(pointer)),
	       place = (uintptr_t)pointer % RRCTL_UNIT_BYTES;

	*offset = place % bytes;
	return unit_of(pointer)->states[place / bytes];
}

/* Returns false unless @pointer is a live block. */
bool slot_find_size(const unsigned char *pointer, size_t *size)
{
	size_t offset;

	*size = state_around(pointer, &offset) - 1;
	return !offset && *size <= class_bytes(unit_kind(pointer)) - RRCTL_GUARD_BYTES;
}

void slot_report_bad_free(const unsigned char *pointer)
{
	struct rrctl_damage damage = { RRCTL_DAMAGE_INVALID_FREE, .addr = (uintptr_t)pointer };
	size_t offset;
	unsigned int state = state_around(pointer, &offset);

	if (state) {
		damage.block = damage.addr - offset;
		damage.size = (state & ~RRCTL_SLOT_FREED) - 1;
		if (!offset)
			damage.kind = RRCTL_DAMAGE_DOUBLE_FREE;
	}
	report_damage(&damage);
}
