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
#include <net/sock.h>

#include "compat/symbols.h"
#include "descriptors.h"
#include "gfp.h"
#include "rollback/file_set.h"
#include "rollback/findings.h"
#include "rollback/locks.h"
#include "thread.h"

#define STATUS_FLAGS (O_APPEND | O_NONBLOCK)

/* Of the files that are open. */
#define WANTED XA_MARK_0   /* by the restored table */
#define FOREIGN XA_MARK_1  /* another process has it */
#define REGAINED XA_MARK_2 /* and this one had closed it */

void rrctl_fd_table_init(struct rrctl_fd_table *table, const struct rrctl_openings *wanted,
			 struct rrctl_findings *findings)
{
	*table = (struct rrctl_fd_table){ .wanted = wanted, .findings = findings };
	xa_init(&table->open);
	xa_init(&table->replaced);
	xa_init(&table->renewed);
}

/* As at an exit, a socket's unsent data is not waited for. */
static void put_now(struct file *file)
{
	struct socket *socket = sock_from_file(file);

	if (socket && socket->sk && file_count(file) == 1 && READ_ONCE(socket->sk->sk_lingertime)) {
		lock_sock(socket->sk);
		sock_reset_flag(socket->sk, SOCK_LINGER);
		release_sock(socket->sk);
	}
	__fput_sync(file);
}

