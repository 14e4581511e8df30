/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_USERCOPY_H
#define RRCTL_USERCOPY_H

#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#define RRCTL_SHORT_COPY_MAX 1024

/*
 * As copy_from_user(), into room that the caller has just reserved in a log. Most copies are short,
 * and for those, looking up the destination's allocation costs more than moving the words.
 */
static __always_inline size_t rrctl_copy_from_user(u64 *to, const void __user *from, size_t size)
{
	const u64 __user *words = from;

	if (size > RRCTL_SHORT_COPY_MAX || size % sizeof(u64) || !user_access_begin(from, size))
		return copy_from_user(to, from, size);
#pragma GCC unroll 8
	for (size_t i = 0; i < size / sizeof(u64); i++)
		unsafe_get_user(to[i], &words[i], fault);
	user_access_end();
	return 0;

fault:
	user_access_end();
	return copy_from_user(to, from, size);
}

/* Where string instructions are slow, as under emulation, they would hold the log's reader back. */
static inline int rrctl_copy_words_to_user(u64 __user *to, const u64 *from, size_t count)
{
	if (!user_access_begin(to, count * sizeof(u64)))
		return -EFAULT;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		unsafe_put_user(from[i], &to[i], fault);
	user_access_end();
	return 0;

fault:
	user_access_end();
	return -EFAULT;
}

/* A program can make its lists claim terabytes, so a task that is killed cuts long ranges short. */
static inline bool rrctl_should_give_up(size_t done_bytes)
{
	return done_bytes >= SZ_1M && fatal_signal_pending(current);
}

static inline size_t rrctl_readable_bytes(const void __user *addr, size_t size)
{
	size_t done = 0, missing = 0;

	while (done < size && !missing && !rrctl_should_give_up(done)) {
		size_t step = min_t(size_t, size - done, SZ_1M);

		missing = fault_in_readable(addr + done, step);
		done += step - missing;
		cond_resched();
	}
	return done;
}

#endif /* RRCTL_USERCOPY_H */
