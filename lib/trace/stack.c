// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stack.c - turns a thread's branches into a tree of calls.
 *
 * Calls and returns need not pair up, so a frame ends when the stack pointer rises above its return
 * address. That covers longjmp and exceptions without knowing of either. Where the stack pointer is
 * not known, a jump is taken to lead back to the innermost frame of its function.
 */
#include "trace/stack.h"

/* An interpreter's handlers tail-call each other for ever. Past so many, each replaces the last. */
#define TAIL_CALLS_MAX 16
#define RETURN_REACH 256
#define PLT_PUSH_LENGTH 6

void rrctl_stack_deinit(struct rrctl_stack *stack)
{
	rrctl_buffer_deinit(&stack->frames);
}

static struct rrctl_frame *top_of(const struct rrctl_stack *stack)
{
	return stack->frames.size ? rrctl_stack_at(stack, rrctl_stack_depth(stack) - 1) : NULL;
}

static int push(struct rrctl_stack *stack, const struct rrctl_frame *frame)
{
	size_t size = stack->frames.size + sizeof(*frame);

	if (rrctl_stack_depth(stack) == RRCTL_FRAMES_MAX)
		return 0;
	if (rrctl_buffer_resize(&stack->frames, size, stack->error))
		return -1;
	*top_of(stack) = *frame;
	stack->signals += frame->kind == RRCTL_FRAME_SIGNAL;
	return stack->ops->pushed(stack->context, top_of(stack));
}

/* Ends all frames but the first @depth. */
int rrctl_stack_cut(struct rrctl_stack *stack, size_t depth)
{
	for (; rrctl_stack_depth(stack) > depth; stack->frames.size -= sizeof(struct rrctl_frame)) {
		if (stack->ops->popping(stack->context, top_of(stack)))
			return -1;
		stack->signals -= top_of(stack)->kind == RRCTL_FRAME_SIGNAL;
	}
	return 0;
}

static int rise_to(struct rrctl_stack *stack, uint64_t sp)
{
	size_t depth = rrctl_stack_depth(stack);

	while (depth && rrctl_stack_at(stack, depth - 1)->sp < sp)
		depth--;
	return rrctl_stack_cut(stack, depth);
}

static int push_code(struct rrctl_stack *stack, uint64_t addr, struct rrctl_frame frame)
{
	return stack->ops->find(stack->context, addr, &frame.symbol) ?: push(stack, &frame);
}

/* Fills an empty stack from rrctl_symbols_unwind(). @signal names any that is being handled. */
int rrctl_stack_seed(struct rrctl_stack *stack, const struct rrctl_buffer *callers,
		     const struct rrctl_function *signal)
{
	struct rrctl_frame frame = { .sp = UINT64_MAX, .kind = RRCTL_FRAME_VISITED };
	const struct rrctl_caller *list = callers->data;

	for (size_t i = rrctl_buffer_count(callers, *list); i--;) {
		if (frame.kind == RRCTL_FRAME_SIGNAL ? push(stack, &frame) :
						       push_code(stack, list[i].addr, frame))
			return -1;
		frame = (struct rrctl_frame){ .sp = list[i].sp - sizeof(uint64_t),
					      .site = list[i].addr,
					      .back = list[i].addr + 1 };
		/* Next is what the handler returns to, which may be on another stack. */
		if (i && list[i].was_interrupted)
			frame = (struct rrctl_frame){ .symbol.function = signal,
						      .sp = list[i - 1].sp,
						      .kind = RRCTL_FRAME_SIGNAL };
	}
	return 0;
}

static bool holds(const struct rrctl_frame *frame, uint64_t addr)
{
	return frame && addr - frame->symbol.start < frame->symbol.end - frame->symbol.start;
}

static bool runs(const struct rrctl_frame *frame, const struct rrctl_symbol *symbol, uint64_t addr)
{
	return frame->kind != RRCTL_FRAME_INLINED &&
	       (frame->symbol.function == symbol->function || holds(frame, addr));
}

/*
 * Returns the depth of the frame that a jump leads back to, or 0. That shares the top one's place
 * on the stack, unless a handler is left whose own stack lies higher, which rise_to() cannot see.
 */
