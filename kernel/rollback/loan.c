// SPDX-License-Identifier: GPL-2.0
/*
 * loan.c - lends one thread of a frozen process, in an empty address space, for a replay in place.
 *
 * The other threads are not even woken. A worker holds the token throughout, and brings the thread
 * home when the device closes, the recording stops, or the borrower has been idle for too long.
 */
#include "rollback/loan.h"

#include <asm/trapnr.h>
#include <linux/kdebug.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "rollback/features.h"
#include "rollback/space.h"
#include "signal.h"
#include "thread.h"

#define IDLE_MAX (60 * HZ)
#define WATCH_INTERVAL (HZ / 10)

static atomic_t nr_loans;

static struct rrctl_loan *loan_of(struct rrctl_summons *summons)
{
	return container_of(summons, struct rrctl_loan, summons);
}

/* One that sleeps has to make its call again, which begins a relative timeout anew. */
static unsigned int fitness(const struct rrctl_thread *thread)
{
	if (thread->summoned == RRCTL_CALLED || thread->summoned == RRCTL_PRESENT)
		return 3;
	if (thread->lodger || rrctl_summons_would_cut_short(thread))
		return 0;
	return list_empty_careful(&thread->waiting) ? 1 : 2;
}

static int check(struct rrctl_summons *summons)
{
	struct rrctl_process *process = summons->process;
	struct rrctl_thread *thread;
	unsigned int best = 0;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		unsigned int its = fitness(thread);

		if (its > best)
			loan_of(summons)->chosen = thread;
		best = max(best, its);
	}
	spin_unlock(&process->threads_lock);
	if (!best)
		return rrctl_findings_refuse(&summons->findings, RRCTL_OBSTACLE_MIDWAY, 0, 0, NULL);
	return rrctl_features_check_threads(process, &summons->findings);
}

static bool wants(struct rrctl_summons *summons, const struct rrctl_thread *thread)
{
	return thread == loan_of(summons)->chosen;
}

static int go_abroad(struct rrctl_thread *thread, void *context)
{
	struct rrctl_loan *loan = context;
	struct mm_struct *mm = rrctl_space_create(loan->borrower);

	if (!mm)
		return -ENOMEM;
	rrctl_thread_release_hardware(thread);
	loan->pid = get_task_pid(current, PIDTYPE_PID);
	loan->home.regs = *current_pt_regs();
	rrctl_cpu_get_state(thread, loan->home.state, SIZE_MAX);
	loan->home.pending = current->pending.signal;
	loan->home.blocked = current->blocked;
	rrctl_signal_get_actions(loan->home.actions);
	loan->home.mm = rrctl_space_switch(mm);
	thread->abroad = loan;
	return 0;
}

static int come_home(struct rrctl_thread *thread, void *context)
{
	struct rrctl_loan *loan = context;

	thread->abroad = NULL;
	rrctl_space_destroy(rrctl_space_switch(loan->home.mm));
	*current_pt_regs() = loan->home.regs;
	rrctl_cpu_load_extended(loan->home.state);
	return 0;
}

static struct rrctl_thread *find_present(struct rrctl_process *process)
{
	struct rrctl_thread *thread, *found = NULL;

	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling) {
		if (thread->summoned == RRCTL_PRESENT)
			found = thread;
	}
	spin_unlock(&process->threads_lock);
	return found;
}

static bool is_over(const struct rrctl_loan *loan, struct rrctl_thread *thread)
{
	return READ_ONCE(loan->is_returned) || rrctl_process_is_stopped(thread->process) ||
	       fatal_signal_pending(thread->task) ||
	       time_after(jiffies, READ_ONCE(loan->driven_at) + IDLE_MAX);
}

static int lend(struct rrctl_summons *summons, struct rrctl_thread *visitor)
{
	struct rrctl_thread *thread = find_present(summons->process);
	struct rrctl_tree *tree = summons->process->tree;
	struct rrctl_loan *loan = loan_of(summons);
	int err = thread ? rrctl_summons_order(thread, go_abroad, loan) : -EAGAIN;

	if (err)
		return err;
	/* The processes that share memory with this one run on. */
	rrctl_token_release(&tree->sharing.token, visitor);
	mutex_lock(&loan->lock);
	loan->thread = thread;
	WRITE_ONCE(loan->driven_at, jiffies);
	mutex_unlock(&loan->lock);
	rrctl_summons_reply(summons, 0);

	while (!wait_event_idle_timeout(tree->ring.changed, is_over(loan, thread), WATCH_INTERVAL))
		;
	WRITE_ONCE(loan->is_returned, true);
	mutex_lock(&loan->lock);
	rrctl_loan_clear_breakpoint(loan);
	loan->thread = NULL;
	mutex_unlock(&loan->lock);
	return rrctl_summons_order(thread, come_home, loan);
}

static void destroy(struct rrctl_summons *summons)
{
	struct rrctl_loan *loan = loan_of(summons);

	put_task_struct(loan->borrower);
	put_pid(loan->pid);
	kfree(loan->state);
	kfree(loan->home.state);
	kvfree(loan);
	atomic_dec(&nr_loans);
}

static const struct rrctl_summons_ops ops = {
	.check = check,
	.wants = wants,
	.act = lend,
	.destroy = destroy,
};

struct rrctl_loan *rrctl_loan_create(struct rrctl_process *process)
{
	struct rrctl_loan *loan = kvzalloc(sizeof(*loan), GFP_KERNEL_ACCOUNT);
	bool has_room;

	if (!loan)
		return ERR_PTR(-ENOMEM);
	has_room = atomic_inc_return(&nr_loans) <= RRCTL_LOANS_MAX;
	rrctl_summons_init(&loan->summons, process, &ops);
	mutex_init(&loan->lock);
	init_completion(&loan->stopped);
	loan->borrower = get_task_struct(current);
	loan->xsave_room = rrctl_cpu_xsave_max();
	loan->state = kzalloc(sizeof(*loan->state) + loan->xsave_room, GFP_KERNEL_ACCOUNT);
	loan->home.state = kzalloc(sizeof(*loan->state) + loan->xsave_room, GFP_KERNEL_ACCOUNT);
	if (has_room && loan->state && loan->home.state)
		return loan;
	rrctl_summons_put(&loan->summons);
	return ERR_PTR(has_room ? -ENOMEM : -EUSERS);
}

/* Puts the device's reference. Accepts NULL. */
void rrctl_loan_return(struct rrctl_loan *loan)
{
	if (!loan)
		return;
	WRITE_ONCE(loan->is_returned, true);
	wake_up_all(&loan->summons.process->tree->ring.changed);
	flush_work(&loan->summons.work);
	rrctl_summons_put(&loan->summons);
}

/* The debug exception is the one that does not come by way of fixup_vdso_exception(). */
static int catch_debug(struct notifier_block *block, unsigned long event, void *data)
{
	const struct die_args *args = data;
	struct rrctl_thread *thread;

	if (event != DIE_DEBUG || !user_mode(args->regs))
		return NOTIFY_DONE;
	thread = rrctl_thread_current();
	if (!thread || !thread->abroad)
		return NOTIFY_DONE;
	rrctl_loan_catch_trap(thread, X86_TRAP_DB, 0);
	return NOTIFY_STOP;
}

static struct notifier_block debug_notifier = { .notifier_call = catch_debug };

int __init rrctl_loans_init(void)
{
	return register_die_notifier(&debug_notifier);
}

void rrctl_loans_deinit(void)
{
	unregister_die_notifier(&debug_notifier);
}
