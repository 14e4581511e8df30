/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_MEMORY_H
#define RRCTL_CALLS_MEMORY_H

#include "util/buffer.h"

/* Pieces of a process's memory, as the records of one call have them. All zero is empty. */
struct rrctl_pieces {
	struct rrctl_buffer list;
	struct rrctl_buffer bytes;
};

void rrctl_pieces_deinit(struct rrctl_pieces *pieces);
int rrctl_pieces_add(struct rrctl_pieces *pieces, uint64_t addr, const void *data, size_t size,
		     struct rrctl_error *error);
int rrctl_pieces_extend(struct rrctl_pieces *pieces, uint64_t addr, const void *data, size_t size,
			struct rrctl_error *error);

/* The earliest of the longest pieces that begin at @addr, or NULL. It may be unaligned. */
const void *rrctl_pieces_find(const struct rrctl_pieces *pieces, uint64_t addr, size_t *size);

/* Later pieces cover earlier ones. Returns how many bytes from @addr on are known. */
size_t rrctl_pieces_read(const struct rrctl_pieces *pieces, uint64_t addr, void *data, size_t size);

static inline size_t rrctl_pieces_cost(const struct rrctl_pieces *pieces)
{
	return pieces->list.size + pieces->bytes.size;
}

#endif /* RRCTL_CALLS_MEMORY_H */
