// SPDX-License-Identifier: GPL-2.0
/* output.c - logs what the process writes out: a checksum, which replay has to arrive at. */
#include "syscall/output.h"

#include <linux/falloc.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "compat/fs.h"
#include "compat/symbols.h"
#include "mapped.h"
#include "point.h"
#include "syscall/checksum.h"
#include "syscall/handlers.h"
#include "usercopy.h"

#define STEP_MAX SZ_16K
#define TURN_PATIENCE (HZ / 20)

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

static struct rrctl_stream_id stream_id(struct task_struct *task, unsigned int fd)
{
	struct file *file = rrctl_import(fget_task)(task, fd);
	struct rrctl_stream_id id = id_of(file);

	if (file)
		fput(file);
	return id;
}

void rrctl_streams_init(struct rrctl_streams *streams)
{
	sema_init(&streams->turn, 1);
}

void rrctl_streams_note(struct rrctl_streams *streams, struct task_struct *task)
{
	streams->ids[RRCTL_STREAM_STDOUT] = stream_id(task, 1);
	streams->ids[RRCTL_STREAM_STDERR] = stream_id(task, 2);
}

static bool is_stream(const struct rrctl_streams *streams, enum rrctl_stream stream,
		      struct rrctl_stream_id id)
{
	const struct rrctl_stream_id *known = &streams->ids[stream];

	return id.device && id.device == known->device && id.inode == known->inode &&
	       id.file == known->file;
}

static enum rrctl_stream stream_of(const struct rrctl_streams *streams, unsigned int fd,
				   struct rrctl_stream_id id)
{
	bool is_stderr = is_stream(streams, RRCTL_STREAM_STDERR, id);

	/* On a terminal they are one file. */
	if (is_stream(streams, RRCTL_STREAM_STDOUT, id) && !(is_stderr && fd == 2))
		return RRCTL_STREAM_STDOUT;
	return is_stderr ? RRCTL_STREAM_STDERR : RRCTL_STREAM_OTHER;
}

static bool is_process_memory(const struct file *file)
{
	return file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	       !strcmp(file->f_path.dentry->d_name.name, "mem");
}

/* Finds out what the call is about to write to. */
void rrctl_output_prepare(struct rrctl_call *call, unsigned int fd)
{
	struct rrctl_tree *tree = call->thread->process->tree;
	struct rrctl_target *target = &call->target;
	struct fd held = fdget(fd);
	struct file *file = fd_file(held);

	*target = (struct rrctl_target){ .stream = stream_of(&tree->streams, fd, id_of(file)) };
	if (file && S_ISREG(file_inode(file)->i_mode) && (file->f_mode & FMODE_WRITE)) {
		target->is_process_memory = is_process_memory(file);
		target->is_mapped =
			rrctl_mapped_will_change(call->thread, rrctl_mapped_inode(file));
		call->waits &= !target->is_mapped;
	}
	fdput(held);
	if (unlikely(target->is_process_memory))
		rrctl_point_hold_pages(call->thread);

	/* The time tells the order of the bytes, unless a writer is held up for long. */
	if (target->stream != RRCTL_STREAM_OTHER && READ_ONCE(tree->running) > 1) {
		target->has_turn = !down_timeout(&tree->streams.turn, TURN_PATIENCE);
		target->order_ns = ktime_get_ns();
	}
}

void rrctl_output_end_turn(struct rrctl_call *call)
{
	call->target.has_turn = false;
	up(&call->thread->process->tree->streams.turn);
}

static void log_order(struct rrctl_log *log, const struct rrctl_target *target)
{
	if (unlikely(target->order_ns))
		rrctl_log_append(log, RRCTL_LOG_ORDER, 0, 0, &target->order_ns, sizeof(u64));
}

/* Where in @file the @size bytes of a write, or of one of its kin, have gone. */
static loff_t position_of(const struct rrctl_call *call, const struct file *file, size_t size)
{
	if (call->nr == __NR_write || call->nr == __NR_writev || call->args[3] == -1UL)
		return READ_ONCE(file->f_pos) - size;
	if ((file->f_flags & O_APPEND) ||
	    (call->nr == __NR_pwritev2 && (call->args[5] & (__force unsigned long)RWF_APPEND)))
		return i_size_read(rrctl_mapped_inode(file)) - size;
	return call->args[3];
}

static noinline void log_change_to_memory(struct rrctl_log *log, const struct rrctl_call *call,
					  size_t size)
{
	struct file *file = fget(call->args[0]);
	loff_t start;

	if (!file)
		return;
	start = position_of(call, file, size);
	/* If the memory was another process's, this logs ours as it already is. */
	if (call->target.is_process_memory) {
		rrctl_log_payload(log, u64_to_user_ptr((u64)start), size);
		rrctl_sharing_note_stored(call->thread->process, start, size);
	} else {
		rrctl_mapped_changed(call->thread, rrctl_mapped_inode(file), start, start + size);
	}
	fput(file);
}

