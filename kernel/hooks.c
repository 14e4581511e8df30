// SPDX-License-Identifier: GPL-2.0
/*
 * hooks.c - diverts kernel functions to our wrappers, by ftrace, as live patching does.
 * A wrapper runs in place of the function, so unlike a probe it may sleep.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "hooks.h"

#include <linux/module.h>

#include "compat/ftrace.h"
#include "compat/symbols.h"
#include "thread.h"

struct hook {
	const char *name;
	void *wrapper;
	struct static_call_key *original_key;
	void *original_trampoline;
	struct ftrace_ops ops;
};

#define DEFINE_ORIGINAL(type, name, ...) \
	DEFINE_STATIC_CALL_NULL(rrctl_original_##name, rrctl_wrap_##name);
RRCTL_HOOKS(DEFINE_ORIGINAL)

#define HOOK_ENTRY(type, function, ...)                                                   \
	{                                                                                 \
		.name = #function,                                                        \
		.wrapper = rrctl_wrap_##function,                                         \
		.original_key = &STATIC_CALL_KEY(rrctl_original_##function),              \
		.original_trampoline = STATIC_CALL_TRAMP_ADDR(rrctl_original_##function), \
	},
static struct hook hooks[] = { RRCTL_HOOKS(HOOK_ENTRY) };

/* A load that fails frees the module, whoever holds it. Threads are recorded only once it cannot. */
static __always_inline bool pin_module(void)
{
	return (READ_ONCE(THIS_MODULE->state) == MODULE_STATE_LIVE || rrctl_thread_current()) &&
	       try_module_get(THIS_MODULE);
}

static void notrace divert(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	struct hook *hook = container_of(ops, struct hook, ops);
	bool for_all = hook->wrapper == rrctl_wrap___x64_sys_process_vm_writev ||
		       hook->wrapper == rrctl_wrap_out_of_memory ||
		       hook->wrapper == rrctl_wrap___bad_area_nosemaphore;

	/* A recorded thread pins the module already. */
	if (for_all ? pin_module() : !!rrctl_thread_current())
		ftrace_regs_set_instruction_pointer(regs, (unsigned long)hook->wrapper);
}

static int __init hook_install(struct hook *hook)
{
	unsigned long site = rrctl_symbols_find(hook->name);
	int err;

	if (!site)
		return -ENOENT;
	site = rrctl_import(ftrace_location)(site);
	if (!site)
		return -EINVAL;

	/* Entering past the ftrace site keeps the wrapper from being diverted to itself. */
	__static_call_update(hook->original_key, hook->original_trampoline,
			     (void *)(site + MCOUNT_INSN_SIZE));
	hook->ops.func = divert;
	hook->ops.flags = FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT;
	err = ftrace_set_filter_ip(&hook->ops, site, 0, 0);
	if (!err)
		err = register_ftrace_function(&hook->ops);
	if (err)
		ftrace_free_filter(&hook->ops);
	return err;
}

static void hooks_remove(size_t count)
{
	while (count--) {
		unregister_ftrace_function(&hooks[count].ops);
		ftrace_free_filter(&hooks[count].ops);
	}
}

int __init rrctl_hooks_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		int err = hook_install(&hooks[i]);

		if (err) {
			pr_err("cannot hook %s: error %d\n", hooks[i].name, err);
			hooks_remove(i);
			return err;
		}
	}
	return 0;
}

void rrctl_hooks_deinit(void)
{
	hooks_remove(ARRAY_SIZE(hooks));
}