static size_t find_frame(const struct rrctl_stack *stack, const struct rrctl_symbol *symbol,
			 uint64_t addr, uint64_t sp, bool may_escape)
{
	for (size_t depth = rrctl_stack_depth(stack); depth; depth--) {
		const struct rrctl_frame *frame = rrctl_stack_at(stack, depth - 1);

		if (runs(frame, symbol, addr) && frame->sp >= sp)
			return depth;
		if (frame->kind < RRCTL_FRAME_TAIL_CALLED && !may_escape)
			break;
	}
	return 0;
}

/* How many frames stay below one that is jumped to. */
static size_t depth_below_jump(const struct rrctl_stack *stack)
{
	size_t tail_calls = 0, last = 0;

	for (size_t i = rrctl_stack_depth(stack); i--;) {
		enum rrctl_frame_kind kind = rrctl_stack_at(stack, i)->kind;

		if (kind == RRCTL_FRAME_VISITED && !tail_calls)
			return i;
		if (kind < RRCTL_FRAME_TAIL_CALLED)
			break;
		if (kind == RRCTL_FRAME_TAIL_CALLED && !tail_calls++)
			last = i;
	}
	return tail_calls < TAIL_CALLS_MAX ? rrctl_stack_depth(stack) : last;
}

/* Whether a jump finds the stack as a call would have left it, in a frame begun at @first_sp. */
static bool is_entered(const struct rrctl_symbol *symbol, uint64_t addr, uint64_t sp,
		       uint64_t first_sp)
{
	return sp ? sp == first_sp : addr == symbol->start || symbol->function->is_stub;
}

/* A PLT begins with a push, and a jump to the dynamic linker. */
static bool leads_to_resolver(const struct rrctl_frame *frame, uint64_t site)
{
	return frame->symbol.function->is_stub && site == frame->symbol.start + PLT_PUSH_LENGTH;
}

/* The thread is now at @addr, and no call has taken it there. */
static int land(struct rrctl_stack *stack, uint64_t site, uint64_t addr, uint64_t sp,
		bool is_indirect)
{
	struct rrctl_frame frame = { .sp = UINT64_MAX, .site = site, .kind = RRCTL_FRAME_VISITED };
	struct rrctl_frame *top = top_of(stack);
	size_t depth;

	if (holds(top, addr))
		return 0;
	if (stack->ops->find(stack->context, addr, &frame.symbol))
		return -1;
	depth = find_frame(stack, &frame.symbol, addr, sp,
			   is_indirect && (stack->signals || !sp) && addr != frame.symbol.start);
	/* A tail call of one that is still there takes its place, so that cycles do not pile up. */
	if (depth && is_entered(&frame.symbol, addr, sp, rrctl_stack_at(stack, depth - 1)->sp) &&
	    addr == frame.symbol.start) {
		frame = *rrctl_stack_at(stack, depth - 1);
		frame.site = site;
		return rrctl_stack_cut(stack, depth - 1) ?: push(stack, &frame);
	}
	if (rrctl_stack_cut(stack, depth ?: depth_below_jump(stack)))
		return -1;
	top = top_of(stack);
	if (depth) {
		top->symbol.start = frame.symbol.start;
		top->symbol.end = frame.symbol.end;
		return 0;
	}
	/* What a handler returns to is the kernel's business. */
	if (top && top->kind == RRCTL_FRAME_SIGNAL && (!sp || sp == top->sp))
		return 0;
	if (top)
		frame.sp = top->sp;
	if (top && is_entered(&frame.symbol, addr, sp, top->sp) && !leads_to_resolver(top, site))
		frame.kind = RRCTL_FRAME_TAIL_CALLED;
	return push(stack, &frame);
}

/* Without the stack pointer. Only a handler, which was jumped to, returns where no call was. */
static int return_to(struct rrctl_stack *stack, uint64_t addr)
{
	size_t depth = rrctl_stack_depth(stack);

	for (size_t i = depth; i-- && depth - i <= RETURN_REACH;) {
		if (rrctl_stack_at(stack, i)->back == addr)
			return rrctl_stack_cut(stack, i);
	}
	while (depth && rrctl_stack_at(stack, --depth)->kind == RRCTL_FRAME_INLINED)
		;
	return rrctl_stack_cut(stack, depth);
}

