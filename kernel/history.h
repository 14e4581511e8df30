/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_HISTORY_H
#define RRCTL_HISTORY_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rrctl.h>
#include <linux/sizes.h>

#include "access.h"

#define RRCTL_DESCRIPTORS_MAX SZ_128K

struct rrctl_epoch;

/* Bytes that kvfree() releases. */
struct rrctl_text {
	char *data;
	size_t size;
};

/* What is known of one recorded process. It outlives the process, for as long as its epochs do. */
struct rrctl_history {
	struct kref refs; /* the process, each of its epochs, and the ring's index */

	/* Constant, once the process has begun. */
	u32 number;
	struct pid *pid;

	struct mutex lock; /* guards the next group; a leaf */
	struct rrctl_process_info about;
	struct rrctl_text arguments;
	struct rrctl_text descriptors;	/* at its death */
	struct rrctl_identity identity; /* as last seen */
	struct rrctl_state_call calls[RRCTL_STATE_CALLS];
	u64 requests;
	char reason[RRCTL_LABEL_MAX + 1];
	bool oom_killed;
	u64 events; /* once it is over */
	u64 cost_ns;

	/* Under the ring's lock. */
	struct list_head epochs; /* those in the ring, oldest first, without the farewell */
	struct rrctl_epoch *farewell;
	struct list_head departed; /* among those that go when their time is up */
	struct {
		u64 number; /* 0 if no epoch is open */
		u64 start_ns;
		u32 hazards;
	} open;
	unsigned int count; /* of its epochs; also read racily, as are the flags */
	size_t bytes;
	u64 pin; /* if it crashed or was killed, and so goes last: its place among those, from 1 */
	bool over;
	bool discarded; /* the ring takes nothing more of it */
};

struct rrctl_history *rrctl_history_create(struct rrctl_history *parent);
void rrctl_history_put(struct rrctl_history *history);

void rrctl_history_note_program(struct rrctl_history *history, struct task_struct *task);
void rrctl_history_note_identity(struct rrctl_history *history,
				 const struct rrctl_identity *identity);
void rrctl_history_note_call(struct rrctl_history *history, unsigned int nr);
void rrctl_history_note_request(struct rrctl_history *history, const char *reason);
void rrctl_history_note_death(struct rrctl_history *history);
void rrctl_history_write_farewell(struct rrctl_history *history, struct rrctl_epoch *farewell);
bool rrctl_history_is_accessible(struct rrctl_history *history);

struct rrctl_text rrctl_text_copy(struct rrctl_text text);

/* In descriptors.c. */

static inline struct rrctl_history *rrctl_history_get(struct rrctl_history *history)
{
	kref_get(&history->refs);
	return history;
}

#endif /* RRCTL_HISTORY_H */
