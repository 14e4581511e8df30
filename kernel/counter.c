// SPDX-License-Identifier: GPL-2.0
/*
 * counter.c - counts a thread's conditional branches, on whichever kind of core it runs.
 *
 * The events are pinned. So one that perf cannot give a register stops for good, rather than take
 * turns with others and miss branches unnoticed.
 */
#include "counter.h"

#include <asm/processor.h>
#include <linux/perf_event.h>

#include "pmu.h"

static const struct rrctl_counter_row *next_row(const struct rrctl_counter_row *last)
{
	const struct cpuinfo_x86 *cpu = &boot_cpu_data;
	enum rrctl_vendor vendor = RRCTL_VENDOR_OTHER;

	if (cpu->x86_vendor == X86_VENDOR_INTEL)
		vendor = RRCTL_VENDOR_INTEL;
	else if (cpu->x86_vendor == X86_VENDOR_AMD)
		vendor = RRCTL_VENDOR_AMD;
	return rrctl_counter_row_next(last, vendor, cpu->x86, cpu->x86_model);
}

/* Fails with ENODEV if this machine has no such event. */
int rrctl_counter_plan(struct rrctl_counter_plan *plan, enum rrctl_count what)
{
	const struct rrctl_counter_row *row = NULL;

	plan->count = 0;
	while ((row = next_row(row)) && plan->count < RRCTL_COUNTER_PMUS_MAX) {
		u64 config = what == RRCTL_COUNT_BRANCHES ? row->branches : row->speculated_locks;
		int type = config ? rrctl_pmu_type(row->pmu) : -ENODEV;

		if (type == -ENODEV)
			continue;
		if (type < 0)
			return type;
		plan->types[plan->count] = type;
		plan->configs[plan->count++] = config;
	}
	return plan->count ? 0 : -ENODEV;
}

int rrctl_counter_open(struct rrctl_counter *counter, const struct rrctl_counter_plan *plan)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.pinned = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_guest = true,
	};

	for (unsigned int i = 0; i < plan->count; i++) {
		struct perf_event *event;

		attributes.type = plan->types[i];
		attributes.config = plan->configs[i];
		event = perf_event_create_kernel_counter(&attributes, -1, current, NULL, NULL);
		if (IS_ERR(event)) {
			rrctl_counter_close(counter);
			return PTR_ERR(event);
		}
		counter->events[counter->count++] = event;
	}
	return 0;
}

void rrctl_counter_close(struct rrctl_counter *counter)
{
	while (counter->count)
		perf_event_release_kernel(counter->events[--counter->count]);
}

/* Fails with EBUSY if it is closed, is another task's, or may have missed anything. */
s64 rrctl_counter_read(struct rrctl_counter *counter)
{
	bool is_running = false, has_stopped = false;
	unsigned long flags;
	s64 sum = 0;

	local_irq_save(flags);
	for (unsigned int i = 0; i < counter->count; i++) {
		struct perf_event *event = counter->events[i];

		if (READ_ONCE(event->oncpu) == smp_processor_id()) {
			event->pmu->read(event);
			is_running = true;
		}
		has_stopped |= READ_ONCE(event->state) < PERF_EVENT_STATE_INACTIVE;
		sum += local64_read(&event->count);
	}
	local_irq_restore(flags);
	return is_running && !has_stopped ? sum : -EBUSY;
}
