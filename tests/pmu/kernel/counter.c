// SPDX-License-Identifier: GPL-2.0
/*
 * counter.c - offers perf the count of conditional branches, with the faults that real ones have.
 * The plugin cannot raise an interrupt, so a timer looks for overflows.
 */
#include <asm/irq_regs.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "test_pmu.h"

#define POLL_NS (500 * NSEC_PER_USEC)
#define INTEL_CORE_BRANCHES 0x5111c4
#define INTEL_ATOM_BRANCHES 0x517ec4
#define AMD_BRANCHES 0x5100d1
#define AMD_SPECULATED_LOCKS 0x510825

static bool hybrid, stuck, overcounts, speculates, taken;
static unsigned int skid = 40;
module_param(hybrid, bool, 0444);
MODULE_PARM_DESC(hybrid, "CPU 0 is a P-core, and the others are E-cores");
module_param(stuck, bool, 0444);
MODULE_PARM_DESC(stuck, "Count nothing");
module_param(overcounts, bool, 0444);
MODULE_PARM_DESC(overcounts, "Count each entry into the kernel too");
module_param(speculates, bool, 0444);
MODULE_PARM_DESC(speculates, "AMD's SpecLockMap is on");
module_param(taken, bool, 0644);
MODULE_PARM_DESC(taken, "No event gets a register any more");
module_param(skid, uint, 0644);
MODULE_PARM_DESC(skid, "An overflow comes so many branches late");

struct core {
	struct pmu pmu;
	u64 config;
	cpumask_t cpus;
};

static struct core cores[2];
static unsigned int nr_cores;
static int (*report_overflow)(struct perf_event *event, struct perf_sample_data *data,
			      struct pt_regs *regs);

static struct core *core_of(struct pmu *pmu)
{
	return container_of(pmu, struct core, pmu);
}

/* An event that means something else on this kind of core counts nothing here. */
static u64 read_register(const struct perf_event *event)
{
	const struct board_cpu *cpu = this_board_cpu();

	if (event->attr.config == AMD_SPECULATED_LOCKS)
		return speculates ? READ_ONCE(cpu->entries) : 0;
	if (stuck || event->attr.config != core_of(event->pmu)->config)
		return 0;
	return READ_ONCE(cpu->branches) + (overcounts ? READ_ONCE(cpu->entries) : 0);
}

/* A period_left of 0 is perf's request for a new period, and -1 an overflow that is due. */
static void update(struct perf_event *event)
{
	u64 now = read_register(event), delta = now - local64_xchg(&event->hw.prev_count, now);
	s64 left = local64_read(&event->hw.period_left) - delta;

	local64_add(delta, &event->count);
	local64_set(&event->hw.period_left, left > 0 ? left : -1);
}

static void await_overflow(struct perf_event *event)
{
	struct board_cpu *cpu = this_board_cpu();

	if (!local64_read(&event->hw.period_left))
		local64_set(&event->hw.period_left, event->hw.sample_period + skid);
	WRITE_ONCE(cpu->due,
		   READ_ONCE(cpu->branches) + max(local64_read(&event->hw.period_left), 1L));
}

static enum hrtimer_restart poll(struct hrtimer *timer)
{
	struct perf_event *event = container_of(timer, struct perf_event, hw.hrtimer);
	struct perf_sample_data data;

	update(event);
	if (local64_read(&event->hw.period_left) < 0) {
		local64_set(&event->hw.period_left, 0);
		await_overflow(event);
		perf_sample_data_init(&data, 0, event->hw.sample_period);
		report_overflow(event, &data, get_irq_regs());
	}
	hrtimer_forward_now(timer, POLL_NS);
	return HRTIMER_RESTART;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (!event->attr.exclude_kernel || event->attr.exclude_user)
		return -EOPNOTSUPP;
	hrtimer_init(&event->hw.hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	event->hw.hrtimer.function = poll;
	return 0;
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	local64_set(&event->hw.prev_count, read_register(event));
	if (!is_sampling_event(event))
		return;
	await_overflow(event);
	hrtimer_start(&event->hw.hrtimer, POLL_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static void stop(struct perf_event *event, int flags)
{
	if (event->hw.state)
		return;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	update(event);
	if (!is_sampling_event(event))
		return;
	hrtimer_try_to_cancel(&event->hw.hrtimer);
	WRITE_ONCE(this_board_cpu()->due, 0);
}

static int add(struct perf_event *event, int flags)
{
	if (READ_ONCE(taken))
		return -EAGAIN;
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START)
		start(event, 0);
	return 0;
}

static void read(struct perf_event *event)
{
	if (!event->hw.state)
		update(event);
}

/* "perf: Rewrite core context handling", in 6.2. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
static bool filter(struct pmu *pmu, int cpu)
{
	return !cpumask_test_cpu(cpu, &core_of(pmu)->cpus);
}
#define FILTER .filter = filter
#else
static int filter_match(struct perf_event *event)
{
	return cpumask_test_cpu(smp_processor_id(), &core_of(event->pmu)->cpus);
}
#define FILTER .filter_match = filter_match
#endif

static ssize_t cpus_show(struct device *device, struct device_attribute *attribute, char *text)
{
	return cpumap_print_to_pagebuf(true, text, &core_of(dev_get_drvdata(device))->cpus);
}
static DEVICE_ATTR_RO(cpus);

static struct attribute *hybrid_attrs[] = { &dev_attr_cpus.attr, NULL };
ATTRIBUTE_GROUPS(hybrid);

static int add_core(const char *name, int type, u64 config)
{
	struct core *core = &cores[nr_cores];
	int err;

	core->pmu = (struct pmu){
		.module = THIS_MODULE,
		.attr_groups = hybrid ? hybrid_groups : NULL,
		.task_ctx_nr = perf_sw_context,
		.event_init = event_init,
		.add = add,
		.del = stop,
		.start = start,
		.stop = stop,
		.read = read,
		FILTER,
	};
	core->config = config;
	err = perf_pmu_register(&core->pmu, name, type);
	nr_cores += !err;
	return err;
}

/* It is not exported. */
static int find_overflow_function(void)
{
	struct kprobe probe = { .symbol_name = "perf_event_overflow" };
	int err = register_kprobe(&probe);

	if (err)
		return err;
	report_overflow = (void *)probe.addr;
	unregister_kprobe(&probe);
	return 0;
}

int counters_init(void)
{
	bool is_amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD;
	int err = find_overflow_function();

	if (err)
		return err;
	cpumask_copy(&cores[0].cpus, hybrid ? cpumask_of(0) : cpu_possible_mask);
	cpumask_andnot(&cores[1].cpus, cpu_possible_mask, &cores[0].cpus);
	if (!hybrid)
		return add_core("cpu", PERF_TYPE_RAW, is_amd ? AMD_BRANCHES : INTEL_CORE_BRANCHES);
	err = add_core("cpu_core", PERF_TYPE_RAW, INTEL_CORE_BRANCHES) ?:
		      add_core("cpu_atom", -1, INTEL_ATOM_BRANCHES);
	if (err)
		counters_deinit();
	return err;
}

void counters_deinit(void)
{
	while (nr_cores)
		perf_pmu_unregister(&cores[--nr_cores].pmu);
}
