/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_FORMS_H
#define RRCTL_CALLS_FORMS_H

/* The forms that linux/rrctl_signatures.h names. */

#include "calls/constants.h"

/* Shows argument @arg of the line's call, whose @value that is. One that is unused shows nothing. */
typedef void rrctl_form(struct rrctl_line *line, unsigned int arg, uint64_t value);

#define RRCTL_FORM(name)                                                            \
	void rrctl_show_##name(struct rrctl_line *line __attribute__((__unused__)), \
			       unsigned int arg __attribute__((__unused__)),        \
			       uint64_t value __attribute__((__unused__)))

/* A structure of a fixed size. */
struct rrctl_shape {
	size_t size;
	void (*show)(struct rrctl_line *line, const void *data);
};

void rrctl_put_given(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr);
void rrctl_put_written(struct rrctl_line *line, const struct rrctl_shape *shape, uint64_t addr);

/* In values.c. */
rrctl_form rrctl_show_nothing, rrctl_show_int, rrctl_show_uint, rrctl_show_hex_int, rrctl_show_long,
	rrctl_show_size, rrctl_show_hex, rrctl_show_pointer, rrctl_show_mode, rrctl_show_id,
	rrctl_show_signal, rrctl_show_fd, rrctl_show_dir_fd, rrctl_show_fd_pair, rrctl_show_path,
	rrctl_show_text, rrctl_show_returned_path, rrctl_show_sent, rrctl_show_received,
	rrctl_show_random, rrctl_show_argv, rrctl_show_envp, rrctl_show_entries;
void rrctl_put_sent(struct rrctl_line *line, uint64_t addr, uint64_t size);
void rrctl_put_received(struct rrctl_line *line, uint64_t addr, uint64_t size);

/* In structures.c. */
extern const struct rrctl_shape rrctl_int_shape, rrctl_offset_shape, rrctl_stat_shape,
	rrctl_statx_shape, rrctl_timespec_shape, rrctl_timeval_shape, rrctl_itimerspec_shape,
	rrctl_itimerval_shape, rrctl_sigset_shape, rrctl_sigaction_shape, rrctl_stack_shape,
	rrctl_rlimit_shape, rrctl_utsname_shape, rrctl_epoll_event_shape, rrctl_open_how_shape,
	rrctl_clone_args_shape, rrctl_flock_shape, rrctl_winsize_shape;
rrctl_form rrctl_show_time_left, rrctl_show_wait_status, rrctl_show_epoll_event,
	rrctl_show_epoll_events;

/* In sockets.c. */
rrctl_form rrctl_show_protocol, rrctl_show_option, rrctl_show_option_value,
	rrctl_show_returned_option, rrctl_show_address, rrctl_show_returned_address,
	rrctl_show_length, rrctl_show_vector, rrctl_show_sent_vector, rrctl_show_message,
	rrctl_show_sent_message, rrctl_show_messages, rrctl_show_sent_messages;

/* In requests.c: where one argument decides what the others are. */
rrctl_form rrctl_show_open_flags, rrctl_show_open_mode, rrctl_show_new_address, rrctl_show_ioctl,
	rrctl_show_fcntl, rrctl_show_fcntl_result, rrctl_show_prctl, rrctl_show_clone,
	rrctl_show_futex_operation, rrctl_show_futex_value, rrctl_show_futex,
	rrctl_show_futex_second, rrctl_show_futex_third, rrctl_show_pollfds, rrctl_show_poll,
	rrctl_show_fd_set, rrctl_show_select;

#endif /* RRCTL_CALLS_FORMS_H */
