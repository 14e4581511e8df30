// SPDX-License-Identifier: GPL-2.0
/* history.c - the facts about a process that its status and its exports need after its death. */
#include "history.h"

#include <linux/mm.h>
#include <linux/oom.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "descriptors.h"
#include "epoch.h"
#include "gfp.h"

/* Without memory, the copy is empty. */
struct rrctl_text rrctl_text_copy(struct rrctl_text text)
{
	char *data = text.size ? kvmalloc(text.size, RRCTL_GFP) : NULL;

	if (!data)
		return (struct rrctl_text){};
	return (struct rrctl_text){ memcpy(data, text.data, text.size), text.size };
}

/* @parent may be NULL. */
struct rrctl_history *rrctl_history_create(struct rrctl_history *parent)
{
	struct rrctl_history *history = kzalloc(sizeof(*history), RRCTL_GFP);

	if (!history)
		return NULL;
	kref_init(&history->refs);
	mutex_init(&history->lock);
	INIT_LIST_HEAD(&history->epochs);
	INIT_LIST_HEAD(&history->departed);
	if (!parent)
		return history;

	history->about.parent = parent->number;
	mutex_lock(&parent->lock);
	memcpy(history->about.name, parent->about.name, RRCTL_NAME_SIZE);
	history->arguments = rrctl_text_copy(parent->arguments);
	rrctl_identity_copy(&history->identity, &parent->identity);
	mutex_unlock(&parent->lock);
	return history;
}

static void history_destroy(struct kref *refs)
{
	struct rrctl_history *history = container_of(refs, struct rrctl_history, refs);

	rrctl_identity_deinit(&history->identity);
	kvfree(history->descriptors.data);
	kvfree(history->arguments.data);
	put_pid(history->pid);
	kfree(history);
}

void rrctl_history_put(struct rrctl_history *history)
{
	if (history)
		kref_put(&history->refs, history_destroy);
}

/* @task's address space is the current one. */
void rrctl_history_note_program(struct rrctl_history *history, struct task_struct *task)
{
	const struct mm_struct *mm = current->mm;
	size_t size = min_t(size_t, mm->arg_end - mm->arg_start, RRCTL_ARGUMENTS_MAX);
	struct rrctl_text arguments = { kvmalloc(size, RRCTL_GFP) };
	char name[TASK_COMM_LEN];

	if (arguments.data)
		arguments.size = size - copy_from_user(arguments.data,
						       (const void __user *)mm->arg_start, size);
	if (arguments.size)
		arguments.data[arguments.size - 1] = '\0';
	get_task_comm(name, task);

	mutex_lock(&history->lock);
	strscpy_pad(history->about.name, name, RRCTL_NAME_SIZE);
	swap(history->arguments, arguments);
	mutex_unlock(&history->lock);
	kvfree(arguments.data);
}

void rrctl_history_note_identity(struct rrctl_history *history,
				 const struct rrctl_identity *identity)
{
	mutex_lock(&history->lock);
	rrctl_identity_copy(&history->identity, identity);
	mutex_unlock(&history->lock);
}

/* The call was irrevocable. */
void rrctl_history_note_call(struct rrctl_history *history, unsigned int nr)
{
	mutex_lock(&history->lock);
	for (unsigned int i = 0; i < RRCTL_STATE_CALLS; i++) {
		struct rrctl_state_call *call = &history->calls[i];

		if (!call->count || call->number == nr) {
			call->number = nr;
			call->count++;
			break;
		}
	}
	mutex_unlock(&history->lock);
}

void rrctl_history_note_request(struct rrctl_history *history, const char *reason)
{
	mutex_lock(&history->lock);
	history->requests++;
	strscpy_pad(history->reason, reason, sizeof(history->reason));
	mutex_unlock(&history->lock);
}

/* Called by a thread of the dying process, which still has its memory and its files. */
void rrctl_history_note_death(struct rrctl_history *history)
{
	struct rrctl_identity identity;
	struct rrctl_text descriptors;

	if (READ_ONCE(history->descriptors.data))
		return;
	descriptors = rrctl_descriptors_list(current);
	rrctl_identity_init(&identity, current, current->mm);

	mutex_lock(&history->lock);
	swap(history->descriptors, descriptors);
	swap(history->identity, identity);
	history->oom_killed = tsk_is_oom_victim(current);
	mutex_unlock(&history->lock);

	rrctl_identity_deinit(&identity);
	kvfree(descriptors.data);
}

/* As things stand now. */
void rrctl_history_write_farewell(struct rrctl_history *history, struct rrctl_epoch *farewell)
{
	mutex_lock(&history->lock);
	farewell->about = history->about;
	farewell->arguments = rrctl_text_copy(history->arguments);
	mutex_unlock(&history->lock);

	farewell->about.end_ns = farewell->about.end_ns ?: ktime_get_mono_fast_ns();
	farewell->info.process = history->number;
	farewell->info.pid = farewell->about.pid;
	farewell->info.start_ns = farewell->about.end_ns;
	farewell->info.end_ns = farewell->about.end_ns;
}

/* Whether the caller may trace the process as it was last seen and, if it still exists, as it is. */
bool rrctl_history_is_accessible(struct rrctl_history *history)
{
	struct task_struct *task = get_pid_task(history->pid, PIDTYPE_TGID);
	bool allowed;

	mutex_lock(&history->lock);
	allowed = rrctl_access_identity(current_cred(), &history->identity);
	mutex_unlock(&history->lock);
	if (task) {
		allowed = allowed && rrctl_access_task(task);
		put_task_struct(task);
	}
	return allowed;
}
