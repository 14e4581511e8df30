// SPDX-License-Identifier: GPL-2.0
/* output.c - logs what the process writes out: a checksum, which replay has to arrive at. */
#include "syscall/output.h"

#include <linux/magic.h>
#include <linux/major.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/xxhash.h>

#include "compat/fs.h"
#include "point.h"
#include "syscall/handlers.h"
#include "usercopy.h"

#define STEP_MAX SZ_16K

static struct rrctl_stream_id id_of(const struct file *file)
{
	const struct inode *inode = file ? file_inode(file) : NULL;
	bool is_common;

	if (!inode)
		return (struct rrctl_stream_id){};
	/* Otherwise the inode decides, since /dev/stdout is the same stream opened anew. */
	is_common = S_ISCHR(inode->i_mode) && imajor(inode) == MEM_MAJOR;
	return (struct rrctl_stream_id){ is_common ? file : NULL, inode->i_ino,
					 inode->i_sb->s_dev };
}

static struct rrctl_stream_id stream_id(unsigned int number)
{
	struct fd fd = fdget(number);
	struct rrctl_stream_id id = id_of(fd_file(fd));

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
	const struct rrctl_stream_id *known = &process->streams[stream];

	return id.device && id.device == known->device && id.inode == known->inode &&
	       id.file == known->file;
}

static enum rrctl_stream stream_of(const struct rrctl_process *process, unsigned int fd,
				   struct rrctl_stream_id id)
{
	bool is_stderr = is_stream(process, RRCTL_STREAM_STDERR, id);

	/* On a terminal they are one file. */
	if (is_stream(process, RRCTL_STREAM_STDOUT, id) && !(is_stderr && fd == 2))
		return RRCTL_STREAM_STDOUT;
	return is_stderr ? RRCTL_STREAM_STDERR : RRCTL_STREAM_OTHER;
}

/* The log's free room serves as the bounce buffer. Returns false if the bytes cannot be read. */
static __always_inline bool hash(struct rrctl_log *log, struct rrctl_sent *sent)
{
	const void __user *addr = u64_to_user_ptr(sent->addr);
	void *bounce = rrctl_log_reserve(log, min_t(size_t, sent->size, STEP_MAX));
	struct xxh64_state state;

	if (!bounce)
		return false;
	if (sent->size <= STEP_MAX) {
		if (rrctl_copy_from_user(bounce, addr, sent->size))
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

static bool is_process_memory(const struct file *file)
{
	return file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	       !strcmp(file->f_path.dentry->d_name.name, "mem");
}

/* If the memory was another process's, this logs ours as it already is. */
static void log_poked(struct rrctl_log *log, const struct rrctl_call *call, const struct file *file,
		      size_t size)
{
	bool at_position =
		call->nr == __NR_write || call->nr == __NR_writev || call->args[3] == -1UL;
	u64 addr = at_position ? READ_ONCE(file->f_pos) - size : call->args[3];

	rrctl_log_memory(log, u64_to_user_ptr(addr), size);
}

void rrctl_output_log_sent(struct rrctl_log *log, const struct rrctl_call *call, size_t size)
{
	unsigned int fd = call->args[0];
	struct fd target = fdget(fd);
	enum rrctl_stream stream = stream_of(call->thread->process, fd, id_of(fd_file(target)));

	if (fd_file(target) && unlikely(is_process_memory(fd_file(target))))
		log_poked(log, call, fd_file(target), size);
	fdput(target);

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

/* Reads the @size bytes before @end, or before the file's position if that is NULL, again. */
static void log_relayed(struct rrctl_log *log, struct file *file, const loff_t __user *end,
			enum rrctl_stream stream, unsigned int fd, long size)
{
	loff_t position = READ_ONCE(file->f_pos);

	if (!S_ISREG(file_inode(file)->i_mode) || !(file->f_mode & FMODE_READ) ||
	    (end && get_user(position, end)))
		return;
	for (position -= size; size > 0;) {
		size_t step = min_t(size_t, size, STEP_MAX);
		void *body = rrctl_log_reserve(log, step);
		ssize_t got = body ? kernel_read(file, body, step, &position) : 0;

		if (got <= 0)
			break;
		rrctl_log_commit(log, RRCTL_LOG_RELAYED, stream, fd, got);
		size -= got;
	}
}

/* Bytes that go from a file straight to stdout or stderr are logged, or replay could not show them. */
static long run_relay(struct rrctl_call *call, unsigned int from_arg, unsigned int offset_arg,
		      unsigned int to_arg)
{
	unsigned int to = call->args[to_arg];
	enum rrctl_stream stream = stream_of(call->thread->process, to, stream_id(to));
	struct file *from = stream == RRCTL_STREAM_OTHER ? NULL : fget(call->args[from_arg]);
	long ret = rrctl_call_run(call);

	if (!from)
		return ret;
	if (ret > 0)
		log_relayed(rrctl_point_log(call->thread), from,
			    (const loff_t __user *)call->args[offset_arg], stream, to, ret);
	fput(from);
	return ret;
}

long rrctl_handle_sendfile(struct rrctl_call *call)
{
	rrctl_call_fills(call, 2, RRCTL_UPDATED, sizeof(loff_t));
	return run_relay(call, 1, 2, 0);
}

/* And copy_file_range. */
long rrctl_handle_splice(struct rrctl_call *call)
{
	rrctl_call_fills(call, 1, RRCTL_UPDATED, sizeof(loff_t));
	rrctl_call_fills(call, 3, RRCTL_UPDATED, sizeof(loff_t));
	return run_relay(call, 0, 1, 2);
}
