// SPDX-License-Identifier: GPL-2.0
/*
 * openings.c - notes a process's descriptors at a checkpoint.
 *
 * A reference to an open file would keep its locks, its epoll entries and its peer waiting after the
 * process has closed it. So only a file's path is held, by which even a deleted one can be opened.
 */
#include "rollback/openings.h"

#include <linux/magic.h>
#include <linux/major.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "compat/fs.h"
#include "compat/symbols.h"
#include "gfp.h"
#include "layout.h"
#include "rollback/file_set.h"

/* For descriptors that calls under way install while the others are being counted. */
#define SPARE_OPENINGS 16
#define INTEREST_LINE_BYTES 128
#define IDENTIFYING_FLAGS (O_ACCMODE | O_PATH)

static enum rrctl_opening_kind kind_of(const struct file *file)
{
	const struct inode *inode = file_inode(file);

	if (file->f_mode & FMODE_PATH)
		return RRCTL_OPENING_FILE;
	if (inode->i_sb->s_magic == ANON_INODE_FS_MAGIC)
		return strcmp(file->f_path.dentry->d_name.name, "[eventpoll]") ?
			       RRCTL_OPENING_OTHER :
			       RRCTL_OPENING_EPOLL;
	if (S_ISREG(inode->i_mode) || S_ISDIR(inode->i_mode) ||
	    (S_ISCHR(inode->i_mode) && imajor(inode) == MEM_MAJOR))
		return RRCTL_OPENING_FILE;
	if (S_ISSOCK(inode->i_mode))
		return RRCTL_OPENING_SOCKET;
	return S_ISFIFO(inode->i_mode) ? RRCTL_OPENING_PIPE : RRCTL_OPENING_OTHER;
}

/*
 * One inode serves all eventfds, and one all terminals' masters; and a new file often gets the address
 * of the last. So they are told apart by a number in a field that only reading ahead has a use for.
 */
static unsigned long stamp(struct file *file)
{
	static atomic_long_t last;

	if (!READ_ONCE(file->f_ra.start))
		cmpxchg(&file->f_ra.start, 0, atomic_long_inc_return(&last));
	return READ_ONCE(file->f_ra.start);
}

static void describe(struct rrctl_opening *opening, struct file *file, int fd)
{
	struct dentry *dentry = file->f_path.dentry;

	*opening = (struct rrctl_opening){
		.fd = fd,
		.kind = kind_of(file),
		.flags = READ_ONCE(file->f_flags),
		.position = READ_ONCE(file->f_pos),
		.file = file,
		.operations = file->f_op,
		.opener = file->f_cred,
		.inode = rrctl_inode_id_of(file),
		.mode = file_inode(file)->i_mode,
		.uid = file_inode(file)->i_uid,
		.gid = file_inode(file)->i_gid,
	};
	spin_lock(&dentry->d_lock);
	strscpy(opening->name, dentry->d_name.name, sizeof(opening->name));
	spin_unlock(&dentry->d_lock);
	if (opening->kind == RRCTL_OPENING_FILE) {
		opening->path = file->f_path;
		path_get(&opening->path);
	} else if (opening->kind == RRCTL_OPENING_OTHER && !S_ISBLK(opening->mode)) {
		opening->stamp = stamp(file);
	}
}

bool rrctl_opening_is(const struct rrctl_opening *opening, const struct file *file)
{
	return file == opening->file && file->f_op == opening->operations &&
	       rrctl_inode_id_is(rrctl_inode_id_of(file), opening->inode) &&
	       file->f_cred == opening->opener &&
	       (!opening->stamp || opening->stamp == READ_ONCE(file->f_ra.start)) &&
	       !((READ_ONCE(file->f_flags) ^ opening->flags) & IDENTIFYING_FLAGS);
}

