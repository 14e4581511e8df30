// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs an imaginary program whose calls are known, and shows the stack only its branches. */
#include "trace/stack.h"

#include "support/random.h"
#include "support/unit.h"

#define FUNCTIONS 64
#define FUNCTION_SIZE 0x1000ULL
#define DEPTH_MAX 64
#define STACK_TOP BIT(40)
#define RESTORER (FUNCTIONS - 1)
#define SIGNAL (FUNCTIONS - 2)
#define CALL_LENGTH 5

struct call {
	unsigned int function;
	enum rrctl_frame_kind kind;
	uint64_t sp; /* of its return address */
	uint64_t back;
};

static struct rrctl_function *functions[FUNCTIONS];
static struct rrctl_stack stack;
static struct rrctl_error error;
static struct call calls[DEPTH_MAX + 2];
static size_t depth, told_depth, pushes;
static uint64_t seed;

static int find(void *context __attribute__((__unused__)), uint64_t addr,
		struct rrctl_symbol *symbol)
{
	uint64_t start = ALIGN_DOWN(addr, FUNCTION_SIZE);

	*symbol = (struct rrctl_symbol){ functions[addr / FUNCTION_SIZE % FUNCTIONS], start,
					 start + FUNCTION_SIZE };
	return 0;
}

static int pushed(void *context __attribute__((__unused__)), const struct rrctl_frame *frame)
{
	assert_ptr_equal(frame, rrctl_stack_at(&stack, told_depth++));
	pushes++;
	return 0;
}

static int popping(void *context __attribute__((__unused__)), const struct rrctl_frame *frame)
{
	assert_ptr_equal(frame, rrctl_stack_at(&stack, --told_depth));
	return 0;
}

static uint64_t start_of(unsigned int function)
{
	return function * FUNCTION_SIZE;
}

static uint64_t within(unsigned int function)
{
	return start_of(function) + 1 + random_below(&seed, FUNCTION_SIZE / 2);
}

/* The stack pointer while a call runs, below its locals. */
static uint64_t sp_in(const struct call *call)
{
	return call->sp - 8 * (1 + call->function % 4);
}

static int set_up(void **state __attribute__((__unused__)))
{
	static const struct rrctl_stack_ops ops = { find, pushed, popping };

	for (size_t i = 0; i < FUNCTIONS; i++)
		functions[i] = calloc(1, sizeof(*functions[i]));
	stack = (struct rrctl_stack){ &ops, .error = &error };
	calls[0] = (struct call){ .function = 1, .sp = STACK_TOP };
	depth = 1;
	told_depth = pushes = seed = 0;
	return rrctl_stack_resume(&stack, start_of(1), STACK_TOP, false);
}

static int tear_down(void **state __attribute__((__unused__)))
{
	rrctl_stack_deinit(&stack);
	for (size_t i = 0; i < FUNCTIONS; i++)
		free(functions[i]);
	return 0;
}

/* Returns the address after the instruction. */
static uint64_t branch(enum rrctl_branch_kind kind, uint64_t to, uint64_t sp)
{
	struct rrctl_branch taken = { within(calls[depth - 1].function),
				      to,
				      sp,
				      .kind = kind,
				      .length = CALL_LENGTH,
				      .taken = true };

	assert_false(rrctl_stack_branch(&stack, &taken));
	return taken.from + CALL_LENGTH;
}

static void assert_calls(void)
{
	assert_int_equal(told_depth, depth);
	for (size_t i = 0; i < depth; i++)
		assert_ptr_equal(rrctl_stack_at(&stack, i)->symbol.function,
				 functions[calls[i].function]);
}

static void call(unsigned int function)
{
	struct call made = { function, RRCTL_FRAME_CALLED, sp_in(&calls[depth - 1]) - 8, 0 };

	made.back = branch(function % 2 ? RRCTL_BRANCH_CALL : RRCTL_BRANCH_INDIRECT_CALL,
			   start_of(function), made.sp);
	calls[depth++] = made;
}

static void tail_call(unsigned int function)
{
	struct call made = { function, RRCTL_FRAME_TAIL_CALLED, calls[depth - 1].sp, 0 };

	for (size_t i = depth; i && calls[i - 1].sp == made.sp; i--) {
		if (calls[i - 1].function == function || depth - i == 8)
			return;
	}
	branch(function % 2 ? RRCTL_BRANCH_JUMP : RRCTL_BRANCH_INDIRECT_JUMP, start_of(function),
	       made.sp);
	calls[depth++] = made;
}

static void come_back(void)
{
	size_t first = depth - 1;

	while (calls[first].kind == RRCTL_FRAME_TAIL_CALLED)
		first--;
	branch(RRCTL_BRANCH_RETURN, calls[first].back, calls[first].sp + 8);
	depth = first;
	if (calls[depth - 1].kind != RRCTL_FRAME_SIGNAL)
		return;
	assert_calls();
	depth--;
	assert_false(rrctl_stack_enter_kernel(&stack, functions[0], 0));
	assert_false(rrctl_stack_resume(&stack, within(calls[depth - 1].function),
					sp_in(&calls[depth - 1]), true));
}

/* On the same stack, or on one of its own that is far above or below. */
static void interrupt(unsigned int handler)
{
	uint64_t sp = sp_in(&calls[depth - 1]) - 1024;

	if (!stack.signals)
		sp += (random_below(&seed, 3) - 1) * BIT(32);
	assert_false(rrctl_stack_signal(&stack, functions[SIGNAL], start_of(handler), sp));
	calls[depth++] = (struct call){ SIGNAL, RRCTL_FRAME_SIGNAL, sp + 8, 0 };
	calls[depth++] = (struct call){ handler, RRCTL_FRAME_CALLED, sp, start_of(RESTORER) };
}

