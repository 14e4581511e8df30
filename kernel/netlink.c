// SPDX-License-Identifier: GPL-2.0
/*
 * netlink.c - the commands of the generic netlink family.
 * They run in the sender's task, so descriptors and credentials are the sender's.
 */
#include "netlink.h"

#include <linux/file.h>
#include <net/genetlink.h>

#include "access.h"
#include "compat/symbols.h"
#include "device.h"

#define DEFAULT_EPOCH_NS (5 * NSEC_PER_SEC)
#define START_FLAGS (RRCTL_START_AT_EXEC | RRCTL_START_LOSSLESS | RRCTL_START_FINDS_SITES)

static struct genl_family family;

static const struct nla_policy start_policy[] = {
	[RRCTL_A_DEVICE] = { .type = NLA_U32 },
	[RRCTL_A_PIDFD] = { .type = NLA_U32 },
	[RRCTL_A_FLAGS] = NLA_POLICY_MASK(NLA_U32, START_FLAGS),
	[RRCTL_A_VDSO] = NLA_POLICY_EXACT_LEN(RRCTL_NR_VDSO * sizeof(u32)),
	[RRCTL_A_EPOCH_NS] = { .type = NLA_U64 },
	[RRCTL_A_KEEP_NS] = { .type = NLA_U64 },
	[RRCTL_A_KEEP_EPOCHS] = { .type = NLA_U32 },
	[RRCTL_A_MAX_MEMORY] = { .type = NLA_U64 },
	[RRCTL_A_CHAOS_SEED] = { .type = NLA_U64 },
};

static const struct nla_policy stop_policy[] = {
	[RRCTL_A_DEVICE] = { .type = NLA_U32 },
	[RRCTL_A_SIGNAL] = { .type = NLA_U32 },
};

static const struct nla_policy device_policy[] = {
	[RRCTL_A_DEVICE] = { .type = NLA_U32 },
};

/* Leaves @value alone if the attribute is absent. */
static bool get_in_range(struct genl_info *info, enum rrctl_attr type, u64 min, u64 max, u64 *value)
{
	const struct nlattr *attr = info->attrs[type];

	if (!attr)
		return true;
	*value = nla_len(attr) == sizeof(u32) ? nla_get_u32(attr) : nla_get_u64(attr);
	if (*value >= min && *value <= max)
		return true;
	NL_SET_ERR_MSG_ATTR(info->extack, attr, "a value is out of range");
	return false;
}

