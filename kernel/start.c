// SPDX-License-Identifier: GPL-2.0
/* start.c - the commands that begin a recording, and the one with which its client ends it. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "checkpoint.h"
#include "commands.h"
#include "compat/symbols.h"
#include "descriptors.h"
#include "device.h"
#include "draft.h"
#include "pmu.h"
#include "process.h"
#include "registry.h"
#include "thread.h"

#define DEFAULT_EPOCH_NS (5 * NSEC_PER_SEC)
#define BIRTH_PATIENCE HZ

/* Keeps two recordings from taking in threads of one process. */
static DEFINE_MUTEX(enlisting);

static int parse_hardware(struct genl_info *info, u32 flags, struct rrctl_options *options)
{
	int type;

	if (!rrctl_command_get(info, RRCTL_A_PT_BYTES, RRCTL_PT_BYTES_MIN, RRCTL_PT_BYTES_MAX,
			       &options->pt_bytes))
		return -ERANGE;
	type = options->pt_bytes ? rrctl_pmu_type("intel_pt") : 0;
	if (type < 0) {
		GENL_SET_ERR_MSG(info, "this machine has no Intel PT");
		return type;
	}
	options->pt_type = type;
	if (!(flags & RRCTL_START_COUNTS))
		return 0;
	return rrctl_counter_plan(&options->counter, RRCTL_COUNT_BRANCHES);
}

static int parse_redaction(struct genl_info *info, u32 flags, struct rrctl_options *options)
{
	const struct nlattr *plan = info->attrs[RRCTL_A_PLAN];

	options->branches_only = flags & RRCTL_START_BRANCHES_ONLY;
	options->no_data = flags & RRCTL_START_NO_DATA;
	options->plan = plan ? nla_data(plan) : "";
	options->plan_size = plan ? nla_len(plan) : 0;
	if ((plan || options->no_data) && !options->branches_only) {
		GENL_SET_ERR_MSG(info, "that is only for a recording of branches");
		return -EINVAL;
	}
	if (options->no_data && (!options->pt_bytes || options->refers)) {
		GENL_SET_ERR_MSG(info, "a recording without data needs PT, and refers to no files");
		return -EINVAL;
	}
	return 0;
}

static int parse_options(struct genl_info *info, struct rrctl_options *options)
{
	u64 keep_epochs = 0, max_overhead = 0;
	u32 flags;

	if (GENL_REQ_ATTR_CHECK(info, RRCTL_A_PIDFD) || GENL_REQ_ATTR_CHECK(info, RRCTL_A_FLAGS) ||
	    GENL_REQ_ATTR_CHECK(info, RRCTL_A_VDSO))
		return -EINVAL;
	flags = nla_get_u32(info->attrs[RRCTL_A_FLAGS]);
	if ((flags & RRCTL_START_LOSSLESS) && !(flags & RRCTL_START_AT_EXEC)) {
		GENL_SET_ERR_MSG(info, "a lossless recording has to begin at an exec");
		return -EINVAL;
	}

	*options = (struct rrctl_options){
		.epoch_ns = DEFAULT_EPOCH_NS,
		.at_exec = flags & RRCTL_START_AT_EXEC,
		.no_follow = flags & RRCTL_START_NO_FOLLOW,
		.hold = flags & RRCTL_START_HOLD,
		.defer_all = flags & RRCTL_START_DEFER_ALL,
		.lossless = flags & RRCTL_START_LOSSLESS,
		.paced = flags & RRCTL_START_PACED,
		.finds_sites = flags & RRCTL_START_FINDS_SITES,
		.serial = flags & RRCTL_START_SERIAL,
		.parallel = flags & RRCTL_START_PARALLEL,
		.refers = flags & RRCTL_START_REFERS,
		.sync = flags & RRCTL_START_SYNC,
		.chaos = info->attrs[RRCTL_A_CHAOS_SEED],
	};
	if (options->chaos)
		options->chaos_seed = nla_get_u64(info->attrs[RRCTL_A_CHAOS_SEED]);
	nla_memcpy(options->vdso, info->attrs[RRCTL_A_VDSO], sizeof(options->vdso));
	if (!rrctl_command_get(info, RRCTL_A_EPOCH_NS, RRCTL_EPOCH_NS_MIN, RRCTL_SPAN_NS_MAX,
			       &options->epoch_ns) ||
	    !rrctl_command_get(info, RRCTL_A_KEEP_NS, 1, RRCTL_SPAN_NS_MAX, &options->keep_ns) ||
	    !rrctl_command_get(info, RRCTL_A_KEEP_EPOCHS, 1, RRCTL_KEEP_EPOCHS_MAX, &keep_epochs) ||
	    !rrctl_command_get(info, RRCTL_A_MAX_OVERHEAD, 1, 1000, &max_overhead) ||
	    !rrctl_command_get(info, RRCTL_A_MAX_MEMORY, RRCTL_MEMORY_MIN, U64_MAX,
			       &options->max_memory))
		return -ERANGE;
	options->keep_epochs = keep_epochs;
	options->max_overhead = max_overhead;

	if (options->lossless && (options->keep_ns || options->keep_epochs)) {
		GENL_SET_ERR_MSG(info, "a lossless recording keeps everything");
		return -EINVAL;
	}
	if (options->serial + options->parallel + options->sync > 1) {
		GENL_SET_ERR_MSG(info, "there is more than one way for threads to run");
		return -EINVAL;
	}
	if (options->sync && !options->at_exec) {
		GENL_SET_ERR_MSG(info, "a recording of synchronisation has to begin at an exec");
		return -EINVAL;
	}
	if (options->paced && (options->lossless || !options->at_exec)) {
		GENL_SET_ERR_MSG(info, "a paced recording begins at an exec, and is not lossless");
		return -EINVAL;
	}
	return parse_hardware(info, flags, options) ?: parse_redaction(info, flags, options);
}