/* @log may be NULL. */
void rrctl_output_log_sent(struct rrctl_log *log, const struct rrctl_call *call, size_t size)
{
	enum rrctl_stream stream = call->target.stream;
	unsigned int fd = call->args[0];

	if (unlikely(call->target.is_process_memory || call->target.is_mapped))
		log_change_to_memory(log, call, size);
	log_order(log, &call->target);
	for (unsigned int i = 0; i < call->nr_parts && size; i++) {
		struct rrctl_sent sent = {
			.addr = (unsigned long)call->parts[i].iov_base,
			.size = min(size, call->parts[i].iov_len),
		};

		/* /dev/null takes any address. */
		if (sent.size &&
		    rrctl_checksum(log, call->parts[i].iov_base, sent.size, &sent.hash))
			rrctl_log_append(log, RRCTL_LOG_SENT, stream, fd, &sent, sizeof(sent));
		size -= sent.size;
	}
}

/* Reads the @size bytes before @end, or before the file's position if that is NULL, again. */
static void log_relayed(struct rrctl_log *log, struct file *file, const loff_t __user *end,
			enum rrctl_stream stream, unsigned int fd, long size)
{
	loff_t position = READ_ONCE(file->f_pos);

	if (!rrctl_log_takes_data(log) || !S_ISREG(file_inode(file)->i_mode) ||
	    !(file->f_mode & FMODE_READ) || (end && get_user(position, end)))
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

/* The positions of a call's arguments. The last is -1 if it has none. */
struct relay {
	int from;
	int from_offset;
	int to;
	int to_offset;
};

static void log_relayed_to_mapped(struct rrctl_call *call, const struct relay *relay, long size)
{
	struct file *file = fget(call->args[relay->to]);
	const loff_t __user *offset =
		relay->to_offset < 0 ? NULL : (const loff_t __user *)call->args[relay->to_offset];
	loff_t end;

	if (!file)
		return;
	end = READ_ONCE(file->f_pos);
	if (!offset || !get_user(end, offset))
		rrctl_mapped_changed(call->thread, rrctl_mapped_inode(file), end - size, end);
	fput(file);
}

/* Bytes that go from a file straight to stdout or stderr are logged, or replay could not show them. */
static long run_relay(struct rrctl_call *call, const struct relay *relay)
{
	unsigned int to = call->args[relay->to];
	struct file *from = NULL;
	bool waits = call->waits;
	long ret;

	rrctl_output_prepare(call, to);
	/* Its source may be a pipe that another thread has yet to fill. */
	call->waits = waits;
	if (call->target.stream != RRCTL_STREAM_OTHER)
		from = fget(call->args[relay->from]);
	ret = rrctl_call_run(call);
	if (ret > 0 && call->target.is_mapped)
		log_relayed_to_mapped(call, relay, ret);
	if (ret > 0 && from) {
		struct rrctl_log *log = rrctl_point_log(call->thread);

		log_order(log, &call->target);
		log_relayed(log, from, (const loff_t __user *)call->args[relay->from_offset],
			    call->target.stream, to, ret);
	}
	if (from)
		fput(from);
	return ret;
}

long rrctl_handle_sendfile(struct rrctl_call *call)
{
	rrctl_call_fills(call, 2, RRCTL_UPDATED, sizeof(loff_t));
	return run_relay(call, &(const struct relay){ 1, 2, 0, -1 });
}

/* And copy_file_range. */
long rrctl_handle_splice(struct rrctl_call *call)
{
	rrctl_call_fills(call, 1, RRCTL_UPDATED, sizeof(loff_t));
	rrctl_call_fills(call, 3, RRCTL_UPDATED, sizeof(loff_t));
	return run_relay(call, &(const struct relay){ 0, 1, 2, 3 });
}

long rrctl_handle_fallocate(struct rrctl_call *call)
{
	const int moves = FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE;
	const int zeroes = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE;
	struct file *file = call->args[1] & (moves | zeroes) ? fget(call->args[0]) : NULL;
	loff_t start = call->args[2], size = call->args[3], end;
	struct inode *inode;
	bool is_mapped;
	long ret;

	if (!file)
		return rrctl_call_run(call);
	inode = rrctl_mapped_inode(file);
	is_mapped = (file->f_mode & FMODE_WRITE) && rrctl_mapped_will_change(call->thread, inode);
	call->waits &= !is_mapped;
	end = i_size_read(inode);
	ret = rrctl_call_run(call);
	if (is_mapped && !ret) {
		end = call->args[1] & moves ? max(end, i_size_read(inode)) : min(end, start + size);
		rrctl_mapped_changed(call->thread, inode, start, end);
	}
	fput(file);
	return ret;
}