int rrctl_stack_branch(struct rrctl_stack *stack, const struct rrctl_branch *branch)
{
	struct rrctl_frame called = { .sp = branch->sp,
				      .site = branch->from,
				      .back = branch->from + branch->length };
	bool is_indirect = rrctl_branch_is_indirect(branch);

	if (!branch->taken)
		return 0;
	if (branch->kind == RRCTL_BRANCH_CALL || branch->kind == RRCTL_BRANCH_INDIRECT_CALL)
		return rise_to(stack, branch->sp + !!branch->sp) ?:
			       push_code(stack, branch->to, called);
	if (branch->kind == RRCTL_BRANCH_RETURN && !branch->sp && return_to(stack, branch->to))
		return -1;
	/* Between direct jumps, code may keep its return address in a register, as vfork does. */
	if (is_indirect && rise_to(stack, branch->sp))
		return -1;
	return land(stack, branch->from, branch->to, branch->sp, is_indirect);
}

/* Makes these the inlined frames on top. */
int rrctl_stack_inline(struct rrctl_stack *stack, const struct rrctl_inlines *inlines)
{
	size_t base = rrctl_stack_depth(stack), same = 0;

	while (base && rrctl_stack_at(stack, base - 1)->kind == RRCTL_FRAME_INLINED)
		base--;
	if (!base || rrctl_stack_at(stack, base - 1)->kind == RRCTL_FRAME_SIGNAL)
		return 0;
	for (; same < inlines->count && base + same < rrctl_stack_depth(stack); same++) {
		const struct rrctl_frame *frame = rrctl_stack_at(stack, base + same);

		if (frame->symbol.function != inlines->frames[same].function ||
		    frame->call->number != inlines->frames[same].call.number)
			break;
	}
	if (rrctl_stack_cut(stack, base + same))
		return -1;
	for (; same < inlines->count; same++) {
		struct rrctl_frame frame = *top_of(stack);

		frame.symbol.function = inlines->frames[same].function;
		frame.call = &inlines->frames[same].call;
		frame.kind = RRCTL_FRAME_INLINED;
		if (push(stack, &frame))
			return -1;
	}
	return 0;
}

/* It lasts until rrctl_stack_resume() or rrctl_stack_signal(). */
int rrctl_stack_enter_kernel(struct rrctl_stack *stack, const struct rrctl_function *call,
			     uint64_t site)
{
	return push(stack, &(struct rrctl_frame){ .symbol.function = call,
						  .site = site,
						  .kind = RRCTL_FRAME_KERNEL });
}

static int leave_kernel(struct rrctl_stack *stack)
{
	const struct rrctl_frame *top = top_of(stack);

	if (!top || top->kind != RRCTL_FRAME_KERNEL)
		return 0;
	return rrctl_stack_cut(stack, rrctl_stack_depth(stack) - 1);
}

/* The kernel sends the thread to @addr; with @ends_signal, at a handler's request. */
int rrctl_stack_resume(struct rrctl_stack *stack, uint64_t addr, uint64_t sp, bool ends_signal)
{
	size_t depth = rrctl_stack_depth(stack);

	if (ends_signal && stack->signals) {
		while (rrctl_stack_at(stack, --depth)->kind != RRCTL_FRAME_SIGNAL)
			;
		if (rrctl_stack_cut(stack, depth))
			return -1;
	}
	if (leave_kernel(stack))
		return -1;
	if (holds(top_of(stack), addr))
		return 0;
	return rise_to(stack, sp) ?: land(stack, 0, addr, sp, true);
}

/* @sp is the handler's. */
int rrctl_stack_signal(struct rrctl_stack *stack, const struct rrctl_function *signal,
		       uint64_t handler, uint64_t sp)
{
	struct rrctl_frame frame = { .symbol.function = signal,
				     .sp = sp + sizeof(uint64_t),
				     .kind = RRCTL_FRAME_SIGNAL };

	return leave_kernel(stack)	   ?:
		       push(stack, &frame) ?:
		       push_code(stack, handler, (struct rrctl_frame){ .sp = sp });
}
