// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/buffer.h"

void rrctl_buffer_deinit(struct rrctl_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct rrctl_buffer){};
}

/* New bytes are not initialised. Afterwards the data is never NULL. */
int rrctl_buffer_resize(struct rrctl_buffer *buffer, size_t size, struct rrctl_error *error)
{
	if (size > buffer->capacity || !buffer->data) {
		size_t capacity = max_u64(max_u64(size, 64), 2 * buffer->capacity);
		void *data = realloc(buffer->data, capacity);

		if (!data)
			return rrctl_fail_memory(error);
		buffer->data = data;
		buffer->capacity = capacity;
	}
	buffer->size = size;
	return 0;
}

int rrctl_buffer_insert(struct rrctl_buffer *buffer, size_t offset, const void *data, size_t size,
			struct rrctl_error *error)
{
	size_t moved = buffer->size - offset;

	if (rrctl_buffer_resize(buffer, buffer->size + size, error))
		return -1;
	if (size) {
		memmove(buffer->data + offset + size, buffer->data + offset, moved);
		memcpy(buffer->data + offset, data, size);
	}
	return 0;
}

int rrctl_buffer_append(struct rrctl_buffer *buffer, const void *data, size_t size,
			struct rrctl_error *error)
{
	return rrctl_buffer_insert(buffer, buffer->size, data, size, error);
}

void rrctl_buffer_remove(struct rrctl_buffer *buffer, size_t offset, size_t size)
{
	if (!size)
		return;
	buffer->size -= size;
	memmove(buffer->data + offset, buffer->data + offset + size, buffer->size - offset);
}

/* In an array sorted by each element's leading uint64_t, counts the elements below @key. */
size_t rrctl_buffer_search(const struct rrctl_buffer *buffer, size_t element_size, uint64_t key)
{
	size_t low = 0, high = buffer->size / element_size;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(buffer->data + middle * element_size) < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
