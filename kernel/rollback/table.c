// SPDX-License-Identifier: GPL-2.0
/*
 * table.c - gives a process the descriptors that it had.
 *
 * All that can fail is done in a draft, a copy of its table. The table itself has to stay, since it
 * owns the process's POSIX locks. Each epoll is made anew: changing the old one could not be undone.
 */
#include "rollback/table.h"

#include <linux/net.h>
#include <linux/slab.h>
#include <linux/socket.h>

#include "compat/symbols.h"
#include "gfp.h"
#include "rollback/file_set.h"
#include "rollback/findings.h"
#include "thread.h"

#define STATUS_FLAGS (O_APPEND | O_NONBLOCK)

void rrctl_fd_table_init(struct rrctl_fd_table *table, const struct rrctl_openings *wanted,
			 struct rrctl_findings *findings)
{
	*table = (struct rrctl_fd_table){ .wanted = wanted, .findings = findings };
	xa_init(&table->open);
	xa_init(&table->replaced);
}

void rrctl_fd_table_deinit(struct rrctl_fd_table *table)
{
	rrctl_file_set_clear(&table->open);
	rrctl_file_set_clear(&table->replaced);
	kvfree(table->files);
}

static int collect_open(struct rrctl_fd_table *table, struct rrctl_process *process)
{
	struct task_struct *task = rrctl_process_get_task(process);
	const struct rrctl_opening *opening;
	struct rrctl_openings now = {};
	struct file *file;
	unsigned long key;
	int err;

	if (!task)
		return -EOWNERDEAD;
	err = rrctl_openings_take(&now, task);
	rrctl_for_each_opening(opening, &now)
	{
		file = err ? NULL : rrctl_import(fget_task)(task, opening->fd);
		if (file)
			err = rrctl_file_set_add(&table->open, file, file);
	}
	rrctl_openings_deinit(&now);
	put_task_struct(task);
	xa_for_each(&process->deferred.files, key, file)
		err = err ?: rrctl_file_set_add(&table->open, file, get_file(file));
	return err;
}

static struct file *find_open(struct rrctl_fd_table *table, const struct rrctl_opening *opening)
{
	struct file *file = rrctl_file_set_find(&table->open, opening->file);

	return file && opening->kind != RRCTL_OPENING_EPOLL && rrctl_opening_is(opening, file) ?
		       file :
		       NULL;
}

static int report(const struct rrctl_fd_table *table, enum rrctl_finding_kind kind,
		  const struct rrctl_opening *opening)
{
	const char *name = opening->kind == RRCTL_OPENING_PIPE ? "pipe" : opening->name;

	rrctl_findings_add(table->findings, kind, opening->fd, 0, name);
	return kind >= RRCTL_OBSTACLE_FIRST ? -EOPNOTSUPP : 0;
}

int rrctl_fd_table_check(struct rrctl_fd_table *table, struct rrctl_process *process)
{
	const struct rrctl_opening *opening;
	int err = collect_open(table, process);

	if (err)
		return err;
	rrctl_for_each_opening(opening, table->wanted)
	{
		if (opening->kind == RRCTL_OPENING_EPOLL || opening->path.dentry ||
		    find_open(table, opening))
			continue;
		if (opening->kind == RRCTL_OPENING_SOCKET || opening->kind == RRCTL_OPENING_PIPE)
			report(table, RRCTL_FOUND_HUNG_UP, opening);
		else
			err = report(table, RRCTL_OBSTACLE_DESCRIPTOR, opening);
	}
	return err;
}

static struct file *create_hung_up_socket(void)
{
	struct socket *own, *peer;
	int err = sock_create(AF_UNIX, SOCK_STREAM, 0, &own);

	if (err)
		return ERR_PTR(err);
	err = sock_create(AF_UNIX, SOCK_STREAM, 0, &peer);
	if (!err) {
		err = own->ops->socketpair(own, peer);
		sock_release(peer);
	}
	if (!err)
		return sock_alloc_file(own, 0, NULL);
	sock_release(own);
	return ERR_PTR(err);
}

static struct file *create_hung_up_pipe(bool writes)
{
	struct file *ends[2];
	int err = rrctl_import(create_pipe_files)(ends, 0);

	if (err)
		return ERR_PTR(err);
	fput(ends[!writes]);
	return ends[writes];
}

static struct file *create_epoll(void)
{
	long fd = rrctl_call_invoke(__NR_epoll_create1, 0, 0, 0);
	struct file *file;

	if (fd < 0)
		return ERR_PTR(fd);
	file = fget(fd);
	close_fd(fd);
	return file;
}

