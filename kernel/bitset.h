/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_BITSET_H
#define RRCTL_BITSET_H

/* A sparse set of numbers: an xarray whose entries are words of this many bits. */
#include <linux/xarray.h>

#include "gfp.h"

#define RRCTL_BITSET_WORD 32

static inline u32 rrctl_bitset_word(struct xarray *set, unsigned long index)
{
	return xa_to_value(xa_load(set, index));
}

static inline int rrctl_bitset_add_word(struct xarray *set, unsigned long index, u32 bits)
{
	u32 old = rrctl_bitset_word(set, index);

	if ((old | bits) == old)
		return 0;
	return xa_err(xa_store(set, index, xa_mk_value(old | bits), RRCTL_GFP));
}

static inline bool rrctl_bitset_has(struct xarray *set, unsigned long number)
{
	return rrctl_bitset_word(set, number / RRCTL_BITSET_WORD) & BIT(number % RRCTL_BITSET_WORD);
}

/* The first member from @number on, or ULONG_MAX. */
static inline unsigned long rrctl_bitset_next(struct xarray *set, unsigned long number)
{
	unsigned long index = number / RRCTL_BITSET_WORD;
	u32 bits = rrctl_bitset_word(set, index) & (U32_MAX << (number % RRCTL_BITSET_WORD));

	if (!bits)
		bits = xa_to_value(xa_find_after(set, &index, ULONG_MAX, XA_PRESENT));
	return bits ? index * RRCTL_BITSET_WORD + __ffs(bits) : ULONG_MAX;
}

#define rrctl_for_each_member(number, set, from, to)                   \
	for ((number) = rrctl_bitset_next(set, from); (number) < (to); \
	     (number) = rrctl_bitset_next(set, (number) + 1))

#endif /* RRCTL_BITSET_H */
