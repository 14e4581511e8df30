/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_STACK_H
#define RRCTL_TRACE_STACK_H

#include "replay/journal.h"
#include "symbols/symbols.h"

/* Calls beyond this are left out. */
#define RRCTL_FRAMES_MAX (1 << 20)

enum rrctl_frame_kind {
	RRCTL_FRAME_CALLED,
	RRCTL_FRAME_SIGNAL, /* below its handler */
	RRCTL_FRAME_KERNEL, /* a system call, or a fatal signal */
	/* The others share the machine's frame with the one below. */
	RRCTL_FRAME_TAIL_CALLED,
	RRCTL_FRAME_VISITED, /* jumped to with locals on the stack; it ends at the next such jump */
	RRCTL_FRAME_INLINED,
};

struct rrctl_frame {
	struct rrctl_symbol symbol;    /* of the machine code that it is in, but its own function */
	uint64_t sp;		       /* it is over once the stack pointer is above this */
	uint64_t site;		       /* the instruction that it came from, or 0 */
	uint64_t back;		       /* where it is to return to, or 0 */
	const struct rrctl_line *call; /* in place of that, if it is inlined */
	enum rrctl_frame_kind kind;
};

/* Each returns 0, or -1. The frame that the last two are about is the top one. */
struct rrctl_stack_ops {
	int (*find)(void *context, uint64_t addr, struct rrctl_symbol *symbol);
	int (*pushed)(void *context, const struct rrctl_frame *frame);
	int (*popping)(void *context, const struct rrctl_frame *frame);
};

/* The calls that a thread is in. It begins with only the first three fields set. */
struct rrctl_stack {
	const struct rrctl_stack_ops *ops;
	void *context;
	struct rrctl_error *error;
	struct rrctl_buffer frames;
	size_t signals; /* among those */
};

static inline size_t rrctl_stack_depth(const struct rrctl_stack *stack)
{
	return rrctl_buffer_count(&stack->frames, struct rrctl_frame);
}

/* 0 is the outermost. */
static inline struct rrctl_frame *rrctl_stack_at(const struct rrctl_stack *stack, size_t index)
{
	return (struct rrctl_frame *)stack->frames.data + index;
}

void rrctl_stack_deinit(struct rrctl_stack *stack);
int rrctl_stack_cut(struct rrctl_stack *stack, size_t depth);
int rrctl_stack_seed(struct rrctl_stack *stack, const struct rrctl_buffer *callers,
		     const struct rrctl_function *signal);

int rrctl_stack_branch(struct rrctl_stack *stack, const struct rrctl_branch *branch);
int rrctl_stack_inline(struct rrctl_stack *stack, const struct rrctl_inlines *inlines);

int rrctl_stack_enter_kernel(struct rrctl_stack *stack, const struct rrctl_function *call,
			     uint64_t site);
int rrctl_stack_resume(struct rrctl_stack *stack, uint64_t addr, uint64_t sp, bool ends_signal);
int rrctl_stack_signal(struct rrctl_stack *stack, const struct rrctl_function *signal,
		       uint64_t handler, uint64_t sp);

#endif /* RRCTL_TRACE_STACK_H */
