// SPDX-License-Identifier: GPL-2.0
/* table.c - turns a row of linux/rrctl_calls.h into the description of one call. */
#include "syscall/table.h"

#include <asm/unistd.h>
#include <linux/nospec.h>
#include <linux/socket.h>

#include "point.h"
#include "rollback/defer.h"
#include "rollback/expiry.h"
#include "rollback/ledger.h"
#include "syscall/descriptor.h"
#include "syscall/handlers.h"
#include "thread.h"

/* The first of each is what a number without a row gets. */
enum call_class {
	IRREVOCABLE,
	REPEATABLE,
	RECORDABLE,
	LASTING,
	REVOCABLE,
	DEFERRABLE
};
enum waiting {
	ALWAYS,
	NEVER,
	ON_FD
};

enum shape {
	SHAPE_NONE,
	SHAPE_FILLED,
	SHAPE_FILLED_BYTES,
	SHAPE_UPDATED,
	SHAPE_UPDATED_ARRAY,
	SHAPE_COUNTED,
	SHAPE_VECTOR,
	SHAPE_ADDRESS,
	SHAPE_SIZED,
	SHAPE_SENT,
	SHAPE_SENT_VECTOR,
};

struct rule {
	u8 shape;
	u8 arg;
	u8 count_arg;
	u16 size;
};

struct row {
	long (*handler)(struct rrctl_call *call);
	u8 class;
	u8 waiting;
	struct rule rules[3];
};

/* clang-format off */
#define FILLED(p, size)			{ SHAPE_FILLED, p, 0, size }
#define FILLED_BYTES(p, n)		{ SHAPE_FILLED_BYTES, p, n, 0 }
#define UPDATED(p, size)		{ SHAPE_UPDATED, p, 0, size }
#define UPDATED_ARRAY(p, n, size)	{ SHAPE_UPDATED_ARRAY, p, n, size }
#define COUNTED(p, n, size)		{ SHAPE_COUNTED, p, n, size }
#define VECTOR(p, n)			{ SHAPE_VECTOR, p, n, 0 }
#define ADDRESS(p, l)			{ SHAPE_ADDRESS, p, l, 0 }
#define SIZED(p, l)			{ SHAPE_SIZED, p, l, 0 }
#define SENT(p)				{ SHAPE_SENT, p, 0, 0 }
#define SENT_VECTOR(p, n)		{ SHAPE_SENT_VECTOR, p, n, 0 }

#define RRCTL_CALL(nr, name, class, waiting, ...) \
	[nr] = { NULL, class, waiting, { __VA_ARGS__ } },
#define RRCTL_SPECIAL(nr, name, class, waiting, handler) \
	[nr] = { rrctl_handle_##handler, class, waiting, {} },
/* clang-format on */

static const struct row rows[] = {
#include <linux/rrctl_calls.h>
};

static void apply(struct rrctl_call *call, const struct rule *rule)
{
	const void __user *addr = (const void __user *)call->args[rule->arg];
	unsigned long count = call->args[rule->count_arg];

	/* Counts of elements are 32 bits wide, and a register's upper half is then undefined. */
	if (rule->size > 1 || rule->shape == SHAPE_UPDATED_ARRAY)
		count = (u32)count;

	switch (rule->shape) {
	case SHAPE_FILLED:
		rrctl_call_fills(call, rule->arg, RRCTL_FILLED, rule->size);
		break;
	case SHAPE_FILLED_BYTES:
		rrctl_call_fills(call, rule->arg, RRCTL_FILLED, count);
		break;
	case SHAPE_UPDATED:
		rrctl_call_fills(call, rule->arg, RRCTL_UPDATED, rule->size);
		break;
	case SHAPE_UPDATED_ARRAY:
		rrctl_call_fills(call, rule->arg, RRCTL_UPDATED, count * rule->size);
		break;
	case SHAPE_COUNTED:
		rrctl_call_counts(call, rule->arg, count, rule->size);
		break;
	case SHAPE_VECTOR:
		rrctl_call_scatters(call, false, rule->arg, addr, (u32)count);
		break;
	case SHAPE_ADDRESS:
		rrctl_call_fills_sized(call, rule->arg, rule->count_arg,
				       sizeof(struct sockaddr_storage));
		break;
	case SHAPE_SIZED:
		rrctl_call_updates_sized(call, rule->arg, rule->count_arg);
		break;
	case SHAPE_SENT:
		rrctl_call_sends(call, addr, call->args[rule->arg + 1]);
		break;
	case SHAPE_SENT_VECTOR:
		rrctl_call_gathers(call, addr, (u32)count);
		break;
	}
}

static void apply_descriptor(struct rrctl_call *call)
{
	enum rrctl_transfer transfer = rrctl_descriptor_transfer(call->args[0]);

	if (transfer == RRCTL_TRANSFER_UNKNOWN) {
		call->undescribed = true;
		call->plain = false;
	}
	if (transfer == RRCTL_TRANSFER_IN_BLOCKS && call->nr_buffers)
		call->buffers[0].miscounted = true;
}

static __always_inline const struct row *row_of(unsigned int nr)
{
	static const struct row unknown, absent = { .class = REPEATABLE, .waiting = NEVER };

	if (nr < ARRAY_SIZE(rows))
		return &rows[array_index_nospec(nr, ARRAY_SIZE(rows))];
	return nr < NR_syscalls ? &unknown : &absent;
}

static __always_inline long run_row(struct rrctl_call *call, const struct row *row)
{
	/* A lone thread may always let go: nobody else is there to run. */
	if (row->waiting == ON_FD && rrctl_process_has_company(call->thread->process))
		call->waits = rrctl_descriptor_waits(call->args[0]);
	else
		call->waits = row->waiting != NEVER;

	call->plain = !row->handler && row->class != IRREVOCABLE;
	if (row->handler)
		return row->handler(call);
	if (row->class == IRREVOCABLE)
		return rrctl_call_run_irrevocable(call);
	for (unsigned int i = 0; i < ARRAY_SIZE(row->rules) && row->rules[i].shape; i++)
		apply(call, &row->rules[i]);
	if (row->waiting == ON_FD)
		apply_descriptor(call);
	if ((call->nr == __NR_read || call->nr == __NR_pread64) &&
	    call->args[2] >= RRCTL_REFERENCE_MIN && call->thread->process->tree->options.refers)
		return rrctl_reference_run(call);
	return rrctl_call_run(call);
}

static __always_inline bool may_last(const struct row *row)
{
	return row->class == LASTING || row->waiting == ON_FD;
}

long rrctl_table_dispatch(struct rrctl_call *call)
{
	const struct row *row = row_of(call->nr);
	struct rrctl_thread *thread = call->thread;
	long ret;

	if (unlikely(row->class == DEFERRABLE) && thread->process->tree->options.defer_all)
		rrctl_defer_close(call);
	ret = run_row(call, row);
	if (!ret && (row->class == DEFERRABLE || row->class == LASTING))
		rrctl_expiry_note_call(call);
	if (may_last(row) && rrctl_point_hold(thread))
		rrctl_ledger_note_call(thread->process->ledger, call->nr, call->args, ret);
	return ret;
}

/* The call in @regs has returned outside the wrapper. */
void rrctl_table_note_unseen(struct rrctl_ledger *ledger, const struct pt_regs *regs)
{
	const unsigned long args[] = {
		regs->di, regs->si, regs->dx, regs->r10, regs->r8, regs->r9
	};
	const struct row *row = row_of(regs->orig_ax);

	if (may_last(row) || row->class == IRREVOCABLE)
		rrctl_ledger_note_call(ledger, regs->orig_ax, args, regs->ax);
}
