// SPDX-License-Identifier: GPL-2.0
/* crew.c - gives a process the threads that it had, each as it was. */
#include "rollback/crew.h"

#include <linux/delay.h>
#include <linux/init_task.h>
#include <linux/sched/signal.h>

#include "checkpoint.h"
#include "compat/sched.h"
#include "compat/symbols.h"
#include "gfp.h"
#include "hooks.h"
#include "rollback/context.h"
#include "rollback/space.h"
#include "signal.h"
#include "thread.h"

#define THREAD_FLAGS \
	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM)
/* A thread that has left keeps its id for a moment. */
#define REVIVAL_ATTEMPTS 50
#define REVIVAL_INTERVAL_US 2000

#define REVIVED XA_MARK_0
#define RESTORED XA_MARK_1

/* Steps through a checkpoint's threads. */
struct member {
	const struct rrctl_thread_context *context;
	const struct rrctl_thread_state *state;
};

#define for_each_past_thread(member, checkpoint)                                               \
	for (struct member member = { (checkpoint)->context->threads, (checkpoint)->threads }; \
	     (void *)member.state < (checkpoint)->threads + (checkpoint)->threads_size;        \
	     member.context++,                                                                 \
			   member.state = (void *)(member.state + 1) + member.state->xsave_size)

static pid_t own_tid(struct task_struct *task)
{
	return task_pid_nr_ns(task, task_active_pid_ns(task));
}

static int refuse(struct rrctl_findings *findings, pid_t tid)
{
	return rrctl_findings_refuse(findings, RRCTL_OBSTACLE_THREAD, tid, 0, NULL);
}

/* A thread that is new may be confined as it likes, since it is going to end. */
static void check_thread(const struct rrctl_thread *thread, struct xarray *past, u64 exec_id,
			 struct rrctl_findings *findings)
{
	struct task_struct *task = thread->task;
	pid_t tid = own_tid(task);
	const struct rrctl_thread_context *context = xa_erase(past, tid);

	if (READ_ONCE(task->self_exec_id) != exec_id)
		rrctl_findings_add(findings, RRCTL_OBSTACLE_EXEC, 0, 0, NULL);
	else if (context && !rrctl_confinement_is(&context->confinement, task))
		rrctl_findings_add(findings, RRCTL_OBSTACLE_CONFINEMENT, 0, 0, NULL);
	if (rrctl_summons_would_cut_short(thread))
		rrctl_findings_add(findings, RRCTL_FOUND_MIDWAY, tid, task_pt_regs(task)->orig_ax,
				   NULL);
}

/* Adds to the findings. It wakes no thread, and needs none to be present. */
int rrctl_crew_check(struct rrctl_process *process, const struct rrctl_checkpoint *checkpoint,
		     struct rrctl_findings *findings)
{
	const struct rrctl_context *context = checkpoint->context;
	struct pid *leader = process->history->pid;
	pid_t leader_tid = pid_nr_ns(leader, ns_of_pid(leader));
	struct rrctl_thread *thread;
	struct xarray past;
	int err = 0;

	xa_init(&past);
	for (size_t i = 0; i < context->nr_threads && !err; i++)
		err = xa_err(
			xa_store(&past, context->threads[i].tid, &context->threads[i], RRCTL_GFP));
	spin_lock(&process->threads_lock);
	list_for_each_entry(thread, &process->threads, sibling)
		check_thread(thread, &past, context->exec_id, findings);
	spin_unlock(&process->threads_lock);
	/* The first thread's id is the process's, and is never free again. */
	if (xa_load(&past, leader_tid))
		refuse(findings, leader_tid);
	xa_destroy(&past);
	return err;
}

/* Needs rrctl_crew_deinit() even if it fails. */
int rrctl_crew_init(struct rrctl_crew *crew, struct rrctl_process *process,
		    const struct rrctl_checkpoint *checkpoint, struct rrctl_findings *findings)
{
	struct rrctl_thread *thread;
	int err = 0;

	*crew = (struct rrctl_crew){ .process = process,
				     .checkpoint = checkpoint,
				     .findings = findings };
	xa_init(&crew->members);
	/* With all of them present, only we change the list. */
	list_for_each_entry(thread, &process->threads, sibling)
		err = err ?: xa_insert(&crew->members, own_tid(thread->task), thread, RRCTL_GFP);
	return err;
}

/* Unless they have been restored, the threads that were revived end again. */
void rrctl_crew_deinit(struct rrctl_crew *crew)
{
	struct rrctl_thread *thread;
	unsigned long tid;

	xa_for_each_marked(&crew->members, tid, thread, REVIVED) {
		if (!xa_get_mark(&crew->members, tid, RESTORED))
			rrctl_summons_doom(thread);
	}
	xa_destroy(&crew->members);
}

struct rrctl_thread *rrctl_crew_any(struct rrctl_crew *crew)
{
	unsigned long tid = 0;

	return xa_find(&crew->members, &tid, ULONG_MAX, XA_PRESENT);
}

/* Choosing an id takes a privilege, which is ours: the id was this very process's. */
struct pid *rrctl_wrap_alloc_pid(struct pid_namespace *ns, pid_t *ids, size_t count)
{
	pid_t tid = rrctl_thread_current()->revives;
	const struct cred *own;
	struct pid *pid;

	if (!tid)
		return rrctl_original(alloc_pid)(ns, ids, count);
	own = override_creds(rcu_dereference_protected(init_task.cred, true));
	pid = rrctl_original(alloc_pid)(ns, &tid, 1);
	revert_creds(own);
	return pid;
}

