// SPDX-License-Identifier: GPL-2.0
/* roster.c - every recording on the machine, and how a command finds the process that it names. */
#include "roster.h"

#include "process.h"

/* By id. It holds no references; a tree leaves before it is freed. */
static DEFINE_XARRAY(trees);
static atomic_long_t last_id;

int rrctl_roster_add(struct rrctl_tree *tree)
{
	tree->id = atomic_long_inc_return(&last_id);
	return xa_insert(&trees, tree->id, tree, GFP_KERNEL);
}

void rrctl_roster_remove(struct rrctl_tree *tree)
{
	xa_erase(&trees, tree->id);
}

void rrctl_roster_deinit(void)
{
	struct rrctl_tree *tree;
	unsigned long id;

	rrctl_for_each_tree(tree, id) {
		rrctl_tree_detach(tree);
		rrctl_tree_put(tree);
	}
}

/* Returns a reference to the first with at least this @id, which it updates; or NULL. */
struct rrctl_tree *rrctl_roster_from(unsigned long *id)
{
	struct rrctl_tree *tree;

	xa_lock(&trees);
	tree = xa_find(&trees, id, ULONG_MAX, XA_PRESENT);
	while (tree && !kref_get_unless_zero(&tree->refs))
		tree = xa_find_after(&trees, id, ULONG_MAX, XA_PRESENT);
	xa_unlock(&trees);
	return tree;
}

void rrctl_subject_deinit(struct rrctl_subject *subject)
{
	rrctl_process_put(subject->process);
	rrctl_history_put(subject->history);
	if (subject->tree)
		rrctl_tree_put(subject->tree);
	*subject = (struct rrctl_subject){};
}

static bool find_in(struct rrctl_subject *subject, struct rrctl_tree *tree, unsigned long number)
{
	struct rrctl_history *history;

	if (READ_ONCE(tree->ring.discarded) || test_bit(RRCTL_PAUSE_UNCOMMITTED, &tree->pauses))
		return false;
	for (; (history = rrctl_ring_history_from(&tree->ring, &number)); number++) {
		if (!READ_ONCE(history->discarded) && pid_vnr(history->pid))
			break;
		rrctl_history_put(history);
	}
	if (!history)
		return false;
	*subject = (struct rrctl_subject){ tree, history, rrctl_tree_process_from(tree, &number) };
	if (subject->process && subject->process->history != history) {
		rrctl_process_put(subject->process);
		subject->process = NULL;
	}
	return true;
}

/* Finds the first from this process of this recording on that the caller's PID namespace has. */
bool rrctl_subject_find_from(struct rrctl_subject *subject, unsigned long id, unsigned long number)
{
	unsigned long first = id;
	struct rrctl_tree *tree;

	for (; (tree = rrctl_roster_from(&id)); id++) {
		if (find_in(subject, tree, id == first ? number : 1))
			return true;
		rrctl_tree_put(tree);
	}
	return false;
}

/* One that the caller may not touch must not hide its own, whose number was used again. */
static bool is_better(const struct rrctl_subject *subject, const struct rrctl_subject *best)
{
	bool accessible = rrctl_history_is_accessible(subject->history);

	if (!best->tree)
		return true;
	if (accessible != rrctl_history_is_accessible(best->history))
		return accessible;
	return subject->history->about.start_ns >= best->history->about.start_ns;
}

/* The caller still has to check its access. */
int rrctl_subject_find_pid(struct rrctl_subject *subject, pid_t pid)
{
	unsigned long id = 1, number = 1;
	struct rrctl_subject next;

	*subject = (struct rrctl_subject){};
	while (rrctl_subject_find_from(&next, id, number)) {
		id = next.tree->id;
		number = next.history->number + 1UL;
		if (pid_vnr(next.history->pid) == pid && is_better(&next, subject))
			swap(next, *subject);
		rrctl_subject_deinit(&next);
		cond_resched();
	}
	return subject->tree ? 0 : -ESRCH;
}
