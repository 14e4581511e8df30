// SPDX-License-Identifier: GPL-2.0-or-later
/* requests.c - the calls whose flags or command decide what their other arguments are. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "calls/forms.h"

#define SET_WORDS 16
#define WORD_BITS 64

RRCTL_FORM(open_flags)
{
	uint32_t others = value & ~O_ACCMODE;

	rrctl_put_named(line, rrctl_access_mode_names, value & O_ACCMODE);
	if (others) {
		rrctl_put(line, "|");
		rrctl_put_named(line, rrctl_open_names, others);
	}
}

RRCTL_FORM(open_mode)
{
	if (line->call->args[arg - 1] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)))
		rrctl_show_mode(line, arg, value);
}

RRCTL_FORM(new_address)
{
	if (line->call->args[arg - 1] & MREMAP_FIXED)
		rrctl_put_pointer(line, value);
}

RRCTL_FORM(ioctl)
{
	switch ((uint32_t)line->call->args[1]) {
	case FIOCLEX:
	case FIONCLEX:
	case TIOCNOTTY:
		break;
	case FIONBIO:
	case FIOASYNC:
	case TIOCSPGRP:
		rrctl_put_given(line, &rrctl_int_shape, value);
		break;
	case FIONREAD:
	case TIOCOUTQ:
	case TIOCGPGRP:
	case TIOCGSID:
	case TIOCGPTN:
		rrctl_put_written(line, &rrctl_int_shape, value);
		break;
	case TIOCSWINSZ:
		rrctl_put_given(line, &rrctl_winsize_shape, value);
		break;
	case TIOCGWINSZ:
		rrctl_put_written(line, &rrctl_winsize_shape, value);
		break;
	default:
		rrctl_show_hex(line, arg, value);
	}
}

RRCTL_FORM(fcntl)
{
	switch ((uint32_t)line->call->args[1]) {
	case F_GETFD:
	case F_GETFL:
	case F_GETOWN:
	case F_GETSIG:
	case F_GETLEASE:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		break;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETOWN:
	case F_SETPIPE_SZ:
		rrctl_show_int(line, arg, value);
		break;
	case F_SETFD:
		rrctl_put_named(line, rrctl_fd_flags_names, (uint32_t)value);
		break;
	case F_SETFL:
		rrctl_show_open_flags(line, arg, value);
		break;
	case F_ADD_SEALS:
		rrctl_put_named(line, rrctl_seals_names, (uint32_t)value);
		break;
	case F_SETLK:
	case F_SETLKW:
	case F_OFD_SETLK:
	case F_OFD_SETLKW:
		rrctl_put_given(line, &rrctl_flock_shape, value);
		break;
	case F_GETLK:
	case F_OFD_GETLK:
		rrctl_put_written(line, &rrctl_flock_shape, value);
		break;
	default:
		rrctl_show_hex(line, arg, value);
	}
}

RRCTL_FORM(fcntl_result)
{
	uint32_t command = line->call->args[1];

	if (command == F_DUPFD || command == F_DUPFD_CLOEXEC) {
		rrctl_put_fd(line, value, rrctl_walk_portrait(line->walk, value));
	} else if (command == F_GETFL || (command == F_GETFD && value)) {
		rrctl_put(line, "%#" PRIx64 " (flags ", value);
		if (command == F_GETFL)
			rrctl_show_open_flags(line, arg, value);
		else
			rrctl_put_named(line, rrctl_fd_flags_names, value);
		rrctl_put(line, ")");
	} else {
		rrctl_show_long(line, arg, value);
	}
}

RRCTL_FORM(prctl)
{
	const uint64_t *args = line->call->args;

	switch ((uint32_t)args[0]) {
	case PR_SET_NAME:
		rrctl_show_text(line, arg, value);
		break;
	case PR_SET_PDEATHSIG:
		rrctl_show_signal(line, arg, value);
		break;
	default:
		rrctl_put(line, "%#" PRIx64 ", %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64, args[1],
			  args[2], args[3], args[4]);
	}
}

RRCTL_FORM(clone)
{
	const uint64_t *args = line->call->args;

	rrctl_put(line, "child_stack=");
	rrctl_put_pointer(line, args[1]);
	rrctl_put(line, ", flags=");
	if ((value & ~CSIGNAL) || !value)
		rrctl_put_named(line, rrctl_clone_names, value & ~CSIGNAL);
	if (value & CSIGNAL)
		rrctl_put(line, "%s%s", value & ~CSIGNAL ? "|" : "",
			  rrctl_signal_word(value & CSIGNAL).text);
	if (value & (CLONE_PARENT_SETTID | CLONE_PIDFD)) {
		rrctl_put(line, ", parent_tid=");
		rrctl_put_written(line, &rrctl_int_shape, args[2]);
	}
	if (value & CLONE_SETTLS)
		rrctl_put(line, ", tls=%#" PRIx64, args[4]);
	if (value & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
		rrctl_put(line, ", child_tidptr=%#" PRIx64, args[3]);
}

static bool futex_is(const struct rrctl_line *line, uint64_t operations)
{
	uint32_t operation = line->call->args[1] & FUTEX_CMD_MASK;

	return operation < WORD_BITS && (operations & BIT(operation));
}

#define FUTEX_REQUEUES (BIT(FUTEX_REQUEUE) | BIT(FUTEX_CMP_REQUEUE) | BIT(FUTEX_CMP_REQUEUE_PI))
#define FUTEX_LOCKS (BIT(FUTEX_LOCK_PI) | BIT(FUTEX_LOCK_PI2))

RRCTL_FORM(futex_operation)
{
	rrctl_put_named(line, rrctl_futex_names, (uint32_t)(value & FUTEX_CMD_MASK));
	rrctl_put(line, "%s%s", value & FUTEX_PRIVATE_FLAG ? "_PRIVATE" : "",
		  value & FUTEX_CLOCK_REALTIME ? "|FUTEX_CLOCK_REALTIME" : "");
}

RRCTL_FORM(futex_value)
{
	if (!futex_is(line, FUTEX_LOCKS | BIT(FUTEX_UNLOCK_PI) | BIT(FUTEX_TRYLOCK_PI)))
		rrctl_show_uint(line, arg, value);
}

RRCTL_FORM(futex)
{
	if (futex_is(line, FUTEX_LOCKS | BIT(FUTEX_WAIT) | BIT(FUTEX_WAIT_BITSET) |
				   BIT(FUTEX_WAIT_REQUEUE_PI)))
		rrctl_put_given(line, &rrctl_timespec_shape, value);
	else if (futex_is(line, FUTEX_REQUEUES | BIT(FUTEX_WAKE_OP)))
		rrctl_show_uint(line, arg, value);
}

RRCTL_FORM(futex_second)
{
	if (futex_is(line, FUTEX_REQUEUES | BIT(FUTEX_WAKE_OP) | BIT(FUTEX_WAIT_REQUEUE_PI)))
		rrctl_put_pointer(line, value);
}

RRCTL_FORM(futex_third)
{
	bool has_bitset = futex_is(line, BIT(FUTEX_WAIT_BITSET) | BIT(FUTEX_WAKE_BITSET));

	if (has_bitset && (uint32_t)value == FUTEX_BITSET_MATCH_ANY)
		rrctl_put(line, "FUTEX_BITSET_MATCH_ANY");
	else if (has_bitset || futex_is(line, BIT(FUTEX_WAKE_OP)))
		rrctl_show_hex_int(line, arg, value);
	else if (futex_is(line, FUTEX_REQUEUES & ~BIT(FUTEX_REQUEUE)))
		rrctl_show_uint(line, arg, value);
}

RRCTL_FORM(pollfds)
{
	size_t known, count = (uint32_t)line->call->args[arg + 1];
	const void *list = rrctl_pieces_find(&line->call->given, value, &known);
	struct pollfd item;

	if (!list && (count || !value)) {
		rrctl_put_pointer(line, value);
		return;
	}
	rrctl_put(line, "[");
	for (size_t i = 0; i < count && rrctl_put_item(line, i, known / sizeof(item)); i++) {
		memcpy(&item, list + i * sizeof(item), sizeof(item));
		rrctl_put(line, "{fd=");
		rrctl_put_fd(line, item.fd,
			     item.fd < 0 ? NULL : rrctl_walk_portrait(line->walk, item.fd));
		if (item.fd >= 0) {
			rrctl_put(line, ", events=");
			rrctl_put_named(line, rrctl_poll_names, (uint16_t)item.events);
		}
		rrctl_put(line, "}");
	}
	rrctl_put(line, "]");
}

static void put_time_left(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr)
{
	if (addr) {
		rrctl_put(line, ", left ");
		rrctl_put_written(line, shape, addr);
	}
	rrctl_put(line, ")");
}

RRCTL_FORM(poll)
{
	const struct rrctl_call *call = line->call;
	struct pollfd item;
	size_t shown = 0;

	rrctl_put(line, "%" PRIu64 " (%s", value, value ? "[" : "Timeout)");
	if (!value)
		return;
	for (size_t i = 0; i < (uint32_t)call->args[1]; i++) {
		if (!rrctl_call_written(call, call->args[0] + i * sizeof(item), &item,
					sizeof(item)))
			break;
		if (!item.revents)
			continue;
		if (!rrctl_put_item(line, shown++, SIZE_MAX))
			break;
		rrctl_put(line, "{fd=%d, revents=", item.fd);
		rrctl_put_named(line, rrctl_poll_names, (uint16_t)item.revents);
		rrctl_put(line, "}");
	}
	rrctl_put(line, "]");
	put_time_left(line, &rrctl_timespec_shape, call->nr == SYS_ppoll ? call->args[2] : 0);
}

/* Returns how many bits of it count, or -1. */
static int fetch_set(const struct rrctl_call *call, typeof(rrctl_call_given) *fetch, uint64_t addr,
		     uint64_t *set)
{
	uint32_t count = min_u64((uint32_t)call->args[0], SET_WORDS * WORD_BITS);

	if (!addr || (count && !fetch(call, addr, set, ALIGN_UP(count, WORD_BITS) / CHAR_BIT)))
		return -1;
	return count;
}

