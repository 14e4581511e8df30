// SPDX-License-Identifier: GPL-2.0
/* steward.c - keeps all recordings within their memory and their overhead, once a second. */
#include "steward.h"

#include <linux/mm.h>

#include "account.h"
#include "process.h"
#include "relief.h"
#include "rollback/expiry.h"
#include "roster.h"

#define THOUSAND 1000
#define BRAKE_MAX_NS (60 * NSEC_PER_SEC)
/* The machine is short of memory once less than this part of it is available. */
#define SHORT_DIVISOR 20

static void make_round(struct work_struct *work);
static DECLARE_DELAYED_WORK(round, make_round);

/* Its calls are sampled, as is the time for which its threads wait for each other. */
u64 rrctl_steward_cost_ns(const struct rrctl_process *process)
{
	return READ_ONCE(process->cost_ns) +
	       (u64)TICK_NSEC * atomic_long_read(&process->token.wanted_ticks);
}

/* Returns the cost since the last reading, and in @elapsed_ns the time. */
static u64 read_meter(struct rrctl_process *process, u64 now_ns, u64 *elapsed_ns)
{
	struct rrctl_meter *meter = &process->meter;
	u64 total_ns = rrctl_steward_cost_ns(process), cost_ns = total_ns - meter->cost_ns;
	u64 since_ns = meter->read_ns ?: process->history->about.start_ns;
	u32 overhead;

	*elapsed_ns = max_t(s64, now_ns - since_ns, NSEC_PER_SEC);
	cost_ns = min(cost_ns, *elapsed_ns);
	overhead = div64_u64(cost_ns * THOUSAND, *elapsed_ns);
	WRITE_ONCE(meter->overhead,
		   meter->read_ns ? (3 * meter->overhead + overhead) / 4 : overhead);
	meter->cost_ns = total_ns;
	meter->read_ns = now_ns;
	return cost_ns;
}

/*
 * The dearest process runs up a debt of time, which each second pays off. Recording pauses once the
 * debt is more than an epoch, so that one checkpoint alone does not do it, and resumes without any.
 */
static void apply_brake(struct rrctl_tree *tree)
{
	u64 now_ns = ktime_get_mono_fast_ns(), cost_ns = 0, elapsed_ns = NSEC_PER_SEC;
	bool was_on = test_bit(RRCTL_PAUSE_BRAKE, &tree->pauses), is_on;
	struct rrctl_process *process;
	unsigned long number;

	rrctl_for_each_process(process, number, tree) {
		cost_ns = max(cost_ns, read_meter(process, now_ns, &elapsed_ns));
		rrctl_process_put(process);
	}
	if (!tree->options.max_overhead)
		return;
	tree->debt_ns += div_u64(cost_ns * THOUSAND, tree->options.max_overhead);
	tree->debt_ns = clamp_t(s64, tree->debt_ns - elapsed_ns, 0, BRAKE_MAX_NS);
	is_on = tree->debt_ns > (was_on ? 0 : min_t(u64, tree->options.epoch_ns, BRAKE_MAX_NS / 2));
	if (is_on != was_on)
		rrctl_conductor_set_pause(tree, RRCTL_PAUSE_BRAKE, is_on);
}

/* Returns a reference to the largest ring of fewer than @below bytes that has to give, or NULL. */
static struct rrctl_tree *find_largest(bool any, size_t *below)
{
	struct rrctl_tree *tree, *largest = NULL;
	size_t most = 0;
	unsigned long id;

	rrctl_for_each_tree(tree, id) {
		size_t bytes = READ_ONCE(tree->ring.bytes);

		if (bytes > most && bytes < *below && !tree->options.lossless &&
		    (any || rrctl_account_is_over(tree->ring.account))) {
			most = bytes;
			swap(tree, largest);
		}
		if (tree)
			rrctl_tree_put(tree);
	}
	*below = most;
	return largest;
}

static void shrink_to(size_t limit)
{
	size_t ceiling = SIZE_MAX, bytes = SIZE_MAX;
	struct rrctl_tree *tree;

	while ((tree = find_largest(rrctl_accounts_bytes() > limit, &bytes))) {
		if (!rrctl_ring_drop_oldest(&tree->ring))
			ceiling = bytes;
		bytes = ceiling;
		rrctl_tree_put(tree);
		cond_resched();
	}
}

void rrctl_steward_enforce_budgets(void)
{
	size_t limit = rrctl_accounts_limit();

	if (si_mem_available() < totalram_pages() / SHORT_DIVISOR)
		limit = min(limit, rrctl_accounts_bytes() / 4 * 3);
	shrink_to(limit);
}

/* By itself, since letting go of a file waits for as long as its file system is frozen. */
static void expire_paths(struct work_struct *work)
{
	struct rrctl_process *process;
	unsigned long id, number;
	struct rrctl_tree *tree;

	rrctl_for_each_tree(tree, id) {
		rrctl_for_each_process(process, number, tree) {
			rrctl_expiry_tend(process);
			rrctl_process_put(process);
		}
		rrctl_tree_put(tree);
	}
}

static DECLARE_WORK(expiry, expire_paths);

static void make_round(struct work_struct *work)
{
	struct rrctl_tree *tree;
	unsigned long id;
	bool any = false;

	rrctl_for_each_tree(tree, id) {
		any = true;
		apply_brake(tree);
		rrctl_tree_put(tree);
	}
	queue_work(system_unbound_wq, &expiry);
	rrctl_steward_enforce_budgets();
	rrctl_relief_tend();
	if (any)
		rrctl_steward_start();
}

/* It goes on for as long as there is any recording. */
void rrctl_steward_start(void)
{
	queue_delayed_work(system_unbound_wq, &round, HZ);
}

void rrctl_steward_deinit(void)
{
	cancel_delayed_work_sync(&round);
	cancel_work_sync(&expiry);
}
