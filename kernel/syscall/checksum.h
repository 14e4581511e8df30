/* SPDX-License-Identifier: GPL-2.0 */
/* checksum.h - the XXH64 of user memory, which a log has in place of the bytes. */
#ifndef RRCTL_SYSCALL_CHECKSUM_H
#define RRCTL_SYSCALL_CHECKSUM_H

#include <linux/sizes.h>
#include <linux/xxhash.h>

#include "log.h"
#include "usercopy.h"

#define RRCTL_CHECKSUM_STEP SZ_16K

/* The log's free room serves as the bounce buffer. Returns false if the bytes cannot be read. */
static __always_inline bool rrctl_checksum(struct rrctl_log *log, const void __user *addr,
					   size_t size, u64 *hash)
{
	void *bounce = rrctl_log_reserve(log, min_t(size_t, size, RRCTL_CHECKSUM_STEP));
	struct xxh64_state state;

	if (!bounce)
		return false;
	if (unlikely(log->no_data))
		return rrctl_readable_bytes(addr, size) == size;
	if (size <= RRCTL_CHECKSUM_STEP) {
		if (rrctl_copy_from_user(bounce, addr, size))
			return false;
		*hash = xxh64(bounce, size, 0);
		return true;
	}

	xxh64_reset(&state, 0);
	for (size_t done = 0; done < size; done += RRCTL_CHECKSUM_STEP) {
		size_t step = min_t(size_t, size - done, RRCTL_CHECKSUM_STEP);

		if (rrctl_should_give_up(done) || copy_from_user(bounce, addr + done, step))
			return false;
		xxh64_update(&state, bounce, step);
		cond_resched();
	}
	*hash = xxh64_digest(&state);
	return true;
}

#endif /* RRCTL_SYSCALL_CHECKSUM_H */
