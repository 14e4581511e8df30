// SPDX-License-Identifier: GPL-2.0
/* main.c - the driver of a PMU that exists only in the tests' guests. It knows nothing of rrctl. */
#include <asm/processor.h>
#include <linux/module.h>
#include <linux/ptrace.h>

#include "test_pmu.h"

static unsigned long pt_overflow_period;
module_param(pt_overflow_period, ulong, 0444);

/* The CPU has pushed ss, rsp, rflags, cs and rip. These stacks are in no linear mapping. */
static u64 frame_at(unsigned long stack_top)
{
	unsigned long addr = stack_top - 5 * sizeof(u64);

	return slow_virt_to_phys((void *)addr);
}

static void describe_cpu(void *unused)
{
	struct board_cpu *cpu = this_board_cpu();

	cpu->frames[0] = frame_at(this_cpu_read(cpu_tss_rw.x86_tss.sp0));
	cpu->frames[1] = frame_at(this_cpu_read(cpu_tss_rw.x86_tss.ist[IST_INDEX_DB]));
}

static int __init test_pmu_init(void)
{
	struct board *board = the_board();
	int err;

	if (nr_cpu_ids > BOARD_CPUS)
		return -E2BIG;
	*board = (struct board){ .pt_overflow_period = pt_overflow_period };
	on_each_cpu(describe_cpu, NULL, true);
	err = counters_init();
	if (err)
		return err;
	err = pt_init();
	if (err)
		counters_deinit();
	else
		WRITE_ONCE(board->magic, BOARD_MAGIC);
	return err;
}

static void __exit test_pmu_exit(void)
{
	WRITE_ONCE(the_board()->magic, 0);
	pt_deinit();
	counters_deinit();
}

module_init(test_pmu_init);
module_exit(test_pmu_exit);
MODULE_DESCRIPTION("A branch counter and Intel PT, fed by a QEMU plugin");
MODULE_LICENSE("GPL");
