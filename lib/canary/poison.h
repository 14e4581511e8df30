/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes and tests a freed slot's poison without a loop: from both of its ends, which may overlap. */
#ifndef RRCTL_CANARY_POISON_H
#define RRCTL_CANARY_POISON_H

#include <emmintrin.h>

#include "canary/layout.h"

static inline void rrctl_poison_write(void *slot, size_t slot_bytes)
{
	const __m128i canaries = _mm_set1_epi8((char)RRCTL_CANARY);
	__m128i *start = slot, *end = slot + slot_bytes;

	if (slot_bytes > 2 * sizeof(canaries)) {
		if (slot_bytes > 4 * sizeof(canaries)) {
			end = slot + min_u64(slot_bytes, RRCTL_POISON_BYTES);
			start[2] = end[-3] = canaries;
			start[3] = end[-4] = canaries;
		}
		start[1] = end[-2] = canaries;
	}
	start[0] = end[-1] = canaries;
}

static inline __m128i rrctl_poison_match(const __m128i *one, const __m128i *other)
{
	const __m128i canaries = _mm_set1_epi8((char)RRCTL_CANARY);

	return _mm_cmpeq_epi8(*one, canaries) & _mm_cmpeq_epi8(*other, canaries);
}

static inline bool rrctl_poison_is_intact(const void *slot, size_t slot_bytes)
{
	const __m128i *start = slot, *end = slot + slot_bytes;
	__m128i equal;

	if (slot_bytes <= 2 * sizeof(equal)) {
		equal = rrctl_poison_match(start, end - 1);
	} else if (slot_bytes <= 4 * sizeof(equal)) {
		equal = rrctl_poison_match(start, end - 1) & rrctl_poison_match(start + 1, end - 2);
	} else {
		end = slot + min_u64(slot_bytes, RRCTL_POISON_BYTES);
		equal = rrctl_poison_match(start, end - 1) &
			rrctl_poison_match(start + 1, end - 2) &
			rrctl_poison_match(start + 2, end - 3) &
			rrctl_poison_match(start + 3, end - 4);
	}
	return _mm_movemask_epi8(equal) == UINT16_MAX;
}

#endif /* RRCTL_CANARY_POISON_H */
