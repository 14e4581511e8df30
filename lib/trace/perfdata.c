// SPDX-License-Identifier: GPL-2.0-or-later
/* perfdata.c - perf's file format, for which there is no library. */
#include "trace/perfdata.h"

#include <limits.h>
#include <linux/perf_event.h>

#include "util/io.h"

/* Record types that perf has beyond the kernel's. */
#define RECORD_AUXTRACE_INFO 70
#define RECORD_AUXTRACE 71
#define AUXTRACE_INTEL_PT 1

/* Any type of a dynamic PMU will do, and any id. */
#define PMU_TYPE 8
#define EVENT_ID 1
/* Bits of the event's configuration, as in the RTIT_CTL register. */
#define PT_ENABLED BIT(0)
#define PT_CYC BIT(1)
#define PT_MTC BIT(9)
#define PT_TSC BIT(10)
#define PT_NO_RETURN_COMPRESSION BIT(11)
#define PT_BRANCHES BIT(13)
#define PT_MTC_PERIOD (0xfULL << 14)

struct section {
	uint64_t offset;
	uint64_t size;
};

struct head {
	char magic[8];
	uint64_t size;
	uint64_t event_size;
	struct section events;
	struct section data;
	struct section unused;
	uint64_t features[4];
};

/* An older perf refuses attributes of a newer size than it knows. */
struct event {
	uint8_t attributes[PERF_ATTR_SIZE_VER5];
	struct section ids;
};

struct preamble {
	struct head head;
	uint64_t id;
	struct event event;
};

struct pt_info {
	uint32_t type;
	uint32_t reserved;
	uint64_t pmu_type;
	uint64_t time_shift;
	uint64_t time_factor;
	uint64_t time_zero;
	uint64_t has_time_zero;
	uint64_t tsc_bit;
	uint64_t no_return_compression_bit;
	uint64_t has_switches;
	uint64_t is_snapshot;
	uint64_t is_per_cpu;
	uint64_t mtc_bit;
	uint64_t mtc_period_bits;
	uint64_t tsc_ratio[2];
	uint64_t cyc_bit;
	uint64_t non_turbo_ratio;
	uint64_t filter_size;
};

/* It ends each of the kernel's records. */
struct sample_id {
	uint32_t pid;
	uint32_t tid;
	uint64_t ns;
	uint64_t id;
};

static int put(struct rrctl_perfdata *file, const void *data, size_t size)
{
	file->size += size;
	if (rrctl_write_all(file->fd, data, size))
		return rrctl_fail(file->error, "cannot write %s: %m", file->name);
	return 0;
}

static int add(struct rrctl_perfdata *file, const void *data, size_t size)
{
	static const uint64_t padding;

	return rrctl_buffer_append(&file->record, data, size, file->error) ?:
		       rrctl_buffer_append(&file->record, &padding, -size % sizeof(padding),
					   file->error);
}

static int begin_record(struct rrctl_perfdata *file, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header head = { type, PERF_RECORD_MISC_USER, sizeof(head) + size };

	file->record.size = 0;
	return add(file, &head, sizeof(head)) ?: add(file, body, size);
}

static int end_record(struct rrctl_perfdata *file)
{
	return put(file, file->record.data, file->record.size);
}

/* Ends one of the kernel's records. */
static int end_with_text(struct rrctl_perfdata *file, const char *text, uint32_t tid, uint64_t ns)
{
	struct sample_id id = { file->pid, tid, ns, EVENT_ID };

	if (strlen(text) >= PATH_MAX)
		return rrctl_fail(file->error, "cannot write %s: a path is too long", file->name);
	if (add(file, text, strlen(text) + 1) || add(file, &id, sizeof(id)))
		return -1;
	((struct perf_event_header *)file->record.data)->size = file->record.size;
	return end_record(file);
}

/* Only this writes the preamble, so what a failure leaves is no perf.data. */
int rrctl_perfdata_finish(struct rrctl_perfdata *file)
{
	struct perf_event_attr attributes = {
		.type = PMU_TYPE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PT_ENABLED | PT_TSC | PT_NO_RETURN_COMPRESSION | PT_BRANCHES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_IDENTIFIER,
		.exclude_kernel = true,
		.exclude_hv = true,
		.sample_id_all = true,
	};
	struct preamble preamble = {
		.head = { "PERFILE2", sizeof(struct head), sizeof(struct event),
			  .events = { offsetof(struct preamble, event), sizeof(struct event) },
			  .data = { sizeof(preamble), file->size - sizeof(preamble) } },
		.id = EVENT_ID,
		.event.ids = { offsetof(struct preamble, id), sizeof(preamble.id) },
	};

	memcpy(preamble.event.attributes, &attributes, sizeof(preamble.event.attributes));
	if (pwrite(file->fd, &preamble, sizeof(preamble), 0) != sizeof(preamble))
		return rrctl_fail(file->error, "cannot write %s: %m", file->name);
	return 0;
}

int rrctl_perfdata_begin(struct rrctl_perfdata *file)
{
	static const struct pt_info info = {
		.type = AUXTRACE_INTEL_PT,
		.pmu_type = PMU_TYPE,
		.time_factor = 1,
		.has_time_zero = true,
		.tsc_bit = PT_TSC,
		.no_return_compression_bit = PT_NO_RETURN_COMPRESSION,
		.mtc_bit = PT_MTC,
		.mtc_period_bits = PT_MTC_PERIOD,
		.cyc_bit = PT_CYC,
	};

	return put(file, &(struct preamble){}, sizeof(struct preamble))		     ?:
		       begin_record(file, RECORD_AUXTRACE_INFO, &info, sizeof(info)) ?:
		       end_record(file);
}

void rrctl_perfdata_deinit(struct rrctl_perfdata *file)
{
	rrctl_buffer_deinit(&file->record);
}

int rrctl_perfdata_name(struct rrctl_perfdata *file, uint32_t tid, const char *name, uint64_t ns)
{
	uint32_t ids[] = { file->pid, tid };

	return begin_record(file, PERF_RECORD_COMM, ids, sizeof(ids)) ?:
		       end_with_text(file, name, tid, ns);
}

int rrctl_perfdata_map(struct rrctl_perfdata *file, uint64_t start, uint64_t end, uint64_t offset,
		       const char *path, uint64_t ns)
{
	struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
	} body = { file->pid, file->pid, start, end - start, offset };

	return begin_record(file, PERF_RECORD_MMAP, &body, sizeof(body)) ?:
		       end_with_text(file, path, file->pid, ns);
}

/* They are whole packets, so the zeroes that pad them are packets too. */
int rrctl_perfdata_packets(struct rrctl_perfdata *file, struct rrctl_perf_thread *thread,
			   const void *data, size_t size, uint64_t ns)
{
	struct {
		uint64_t size, offset, ns;
		uint32_t queue, tid, cpu, reserved;
	} body = { ALIGN_UP(size, sizeof(uint64_t)),
		   thread->size,
		   ns,
		   thread->queue,
		   thread->tid,
		   .cpu = -1 };

	thread->size += body.size;
	return begin_record(file, RECORD_AUXTRACE, &body, sizeof(body)) ?:
		       add(file, data, size)				?:
									  end_record(file);
}
