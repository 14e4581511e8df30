// SPDX-License-Identifier: GPL-2.0
/*
 * pt_buffer.c - has perf trace the current thread into a ring.
 *
 * perf gives a ring only to an event that was opened by its system call, and only while that is
 * mapped. So a kernel thread does both, in a descriptor table and an address space of its own. The
 * process sees none of it, and no program has to stay around for the threads that come later.
 */
#include "pt_buffer.h"

#include <linux/highmem.h>
#include <linux/kthread.h>
#include <linux/mman.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>

#include "compat/file.h"
#include "compat/mm.h"
#include "compat/symbols.h"
#include "pages.h"
#include "rollback/space.h"
#include "syscall/call.h"

#define ATTRIBUTES_ADDR SZ_1M
#define CONTROL_ADDR SZ_2M
#define RING_ADDR SZ_4M

/* The fields of /sys/bus/event_source/devices/intel_pt/format. Timing is off without its own. */
#define CONFIG_BIT_PT BIT(0)
#define CONFIG_BIT_NORETCOMP BIT(11)
#define CONFIG_BIT_BRANCH BIT(13)

struct request {
	struct rrctl_pt_buffer *buffer;
	struct task_struct *task;
	u32 pmu_type;
	int result;
	struct completion done;
};

static int map(struct file *file, unsigned long addr, size_t size, unsigned long prot,
	       size_t offset)
{
	addr = vm_mmap(file, addr, size, prot, MAP_FIXED | (file ? MAP_SHARED : MAP_PRIVATE),
		       offset);
	return IS_ERR_VALUE(addr) ? addr : 0;
}

static int open_event(struct request *request)
{
	const struct perf_event_attr attributes = {
		.type = request->pmu_type,
		.size = sizeof(attributes),
		.config = CONFIG_BIT_PT | CONFIG_BIT_NORETCOMP | CONFIG_BIT_BRANCH,
		.disabled = true,
		.exclude_kernel = true,
		.exclude_hv = true,
	};
	const struct pt_regs arguments = { .di = ATTRIBUTES_ADDR,
					   .si = task_pid_nr(request->task),
					   .dx = -1,
					   .r10 = -1 };
	long fd = map(NULL, ATTRIBUTES_ADDR, PAGE_SIZE, PROT_READ | PROT_WRITE, 0);

	if (fd)
		return fd;
	if (copy_to_user((void __user *)ATTRIBUTES_ADDR, &attributes, sizeof(attributes)))
		return -ENOMEM;
	fd = rrctl_call_invoke_with(__NR_perf_event_open, &arguments);
	vm_munmap(ATTRIBUTES_ADDR, PAGE_SIZE);
	if (fd < 0)
		return fd;
	request->buffer->file = fget(fd);
	return close_fd(fd);
}

/* Mapping the ring read-only asks for it to be overwritten when it is full. */
static int map_ring(struct rrctl_pt_buffer *buffer)
{
	struct perf_event_mmap_page __user *control = (void __user *)CONTROL_ADDR;
	int err = map(buffer->file, CONTROL_ADDR, PAGE_SIZE, PROT_READ | PROT_WRITE, 0);
	struct page *page;

	if (err)
		return err;
	if (put_user(PAGE_SIZE, &control->aux_offset) || put_user(buffer->size, &control->aux_size))
		return -ENOMEM;
	page = rrctl_pages_get(buffer->mm, CONTROL_ADDR);
	if (IS_ERR(page))
		return PTR_ERR(page);
	buffer->control = page;
	return map(buffer->file, RING_ADDR, buffer->size, PROT_READ, PAGE_SIZE);
}

static int set_up(struct request *request)
{
	struct mm_struct *mm = rrctl_import(mm_alloc)();
	int err;

	if (!mm)
		return -ENOMEM;
	request->buffer->mm = mm;
	rrctl_space_set_owner(mm, NULL);
	rrctl_mm_copy_placement(mm, request->task->mm);
	kthread_use_mm(mm);
	err = rrctl_call_invoke(__NR_unshare, CLONE_FILES, 0, 0) ?: open_event(request);
	err = err ?: map_ring(request->buffer);
	kthread_unuse_mm(mm);
	return err;
}

static int serve(void *context)
{
	struct request *request = context;

	request->result = set_up(request);
	kthread_complete_and_exit(&request->done, 0);
}

/* It is stopped at first. */
int rrctl_pt_buffer_init(struct rrctl_pt_buffer *buffer, u32 pmu_type, size_t size)
{
	struct request request = { .buffer = buffer, .task = current, .pmu_type = pmu_type };
	struct task_struct *server;

	*buffer = (struct rrctl_pt_buffer){ .size = size };
	init_completion(&request.done);
	server = kthread_run(serve, &request, "rrctl-pt");
	if (IS_ERR(server))
		request.result = PTR_ERR(server);
	else
		wait_for_completion_state(&request.done, TASK_IDLE);
	if (request.result)
		rrctl_pt_buffer_deinit(buffer);
	return request.result;
}

void rrctl_pt_buffer_deinit(struct rrctl_pt_buffer *buffer)
{
	if (buffer->control)
		put_page(buffer->control);
	if (buffer->mm)
		mmput(buffer->mm);
	/* A task can have only one such event, so this must be gone before it gets the next. */
	if (buffer->file)
		rrctl_fput_now(buffer->file);
	*buffer = (struct rrctl_pt_buffer){};
}

void rrctl_pt_buffer_start(struct rrctl_pt_buffer *buffer)
{
	perf_event_enable(buffer->file->private_data);
}

/* Returns the offset at which the next byte would go. */
size_t rrctl_pt_buffer_stop(struct rrctl_pt_buffer *buffer)
{
	const struct perf_event_mmap_page *control = page_address(buffer->control);

	perf_event_pause(buffer->file->private_data, false);
	return READ_ONCE(control->aux_head) & (buffer->size - 1);
}

/* perf ends a task's events when that runs a program which it may not read. */
bool rrctl_pt_buffer_is_dead(const struct rrctl_pt_buffer *buffer)
{
	const struct perf_event *event = buffer->file->private_data;

	return READ_ONCE(event->state) < PERF_EVENT_STATE_OFF;
}

static bool copy(struct rrctl_pt_buffer *buffer, size_t offset, void *out, const void *in,
		 size_t size)
{
	for (size_t done = 0, step; done < size; done += step) {
		size_t at = (offset + done) & (buffer->size - 1);
		struct page *page = rrctl_pages_get(buffer->mm, RING_ADDR + (at & PAGE_MASK));

		if (IS_ERR(page))
			return false;
		step = min(size - done, PAGE_SIZE - offset_in_page(at));
		if (out)
			memcpy_from_page(out + done, page, offset_in_page(at), step);
		else
			memcpy_to_page(page, offset_in_page(at), in + done, step);
		put_page(page);
	}
	return true;
}

bool rrctl_pt_buffer_read(struct rrctl_pt_buffer *buffer, size_t offset, void *data, size_t size)
{
	return copy(buffer, offset, data, NULL, size);
}

bool rrctl_pt_buffer_write(struct rrctl_pt_buffer *buffer, size_t offset, const void *data,
			   size_t size)
{
	return copy(buffer, offset, NULL, data, size);
}
