/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CANARY_CHECK_H
#define RRCTL_CANARY_CHECK_H

#include "canary/layout.h"

/* How the marks begin: that of a finding, and that of a program whose malloc is another's. */
#define RRCTL_DAMAGE_PREFIX "heap-check: "
#define RRCTL_UNCHECKED_PREFIX "heap-check off: "
#define RRCTL_DAMAGE_LABEL_SIZE 128
/* Later ones are mostly what follows from the first. */
#define RRCTL_DAMAGES_MAX 20

enum rrctl_damage_kind {
	RRCTL_DAMAGE_OVERFLOW,
	RRCTL_DAMAGE_UNDERFLOW,
	RRCTL_DAMAGE_USE_AFTER_FREE,
	RRCTL_DAMAGE_DOUBLE_FREE,
	RRCTL_DAMAGE_INVALID_FREE,
	RRCTL_NR_DAMAGE_KINDS
};

struct rrctl_damage {
	enum rrctl_damage_kind kind;
	uint64_t addr;	/* the first damaged byte, or the pointer that was freed */
	uint64_t block; /* 0 if that pointer leads into none */
	uint64_t size;
};

/* All zero is empty. */
struct rrctl_damages {
	struct rrctl_damage list[RRCTL_DAMAGES_MAX];
	size_t count;
};

/* Returns false if the block is known to have such damage, or there is no more room. */
bool rrctl_damages_add(struct rrctl_damages *damages, const struct rrctl_damage *damage);

void rrctl_damage_label(const struct rrctl_damage *damage, char label[RRCTL_DAMAGE_LABEL_SIZE]);
bool rrctl_damage_parse(const char *label, struct rrctl_damage *damage);

/*
 * These take a copy of a region as well as the original. The head may be anything; once it has proved
 * valid, they read nothing outside the region.
 */
bool rrctl_region_is_valid(const struct rrctl_region *region, uint64_t addr);
/* Looks in and around the slot. The damage may be a neighbour's doing, and then names that. */
bool rrctl_slot_find_damage(const struct rrctl_region *region, size_t index,
			    struct rrctl_damage *damage);
/* Goes on from slot @index, and leaves that behind the one that it returns true for. */
bool rrctl_slots_next_damage(const struct rrctl_region *region, size_t *index,
			     struct rrctl_damage *damage);
/* @guard and @rest are the RRCTL_POISON_BYTES before the block, and from rrctl_large_watched(). */
bool rrctl_large_find_damage(const struct rrctl_region *region, const unsigned char *guard,
			     const unsigned char *rest, struct rrctl_damage *damage);

/* Where in its region a large block has its tail or, once it is freed, its poison. */
static inline uint64_t rrctl_large_watched(const struct rrctl_region *region)
{
	return region->offset + (region->use == RRCTL_REGION_LIVE ? region->size : 0);
}

#endif /* RRCTL_CANARY_CHECK_H */
