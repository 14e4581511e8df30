// SPDX-License-Identifier: GPL-2.0-or-later
/* structures.c - structures of a fixed size, abridged as strace abridges them. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <linux/sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <time.h>

#include "calls/forms.h"

#define SHAPE_WORDS 64
#define HAS_RESTORER 0x04000000
#define SIGNALS 64

#define SHAPE(name, type, size)                                                    \
	static void show_##name(struct rrctl_line *line, const type *it);          \
	static void show_any_##name(struct rrctl_line *line, const void *data)     \
	{                                                                          \
		show_##name(line, data);                                           \
	}                                                                          \
	_Static_assert((size) <= SHAPE_WORDS * sizeof(uint64_t), "room");          \
	const struct rrctl_shape rrctl_##name##_shape = { size, show_any_##name }; \
	static void show_##name(struct rrctl_line *line, const type *it)
#define WHOLE(name, type) SHAPE(name, type, sizeof(type))

/* The C library's is another. */
struct kernel_sigaction {
	uint64_t handler, flags, restorer, mask;
};

void rrctl_put_given(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr)
{
	uint64_t data[SHAPE_WORDS];

	if (rrctl_call_given(line->call, addr, data, shape->size))
		shape->show(line, data);
	else
		rrctl_put_pointer(line, addr);
}

static void put_stored(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr,
		       bool is_meant)
{
	uint64_t data[SHAPE_WORDS];

	if (is_meant && rrctl_call_written(line->call, addr, data, shape->size))
		shape->show(line, data);
	else
		rrctl_put_pointer(line, addr);
}

void rrctl_put_written(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr)
{
	put_stored(line, shape, addr, rrctl_call_succeeded(line->call));
}

WHOLE(int, int)
{
	rrctl_put(line, "[%d]", *it);
}

WHOLE(offset, uint64_t)
{
	rrctl_put(line, "[%" PRIu64 "]", *it);
}

static void put_file_mode(struct rrctl_line *line, unsigned int mode)
{
	if (mode & ~0777) {
		rrctl_put_named(line, rrctl_file_type_names, mode & ~0777);
		rrctl_put(line, "|");
	}
	rrctl_put(line, "%#03o", mode & 0777);
}

WHOLE(stat, struct stat)
{
	rrctl_put(line, "{st_mode=");
	put_file_mode(line, it->st_mode);
	if (S_ISCHR(it->st_mode) || S_ISBLK(it->st_mode))
		rrctl_put(line, ", st_rdev=makedev(%#x, %#x), ...}", major(it->st_rdev),
			  minor(it->st_rdev));
	else
		rrctl_put(line, ", st_size=%lu, ...}", it->st_size);
}

WHOLE(statx, struct statx)
{
	rrctl_put(line, "{stx_mask=");
	rrctl_put_named(line, rrctl_statx_names, it->stx_mask);
	rrctl_put(line, ", stx_attributes=");
	rrctl_put_named(line, rrctl_statx_attributes_names, it->stx_attributes);
	rrctl_put(line, ", stx_mode=");
	put_file_mode(line, it->stx_mode);
	rrctl_put(line, ", stx_size=%llu, ...}", it->stx_size);
}

WHOLE(timespec, struct timespec)
{
	rrctl_put(line, "{tv_sec=%ld, tv_nsec=%lu}", it->tv_sec, it->tv_nsec);
}

WHOLE(timeval, struct timeval)
{
	rrctl_put(line, "{tv_sec=%ld, tv_usec=%lu}", it->tv_sec, it->tv_usec);
}

static void put_timer(struct rrctl_line *line, const struct rrctl_shape *time, const void *data)
{
	rrctl_put(line, "{it_interval=");
	time->show(line, data);
	rrctl_put(line, ", it_value=");
	time->show(line, data + time->size);
	rrctl_put(line, "}");
}

SHAPE(itimerspec, void, 2 * sizeof(struct timespec))
{
	put_timer(line, &rrctl_timespec_shape, it);
}

