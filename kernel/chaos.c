// SPDX-License-Identifier: GPL-2.0
/*
 * chaos.c - makes unlikely schedules likely.
 *
 * Most ordering bugs need one thread to be held up at one place while the others go on. So threads
 * are preempted early and put to sleep, for times that are spread evenly over orders of magnitude.
 * Each has its own temper, so that in some runs one thread alone is disturbed.
 */
#include "chaos.h"

#include "point.h"

#define SHORTEST_NS (10 * NSEC_PER_USEC)
#define NAP_DOUBLINGS 14   /* to 160 ms */
#define SLICE_DOUBLINGS 10 /* to 10 ms */
#define ODDS_DOUBLINGS 7
/* Beyond this, a thread naps for no longer than it has been left in peace. */
#define NAP_ALLOWANCE_NS (200 * NSEC_PER_MSEC)

static u32 below(struct rrctl_chaos *chaos, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(&chaos->random), limit);
}

static u64 any_duration(struct rrctl_chaos *chaos, unsigned int doublings)
{
	u32 least_ns = SHORTEST_NS << below(chaos, doublings);

	return least_ns + below(chaos, least_ns);
}

/* A thread's choices depend on the seed and on its ancestry, and not on the others' timing. */
void rrctl_chaos_init(struct rrctl_thread *thread, struct rrctl_thread *parent)
{
	const struct rrctl_options *options = &thread->process->tree->options;
	struct rrctl_chaos *chaos = &thread->chaos;
	u64 seed;

	if (!options->chaos)
		return;
	seed = parent ? prandom_u32_state(&parent->chaos.random) : options->chaos_seed;
	/* Seeds that people type are close together. */
	prandom_seed_state(&chaos->random, hash_64(seed + 1, 32));
	for (unsigned int i = 0; i < 10; i++)
		prandom_u32_state(&chaos->random);
	chaos->nap_odds = 2 << below(chaos, ODDS_DOUBLINGS);
	chaos->born_ns = ktime_get_ns();
}

static void nap(struct rrctl_thread *thread)
{
	struct rrctl_chaos *chaos = &thread->chaos;
	ktime_t duration = ns_to_ktime(any_duration(chaos, NAP_DOUBLINGS));

	if (2 * chaos->slept_ns > NAP_ALLOWANCE_NS + ktime_get_ns() - chaos->born_ns)
		return;
	chaos->slept_ns += ktime_to_ns(duration);
	rrctl_point_yield(thread);
	set_current_state(RRCTL_TASK_WAITING);
	schedule_hrtimeout(&duration, HRTIMER_MODE_REL);
}

/* Called at a point, with the token, which it may give up. */
void rrctl_chaos_disturb(struct rrctl_thread *thread)
{
	struct rrctl_process *process = thread->process;
	struct rrctl_chaos *chaos = &thread->chaos;

	if (READ_ONCE(process->nr_threads) == 1 && READ_ONCE(process->tree->running) == 1)
		return;
	if (!below(chaos, chaos->nap_odds))
		nap(thread);
	else if (below(chaos, 2) && rrctl_thread_is_awaited(thread))
		rrctl_point_yield(thread);
	if (rrctl_point_hold(thread) && rrctl_process_has_company(process))
		rrctl_preempt_after(thread,
				    process->pace.cost_ns + any_duration(chaos, SLICE_DOUBLINGS));
}
