// SPDX-License-Identifier: GPL-2.0
/*
 * rollback.c - puts a process back at the start of an epoch, wholly or not at all.
 *
 * What can be known without waking a thread is checked first. Then the past is prepared beside the
 * present: memory, descriptors, and the threads that have ended. Only that can fail.
 */
#include "rollback/rollback.h"

#include <linux/fs_struct.h>
#include <linux/slab.h>

#include "compat/symbols.h"
#include "epoch.h"
#include "rollback/context.h"
#include "rollback/crew.h"
#include "rollback/features.h"
#include "rollback/ledger.h"
#include "rollback/memory.h"
#include "rollback/space.h"
#include "rollback/table.h"
#include "signal.h"
#include "thread.h"

/* What has been prepared. */
struct past {
	struct rrctl_rollback *rollback;
	struct rrctl_crew crew;
	struct rrctl_fd_table table;
	struct mm_struct *mm;
};

static struct rrctl_rollback *rollback_of(struct rrctl_summons *summons)
{
	return container_of(summons, struct rrctl_rollback, summons);
}

static bool take_if_asked_for(struct rrctl_rollback *rollback, const struct rrctl_epoch *epoch)
{
	if (!epoch || (rollback->epoch && rollback->epoch != epoch->info.number))
		return false;
	rollback->epoch = epoch->info.number;
	rollback->checkpoint = rrctl_checkpoint_get(epoch->start);
	rollback->ledger = rrctl_ledger_get(epoch->ledger);
	return true;
}

/* Once, since the newest may end while the threads come. */
static void find_epoch(struct rrctl_rollback *rollback)
{
	struct rrctl_process *process = rollback->summons.process;
	struct rrctl_ring *ring = &process->tree->ring;
	const struct rrctl_epoch *epoch;

	if (rollback->checkpoint || take_if_asked_for(rollback, process->epoch))
		return;
	spin_lock(&ring->lock);
	list_for_each_entry_reverse(epoch, &process->history->epochs, in_history) {
		if (take_if_asked_for(rollback, epoch))
			break;
	}
	spin_unlock(&ring->lock);
}

static int judge(const struct rrctl_rollback *rollback)
{
	const struct rrctl_findings *findings = &rollback->summons.findings;

	if (findings->has_obstacle)
		return -EOPNOTSUPP;
	return findings->count && !rollback->allows_irreversible ? -ECANCELED : 0;
}

static int check_resources(struct rrctl_rollback *rollback)
{
	struct rrctl_findings *findings = &rollback->summons.findings;
	struct rrctl_context *context = rollback->checkpoint->context;
	struct rrctl_fd_table table;
	int err;

	rrctl_fd_table_init(&table, &context->descriptors, findings);
	mutex_lock(&context->lock);
	err = rrctl_fd_table_check(&table, rollback->summons.process, context->threads->cred) ?:
		      rrctl_memory_check(rollback->checkpoint, findings);
	mutex_unlock(&context->lock);
	rrctl_fd_table_deinit(&table);
	return err;
}

static int check(struct rrctl_summons *summons)
{
	struct rrctl_rollback *rollback = rollback_of(summons);
	struct rrctl_findings *findings = &summons->findings;
	const struct rrctl_checkpoint *checkpoint;
	int err;

	find_epoch(rollback);
	checkpoint = rollback->checkpoint;
	if (!checkpoint || READ_ONCE(checkpoint->lost))
		return -ENOENT;
	if (!rrctl_access_identity(summons->caller, &checkpoint->identity))
		return -EPERM;
	if (!checkpoint->context || !rollback->ledger)
		return -ENOMEM;
	if (checkpoint->context->has_lodgers)
		return rrctl_findings_refuse(findings, RRCTL_OBSTACLE_FEATURE, 0, 0,
					     RRCTL_FEATURE_LODGERS);

	err = rrctl_crew_check(summons->process, checkpoint, findings);
	if (err || findings->has_obstacle)
		return err ?: -EOPNOTSUPP;
	rrctl_ledger_report(rollback->ledger, findings);
	return rrctl_features_check_process(summons->process, findings) ?:
		       check_resources(rollback)			?:
									  judge(rollback);
}

static bool wants(struct rrctl_summons *summons, const struct rrctl_thread *thread)
{
	return true;
}

static int prepare_resources(struct past *past)
{
	struct rrctl_rollback *rollback = past->rollback;
	struct mm_struct *mm =
		rrctl_memory_rebuild(rollback->checkpoint, &rollback->summons.findings);

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	past->mm = mm;
	return judge(rollback) ?: rrctl_fd_table_prepare(&past->table);
}

