// SPDX-License-Identifier: LGPL-2.1-or-later
/* pmus.c - which counters and tracers this machine has. */
#include "control/pmus.h"

#include <cpuid.h>
#include <fcntl.h>
#include <stdio.h>

#define LIST_BYTES 4096

struct model {
	enum rrctl_vendor vendor;
	unsigned int family;
	unsigned int number;
};

static struct model identify(void)
{
	unsigned int eax = 0, ebx = 0, ecx = 0, edx = 0;
	struct model model = {};

	__get_cpuid(0, &eax, &ebx, &ecx, &edx);
	if (ebx == signature_INTEL_ebx)
		model.vendor = RRCTL_VENDOR_INTEL;
	else if (ebx == signature_AMD_ebx)
		model.vendor = RRCTL_VENDOR_AMD;
	__get_cpuid(1, &eax, &ebx, &ecx, &edx);
	model.family = eax >> 8 & 0xf;
	model.number = (eax >> 4 & 0xf) | (model.family >= 6 ? eax >> 12 & 0xf0 : 0);
	model.family += model.family == 0xf ? eax >> 20 & 0xff : 0;
	return model;
}

static bool read_attribute(const char *pmu, const char *name, char text[LIST_BYTES])
{
	int fd __cleanup_close = -1;
	char path[128];
	ssize_t size;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/%s", pmu, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	size = fd < 0 ? -1 : read(fd, text, LIST_BYTES - 1);
	text[size < 0 ? 0 : size] = '\0';
	return size > 0;
}

/* As sysfs writes them, such as "0-7,16". */
void rrctl_cpu_list_parse(cpu_set_t *cpus, const char *list)
{
	CPU_ZERO(cpus);
	while (*list >= '0' && *list <= '9') {
		char *rest;
		unsigned long first = strtoul(list, &rest, 10);
		unsigned long last = *rest == '-' ? strtoul(rest + 1, &rest, 10) : first;

		for (; first <= last && first < CPU_SETSIZE; first++)
			CPU_SET(first, cpus);
		list = rest + (*rest == ',');
	}
}

static bool describe(struct rrctl_pmu *pmu, const struct rrctl_counter_row *row)
{
	char text[LIST_BYTES];
	cpu_set_t kind;

	if (!read_attribute(row->pmu, "type", text) ||
	    sched_getaffinity(0, sizeof(pmu->cpus), &pmu->cpus))
		return false;
	pmu->row = row;
	pmu->type = strtoul(text, NULL, 10);
	if (read_attribute(row->pmu, "cpus", text)) {
		rrctl_cpu_list_parse(&kind, text);
		CPU_AND(&pmu->cpus, &pmu->cpus, &kind);
		if (!CPU_COUNT(&pmu->cpus))
			pmu->cpus = kind;
	}
	return CPU_COUNT(&pmu->cpus);
}

/* Returns how many there are, which is at least one; or -1. The fastest cores come first. */
int rrctl_pmus_find(struct rrctl_pmu pmus[RRCTL_COUNTER_PMUS_MAX], struct rrctl_error *error)
{
	const struct rrctl_counter_row *row = NULL;
	struct model model = identify();
	char text[LIST_BYTES];
	int count = 0;

	while ((row = rrctl_counter_row_next(row, model.vendor, model.family, model.number)) &&
	       count < RRCTL_COUNTER_PMUS_MAX)
		count += describe(&pmus[count], row);
	if (count)
		return count;
	if (!read_attribute("cpu", "type", text) && !read_attribute("cpu_core", "type", text))
		return rrctl_fail_as(error, RRCTL_UNSUPPORTED,
				     "this machine has no performance counters");
	return rrctl_fail_as(error, RRCTL_UNSUPPORTED,
			     "no branch counter is known for this CPU (family %u, model %u)",
			     model.family, model.number);
}

int rrctl_pmus_require_pt(struct rrctl_error *error)
{
	char text[LIST_BYTES];

	if (read_attribute("intel_pt", "type", text))
		return 0;
	rrctl_error_set(error, RRCTL_UNSUPPORTED, "this machine has no Intel PT");
	rrctl_error_hint(error, "'rrctl trace' works anyway, by replay: it does not need --pt");
	return -1;
}