/* The process may never have had the right to open it, so what counts is whether any was taken away. */
bool rrctl_opening_may_reopen(const struct rrctl_opening *opening, const struct cred *cred)
{
	const struct inode *inode = opening->path.dentry ? d_inode(opening->path.dentry) : NULL;

	if (!inode || ((opening->flags & O_ACCMODE) != O_RDONLY &&
		       (IS_IMMUTABLE(inode) || (IS_APPEND(inode) && !(opening->flags & O_APPEND)))))
		return false;
	if (uid_eq(cred->fsuid, inode->i_uid) || uid_eq(cred->fsuid, GLOBAL_ROOT_UID))
		return true;
	return uid_eq(inode->i_uid, opening->uid) && gid_eq(inode->i_gid, opening->gid) &&
	       !(opening->mode & ~inode->i_mode);
}

/* Without waiting for the holder of a lease. */
struct file *rrctl_opening_reopen(const struct rrctl_opening *opening)
{
	int flags = (opening->flags & ~(FASYNC | __O_TMPFILE)) | O_NONBLOCK;

	if (!rrctl_opening_may_reopen(opening, current_cred()))
		return ERR_PTR(-EPERM);
	return dentry_open(&opening->path, flags, current_cred());
}

/* Whether it is a file in /proc that shows the address space of the time when it was opened. */
bool rrctl_opening_shows_memory(const struct rrctl_opening *opening)
{
	static const char *const names[] = { "auxv",	  "environ", "maps",  "mem",
					     "numa_maps", "pagemap", "smaps", "smaps_rollup" };

	return opening->path.dentry && opening->path.dentry->d_sb->s_magic == PROC_SUPER_MAGIC &&
	       match_string(names, ARRAY_SIZE(names), opening->name) >= 0;
}

/* The first whose number is at least @fd, or the end. */
const struct rrctl_opening *rrctl_openings_from(const struct rrctl_openings *openings,
						unsigned int fd)
{
	size_t low = 0, high = openings->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (openings->items[middle].fd < fd)
			low = middle + 1;
		else
			high = middle;
	}
	return openings->items + low;
}

/* An entry outlives its descriptor while a duplicate is open. Those are left out. */
static void parse_interests(struct rrctl_opening *epoll, const struct rrctl_openings *openings,
			    char *text)
{
	const char *line;

	while ((line = strsep(&text, "\n"))) {
		const struct rrctl_opening *target;
		unsigned long inode_number;
		long long position;
		u32 events;
		u64 data;
		int fd;

		if (sscanf(line, "tfd: %d events: %x data: %llx pos:%lld ino:%lx", &fd, &events,
			   &data, &position, &inode_number) != 5)
			continue;
		target = rrctl_openings_from(openings, fd);
		if (target < openings->items + openings->count && target->fd == fd &&
		    target->inode.number == inode_number)
			epoll->interests[epoll->nr_interests++] =
				(struct rrctl_interest){ fd, { (__force __poll_t)events, data } };
	}
}

/* The text that /proc shows is the only way that an epoll tells what it watches. */
static int take_interests(struct rrctl_opening *epoll, struct rrctl_openings *openings,
			  struct file *file)
{
	struct seq_file text = { .size = (openings->count + 1) * INTEREST_LINE_BYTES };
	size_t lines = 1;

	for (;; text.size *= 2) {
		text.buf = kvmalloc(text.size, RRCTL_GFP);
		if (!text.buf)
			return -ENOMEM;
		text.count = 0;
		file->f_op->show_fdinfo(&text, file);
		if (!seq_has_overflowed(&text))
			break;
		kvfree(text.buf);
	}
	text.buf[text.count] = '\0';
	for (const char *next = text.buf; (next = strchr(next, '\n')); next++)
		lines++;
	epoll->interests = kvmalloc_array(lines, sizeof(*epoll->interests), RRCTL_GFP);
	if (epoll->interests)
		parse_interests(epoll, openings, text.buf);
	openings->bytes += lines * sizeof(*epoll->interests);
	kvfree(text.buf);
	return epoll->interests ? 0 : -ENOMEM;
}

/* Only the first of its descriptors gets the interests; @seen has those. */
static int take_epoll(struct rrctl_opening *epoll, struct rrctl_openings *openings,
		      struct task_struct *task, struct xarray *seen)
{
	int err = xa_insert(seen, rrctl_file_set_index(epoll->file), epoll, RRCTL_GFP);
	struct file *file;

