// SPDX-License-Identifier: GPL-2.0
/* output.c - logs what the process writes out: a checksum, which replay has to arrive at. */
#include "syscall/output.h"

#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/xxhash.h>

#include "compat/fs.h"
#include "point.h"
#include "syscall/handlers.h"

#define STEP_MAX SZ_16K

static struct rrctl_stream_id stream_id(unsigned int number)
{
	struct fd fd = fdget(number);
	struct rrctl_stream_id id = { .file = fd_file(fd) };

	if (id.file)
		id.inode = file_inode(id.file)->i_ino;
	fdput(fd);
	return id;
}

void rrctl_output_note_streams(struct rrctl_process *process)
{
	process->streams[RRCTL_STREAM_STDOUT] = stream_id(1);
	process->streams[RRCTL_STREAM_STDERR] = stream_id(2);
}

static bool is_stream(const struct rrctl_process *process, enum rrctl_stream stream,
		      struct rrctl_stream_id id)
{
	return id.file && id.file == process->streams[stream].file &&
	       id.inode == process->streams[stream].inode;
}

static enum rrctl_stream stream_of(const struct rrctl_process *process, unsigned int fd)
{
	struct rrctl_stream_id id = stream_id(fd);
	bool is_stderr = is_stream(process, RRCTL_STREAM_STDERR, id);

	/* On a terminal they are one file. */
	if (is_stream(process, RRCTL_STREAM_STDOUT, id) && !(is_stderr && fd == 2))
		return RRCTL_STREAM_STDOUT;
	return is_stderr ? RRCTL_STREAM_STDERR : RRCTL_STREAM_OTHER;
}

/* The log's free room serves as the bounce buffer. Returns false if the bytes cannot be read. */
static bool hash(struct rrctl_log *log, struct rrctl_sent *sent)
{
	const void __user *addr = u64_to_user_ptr(sent->addr);
	void *bounce = rrctl_log_reserve(log, min_t(size_t, sent->size, STEP_MAX));
	struct xxh64_state state;

	if (!bounce)
		return false;
	if (sent->size <= STEP_MAX) {
		if (copy_from_user(bounce, addr, sent->size))
			return false;
		sent->hash = xxh64(bounce, sent->size, 0);
		return true;
	}

	xxh64_reset(&state, 0);
	for (size_t done = 0; done < sent->size; done += STEP_MAX) {
		size_t step = min_t(size_t, sent->size - done, STEP_MAX);

		if (copy_from_user(bounce, addr + done, step))
			return false;
		xxh64_update(&state, bounce, step);
		cond_resched();
	}
	sent->hash = xxh64_digest(&state);
	return true;
}

void rrctl_output_log_sent(struct rrctl_log *log, const struct rrctl_call *call, size_t size)
{
	unsigned int fd = call->args[0];
	enum rrctl_stream stream = stream_of(call->thread->process, fd);

	for (unsigned int i = 0; i < call->nr_parts && size; i++) {
		struct rrctl_sent sent = {
			.addr = (unsigned long)call->parts[i].iov_base,
			.size = min(size, call->parts[i].iov_len),
		};

		/* /dev/null takes any address. */
		if (sent.size && hash(log, &sent))
			rrctl_log_append(log, RRCTL_LOG_SENT, stream, fd, &sent, sizeof(sent));
		size -= sent.size;
	}
}

/*
 * Bytes that go from a file straight to stdout or stderr never were in memory, so replay could not
 * show them. They are read again from just before @end, or the file's position if that is NULL.
 */
static void log_relayed(struct rrctl_call *call, unsigned int from, const loff_t __user *end,
			unsigned int to, long size)
{
	struct rrctl_log *log = rrctl_point_log(call->thread);
	enum rrctl_stream stream = log ? stream_of(call->thread->process, to) : RRCTL_STREAM_OTHER;
	struct file *file = size > 0 && stream != RRCTL_STREAM_OTHER ? fget(from) : NULL;
	loff_t position;

	if (!file)
		return;
	position = READ_ONCE(file->f_pos);
	if (!S_ISREG(file_inode(file)->i_mode) || (end && get_user(position, end)))
		size = 0;
	for (position -= size; size > 0;) {
		size_t step = min_t(size_t, size, STEP_MAX);
		void *body = rrctl_log_reserve(log, step);
		ssize_t got = body ? kernel_read(file, body, step, &position) : 0;

		if (got <= 0)
			break;
		rrctl_log_commit(log, RRCTL_LOG_RELAYED, stream, to, got);
		size -= got;
	}
	fput(file);
}

long rrctl_handle_sendfile(struct rrctl_call *call)
{
	long ret;

	rrctl_call_fills(call, 2, RRCTL_UPDATED, sizeof(loff_t));
	ret = rrctl_call_run(call);
	log_relayed(call, call->args[1], (const loff_t __user *)call->args[2], call->args[0], ret);
	return ret;
}

/* And copy_file_range. */
long rrctl_handle_splice(struct rrctl_call *call)
{
	long ret;

	rrctl_call_fills(call, 1, RRCTL_UPDATED, sizeof(loff_t));
	rrctl_call_fills(call, 3, RRCTL_UPDATED, sizeof(loff_t));
	ret = rrctl_call_run(call);
	log_relayed(call, call->args[0], (const loff_t __user *)call->args[1], call->args[2], ret);
	return ret;
}