static int parse_options(struct genl_info *info, struct rrctl_options *options)
{
	u64 keep_epochs = 0;
	u32 flags;

	if (GENL_REQ_ATTR_CHECK(info, RRCTL_A_PIDFD) || GENL_REQ_ATTR_CHECK(info, RRCTL_A_FLAGS) ||
	    GENL_REQ_ATTR_CHECK(info, RRCTL_A_VDSO))
		return -EINVAL;
	flags = nla_get_u32(info->attrs[RRCTL_A_FLAGS]);
	if (!(flags & RRCTL_START_AT_EXEC)) {
		GENL_SET_ERR_MSG(info, "a recording can only begin at an exec");
		return -EINVAL;
	}

	*options = (struct rrctl_options){
		.epoch_ns = DEFAULT_EPOCH_NS,
		.lossless = flags & RRCTL_START_LOSSLESS,
		.finds_sites = flags & RRCTL_START_FINDS_SITES,
		.chaos = info->attrs[RRCTL_A_CHAOS_SEED],
	};
	if (options->chaos)
		options->chaos_seed = nla_get_u64(info->attrs[RRCTL_A_CHAOS_SEED]);
	nla_memcpy(options->vdso, info->attrs[RRCTL_A_VDSO], sizeof(options->vdso));
	if (!get_in_range(info, RRCTL_A_EPOCH_NS, RRCTL_EPOCH_NS_MIN, RRCTL_SPAN_NS_MAX,
			  &options->epoch_ns) ||
	    !get_in_range(info, RRCTL_A_KEEP_NS, 1, RRCTL_SPAN_NS_MAX, &options->keep_ns) ||
	    !get_in_range(info, RRCTL_A_KEEP_EPOCHS, 1, RRCTL_KEEP_EPOCHS_MAX, &keep_epochs) ||
	    !get_in_range(info, RRCTL_A_MAX_MEMORY, RRCTL_MEMORY_MIN, U64_MAX,
			  &options->max_memory))
		return -ERANGE;
	options->keep_epochs = keep_epochs;

	if (options->lossless && (options->keep_ns || options->keep_epochs)) {
		GENL_SET_ERR_MSG(info, "a lossless recording keeps everything");
		return -EINVAL;
	}
	return 0;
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

static int start(struct file *device, struct genl_info *info)
{
	struct rrctl_options options;
	struct task_struct *leader;
	int err = parse_options(info, &options);

	if (err)
		return err;
	leader = get_target(info);
	if (IS_ERR(leader))
		return PTR_ERR(leader);
	err = rrctl_device_start(device, leader, &options);
	if (err == -EBUSY)
		GENL_SET_ERR_MSG(info,
				 "the process or the device is already in use by a recording");
	put_task_struct(leader);
	return err;
}

static int stop(struct file *device, struct genl_info *info)
{
	struct rrctl_tree *tree = rrctl_device_tree(device);
	u64 signal = 0;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	if (!get_in_range(info, RRCTL_A_SIGNAL, 1, _NSIG, &signal))
		return -ERANGE;
	rrctl_tree_close(tree);
	rrctl_tree_stop(tree, signal);
	return 0;
}

static int put_u64(struct sk_buff *reply, enum rrctl_attr type, u64 value)
{
	return nla_put_u64_64bit(reply, type, value, RRCTL_A_PAD);
}

static int put_status(struct sk_buff *reply, struct rrctl_tree *tree)
{
	u32 reason, detail, processes, running;
	u64 peak_bytes;

	mutex_lock(&tree->lock);
	reason = tree->stop;
	detail = tree->stop_detail;
	processes = tree->last_number;
	running = tree->running;
	mutex_unlock(&tree->lock);
	spin_lock(&tree->ring.lock);
	peak_bytes = tree->ring.peak_bytes;
	spin_unlock(&tree->ring.lock);

	return nla_put_u32(reply, RRCTL_A_STOP_REASON, reason) ||
	       nla_put_u32(reply, RRCTL_A_STOP_DETAIL, detail) ||
	       put_u64(reply, RRCTL_A_EPOCHS, atomic64_read(&tree->epochs)) ||
	       put_u64(reply, RRCTL_A_SHORTAGES, atomic64_read(&tree->shortages)) ||
	       put_u64(reply, RRCTL_A_PEAK_MEMORY, peak_bytes) ||
	       put_u64(reply, RRCTL_A_FORKS, atomic64_read(&tree->forks)) ||
	       put_u64(reply, RRCTL_A_PROCESSES, processes) ||
	       nla_put_u32(reply, RRCTL_A_RUNNING, running);
}

static int status(struct file *device, struct genl_info *info)
{
	struct rrctl_tree *tree = rrctl_device_tree(device);
	struct sk_buff *reply;
	void *header;

	if (IS_ERR(tree))
		return PTR_ERR(tree);
	reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, RRCTL_CMD_STATUS);
	if (!header || put_status(reply, tree)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* Netlink is open to everybody, so every command has to show an open device. */
static int with_device(struct sk_buff *skb, struct genl_info *info)
{
	struct file *device;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RRCTL_A_DEVICE))
		return -EINVAL;
	device = rrctl_device_get(nla_get_u32(info->attrs[RRCTL_A_DEVICE]));
	if (IS_ERR(device)) {
		GENL_SET_ERR_MSG(info, "not a /dev/rrctl that the sender has opened");
		return PTR_ERR(device);
	}

	if (info->genlhdr->cmd == RRCTL_CMD_START)
		err = start(device, info);
	else if (info->genlhdr->cmd == RRCTL_CMD_STOP)
		err = stop(device, info);
	else
		err = status(device, info);
	fput(device);
	return err;
}

#define COMMAND(command, attributes)                                           \
	{                                                                      \
		.cmd = (command), .doit = with_device, .policy = (attributes), \
		.maxattr = ARRAY_SIZE(attributes) - 1,                         \
	}

static const struct genl_ops commands[] = {
	COMMAND(RRCTL_CMD_START, start_policy),
	COMMAND(RRCTL_CMD_STOP, stop_policy),
	COMMAND(RRCTL_CMD_STATUS, device_policy),
};

static struct genl_family family __ro_after_init = {
	.name = RRCTL_GENL_NAME,
	.version = RRCTL_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
};

int __init rrctl_netlink_init(void)
{
	return genl_register_family(&family);
}

void rrctl_netlink_deinit(void)
{
	genl_unregister_family(&family);
}