static struct task_struct *get_target(struct genl_info *info)
{
	struct task_struct *task;
	unsigned int flags;
	struct pid *pid;

	pid = rrctl_import(pidfd_get_pid)(nla_get_u32(info->attrs[RRCTL_A_PIDFD]), &flags);
	if (IS_ERR(pid)) {
		GENL_SET_ERR_MSG(info, "not a pidfd");
		return ERR_CAST(pid);
	}
	task = get_pid_task(pid, PIDTYPE_TGID);
	put_pid(pid);
	if (!task)
		return ERR_PTR(-ESRCH);

	if (!same_thread_group(task, current) && !(task->flags & PF_KTHREAD) &&
	    task_pid_vnr(task) && rrctl_access_task(task))
		return task;
	GENL_SET_ERR_MSG(info, "no permission to trace the process");
	put_task_struct(task);
	return ERR_PTR(-EPERM);
}

/* The leader may have exited, and left the address space to other threads. */
static struct task_struct *get_living_thread(struct task_struct *leader)
{
	struct task_struct *task, *found = NULL;

	rcu_read_lock();
	if (pid_alive(leader)) {
		for_each_thread(leader, task) {
			if (!found && READ_ONCE(task->mm) && !(task->flags & PF_EXITING))
				found = get_task_struct(task);
		}
	}
	rcu_read_unlock();
	return found;
}

/* A child that it waits for in vfork does not count: it is waited for like any call. */
static bool has_lodgers(struct task_struct *task, const struct mm_struct *mm)
{
	struct task_struct *other;
	bool found = false;

	rcu_read_lock();
	for_each_process(other)
		found |= READ_ONCE(other->mm) == mm && !same_thread_group(other, task) &&
			 !(other->flags & PF_KTHREAD) && !READ_ONCE(other->vfork_done);
	rcu_read_unlock();
	return found;
}

static int examine(struct rrctl_process *process, struct task_struct *task)
{
	struct mm_struct *mm = get_task_mm(task);
	int err = 0;

	if (!mm)
		return -ESRCH;
	rrctl_identity_deinit(&process->history->identity);
	rrctl_identity_init(&process->history->identity, task, mm);
	process->exec_id = READ_ONCE(task->self_exec_id);
	__get_task_comm(process->history->about.name, RRCTL_NAME_SIZE, task);
	if (!rrctl_access_task(task))
		err = -EPERM;
	else if (test_tsk_thread_flag(task, TIF_ADDR32))
		err = -ENOEXEC;
	else if (has_lodgers(task, mm))
		err = -EXDEV;
	else if (!process->tree->last_number && process->started)
		rrctl_streams_note(&process->tree->streams, task);
	mmput(mm);
	return err;
}

static int begin(struct rrctl_process *process, struct task_struct *leader)
{
	struct rrctl_process *other = rrctl_registry_get_process(leader);
	int err;

	lockdep_assert_held(&enlisting);
	if (other) {
		err = other->tree == process->tree ? -EALREADY : -EBUSY;
		rrctl_process_put(other);
		return err;
	}
	if (process->started)
		return rrctl_process_begin_as_stray(process, leader);
	err = rrctl_process_begin(process, leader);
	if (err)
		return err;
	err = rrctl_thread_enlist(process, leader, RRCTL_ARRIVED);
	if (err)
		rrctl_process_stop(process, RRCTL_STOP_REQUEST, 0);
	return err;
}

/* Its parent's recording may yet adopt it. That parent may be frozen. */
static int await_birth(struct task_struct *task)
{
	unsigned long deadline = jiffies + BIRTH_PATIENCE;

	while (rrctl_task_is_unborn(task)) {
		if (time_after(jiffies, deadline))
			return -EBUSY;
		schedule_timeout_idle(1);
	}
	/* Pairs with the locks of the registry and the wake-up, in the parent. */
	smp_rmb();
	return 0;
}

/* @parent may be NULL. */
static int add_process(struct rrctl_tree *tree, struct task_struct *leader,
		       struct rrctl_history *parent)
{
	struct rrctl_process *process = rrctl_process_create(tree, parent);
	struct task_struct *task = get_living_thread(leader);
	int err = !process ? -ENOMEM : !task ? -ESRCH : examine(process, task);

