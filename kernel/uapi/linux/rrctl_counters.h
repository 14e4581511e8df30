/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The perf events that count retired conditional branches, by model of CPU. */
#ifndef _UAPI_LINUX_RRCTL_COUNTERS_H
#define _UAPI_LINUX_RRCTL_COUNTERS_H

#include <linux/types.h>

#define RRCTL_COUNTER_PMUS_MAX 3

enum rrctl_vendor {
	RRCTL_VENDOR_OTHER,
	RRCTL_VENDOR_INTEL,
	RRCTL_VENDOR_AMD,
};

/**
 * struct rrctl_counter_row - how some CPUs count
 * @vendor: &enum rrctl_vendor
 * @family: as in /proc/cpuinfo
 * @pmu: its name in /sys/bus/event_source/devices. A hybrid CPU has one for each kind of core.
 * @branches: the raw event
 * @speculated_locks: if not 0, one that must stay still, or else branches are counted twice
 * @skid: how many branches an overflow's interrupt is expected to come late at most
 * @models: up to the first 0; none stands for all
 */
struct rrctl_counter_row {
	__u8 vendor;
	__u8 family;
	char pmu[14];
	__u64 branches;
	__u32 speculated_locks;
	__u32 skid;
	__u8 models[32];
};

#define RRCTL_NEHALEM_TO_COMET_LAKE                                                               \
	0x1a, 0x1e, 0x1f, 0x25, 0x2a, 0x2c, 0x2d, 0x2e, 0x2f, 0x3a, 0x3c, 0x3d, 0x3e, 0x3f, 0x45, \
		0x46, 0x47, 0x4e, 0x4f, 0x55, 0x56, 0x5e, 0x66, 0x8e, 0x9e, 0xa5, 0xa6
#define RRCTL_ICE_LAKE_AND_XEONS 0x6a, 0x6c, 0x7d, 0x7e, 0x8c, 0x8d, 0x8f, 0xa7, 0xad, 0xae, 0xcf
#define RRCTL_ALDER_TO_METEOR_LAKE 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbf
#define RRCTL_LUNAR_AND_ARROW_LAKE 0xbd, 0xc5, 0xc6
#define RRCTL_ATOMS 0x37, 0x4c, 0x4d, 0x5c, 0x5f, 0x7a, 0x86, 0x96, 0x9c, 0xaf, 0xb6, 0xbe

/* Returns the next row after @last that is about this CPU, or the first if that is NULL. */
static inline const struct rrctl_counter_row *rrctl_counter_row_next(
	const struct rrctl_counter_row *last, enum rrctl_vendor vendor, unsigned int family,
	unsigned int model)
{
	/* clang-format off */
	static const struct rrctl_counter_row rows[] = {
		{ RRCTL_VENDOR_INTEL, 6, "cpu", 0x5101c4, 0, 100, { RRCTL_NEHALEM_TO_COMET_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu", 0x5111c4, 0, 125,
		  { RRCTL_ICE_LAKE_AND_XEONS, RRCTL_ALDER_TO_METEOR_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu", 0x100005111c4, 0, 125, { RRCTL_LUNAR_AND_ARROW_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu", 0x517ec4, 0, 100, { RRCTL_ATOMS } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu_core", 0x5111c4, 0, 125, { RRCTL_ALDER_TO_METEOR_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu_core", 0x100005111c4, 0, 125,
		  { RRCTL_LUNAR_AND_ARROW_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu_atom", 0x517ec4, 0, 100,
		  { RRCTL_ALDER_TO_METEOR_LAKE, RRCTL_LUNAR_AND_ARROW_LAKE } },
		{ RRCTL_VENDOR_INTEL, 6, "cpu_lowpower", 0x517ec4, 0, 100,
		  { RRCTL_LUNAR_AND_ARROW_LAKE } },
		{ RRCTL_VENDOR_AMD, 0x17, "cpu", 0x5100d1, 0x510825, 10000, { 0 } },
		{ RRCTL_VENDOR_AMD, 0x19, "cpu", 0x5100d1, 0x510825, 10000, { 0 } },
		{ RRCTL_VENDOR_AMD, 0x1a, "cpu", 0x5100d1, 0x510825, 10000, { 0 } },
		{ RRCTL_VENDOR_OTHER, 0, "", 0, 0, 0, { 0 } }
	};
	/* clang-format on */

	for (const struct rrctl_counter_row *row = last ? last + 1 : rows; row->vendor; row++) {
		const __u8 *known = row->models;

		while (*known && *known != model)
			known++;
		if (row->vendor == vendor && row->family == family && (*known || !row->models[0]))
			return row;
	}
	return (const struct rrctl_counter_row *)0;
}

#endif /* _UAPI_LINUX_RRCTL_COUNTERS_H */