struct birth {
	pid_t tid;
	struct rrctl_thread *child;
};

static int give_birth(struct rrctl_thread *parent, void *context)
{
	struct birth *birth = context;
	sigset_t all, blocked;
	long result;

	birth->child = rrctl_thread_create(parent->process, parent);
	if (!birth->child)
		return -ENOMEM;
	birth->child->summoned = RRCTL_CALLED;
	parent->unborn = birth->child;
	parent->revives = birth->tid;
	/* A signal that is pending would make the clone fail. */
	siginitsetinv(&all, sigmask(SIGKILL) | sigmask(SIGSTOP));
	sigprocmask(SIG_SETMASK, &all, &blocked);
	parent->appetite = RRCTL_MODEST;
	result = rrctl_call_invoke(__NR_clone, THREAD_FLAGS, 0, 0);
	parent->appetite = RRCTL_ORDINARY;
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	parent->revives = 0;
	rrctl_thread_put(parent->unborn);
	parent->unborn = NULL;
	return min(result, 0L);
}

/* A thread is born as confined as its parent. */
static struct rrctl_thread *find_parent(struct rrctl_crew *crew,
					const struct rrctl_thread_context *context)
{
	struct rrctl_thread *thread;
	unsigned long tid;

	xa_for_each(&crew->members, tid, thread) {
		if (rrctl_confinement_is(&context->confinement, thread->task))
			break;
	}
	return thread;
}

static int revive(struct rrctl_crew *crew, const struct rrctl_thread_context *context)
{
	struct rrctl_thread *parent = find_parent(crew, context);
	struct birth birth = { .tid = context->tid };
	int err;

	if (!parent)
		return rrctl_findings_refuse(crew->findings, RRCTL_OBSTACLE_CONFINEMENT, 0, 0,
					     NULL);
	err = xa_reserve(&crew->members, birth.tid, RRCTL_GFP);
	for (unsigned int i = 0; !err || (err == -EEXIST && i < REVIVAL_ATTEMPTS); i++) {
		err = rrctl_summons_order(parent, give_birth, &birth);
		if (!err) {
			rrctl_summons_await(birth.child);
			xa_store(&crew->members, birth.tid, birth.child, RRCTL_GFP);
			xa_set_mark(&crew->members, birth.tid, REVIVED);
			return 0;
		}
		fsleep(REVIVAL_INTERVAL_US);
	}
	return err == -ENOMEM ? err : refuse(crew->findings, birth.tid);
}

/* Brings back those that have ended, under their old ids. They run no user code yet. */
int rrctl_crew_revive(struct rrctl_crew *crew)
{
	for_each_past_thread(member, crew->checkpoint) {
		pid_t tid = member.context->tid;
		int err = xa_load(&crew->members, tid) ? 0 : revive(crew, member.context);
		const struct rrctl_thread *thread = xa_load(&crew->members, tid);

		if (err)
			return err;
		/* Room for AMX's tiles comes only with their use. */
		if (member.state->xsave_size > rrctl_cpu_xsave_size(thread->task))
			return refuse(crew->findings, tid);
	}
	return 0;
}

struct restoration {
	struct member member;
	struct mm_struct *mm;
};

static void restore_registrations(const struct rrctl_thread_context *context)
{
	current->sas_ss_sp = (unsigned long)context->signal_stack.ss_sp;
	current->sas_ss_flags = context->signal_stack.ss_flags;
	current->sas_ss_size = context->signal_stack.ss_size;
	current->restart_block = context->restart;
	current->robust_list = context->robust_list;
	current->clear_child_tid = context->clear_child_tid;
	current->rseq = context->rseq;
	current->rseq_sig = context->rseq_signature;
	rrctl_rseq_set_size(current, context->rseq_size);
	rrctl_import(__set_task_comm)(current, context->name, false);
}

static int restore(struct rrctl_thread *thread, void *context)
{
	const struct restoration *restoration = context;
	const struct rrctl_thread_context *past = restoration->member.context;
	sigset_t blocked = past->blocked;

	rrctl_scratch_deinit(&thread->scratch);
	rrctl_call_forget_restart(&thread->call);
	mmget(restoration->mm);
	mmput(rrctl_space_switch(restoration->mm));

	*current_pt_regs() = past->regs;
	rrctl_cpu_get_regs(thread->regs, &past->regs);
	rrctl_cpu_load_extended(restoration->member.state);
	restore_registrations(past);
	rrctl_signal_discard_crash(thread->process->is_held);
	thread->crashing = false;
	clear_restore_sigmask();
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	return 0;
}

/* Moves the checkpoint's threads into @mm, and ends the others. The caller keeps the old one. */
void rrctl_crew_restore(struct rrctl_crew *crew, struct mm_struct *mm)
{
	struct rrctl_thread *thread =
		xa_load(&crew->members, crew->checkpoint->context->threads->tid);
	unsigned long tid;

	rrctl_space_set_owner(mm, thread->task);
	rrctl_space_set_owner(current->mm, NULL);
	for_each_past_thread(member, crew->checkpoint) {
		struct restoration restoration = { member, mm };

		tid = member.context->tid;
		rrctl_summons_order(xa_load(&crew->members, tid), restore, &restoration);
		xa_set_mark(&crew->members, tid, RESTORED);
	}
	xa_for_each(&crew->members, tid, thread) {
		if (xa_get_mark(&crew->members, tid, RESTORED))
			continue;
		rrctl_summons_doom(thread);
		xa_erase(&crew->members, tid);
	}
}