	if (!err)
		err = await_birth(leader);
	if (!err) {
		mutex_lock(&enlisting);
		err = begin(process, leader);
		mutex_unlock(&enlisting);
	}
	if (task)
		put_task_struct(task);
	rrctl_process_put(process);
	return err;
}

static int start(struct file *device, struct task_struct *leader,
		 const struct rrctl_options *options)
{
	struct rrctl_tree *tree = rrctl_tree_create(options);
	int err;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	err = add_process(tree, leader, NULL) ?: rrctl_device_bind_tree(device, tree);
	if (err) {
		rrctl_ring_discard(&tree->ring, NULL);
		rrctl_tree_stop(tree, 0);
		rrctl_tree_put(tree);
	}
	return err;
}

s64 rrctl_command_start(struct file *device, struct genl_info *info)
{
	struct rrctl_options options;
	struct task_struct *leader;
	int err = parse_options(info, &options);

	if (err)
		return err;
	leader = get_target(info);
	if (IS_ERR(leader))
		return PTR_ERR(leader);
	err = start(device, leader, &options);
	if (err == -EBUSY)
		GENL_SET_ERR_MSG(info,
				 "the process or the device is already in use by a recording");
	put_task_struct(leader);
	return err;
}

static struct rrctl_process *get_parent(struct task_struct *child)
{
	struct rrctl_process *parent = NULL;

	rcu_read_lock();
	if (pid_alive(child))
		parent = rrctl_registry_get_process(rcu_dereference(child->real_parent));
	rcu_read_unlock();
	return parent;
}

s64 rrctl_command_add(struct file *device, struct genl_info *info)
{
	struct rrctl_tree *tree = rrctl_device_tree(device);
	struct rrctl_process *parent;
	struct task_struct *leader;
	int err = -ECHILD;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	if (GENL_REQ_ATTR_CHECK(info, RRCTL_A_PIDFD))
		return -EINVAL;
	if (!test_bit(RRCTL_PAUSE_UNCOMMITTED, &tree->pauses))
		return -EALREADY;
	leader = get_target(info);
	if (IS_ERR(leader))
		return PTR_ERR(leader);
	parent = get_parent(leader);
	if (parent && parent->tree == tree)
		err = add_process(tree, leader, parent->history);
	rrctl_process_put(parent);
	put_task_struct(leader);
	return err;
}

/* The client is given the files, so the process must not have changed hands meanwhile. */
static struct mm_struct *get_accessible_mm(struct task_struct *task)
{
	struct mm_struct *mm;

	if (down_read_killable(&task->signal->exec_update_lock))
		return NULL;
	mm = rrctl_access_task(task) ? get_task_mm(task) : NULL;
	up_read(&task->signal->exec_update_lock);
	return mm;
}

static void offer_draft(struct rrctl_process *process, struct rrctl_checkpoint *draft)
{
	if (cmpxchg(&process->draft, NULL, draft))
		rrctl_checkpoint_put(draft);
}

static void prepare(struct rrctl_process *process)
{
	struct rrctl_thread *visitor = rrctl_thread_create_visitor(process);
	struct task_struct *task = rrctl_process_get_task(process);
	struct mm_struct *mm = task ? get_accessible_mm(task) : NULL;

	if (visitor && mm)
		rrctl_sites_learn(visitor, mm);
	/* Any thread may be in the middle of direct I/O. */
	if (mm && !process->tree->options.no_data && rrctl_descriptors_pin_pages(task) &&
	    test_bit(RRCTL_PAUSE_UNCOMMITTED, &process->tree->pauses))
		offer_draft(process, rrctl_draft_create(mm));
	if (mm)
		mmput(mm);
	if (task)
		put_task_struct(task);
	rrctl_thread_put(visitor);
}

s64 rrctl_command_commit(struct file *device, struct genl_info *info)
{
	struct rrctl_tree *tree = rrctl_device_tree(device);
	struct rrctl_process *process;
	unsigned long number;
	int err;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	rrctl_for_each_process(process, number, tree) {
		prepare(process);
		rrctl_process_put(process);
	}
	err = fatal_signal_pending(current) ? -EINTR : rrctl_tree_attach(tree);
	if (err)
		return err;

	rrctl_for_each_process(process, number, tree) {
		rrctl_command_audit("attach", tree, process->history, 0);
		rrctl_process_put(process);
	}
	rrctl_conductor_set_pause(tree, RRCTL_PAUSE_UNCOMMITTED, false);
	/* If this takes long, the recording's state says so. */
	rrctl_conductor_wait(tree);
	return tree->id;
}

s64 rrctl_command_stop(struct file *device, struct genl_info *info)
{
	struct rrctl_tree *tree = rrctl_device_tree(device);
	u64 signal = 0;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	if (!rrctl_command_get(info, RRCTL_A_SIGNAL, 1, _NSIG, &signal))
		return -ERANGE;
	rrctl_tree_close(tree);
	rrctl_tree_stop(tree, signal);
	return 0;
}