static int prepare(struct rrctl_thread *thread, void *context)
{
	struct past *past = context;
	int err;

	thread->appetite = RRCTL_MODEST;
	err = prepare_resources(past);
	if (err && thread->appetite == RRCTL_STARVED) {
		rrctl_findings_clear(&past->rollback->summons.findings);
		err = -ENOMEM;
	}
	thread->appetite = RRCTL_ORDINARY;
	return err;
}

/* What its threads have in common. */
static int restore_process(struct rrctl_thread *thread, void *context)
{
	struct past *past = context;
	const struct rrctl_context *then = past->rollback->checkpoint->context;
	struct rrctl_process *process = thread->process;

	rrctl_fd_table_commit(&past->table);
	rrctl_signal_set_actions(then->actions);
	rrctl_import(set_fs_pwd)(current->fs, &then->directory);
	rrctl_call_invoke(__NR_umask, then->umask, 0, 0);
	if (process->armed_mm)
		rrctl_sites_note_armed(process, current->mm);
	if (!process->present)
		rrctl_sites_disarm(process, current->mm);
	return 0;
}

static void commit(struct past *past, struct rrctl_checkpoint *closing)
{
	struct rrctl_summons *summons = &past->rollback->summons;
	struct rrctl_process *process = summons->process;

	rrctl_epoch_close(process, closing, RRCTL_END_ROLLBACK, 0);
	rrctl_deferred_release(&process->deferred);
	rrctl_sharing_leave(process);
	rrctl_crew_restore(&past->crew, past->mm);
	process->mm = past->mm;
	rrctl_summons_order(rrctl_crew_any(&past->crew), restore_process, past);
	mmput(past->mm);
	past->mm = NULL;

	process->retry_ns = 0;
	summons->thaws |= process->is_held;
	WRITE_ONCE(process->is_held, false);
}

static int prepare_and_commit(struct past *past)
{
	struct rrctl_process *process = past->rollback->summons.process;
	const struct cred *cred = past->rollback->checkpoint->context->threads->cred;
	struct rrctl_checkpoint *closing;
	int err = rrctl_fd_table_check(&past->table, process, cred) ?:
			  rrctl_summons_order(rrctl_crew_any(&past->crew), prepare, past);

	if (err)
		return err;
	rrctl_epoch_check_intrusions(process);
	closing = rrctl_epoch_take_closing(process);
	err = rrctl_crew_revive(&past->crew);
	if (!err && rrctl_process_is_stopped(process))
		err = -EOWNERDEAD;
	if (err)
		rrctl_checkpoint_put(closing);
	else
		commit(past, closing);
	return err;
}

static int roll_back(struct rrctl_summons *summons, struct rrctl_thread *visitor)
{
	struct past past = { .rollback = rollback_of(summons) };
	const struct rrctl_checkpoint *checkpoint = past.rollback->checkpoint;
	struct rrctl_context *context = checkpoint->context;
	int err;

	rrctl_fd_table_init(&past.table, &context->descriptors, &summons->findings);
	mutex_lock(&context->lock);
	err = rrctl_crew_init(&past.crew, summons->process, checkpoint, &summons->findings) ?:
		      prepare_and_commit(&past);
	mutex_unlock(&context->lock);
	rrctl_space_destroy(past.mm);
	rrctl_crew_deinit(&past.crew);
	rrctl_fd_table_deinit(&past.table);
	return err;
}

static void destroy(struct rrctl_summons *summons)
{
	struct rrctl_rollback *rollback = rollback_of(summons);

	rrctl_checkpoint_put(rollback->checkpoint);
	rrctl_ledger_put(rollback->ledger);
	kvfree(rollback);
}

static const struct rrctl_summons_ops ops = {
	.check = check,
	.wants = wants,
	.act = roll_back,
	.destroy = destroy,
};

/* Returns NULL without memory. */
struct rrctl_rollback *rrctl_rollback_create(struct rrctl_process *process, u64 epoch, u32 flags)
{
	struct rrctl_rollback *rollback = kvzalloc(sizeof(*rollback), GFP_KERNEL_ACCOUNT);

	if (!rollback)
		return NULL;
	rrctl_summons_init(&rollback->summons, process, &ops);
	rollback->epoch = epoch;
	rollback->allows_irreversible = flags & RRCTL_ROLLBACK_ALLOW_IRREVERSIBLE;
	return rollback;
}
