/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROLLBACK_OPENINGS_H
#define RRCTL_ROLLBACK_OPENINGS_H

#include <linux/fs.h>
#include <linux/path.h>
#include <uapi/linux/eventpoll.h>

#include "file.h"

enum rrctl_opening_kind {
	RRCTL_OPENING_FILE, /* it can be opened again */
	RRCTL_OPENING_SOCKET,
	RRCTL_OPENING_PIPE,
	RRCTL_OPENING_EPOLL,
	RRCTL_OPENING_OTHER,
};

struct rrctl_interest {
	int fd;
	struct epoll_event event;
};

/* A descriptor as it was, or the file behind a shared mapping. It does not keep that open. */
struct rrctl_opening {
	int fd;
	enum rrctl_opening_kind kind;
	bool close_on_exec;
	unsigned int flags;
	loff_t position;
	const struct file *file;		  /* compared, and never followed */
	const struct file_operations *operations; /* likewise */
	const struct cred *opener;		  /* likewise */
	struct rrctl_inode_id inode;
	unsigned long stamp; /* of an OTHER */
	umode_t mode;
	kuid_t uid;
	kgid_t gid;
	char name[16];
	u64 closed_ns;	  /* when it was first seen to be closed, or 0 */
	struct path path; /* of a FILE, until that is let go of */
	unsigned int nr_interests;
	struct rrctl_interest *interests; /* of an EPOLL, but not of its duplicates */
};

struct rrctl_openings {
	struct rrctl_opening *items; /* descriptors are in order */
	size_t count;
	size_t bytes;
};

struct rrctl_layout;

int rrctl_openings_take(struct rrctl_openings *openings, struct task_struct *task);
int rrctl_openings_take_shared(struct rrctl_openings *openings, const struct rrctl_layout *layout);
bool rrctl_openings_let_go(struct rrctl_openings *openings, bool only_memory);
void rrctl_openings_deinit(struct rrctl_openings *openings);

const struct rrctl_opening *rrctl_openings_from(const struct rrctl_openings *openings,
						unsigned int fd);
bool rrctl_opening_is(const struct rrctl_opening *opening, const struct file *file);
bool rrctl_opening_shows_memory(const struct rrctl_opening *opening);
void rrctl_opening_let_go(struct rrctl_opening *opening);
bool rrctl_opening_may_reopen(const struct rrctl_opening *opening, const struct cred *cred);
struct file *rrctl_opening_reopen(const struct rrctl_opening *opening);

#define rrctl_for_each_opening(opening, openings)                                              \
	for ((opening) = (openings)->items; (opening) < (openings)->items + (openings)->count; \
	     (opening)++)

#endif /* RRCTL_ROLLBACK_OPENINGS_H */
