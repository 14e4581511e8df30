// SPDX-License-Identifier: GPL-2.0
/*
 * describe.c - collects the memory that a call will write or send.
 * Arguments are hostile, but the call judges them: what it will refuse needs no description.
 */
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "gfp.h"
#include "syscall/call.h"

static struct rrctl_buffer *add(struct rrctl_call *call, void __user *addr, size_t size,
				enum rrctl_fill fill, bool nested, unsigned int place)
{
	struct rrctl_buffer *buffer;

	if (!addr || !size)
		return NULL;
	if (WARN_ON_ONCE(call->nr_buffers == RRCTL_CALL_BUFFERS)) {
		call->undescribed = true;
		return NULL;
	}
	buffer = &call->buffers[call->nr_buffers++];
	*buffer = (struct rrctl_buffer){
		.addr = addr,
		.size = min_t(size_t, size, MAX_RW_COUNT),
		.fill = fill,
		.unit = 1,
		.nested = nested,
		.place = place,
	};
	return buffer;
}

void rrctl_call_fills(struct rrctl_call *call, unsigned int arg, enum rrctl_fill fill, size_t size)
{
	add(call, (void __user *)call->args[arg], size, fill, false, arg);
}

void rrctl_call_counts(struct rrctl_call *call, unsigned int arg, size_t count, unsigned int unit)
{
	struct rrctl_buffer *buffer = add(call, (void __user *)call->args[arg],
					  size_mul(count, unit), RRCTL_COUNTED, false, arg);

	if (buffer)
		buffer->unit = unit;
}

/* Argument @size_arg points to the buffer's size, and is updated too. */
void rrctl_call_fills_sized(struct rrctl_call *call, unsigned int arg, unsigned int size_arg,
			    size_t max_size)
{
	int size;

	if (get_user(size, (int __user *)call->args[size_arg]) || size < 0)
		return;
	rrctl_call_fills(call, size_arg, RRCTL_UPDATED, sizeof(size));
	rrctl_call_fills(call, arg, RRCTL_FILLED, min_t(size_t, size, max_size));
}

/* Likewise, for a call that may fail after it has written. */
void rrctl_call_updates_sized(struct rrctl_call *call, unsigned int arg, unsigned int size_arg)
{
	u32 size;

	if (get_user(size, (u32 __user *)call->args[size_arg]))
		return;
	rrctl_call_fills(call, size_arg, RRCTL_UPDATED, sizeof(size));
	rrctl_call_fills(call, arg, RRCTL_UPDATED, size);
}

/* @addr is the pointer at @offset in the call's first buffer. */
void rrctl_call_fills_nested(struct rrctl_call *call, size_t offset, void __user *addr, size_t size)
{
	add(call, addr, size, RRCTL_FILLED, true, offset);
}

/* Copies the vector, since the call may overwrite it. Returns the size of its parts. */
static size_t import_parts(struct rrctl_call *call, const void __user *vector, size_t count)
{
	size_t total = 0;

	if (count > UIO_MAXIOV)
		return 0;
	if (count > UIO_FASTIOV) {
		call->parts = kmalloc_array(count, sizeof(*call->parts), RRCTL_GFP);
		if (!call->parts) {
			call->parts = call->few_parts;
			call->undescribed = true;
			return 0;
		}
	}
	if (copy_from_user(call->parts, vector, count * sizeof(*call->parts)))
		return 0;

	for (size_t i = 0; i < count; i++) {
		if ((ssize_t)call->parts[i].iov_len < 0)
			return 0;
		call->parts[i].iov_len = min(call->parts[i].iov_len, MAX_RW_COUNT - total);
		total += call->parts[i].iov_len;
	}
	call->nr_parts = count;
	return total;
}

void rrctl_call_scatters(struct rrctl_call *call, bool nested, unsigned int place,
			 const void __user *vector, size_t count)
{
	size_t size = import_parts(call, vector, count);

	add(call, (void __user *)vector, size, RRCTL_VECTOR, nested, place);
}

void rrctl_call_sends(struct rrctl_call *call, const void __user *addr, size_t size)
{
	call->sends = true;
	call->nr_parts = 1;
	call->parts[0] = (struct iovec){ (void __user *)addr, min_t(size_t, size, MAX_RW_COUNT) };
}

void rrctl_call_gathers(struct rrctl_call *call, const void __user *vector, size_t count)
{
	call->sends = import_parts(call, vector, count);
}