/* As longjmp and the unwinder do, from a function of their own, to one that has made a call. */
static void leap(void)
{
	size_t to = random_below(&seed, depth);

	if (calls[to].kind == RRCTL_FRAME_SIGNAL ||
	    (to + 1 < depth && calls[to + 1].kind == RRCTL_FRAME_TAIL_CALLED))
		return;
	/* From a higher stack, two calls of one function cannot be told apart. */
	for (size_t i = to + 1; stack.signals && i < depth; i++) {
		if (calls[i].function == calls[to].function)
			return;
	}
	call(0);
	branch(to % 2 ? RRCTL_BRANCH_RETURN : RRCTL_BRANCH_INDIRECT_JUMP,
	       within(calls[to].function), sp_in(&calls[to]));
	depth = to + 1;
}

TEST(random_programs_keep_their_true_stacks)
{
	size_t deepest = 0;

	for (int i = 0; i < 200000; i++) {
		unsigned int function = 2 + random_below(&seed, 12), roll = random_below(&seed, 40);
		const struct call *top = &calls[depth - 1];

		if (!roll)
			leap();
		else if (depth > 1 && (roll < 14 || depth >= DEPTH_MAX))
			come_back();
		else if (roll < 28 || depth == 1)
			call(function);
		else if (roll < 33)
			tail_call(function);
		else if (roll < 35)
			interrupt(function);
		else
			branch(RRCTL_BRANCH_INDIRECT_JUMP, within(top->function), sp_in(top));
		assert_calls();
		deepest = max_u64(deepest, depth);
	}
	assert_true(deepest >= DEPTH_MAX);
}

TEST(tail_calls_do_not_pile_up)
{
	call(2);
	for (unsigned int i = 0; i < 1000; i++) {
		branch(RRCTL_BRANCH_JUMP, start_of(3 + i % 2), calls[1].sp);
		assert_int_equal(told_depth, 3 + i % 2);
	}
	assert_int_equal(pushes, 1002);
	for (unsigned int i = 5; i < 60; i++)
		branch(RRCTL_BRANCH_INDIRECT_JUMP, start_of(i), calls[1].sp);
	assert_in_range(told_depth, 3, 20);
	assert_ptr_equal(rrctl_stack_at(&stack, told_depth - 1)->symbol.function, functions[59]);
	come_back();
	assert_calls();
}

TEST(a_visit_to_a_cold_part_ends_with_the_jump_back)
{
	call(2);
	branch(RRCTL_BRANCH_CONDITIONAL, start_of(3), sp_in(&calls[1]));
	assert_int_equal(rrctl_stack_at(&stack, 2)->kind, RRCTL_FRAME_VISITED);
	branch(RRCTL_BRANCH_JUMP, within(2), sp_in(&calls[1]));
	assert_calls();
}

TEST(a_return_to_an_unknown_caller_replaces_the_root)
{
	branch(RRCTL_BRANCH_RETURN, within(5), STACK_TOP + 8);
	calls[0].function = 5;
	assert_calls();
}

TEST(a_seeded_stack_is_left_frame_by_frame)
{
	/* A handler on a higher stack has interrupted 3, which 2 has called. */
	struct rrctl_caller callers[] = { { within(4), BIT(41) - 64, false },
					  { start_of(RESTORER), BIT(41), false },
					  { within(3), STACK_TOP - 64, true },
					  { within(2), STACK_TOP, false } };
	struct rrctl_buffer list = { callers, sizeof(callers), 0 };

	calls[0] = (struct call){ 2, RRCTL_FRAME_CALLED, UINT64_MAX, 0 };
	calls[1] = (struct call){ 3, RRCTL_FRAME_CALLED, STACK_TOP - 8, callers[3].addr + 1 };
	calls[2] = (struct call){ SIGNAL, RRCTL_FRAME_SIGNAL, BIT(41), 0 };
	calls[3] = (struct call){ 4, RRCTL_FRAME_CALLED, BIT(41) - 8, start_of(RESTORER) };
	assert_false(rrctl_stack_cut(&stack, 0) ||
		     rrctl_stack_seed(&stack, &list, functions[SIGNAL]));
	for (depth = 4; depth > 1; come_back())
		assert_calls();
	assert_calls();
}

TEST(forged_branches_do_no_harm)
{
	for (int i = 0; i < 100000; i++) {
		uint64_t sp = random_below(&seed, 8) ? random_below(&seed, 4096) :
						       -random_below(&seed, 2);
		uint64_t addr = random_below(&seed, FUNCTIONS * FUNCTION_SIZE / 256) * 256;

		if (i % 16 == 0)
			assert_false(rrctl_stack_signal(&stack, functions[SIGNAL], addr, sp));
		else if (i % 16 == 1)
			assert_false(rrctl_stack_resume(&stack, addr, sp, random_below(&seed, 2)));
		else
			branch(random_below(&seed, RRCTL_NR_BRANCH_KINDS), addr, sp);
		assert_int_equal(told_depth, rrctl_stack_depth(&stack));
	}
	for (size_t i = 0; i <= RRCTL_FRAMES_MAX; i++)
		branch(RRCTL_BRANCH_CALL, start_of(2), 0);
	assert_int_equal(told_depth, RRCTL_FRAMES_MAX);
}

#define stack_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		stack_test(random_programs_keep_their_true_stacks),
		stack_test(tail_calls_do_not_pile_up),
		stack_test(a_visit_to_a_cold_part_ends_with_the_jump_back),
		stack_test(a_return_to_an_unknown_caller_replaces_the_root),
		stack_test(a_seeded_stack_is_left_frame_by_frame),
		stack_test(forged_branches_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
