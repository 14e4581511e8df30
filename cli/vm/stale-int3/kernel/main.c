// SPDX-License-Identifier: GPL-2.0
/*
 * main.c - lets a guest survive a race in QEMU's emulator. It is no part of the recorder.
 *
 * The kernel patches its own code behind an int3, and overwrites that last. If another CPU's thread
 * is translating the int3 just then, QEMU 7.2 misses the write and keeps the translation. The
 * kernel would die on a breakpoint that is not in memory, or run into it for ever. One that is in
 * memory stays fatal, after a few more tries.
 */
#include <linux/ftrace.h>
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include <asm/special_insns.h>
#include <asm/text-patching.h>

#define RETRIES_MAX 1000

static unsigned long survived;
module_param(survived, ulong, 0444);
MODULE_PARM_DESC(survived, "How many stale breakpoints were met");

static unsigned long retried;
module_param(retried, ulong, 0444);
MODULE_PARM_DESC(retried, "How often a breakpoint that is in memory was run again");

/* write_cr0() insists on write protection. */
static void load_cr0(unsigned long value)
{
	asm volatile("mov %0, %%cr0" : : "r"(value) : "memory");
}

/* Any store makes QEMU translate anew. This one is atomic, so it cannot undo another patch. */
static void retranslate(u8 *code)
{
	unsigned long cr0 = read_cr0();

	load_cr0(cr0 & ~X86_CR0_WP);
	asm volatile("lock orb $0, %0" : "+m"(*code));
	load_cr0(cr0);
}

/* Returns the instruction at which @regs has trapped, if that is no breakpoint. */
static u8 *find_stale_int3(struct pt_regs *regs)
{
	u8 *code = (u8 *)regs->ip - INT3_INSN_SIZE, opcode;

	if (user_mode(regs) || copy_from_kernel_nofault(&opcode, code, sizeof(opcode)))
		return NULL;
	return opcode == INT3_INSN_OPCODE ? NULL : code;
}

/* Linux 6.1 goes back to the instruction in here, and asks no notifier. Interrupts are off. */
static void before_kprobe_int3_handler(unsigned long ip, unsigned long parent_ip,
				       struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	u8 *code = find_stale_int3((struct pt_regs *)ftrace_get_regs(fregs)->di);

	if (!code)
		return;
	retranslate(code);
	survived++;
}

/*
 * The kernel would die after this. An int3 that is in memory may be that of the next patch, begun
 * since the kernel looked for one; it will find it the second time. Any other uses up the retries.
 */
static int go_back(struct notifier_block *block, unsigned long trap, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;

	if (trap != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	if (!find_stale_int3(regs) && ++retried > RETRIES_MAX)
		return NOTIFY_DONE;
	regs->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static struct ftrace_ops hook = {
	.func = before_kprobe_int3_handler,
	.flags = FTRACE_OPS_FL_SAVE_REGS,
};

static struct notifier_block notifier = { .notifier_call = go_back };

/* There is no exit: the guest ends with this loaded. */
static int __init stale_int3_init(void)
{
	char name[] = "kprobe_int3_handler";
	int err;

	err = ftrace_set_filter(&hook, name, strlen(name), true);
	if (err)
		return err;
	err = register_die_notifier(&notifier);
	if (err)
		goto free_filter;
	err = register_ftrace_function(&hook);
	if (err)
		goto unregister_notifier;
	return 0;

unregister_notifier:
	unregister_die_notifier(&notifier);
free_filter:
	ftrace_free_filter(&hook);
	return err;
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Survives breakpoints that only QEMU still sees");
MODULE_LICENSE("GPL");
