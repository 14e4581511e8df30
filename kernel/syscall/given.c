// SPDX-License-Identifier: GPL-2.0
/*
 * given.c - copies the strings and lists that a call is given.
 * It takes no page faults, which a userfaultfd would see and which could sleep with the token.
 */
#include "syscall/given.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <asm/termios.h>
#include <linux/pagemap.h>
#include <linux/sizes.h>
#include <linux/socket.h>
#include <linux/uio.h>
#include <linux/userfaultfd_k.h>

#define CONTROL_MAX 256
/* Of all the strings of one exec. */
#define WORDS_BYTES_MAX SZ_128K

static void touch(u64 addr)
{
	struct vm_area_struct *vma;
	bool is_plain;

	if (mmap_read_lock_killable(current->mm))
		return;
	vma = vma_lookup(current->mm, addr);
	is_plain = vma && !userfaultfd_armed(vma) && !(vma->vm_flags & VM_SPECIAL);
	mmap_read_unlock(current->mm);
	if (is_plain)
		fault_in_readable(u64_to_user_ptr(addr), 1);
}

/* After so many failures to read at @addr. What is read spans at most two pages. */
static bool may_retry(struct rrctl_given *given, u64 addr, unsigned int failures)
{
	if (!given->may_fault || failures > 2) {
		given->missed = true;
		return false;
	}
	touch(failures == 1 ? addr : PAGE_ALIGN(addr));
	return true;
}

/* Reads without logging. */
bool rrctl_given_peek(struct rrctl_given *given, void *to, u64 addr, size_t size)
{
	unsigned int failures = 0;
	size_t left;

	do {
		pagefault_disable();
		left = copy_from_user(to, u64_to_user_ptr(addr), size);
		pagefault_enable();
	} while (left && may_retry(given, addr, ++failures));
	return !left;
}

/* With its NUL, unless it is longer than any path. Returns the size of the copy. */
static size_t copy_string(struct rrctl_given *given, u64 addr)
{
	u64 *body = addr ? rrctl_log_reserve(given->log, sizeof(u64) + PATH_MAX) : NULL;
	unsigned int failures = 0;
	long size;

	if (!body)
		return 0;
	do {
		pagefault_disable();
		size = strncpy_from_user((char *)(body + 1), u64_to_user_ptr(addr), PATH_MAX);
		pagefault_enable();
	} while (size < 0 && may_retry(given, addr, ++failures));
	if (size < 0)
		return 0;
	size = min_t(long, size + 1, PATH_MAX);
	body[0] = addr;
	rrctl_log_commit(given->log, RRCTL_LOG_GIVEN, 0, 0, sizeof(u64) + size);
	return size;
}

void rrctl_given_string(struct rrctl_given *given, u64 addr)
{
	copy_string(given, addr);
}

/* An array of pointers that ends with NULL. */
void rrctl_given_words(struct rrctl_given *given, u64 addr, bool with_strings)
{
	size_t count = 0, bytes = 0;
	u64 word = addr;

	while (word && count < RRCTL_EXCERPT_WORDS &&
	       rrctl_given_peek(given, &word, addr + count * sizeof(word), sizeof(word))) {
		count++;
		if (with_strings && bytes < WORDS_BYTES_MAX)
			bytes += copy_string(given, word);
	}
	rrctl_given_bytes(given, addr, count * sizeof(word));
}

void rrctl_given_vector(struct rrctl_given *given, u64 addr, size_t count, bool is_sent)
{
	const struct iovec *parts;

	if (count > UIO_MAXIOV)
		return;
	/* Whoever looks for the bytes that were received needs all of it. */
	if (is_sent)
		count = min_t(size_t, count, RRCTL_EXCERPT_ITEMS);
	parts = rrctl_given_bytes(given, addr, count * sizeof(*parts));
	for (size_t i = 0; parts && is_sent && i < count; i++)
		rrctl_given_bytes(given, (unsigned long)parts[i].iov_base,
				  min_t(size_t, parts[i].iov_len, RRCTL_EXCERPT_BYTES));
}

void rrctl_given_message(struct rrctl_given *given, u64 addr, bool is_sent)
{
	const struct user_msghdr *header = rrctl_given_bytes(given, addr, sizeof(*header));

	if (!header)
		return;
	rrctl_given_vector(given, (unsigned long)header->msg_iov, header->msg_iovlen, is_sent);
	if (!is_sent)
		return;
	rrctl_given_bytes(given, (unsigned long)header->msg_name,
			  clamp_t(int, header->msg_namelen, 0, sizeof(struct sockaddr_storage)));
	rrctl_given_bytes(given, (unsigned long)header->msg_control,
			  min_t(size_t, header->msg_controllen, CONTROL_MAX));
}

void rrctl_given_ioctl(struct rrctl_given *given, unsigned int request, u64 addr)
{
	if (request == FIONBIO || request == FIOASYNC || request == TIOCSPGRP)
		rrctl_given_bytes(given, addr, sizeof(int));
	else if (request == TIOCSWINSZ)
		rrctl_given_bytes(given, addr, sizeof(struct winsize));
}

void rrctl_given_fcntl(struct rrctl_given *given, unsigned int command, u64 addr)
{
	if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
	    command == F_OFD_SETLKW)
		rrctl_given_bytes(given, addr, sizeof(struct flock));
}
