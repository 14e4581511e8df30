/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SYSCALL_OUTPUT_H
#define RRCTL_SYSCALL_OUTPUT_H

#include <linux/rrctl.h>
#include <linux/semaphore.h>

struct rrctl_call;
struct rrctl_log;

/* Compared and never followed: a reference would keep a pipe from closing. */
struct rrctl_stream_id {
	const struct file *file; /* only for a device that many streams lead to, as /dev/null */
	unsigned long inode;
	dev_t device;
};

/* Where stdout and stderr led when the recording began. */
struct rrctl_streams {
	struct rrctl_stream_id ids[RRCTL_NR_STREAMS]; /* constant from then on */
	struct semaphore turn;			      /* to write to either */
};

/* What a call writes out to. */
struct rrctl_target {
	enum rrctl_stream stream;
	bool is_process_memory;
	bool is_mapped;
	bool has_turn;
	u64 order_ns; /* 0 unless other processes may write there too */
};

void rrctl_streams_init(struct rrctl_streams *streams);
void rrctl_streams_note(struct rrctl_streams *streams, struct task_struct *task);

void rrctl_output_prepare(struct rrctl_call *call, unsigned int fd);
void rrctl_output_end_turn(struct rrctl_call *call);
void rrctl_output_log_sent(struct rrctl_log *log, const struct rrctl_call *call, size_t size);

#endif /* RRCTL_SYSCALL_OUTPUT_H */