static void put_set(struct rrctl_line *line, const uint64_t *set, int count, bool has_names)
{
	const char *separator = "";

	rrctl_put(line, "[");
	for (int fd = 0; fd < count; fd++) {
		if (!(set[fd / WORD_BITS] & BIT(fd % WORD_BITS)))
			continue;
		rrctl_put(line, "%s", separator);
		rrctl_put_fd(line, fd, has_names ? rrctl_walk_portrait(line->walk, fd) : NULL);
		separator = " ";
	}
	rrctl_put(line, "]");
}

RRCTL_FORM(fd_set)
{
	uint64_t set[SET_WORDS] = {};
	int count = fetch_set(line->call, rrctl_call_given, value, set);

	if (count < 0)
		rrctl_put_pointer(line, value);
	else
		put_set(line, set, count, true);
}

RRCTL_FORM(select)
{
	static const char *const words[] = { "in", "out", "except" };
	const struct rrctl_call *call = line->call;
	const char *separator = "";

	rrctl_put(line, "%" PRIu64 " (%s", value, value ? "" : "Timeout)");
	if (!value)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		uint64_t set[SET_WORDS] = {};
		int count = fetch_set(call, rrctl_call_written, call->args[1 + i], set);

		if (is_all_zero(set, sizeof(set)))
			continue;
		rrctl_put(line, "%s%s ", separator, words[i]);
		put_set(line, set, count, false);
		separator = ", ";
	}
	put_time_left(line, call->nr == SYS_select ? &rrctl_timeval_shape : &rrctl_timespec_shape,
		      call->args[4]);
}