SHAPE(itimerval, void, 2 * sizeof(struct timeval))
{
	put_timer(line, &rrctl_timeval_shape, it);
}

/* Only a sleep that was interrupted has any. */
RRCTL_FORM(time_left)
{
	const struct rrctl_call *call = line->call;
	bool is_absolute = call->nr == SYS_clock_nanosleep && (call->args[1] & TIMER_ABSTIME);

	put_stored(line, &rrctl_timespec_shape, value, call->result < -512 && !is_absolute);
}

/* A set that is nearly full is shown by what it lacks. */
WHOLE(sigset, uint64_t)
{
	bool is_inverted = __builtin_popcountll(*it) >= SIGNALS * 2 / 3;
	const char *separator = "";

	rrctl_put(line, is_inverted ? "~[" : "[");
	for (uint64_t set = is_inverted ? ~*it : *it; set; set &= set - 1, separator = " ") {
		rrctl_put(line, "%s%s", separator,
			  rrctl_signal_word(__builtin_ctzll(set) + 1).text + strlen("SIG"));
	}
	rrctl_put(line, "]");
}

WHOLE(sigaction, struct kernel_sigaction)
{
	rrctl_put(line, "{sa_handler=");
	if (it->handler <= 1)
		rrctl_put(line, it->handler ? "SIG_IGN" : "SIG_DFL");
	else
		rrctl_put_pointer(line, it->handler);
	rrctl_put(line, ", sa_mask=");
	show_sigset(line, &it->mask);
	rrctl_put(line, ", sa_flags=");
	rrctl_put_named(line, rrctl_action_names, it->flags);
	if (it->flags & HAS_RESTORER) {
		rrctl_put(line, ", sa_restorer=");
		rrctl_put_pointer(line, it->restorer);
	}
	rrctl_put(line, "}");
}

WHOLE(stack, stack_t)
{
	rrctl_put(line, "{ss_sp=");
	rrctl_put_pointer(line, (uintptr_t)it->ss_sp);
	rrctl_put(line, ", ss_flags=");
	rrctl_put_named(line, rrctl_stack_names, (unsigned int)it->ss_flags);
	rrctl_put(line, ", ss_size=%zu}", it->ss_size);
}

static void put_limit(struct rrctl_line *line, const char *label, uint64_t limit)
{
	if (limit == RLIM_INFINITY)
		rrctl_put(line, "%sRLIM64_INFINITY", label);
	else if (limit > 1024 && !(limit % 1024))
		rrctl_put(line, "%s%" PRIu64 "*1024", label, limit / 1024);
	else
		rrctl_put(line, "%s%" PRIu64, label, limit);
}

WHOLE(rlimit, struct rlimit)
{
	put_limit(line, "{rlim_cur=", it->rlim_cur);
	put_limit(line, ", rlim_max=", it->rlim_max);
	rrctl_put(line, "}");
}

WHOLE(utsname, struct utsname)
{
	rrctl_put(line, "{sysname=");
	rrctl_put_string(line, it->sysname, strnlen(it->sysname, sizeof(it->sysname)), false);
	rrctl_put(line, ", nodename=");
	rrctl_put_string(line, it->nodename, strnlen(it->nodename, sizeof(it->nodename)), false);
	rrctl_put(line, ", ...}");
}

WHOLE(epoll_event, struct epoll_event)
{
	rrctl_put(line, "{events=");
	rrctl_put_named(line, rrctl_epoll_names, it->events);
	rrctl_put(line, ", data={u32=%u, u64=%" PRIu64 "}}", it->data.u32, it->data.u64);
}

RRCTL_FORM(epoll_event)
{
	rrctl_put_given(line, &rrctl_epoll_event_shape, value);
}

