// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/memory.h"

/* Every read looks at all of them. No call has as many, but for the changes to shared memory. */
#define PIECES_MAX 32768

struct piece {
	uint64_t addr;
	size_t size;
	size_t offset; /* in the bytes */
};

void rrctl_pieces_deinit(struct rrctl_pieces *pieces)
{
	rrctl_buffer_deinit(&pieces->list);
	rrctl_buffer_deinit(&pieces->bytes);
}

/* Past the limit the older half is forgotten, since a call's own output comes last. */
int rrctl_pieces_add(struct rrctl_pieces *pieces, uint64_t addr, const void *data, size_t size,
		     struct rrctl_error *error)
{
	struct piece piece = { addr, size, pieces->bytes.size };

	if (rrctl_buffer_count(&pieces->list, piece) == PIECES_MAX)
		rrctl_buffer_remove(&pieces->list, 0, pieces->list.size / 2);
	return rrctl_buffer_append(&pieces->bytes, data, size, error) ?:
		       rrctl_buffer_append(&pieces->list, &piece, sizeof(piece), error);
}

/* Likewise, but joins it to the last if it goes on from there, as the parts of a large read do. */
int rrctl_pieces_extend(struct rrctl_pieces *pieces, uint64_t addr, const void *data, size_t size,
			struct rrctl_error *error)
{
	struct piece *last =
		pieces->list.size ? pieces->list.data + pieces->list.size - sizeof(*last) : NULL;

	if (!last || last->addr + last->size != addr)
		return rrctl_pieces_add(pieces, addr, data, size, error);
	if (rrctl_buffer_append(&pieces->bytes, data, size, error))
		return -1;
	last->size += size;
	return 0;
}

const void *rrctl_pieces_find(const struct rrctl_pieces *pieces, uint64_t addr, size_t *size)
{
	const struct piece *list = pieces->list.data;
	const void *found = NULL;

	*size = 0;
	for (size_t i = 0; i < rrctl_buffer_count(&pieces->list, *list); i++) {
		if (list[i].addr == addr && list[i].size > *size) {
			found = pieces->bytes.data + list[i].offset;
			*size = list[i].size;
		}
	}
	return found;
}

/* The module logs a buffer from its beginning to its end, so one pass finds what is known. */
size_t rrctl_pieces_read(const struct rrctl_pieces *pieces, uint64_t addr, void *data, size_t size)
{
	const struct piece *list = pieces->list.data;
	uint64_t known = addr, limit = addr + min_u64(size, UINT64_MAX - addr);

	for (size_t i = 0; i < rrctl_buffer_count(&pieces->list, *list); i++) {
		uint64_t start = max_u64(list[i].addr, addr);
		uint64_t end = min_u64(list[i].addr + list[i].size, limit);

		if (start >= end || start > known)
			continue;
		memcpy(data + (start - addr),
		       pieces->bytes.data + list[i].offset + (start - list[i].addr), end - start);
		known = max_u64(known, end);
	}
	return known - addr;
}