/* For a worker. The ports and locks of what was closed have to be free when the process goes on. */
void rrctl_fd_table_deinit(struct rrctl_fd_table *table)
{
	struct file *file;
	unsigned long key;

	rrctl_file_set_clear(&table->replaced);
	rrctl_file_set_clear(&table->renewed);
	xa_for_each(&table->open, key, file)
		put_now(file);
	xa_destroy(&table->open);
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
	rrctl_for_each_opening(opening, &now) {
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

static bool is_marked(struct rrctl_fd_table *table, const struct file *file, xa_mark_t mark)
{
	return xa_get_mark(&table->open, rrctl_file_set_index(file), mark);
}

static bool has_other_flags(const struct rrctl_opening *opening, const struct file *file)
{
	return (READ_ONCE(file->f_flags) ^ opening->flags) & STATUS_FLAGS;
}

static bool has_moved(const struct rrctl_opening *opening, const struct file *file)
{
	return opening->kind == RRCTL_OPENING_FILE && READ_ONCE(file->f_pos) != opening->position;
}

struct search {
	struct rrctl_fd_table *table;
	struct xarray closed; /* the indices of files that could be opened again, by address */
};

/* One that the process has closed is put among the table's files for the moment. */
static int note_foreign(const void *context, struct file *file, unsigned int fd)
{
	struct search *search = *(struct search *const *)context;
	void *entry = xa_load(&search->closed, rrctl_file_set_index(file));
	struct rrctl_fd_table *table = search->table;
	size_t index = xa_to_value(entry);

	if (!entry)
		xa_set_mark(&table->open, rrctl_file_set_index(file), FOREIGN);
	else if (!table->files[index] && rrctl_opening_is(&table->wanted->items[index], file))
		table->files[index] = get_file(file);
	return 0;
}

/* A file does not know who has it open, and its count includes mappings and calls under way. */
static void search_others(struct search *search, const struct rrctl_process *process)
{
	const struct files_struct *previous = NULL;

	for (int number = 0;; number++) {
		struct task_struct *task;
		struct pid *pid;

		cond_resched();
		rcu_read_lock();
		pid = find_ge_pid(number, &init_pid_ns);
		task = pid_task(pid, PIDTYPE_PID);
		number = pid_nr(pid);
		if (task && task_tgid(task) != process->history->pid) {
			task_lock(task);
			if (task->files != previous)
				iterate_fd(task->files, 0, note_foreign, &search);
			previous = task->files;
			task_unlock(task);
		}
		rcu_read_unlock();
		if (!pid)
			return;
	}
}

/* With an offset of its own, or an old one, the process would overwrite what others have written. */
static int find_foreign(struct rrctl_fd_table *table, const struct rrctl_process *process)
{
	const struct rrctl_openings *wanted = table->wanted;
	struct search search = { .table = table };
	int err = 0;

	xa_init(&search.closed);
	for (size_t i = 0; i < wanted->count && !err; i++) {
		const struct rrctl_opening *opening = &wanted->items[i];

		if (opening->path.dentry && !rrctl_file_set_find(&table->open, opening->file))
			err = xa_err(xa_store(&search.closed, rrctl_file_set_index(opening->file),
					      xa_mk_value(i), RRCTL_GFP));
	}
	if (!err)
		search_others(&search, process);
	xa_destroy(&search.closed);
	for (size_t i = 0; i < wanted->count; i++) {
		struct file *file = table->files[i];

		if (!file)
			continue;
		table->files[i] = NULL;
		err = rrctl_file_set_add(&table->open, file, file) ?: err;
		xa_set_mark(&table->open, rrctl_file_set_index(file), FOREIGN);
		xa_set_mark(&table->open, rrctl_file_set_index(file), REGAINED);
	}
	return err;
}

static int check_one(struct rrctl_fd_table *table, const struct rrctl_opening *opening,
		     const struct cred *cred)
{
	bool only_appends = (opening->flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
	const struct file *file = find_open(table, opening);

	if (!file && (opening->kind == RRCTL_OPENING_SOCKET || opening->kind == RRCTL_OPENING_PIPE))
		return report(table, RRCTL_FOUND_HUNG_UP, opening);
	if (opening->kind == RRCTL_OPENING_EPOLL)
		return 0;
	/* Taking it back from another process is like opening it. */
	if ((!file || is_marked(table, file, REGAINED)) && !rrctl_opening_may_reopen(opening, cred))
		return report(table, RRCTL_OBSTACLE_DESCRIPTOR, opening);
	if (file && is_marked(table, file, FOREIGN) &&
	    (has_other_flags(opening, file) || (has_moved(opening, file) && !only_appends)))
		return report(table, RRCTL_FOUND_SHARED_FILE, opening);
	return 0;
}

int rrctl_fd_table_check(struct rrctl_fd_table *table, struct rrctl_process *process,
			 const struct cred *cred)
{
	const struct rrctl_opening *opening;
	int err;

	table->files = kvcalloc(table->wanted->count + 1, sizeof(*table->files), RRCTL_GFP);
	if (!table->files)
		return -ENOMEM;
	err = collect_open(table, process) ?: find_foreign(table, process);
	if (err)
		return err;
	rrctl_for_each_opening(opening, table->wanted)
		err = check_one(table, opening, cred) ?: err;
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

		/* An entry that has outlived its descriptor can pass for a later one. */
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

static int fill_draft(struct rrctl_fd_table *table)
{
	int err;

	/* The process may be at its limit, and an epoll is born with a descriptor. */
	rrctl_call_invoke(__NR_close_range, 0, UINT_MAX, 0);
	err = for_each_wanted(table, choose_file) ?: for_each_wanted(table, install_file);
	return err ?: for_each_wanted(table, add_interests);
}

int rrctl_fd_table_prepare(struct rrctl_fd_table *table)
{
	struct files_struct *files = current->files;
	int err;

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

	if (has_other_flags(opening, file))
		rrctl_call_invoke(__NR_fcntl, opening->fd, F_SETFL,
				  (flags & ~STATUS_FLAGS) | (opening->flags & STATUS_FLAGS));
	if (has_moved(opening, file))
		rrctl_call_invoke(__NR_lseek, opening->fd, opening->position, SEEK_SET);
}

/* Only now can they show the restored memory. One that cannot be opened again stays as it is. */
static void renew_proc_files(struct rrctl_fd_table *table)
{
	for (size_t i = 0; i < table->wanted->count; i++) {
		const struct rrctl_opening *opening = &table->wanted->items[i];
		struct file *file;

		if (!rrctl_opening_shows_memory(opening))
			continue;
		file = rrctl_opening_reopen(opening);
		if (!IS_ERR(file))
			rrctl_file_set_add(&table->renewed, opening->file, file);
		table->files[i] =
			rrctl_file_set_find(&table->renewed, opening->file) ?: table->files[i];
	}
}

static void close_unwanted(struct rrctl_fd_table *table)
{
	const struct rrctl_openings *wanted = table->wanted;

	for (size_t i = 0; i < wanted->count; i++)
		xa_set_mark(&table->open, rrctl_file_set_index(table->files[i]), WANTED);
	rrctl_for_each_descriptor(fd, current) {
		size_t index = rrctl_openings_from(wanted, fd) - wanted->items;
		struct file *there = fget_raw(fd), *closed = NULL;

		if (index == wanted->count || wanted->items[index].fd != fd ||
		    table->files[index] != there)
			closed = rrctl_file_close_fd(fd);
		if (closed)
			rrctl_close_sparing_locks(closed, is_marked(table, closed, WANTED));
		if (there)
			fput(there);
		cond_resched();
	}
}

/* The table has had room for all of these before, and never shrinks. */
void rrctl_fd_table_commit(struct rrctl_fd_table *table)
{
	renew_proc_files(table);
	close_unwanted(table);
	for (size_t i = 0; i < table->wanted->count; i++) {
		if (!install_file(table, i) && !is_marked(table, table->files[i], FOREIGN))
			restore_status(&table->wanted->items[i], table->files[i]);
		cond_resched();
	}
}
