// SPDX-License-Identifier: GPL-2.0
/* pt.c - offers perf the plugin's trace, in snapshot mode, as the driver of Intel PT would. */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>

#include "test_pmu.h"

/* Branches without timing, and returns that are not compressed: all that the plugin can do. */
#define SUPPORTED_CONFIG (BIT(0) | BIT(11) | BIT(13))

struct ring {
	size_t size;
	bool has_run;
	u64 table[];
};

static DEFINE_PER_CPU(struct perf_output_handle, handles);

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	return event->attr.config == SUPPORTED_CONFIG && event->attr.exclude_kernel ? 0 : -EINVAL;
}

static void *setup_aux(struct perf_event *event, void **pages, int count, bool overwrites)
{
	struct ring *ring =
		overwrites ? kzalloc(struct_size(ring, table, count), GFP_KERNEL) : NULL;

	if (!ring)
		return NULL;
	ring->size = (size_t)count << PAGE_SHIFT;
	for (int i = 0; i < count; i++)
		ring->table[i] = virt_to_phys(pages[i]);
	return ring;
}

static void free_aux(void *ring)
{
	kfree(ring);
}

static void start(struct perf_event *event, int flags)
{
	struct perf_output_handle *handle = this_cpu_ptr(&handles);
	struct ring *ring = perf_aux_output_begin(handle, event);
	struct board_cpu *cpu = this_board_cpu();

	if (!ring)
		return;
	event->hw.state = 0;
	cpu->pt_size = ring->size;
	cpu->pt_offset = handle->head & (ring->size - 1);
	/* The count is the CPU's. Only an event's first start clears it, and yields a PSB at once. */
	if (!ring->has_run)
		cpu->pt_until_psb = 0;
	cpu->pt_table = virt_to_phys(ring->table);
}

/* The head is an offset in the ring, so it says nothing of laps. */
static void stop(struct perf_event *event, int flags)
{
	struct perf_output_handle *handle = this_cpu_ptr(&handles);
	struct board_cpu *cpu = this_board_cpu();
	struct ring *ring;

	if (event->hw.state)
		return;
	event->hw.state = PERF_HES_STOPPED;
	ring = perf_get_aux(handle);
	cpu->pt_table = 0;
	ring->has_run |= cpu->pt_offset;
	handle->head = cpu->pt_offset;
	perf_aux_output_end(handle, ring->size);
}

static int add(struct perf_event *event, int flags)
{
	if (this_cpu_ptr(&handles)->event)
		return -EBUSY;
	event->hw.state = PERF_HES_STOPPED;
	if (!(flags & PERF_EF_START))
		return 0;
	start(event, 0);
	return event->hw.state ? -EINVAL : 0;
}

static void read(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.task_ctx_nr = perf_sw_context,
	.event_init = event_init,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
};

int pt_init(void)
{
	return perf_pmu_register(&pmu, "intel_pt", -1);
}

void pt_deinit(void)
{
	perf_pmu_unregister(&pmu);
}