RRCTL_FORM(epoll_events)
{
	const struct rrctl_call *call = line->call;
	size_t known = call->written.bytes.size / sizeof(struct epoll_event);

	if (!rrctl_call_succeeded(call)) {
		rrctl_put_pointer(line, value);
		return;
	}
	rrctl_put(line, "[");
	for (int64_t i = 0; i < call->result && rrctl_put_item(line, i, known); i++)
		rrctl_put_written(line, &rrctl_epoll_event_shape,
				  value + i * sizeof(struct epoll_event));
	rrctl_put(line, "]");
}

WHOLE(open_how, struct open_how)
{
	rrctl_put(line, "{flags=");
	rrctl_show_open_flags(line, 0, it->flags);
	if (it->mode || (it->flags & O_CREAT))
		rrctl_put(line, ", mode=%#03llo", it->mode);
	rrctl_put(line, ", resolve=%#llx}", it->resolve);
}

static void put_field(struct rrctl_line *line, const char *name, uint64_t addr)
{
	rrctl_put(line, ", %s=", name);
	rrctl_put_pointer(line, addr);
}

SHAPE(clone_args, struct clone_args, CLONE_ARGS_SIZE_VER0)
{
	rrctl_put(line, "{flags=");
	rrctl_put_named(line, rrctl_clone_names, it->flags);
	if (it->flags & CLONE_PIDFD)
		put_field(line, "pidfd", it->pidfd);
	if (it->flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID))
		put_field(line, "child_tid", it->child_tid);
	if (it->flags & CLONE_PARENT_SETTID)
		put_field(line, "parent_tid", it->parent_tid);
	rrctl_put(line, ", exit_signal=%s", rrctl_signal_word(it->exit_signal).text);
	put_field(line, "stack", it->stack);
	rrctl_put(line, ", stack_size=%#llx", it->stack_size);
	if (it->flags & CLONE_SETTLS)
		put_field(line, "tls", it->tls);
	rrctl_put(line, "}");
	if ((it->flags & CLONE_PARENT_SETTID) && rrctl_call_succeeded(line->call)) {
		rrctl_put(line, " => {parent_tid=");
		rrctl_put_written(line, &rrctl_int_shape, it->parent_tid);
		rrctl_put(line, "}");
	}
}

WHOLE(flock, struct flock)
{
	unsigned int command = line->call->args[1];

	rrctl_put(line, "{l_type=");
	rrctl_put_named(line, rrctl_lock_type_names, (uint16_t)it->l_type);
	rrctl_put(line, ", l_whence=");
	rrctl_put_named(line, rrctl_whence_names, (uint16_t)it->l_whence);
	rrctl_put(line, ", l_start=%ld, l_len=%ld", it->l_start, it->l_len);
	if (command == F_GETLK || command == F_OFD_GETLK)
		rrctl_put(line, ", l_pid=%d", it->l_pid);
	rrctl_put(line, "}");
}

WHOLE(winsize, struct winsize)
{
	rrctl_put(line, "{ws_row=%u, ws_col=%u, ws_xpixel=%u, ws_ypixel=%u}", it->ws_row,
		  it->ws_col, it->ws_xpixel, it->ws_ypixel);
}

RRCTL_FORM(wait_status)
{
	int status;

	if (line->call->result <= 0 ||
	    !rrctl_call_written(line->call, value, &status, sizeof(status)))
		rrctl_put_pointer(line, value);
	else if (WIFEXITED(status))
		rrctl_put(line, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d}]", WEXITSTATUS(status));
	else if (WIFCONTINUED(status))
		rrctl_put(line, "[{WIFCONTINUED(s)}]");
	else if (WIFSTOPPED(status))
		rrctl_put(line, "[{WIFSTOPPED(s) && WSTOPSIG(s) == %s}]",
			  rrctl_signal_word(WSTOPSIG(status)).text);
	else
		rrctl_put(line, "[{WIFSIGNALED(s) && WTERMSIG(s) == %s%s}]",
			  rrctl_signal_word(WTERMSIG(status)).text,
			  WCOREDUMP(status) ? " && WCOREDUMP(s)" : "");
}
