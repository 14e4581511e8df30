/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_ROSTER_H
#define RRCTL_ROSTER_H

#include <linux/rrctl.h>

struct rrctl_history;
struct rrctl_process;
struct rrctl_tree;

/* A process that a command names. It holds a reference to each of the three. */
struct rrctl_subject {
	struct rrctl_tree *tree;
	struct rrctl_history *history;
	struct rrctl_process *process; /* NULL once its recording is over */
};

int rrctl_roster_add(struct rrctl_tree *tree);
void rrctl_roster_remove(struct rrctl_tree *tree);
void rrctl_roster_deinit(void);
struct rrctl_tree *rrctl_roster_from(unsigned long *id);

/* The body gets a reference to each, which it has to put. */
#define rrctl_for_each_tree(tree, id) for ((id) = 1; ((tree) = rrctl_roster_from(&(id))); (id)++)

int rrctl_subject_find_pid(struct rrctl_subject *subject, pid_t pid);
bool rrctl_subject_find_from(struct rrctl_subject *subject, unsigned long id, unsigned long number);
void rrctl_subject_deinit(struct rrctl_subject *subject);

/* In state.c. */
long rrctl_state_next(struct rrctl_state __user *argument);

#endif /* RRCTL_ROSTER_H */
