// SPDX-License-Identifier: GPL-2.0-or-later
/* counter.c - lets the tracee run natively until shortly before a count of branches. */
#include "replay/counter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "control/counter_test.h"

#define MARGIN_PER_SKID 2
#define MARGIN_GROWTH 8
#define MARGIN_MAX (1ULL << 40)
/* The translator is through a shorter run sooner than the counter is set up. */
#define RUN_MIN 10000

static int open_event(const struct rrctl_pmu *pmu, enum rrctl_count what, pid_t pid)
{
	struct perf_event_attr attributes = {
		.type = pmu->type,
		.size = sizeof(attributes),
		.config = what == RRCTL_COUNT_BRANCHES ? pmu->row->branches :
							 pmu->row->speculated_locks,
		.sample_period = pid ? RUN_MIN : 0,
		.disabled = !!pid,
		.pinned = true,
		.exclude_kernel = true,
		.exclude_hv = true,
		.exclude_guest = true,
	};

	return syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* A pinned event that has lost its register reads as empty. */
static int64_t read_event(int fd)
{
	int64_t count;

	errno = EBUSY;
	return read(fd, &count, sizeof(count)) == sizeof(count) ? count : -1;
}

struct own_events {
	const struct rrctl_pmu *pmu;
	int fds[RRCTL_NR_COUNTS];
};

static int64_t read_own(void *context, enum rrctl_count what)
{
	struct own_events *events = context;
	int *fd = &events->fds[what];

	if (*fd < 0)
		*fd = open_event(events->pmu, what, 0);
	return *fd < 0 ? -1 : read_event(*fd);
}

/* Only one kind of core serves, since an interrupt cannot be had on the sum of two events. */
static int choose_pmu(struct rrctl_pmu *chosen, struct rrctl_error *error)
{
	struct rrctl_pmu pmus[RRCTL_COUNTER_PMUS_MAX];
	struct own_events events = { pmus, { -1, -1 } };
	int failed = rrctl_pmus_find(pmus, error) < 0 ?
			     -1 :
			     rrctl_counter_test(pmus, read_own, &events, error);

	for (size_t i = 0; i < ARRAY_SIZE(events.fds); i++)
		cleanup_close(&events.fds[i]);
	if (!failed)
		*chosen = pmus[0];
	return failed;
}

/* Whether replay has one on this machine. */
int rrctl_counter_check(struct rrctl_error *error)
{
	struct rrctl_pmu pmu;

	return choose_pmu(&pmu, error);
}

static bool open_on(struct rrctl_counter *counter, pid_t pid)
{
	struct rrctl_error ignored;
	struct rrctl_pmu pmu;

	if (choose_pmu(&pmu, &ignored))
		return false;
	counter->cpus = pmu.cpus;
	counter->margin = MARGIN_PER_SKID * (uint64_t)pmu.row->skid;
	counter->fd = open_event(&pmu, RRCTL_COUNT_BRANCHES, pid);
	if (counter->fd < 0)
		return false;
	if (!fcntl(counter->fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, pid }) &&
	    !fcntl(counter->fd, F_SETSIG, RRCTL_COUNTER_SIGNAL) &&
	    !fcntl(counter->fd, F_SETFL, O_ASYNC))
		return true;
	close(counter->fd);
	return false;
}

void rrctl_counter_deinit(struct rrctl_counter *counter)
{
	if (counter->is_open)
		close(counter->fd);
}

/* Returns whether runs will end with RRCTL_STOPPED_COUNTER, most likely before so many @branches. */
bool rrctl_counter_start(struct rrctl_counter *counter, struct rrctl_tracee *tracee,
			 uint64_t branches)
{
	uint64_t period;

	if (counter->is_barred || branches < RUN_MIN || tracee->device >= 0)
		return false;
	/* A huddle would move the tracee to cores where the event counts nothing. */
	if (!counter->is_tried || counter->is_open)
		rrctl_huddle_end(tracee);
	if (!counter->is_tried)
		counter->is_open = open_on(counter, tracee->pid);
	counter->is_tried = true;
	if (!counter->is_open || branches - RUN_MIN < counter->margin ||
	    sched_setaffinity(tracee->pid, sizeof(counter->cpus), &counter->cpus))
		return false;
	period = branches - counter->margin;
	tracee->counts = !ioctl(counter->fd, PERF_EVENT_IOC_RESET, 0) &&
			 !ioctl(counter->fd, PERF_EVENT_IOC_PERIOD, &period) &&
			 !ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	counter->uses += tracee->counts;
	return tracee->counts;
}

/* Returns the branches since it was started: 0 if it was not, and UINT64_MAX if they are unknown. */
uint64_t rrctl_counter_stop(struct rrctl_counter *counter, struct rrctl_tracee *tracee)
{
	int64_t count;

	if (!tracee->counts)
		return 0;
	tracee->counts = false;
	count = read_event(counter->fd);
	return ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0) ? UINT64_MAX : (uint64_t)count;
}

/* It has let replay down. After a few times, no segment is long enough for it. */
void rrctl_counter_widen_margin(struct rrctl_counter *counter)
{
	counter->margin = min_u64(counter->margin * MARGIN_GROWTH, MARGIN_MAX);
}