static struct file *create_stand_in(const struct rrctl_opening *opening)
{
	switch (opening->kind) {
	case RRCTL_OPENING_SOCKET:
		return create_hung_up_socket();
	case RRCTL_OPENING_PIPE:
		return create_hung_up_pipe((opening->flags & O_ACCMODE) == O_WRONLY);
	case RRCTL_OPENING_EPOLL:
		return create_epoll();
	default:
		return rrctl_opening_reopen(opening);
	}
}

/* Descriptors that were duplicates stay so. */
static int choose_file(struct rrctl_fd_table *table, size_t index)
{
	const struct rrctl_opening *opening = &table->wanted->items[index];
	struct file *file =
		find_open(table, opening) ?: rrctl_file_set_find(&table->replaced, opening->file);

	if (file) {
		table->files[index] = file;
		return 0;
	}
	file = create_stand_in(opening);
	if (IS_ERR(file))
		return PTR_ERR(file);
	table->files[index] = file;
	return rrctl_file_set_add(&table->replaced, opening->file, file);
}

/* Closing a descriptor would release the process's locks on its file, so one that is right stays. */
static int install_file(struct rrctl_fd_table *table, size_t index)
{
	const struct rrctl_opening *opening = &table->wanted->items[index];
	struct file *there = fget_raw(opening->fd);
	int result = 0;

	if (there != table->files[index])
		result = rrctl_import(replace_fd)(opening->fd, table->files[index], 0);
	if (there)
		fput(there);
	if (result < 0)
		return result;
	rrctl_import(set_close_on_exec)(opening->fd, opening->close_on_exec);
	return 0;
}

static int add_interests(struct rrctl_fd_table *table, size_t index)
{
	const struct rrctl_opening *epoll = &table->wanted->items[index];

	for (unsigned int i = 0; i < epoll->nr_interests; i++) {
		struct rrctl_interest interest = epoll->interests[i];
		int err = rrctl_import(do_epoll_ctl)(epoll->fd, EPOLL_CTL_ADD, interest.fd,
						     &interest.event, false);

		/* A duplicate of the epoll may have come before. */
		if (err && err != -EEXIST)
			return err;
	}
	return 0;
}

static int for_each_wanted(struct rrctl_fd_table *table,
			   int (*step)(struct rrctl_fd_table *, size_t))
{
	for (size_t i = 0; i < table->wanted->count; i++) {
		int err = step(table, i);

		if (err == -ENOMEM)
			return err;
		if (err)
			return report(table, RRCTL_OBSTACLE_DESCRIPTOR, &table->wanted->items[i]);
		cond_resched();
	}
	return 0;
}

static void close_range(unsigned int first, unsigned int last)
{
	rrctl_call_invoke(__NR_close_range, first, last, 0);
}

static int fill_draft(struct rrctl_fd_table *table)
{
	int err;

	/* The process may be at its limit, and an epoll is born with a descriptor. */
	close_range(0, UINT_MAX);
	err = for_each_wanted(table, choose_file) ?: for_each_wanted(table, install_file);
	return err ?: for_each_wanted(table, add_interests);
}

int rrctl_fd_table_prepare(struct rrctl_fd_table *table)
{
	struct files_struct *files = current->files;
	int err;

	table->files = kvcalloc(table->wanted->count + 1, sizeof(*table->files), RRCTL_GFP);
	if (!table->files)
		return -ENOMEM;
	atomic_inc(&files->count);
	err = rrctl_call_invoke(__NR_unshare, CLONE_FILES, 0, 0) ?: fill_draft(table);
	task_lock(current);
	swap(current->files, files);
	task_unlock(current);
	rrctl_import(put_files_struct)(files);
	return err;
}

static void restore_status(const struct rrctl_opening *opening, const struct file *file)
{
	unsigned int flags = READ_ONCE(file->f_flags);

	if ((flags ^ opening->flags) & STATUS_FLAGS)
		rrctl_call_invoke(__NR_fcntl, opening->fd, F_SETFL,
				  (flags & ~STATUS_FLAGS) | (opening->flags & STATUS_FLAGS));
	if (opening->kind == RRCTL_OPENING_FILE && READ_ONCE(file->f_pos) != opening->position)
		rrctl_call_invoke(__NR_lseek, opening->fd, opening->position, SEEK_SET);
}

/* The table has had room for all of these before, and never shrinks. */
void rrctl_fd_table_commit(struct rrctl_fd_table *table)
{
	unsigned int next = 0;

	for (size_t i = 0; i < table->wanted->count; i++) {
		const struct rrctl_opening *opening = &table->wanted->items[i];

		if (next < opening->fd)
			close_range(next, opening->fd - 1);
		if (!install_file(table, i))
			restore_status(opening, table->files[i]);
		next = opening->fd + 1;
		cond_resched();
	}
	close_range(next, UINT_MAX);
}
