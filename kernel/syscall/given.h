/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_GIVEN_H
#define RRCTL_SYSCALL_GIVEN_H

#include "log.h"
#include "usercopy.h"

/* Copies what one call was given into a log. */
struct rrctl_given {
	struct rrctl_log *log;
	bool may_fault; /* the call keeps the token, and leaves nothing to look at afterwards */
	bool missed;	/* something was not in memory */
};

/* Returns the copy, which lasts as long as the log; or NULL. @size is at most 16 KiB. */
static __always_inline const void *rrctl_given_bytes(struct rrctl_given *given, u64 addr,
						     size_t size)
{
	u64 *body = addr && size ? rrctl_log_reserve(given->log, sizeof(u64) + size) : NULL;
	size_t left;

	if (!body)
		return NULL;
	pagefault_disable();
	left = rrctl_copy_from_user(body + 1, u64_to_user_ptr(addr), size);
	pagefault_enable();
	if (unlikely(left)) {
		given->missed = true;
		return NULL;
	}
	body[0] = addr;
	rrctl_log_commit(given->log, RRCTL_LOG_GIVEN, 0, 0, sizeof(u64) + size);
	return body + 1;
}

bool rrctl_given_peek(struct rrctl_given *given, void *to, u64 addr, size_t size);
void rrctl_given_string(struct rrctl_given *given, u64 addr);
void rrctl_given_words(struct rrctl_given *given, u64 addr, bool with_strings);
void rrctl_given_vector(struct rrctl_given *given, u64 addr, size_t count, bool is_sent);
void rrctl_given_message(struct rrctl_given *given, u64 addr, bool is_sent);
void rrctl_given_ioctl(struct rrctl_given *given, unsigned int request, u64 addr);
void rrctl_given_fcntl(struct rrctl_given *given, unsigned int command, u64 addr);

#endif /* RRCTL_SYSCALL_GIVEN_H */