	if (err)
		return err == -EBUSY ? 0 : err;
	file = rrctl_import(fget_task)(task, epoll->fd);
	if (!file)
		return -EAGAIN;
	if (rrctl_opening_is(epoll, file) && file->f_op->show_fdinfo)
		err = take_interests(epoll, openings, file);
	else
		err = -EAGAIN;
	fput(file);
	return err;
}

static int take_epolls(struct rrctl_openings *openings, struct task_struct *task)
{
	struct rrctl_opening *opening;
	struct xarray seen;
	int err = 0;

	xa_init(&seen);
	rrctl_for_each_opening(opening, openings) {
		if (opening->kind == RRCTL_OPENING_EPOLL && !err)
			err = fatal_signal_pending(task) ?
				      -EINTR :
				      take_epoll(opening, openings, task, &seen);
	}
	xa_destroy(&seen);
	return err;
}

static int make_room(struct rrctl_openings *openings, size_t room)
{
	openings->items = kvmalloc_array(room, sizeof(*openings->items), RRCTL_GFP);
	openings->bytes = room * sizeof(*openings->items);
	return openings->items ? 0 : -ENOMEM;
}

struct census {
	struct rrctl_openings *openings;
	struct files_struct *files;
	size_t room;
};

static int count_one(const void *context, struct file *file, unsigned int fd)
{
	(*(struct census *const *)context)->room++;
	return 0;
}

static int take_one(const void *context, struct file *file, unsigned int fd)
{
	struct census *census = *(struct census *const *)context;
	struct rrctl_openings *openings = census->openings;
	struct rrctl_opening *opening = openings->items + openings->count;

	if (openings->count == census->room)
		return -EAGAIN;
	describe(opening, file, fd);
	opening->close_on_exec = test_bit(fd, files_fdtable(census->files)->close_on_exec);
	openings->count++;
	return 0;
}

static int visit(struct census *census, struct task_struct *task,
		 int (*visitor)(const void *, struct file *, unsigned int))
{
	int err;

	task_lock(task);
	census->files = task->files;
	err = iterate_fd(task->files, 0, visitor, &census);
	task_unlock(task);
	return err;
}

/* Needs rrctl_openings_deinit() even if it fails. */
int rrctl_openings_take(struct rrctl_openings *openings, struct task_struct *task)
{
	struct census census = { .openings = openings, .room = SPARE_OPENINGS };

	visit(&census, task, count_one);
	return make_room(openings, census.room)	      ?:
		       visit(&census, task, take_one) ?:
							take_epolls(openings, task);
}

static bool is_shared_file(const struct rrctl_area *area)
{
	return area->mapped && (area->mapping.flags & RRCTL_MAP_SHARED);
}

/* Of an unsettled @layout. In place of a descriptor, each has the index of its area. */
int rrctl_openings_take_shared(struct rrctl_openings *openings, const struct rrctl_layout *layout)
{
	size_t count = 0;
	int err;

	for (size_t i = 0; i < layout->count; i++)
		count += is_shared_file(&layout->areas[i]);
	err = count ? make_room(openings, count) : 0;
	for (size_t i = 0; i < layout->count && !err; i++) {
		if (is_shared_file(&layout->areas[i]))
			describe(&openings->items[openings->count++], layout->areas[i].mapped, i);
	}
	return err;
}

void rrctl_opening_let_go(struct rrctl_opening *opening)
{
	path_put(&opening->path);
	opening->path = (struct path){};
}

/* Of all paths, or of those that keep a deleted file in memory. Returns whether there were any. */
bool rrctl_openings_let_go(struct rrctl_openings *openings, bool only_memory)
{
	struct rrctl_opening *opening;
	bool found = false;

	rrctl_for_each_opening(opening, openings) {
		struct inode *inode = opening->path.dentry ? d_inode(opening->path.dentry) : NULL;

		if (!inode || (only_memory && (inode->i_nlink || !shmem_mapping(inode->i_mapping))))
			continue;
		rrctl_opening_let_go(opening);
		found = true;
	}
	return found;
}

void rrctl_openings_deinit(struct rrctl_openings *openings)
{
	struct rrctl_opening *opening;

	rrctl_openings_let_go(openings, false);
	rrctl_for_each_opening(opening, openings)
		kvfree(opening->interests);
	kvfree(openings->items);
}
