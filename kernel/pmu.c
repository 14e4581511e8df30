// SPDX-License-Identifier: GPL-2.0
/*
 * pmu.c - finds a PMU by name. Our events are opened with the kernel's privileges, so user space
 * must have no say in which they are.
 */
#include "pmu.h"

#include <linux/device.h>
#include <linux/perf_event.h>

/* Returns its number for perf_event_attr, or an error: ENODEV if there is none. */
int rrctl_pmu_type(const char *name)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attributes),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
	};
	/* The bus of the PMUs is private, but any event leads to it. */
	struct perf_event *guide =
		perf_event_create_kernel_counter(&attributes, -1, current, NULL, NULL);
	struct device *device;
	int type = -ENODEV;

	if (IS_ERR(guide))
		return PTR_ERR(guide);
	device = guide->pmu->dev ? bus_find_device_by_name(guide->pmu->dev->bus, NULL, name) : NULL;
	if (device)
		type = ((struct pmu *)dev_get_drvdata(device))->type;
	put_device(device);
	perf_event_release_kernel(guide);
	return type;
}
