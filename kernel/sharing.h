/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_SHARING_H
#define RRCTL_SHARING_H

#include <linux/hashtable.h>
#include <linux/mutex.h>

#include "token.h"

struct inode;
struct rrctl_process;
struct xarray;

/* The memory that the processes of one tree share. */
struct rrctl_sharing {
	struct rrctl_token token;
	struct mutex lock; /* guards the rest, every view, and every sharer's fields */
	DECLARE_HASHTABLE(objects, 8);
	struct rrctl_process *last; /* to hold the token, if it still has views */
	size_t nr_shadows;
};

/* One process's part in that. */
struct rrctl_sharer {
	bool shares; /* its threads need the token; changed under its own, and also read racily */
	bool is_new; /* its views have yet to be made */
	bool has_news;
	struct list_head views;
};

void rrctl_sharing_init(struct rrctl_sharing *sharing);
void rrctl_sharing_deinit(struct rrctl_sharing *sharing);
void rrctl_sharer_init(struct rrctl_sharer *sharer);
void rrctl_sharer_inherit(struct rrctl_sharer *sharer, const struct rrctl_sharer *parent);

bool rrctl_sharing_take(struct rrctl_thread *thread);
void rrctl_sharing_take_to_die(struct rrctl_thread *thread);
void rrctl_sharing_leave(struct rrctl_process *process);

void rrctl_sharing_publish(struct rrctl_process *process, unsigned long start, unsigned long end);
bool rrctl_sharing_update(struct rrctl_thread *thread, unsigned long start, unsigned long end);
void rrctl_sharing_note_written(struct rrctl_process *process, struct xarray *pages);

void rrctl_sharing_note_stored(struct rrctl_process *process, unsigned long addr, size_t size);
bool rrctl_sharing_join_for(struct rrctl_thread *thread, const struct inode *inode);
void rrctl_sharing_file_changed(struct rrctl_process *process, const struct inode *inode,
				pgoff_t first, pgoff_t end);

#endif /* RRCTL_SHARING_H */
