/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_PARALLEL_KEYS_H
#define RRCTL_PARALLEL_KEYS_H

#include <linux/bits.h>
#include <linux/list.h>
#include <linux/mm_types.h>

/*
 * What the protection keys stand for while a process runs in parallel. The kernel gives each new or
 * changed entry key 0, so that one is closed to all.
 */
enum {
	RRCTL_KEY_NONE,
	RRCTL_KEY_SHARED, /* every segment may read it */
	RRCTL_KEY_HOT,	  /* see take.c */
	RRCTL_FIRST_LANE,
	RRCTL_NR_KEYS = 16
};

#define RRCTL_ALL_KEYS GENMASK(RRCTL_NR_KEYS - 1, 0)
#define RRCTL_ALL_LANES GENMASK(RRCTL_NR_KEYS - 1, RRCTL_FIRST_LANE)

/* An address space whose page tables may have our keys. */
struct rrctl_tagged {
	struct mm_struct *mm; /* grabbed, or NULL */
	struct list_head in_machine;
};

void rrctl_keys_begin(struct rrctl_tagged *tagged, struct mm_struct *mm);
void rrctl_keys_end(struct rrctl_tagged *tagged);

bool rrctl_keys_tag(struct mm_struct *mm, unsigned long start, unsigned long end, unsigned int key);
void rrctl_keys_strip(struct mm_struct *mm, unsigned long start, unsigned long end);
void rrctl_keys_flush(struct mm_struct *mm, unsigned long start, unsigned long end);
bool rrctl_keys_is_huge(unsigned long addr);
bool rrctl_keys_heal(unsigned long addr, bool writes);
u32 rrctl_keys_rights(unsigned long keys);

#endif /* RRCTL_PARALLEL_KEYS_H */
