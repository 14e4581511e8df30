// SPDX-License-Identifier: GPL-2.0-or-later
/* Stops a program after so many single steps, and has replay find that place by its state. */
#include <sys/mman.h>
#include <xxhash.h>

#include "support/random.h"
#include "support/rig.h"
#include "support/unit.h"

#define PAGE RRCTL_PAGE_SIZE
#define RX (PROT_READ | PROT_EXEC)

static struct rig_state earlier, wanted;

static int apply(struct rig *rig, struct rrctl_record head, const void *body, size_t size)
{
	struct rrctl_record *record __cleanup_free = malloc(sizeof(head) + size);

	*record = head;
	record->size = sizeof(head) + size;
	memcpy(record + 1, body, size);
	return rrctl_effects_apply(&rig->replayer, record);
}

static void give_clue(struct rig *rig, enum rrctl_clue kind, const void *body, size_t size)
{
	assert_int_equal(
		apply(rig, (struct rrctl_record){ RRCTL_LOG_CLUE, .detail = kind }, body, size), 0);
}

static int run_to(struct rig *rig, enum rrctl_point kind, const __u64 *regs)
{
	uint64_t body[1 + RRCTL_NR_REGS] = {};

	memcpy(body + 1, regs, RRCTL_NR_REGS * sizeof(*regs));
	return apply(rig, (struct rrctl_record){ RRCTL_LOG_POINT, kind, 0, RRCTL_ALL_REGS }, body,
		     sizeof(body));
}

static void give_clues(struct rig *rig, bool with_words)
{
	give_clue(rig, RRCTL_CLUE_EXTENDED, wanted.bases,
		  sizeof(wanted.bases) + ALIGN_UP(rig->replayer.recorded_layout.size, 8));
	for (size_t at = 0; at < RIG_STACK_TOP; at += PAGE) {
		uint64_t hash[] = { rig->base + at, XXH64(wanted.memory + at, PAGE, 0) };

		if (!is_all_zero(wanted.memory + at, PAGE))
			give_clue(rig, RRCTL_CLUE_HASHES, hash, sizeof(hash));
	}
	for (size_t at = 0; with_words && at < RIG_STACK_TOP; at += sizeof(uint64_t)) {
		uint64_t word[] = { rig->base + at, *(uint64_t *)(wanted.memory + at) };

		if (word[1] != *(uint64_t *)(earlier.memory + at))
			give_clue(rig, RRCTL_CLUE_WORDS, word, sizeof(word));
	}
}

static void step(struct rig *rig, unsigned int steps)
{
	siginfo_t signal;

	while (steps) {
		assert_int_equal(rrctl_tracee_step(&rig->replayer.tracee, &signal),
				 RRCTL_STOPPED_SIGNAL);
		if (signal.si_signo == SIGTRAP)
			steps--;
		else
			assert_int_equal(rrctl_space_grow_stack(&rig->replayer.space,
								(uintptr_t)signal.si_addr),
					 1);
	}
}

/* Leaves the state after @steps in `wanted`, and the program at its start. */
static void record(struct rig *rig, struct rig_code code, unsigned int steps, uint32_t prot)
{
	unsigned int last = min_u64(steps, 16);

	rig_load(rig, code, RIG_HIGH, RX, steps);
	step(rig, steps - last);
	rig_capture(rig, &earlier);
	step(rig, last);
	rig_capture(rig, &wanted);
	rig_load(rig, code, RIG_HIGH, prot, steps);
}

static void find(struct rig *rig, bool with_words)
{
	give_clues(rig, with_words);
	if (run_to(rig, RRCTL_POINT_PREEMPTION, wanted.regs))
		fail_msg("%s", rig->error.message);
	if (rig->replayer.search.repeats)
		rig->replayer.tracee.regs.eflags = wanted.regs[RRCTL_RFLAGS];
	rig_assert_state(rig, &wanted);
}

/* Witnesses have to do the work: the program passes the point's instruction scores of times. */
static void find_some(struct rig_code code)
{
	struct rig rig __cleanup_rig;
	uint64_t seed = code.end - code.start;

	rig_init(&rig);
	for (unsigned int round = 0; round < 6; round++) {
		record(&rig, code, 300 + random_below(&seed, 200), RX | (round % 2 * PROT_WRITE));
		find(&rig, true);
		assert_in_range(rig.replayer.search.misses, 0, 4);
	}
}

RIG_CODE(in_registers, "1: inc r12d; add rcx, 3; jmp 1b");
RIG_CODE(in_high_half, "mov rax, 1 << 32; 1: lea rcx, [rcx + rax]; jmp 1b");
RIG_CODE(in_memory, "1: not qword ptr [rip + data]; stc; adc qword ptr [rip + data + 8], 0; "
		    "xor eax, eax; jmp 1b");
RIG_CODE(in_xmm, "pcmpeqd xmm1, xmm1; pslldq xmm1, 12; 1: paddd xmm9, xmm1; jmp 1b");
RIG_CODE(in_ymm, "vpcmpeqd xmm1, xmm1, xmm1; vinsertf128 ymm1, ymm2, xmm1, 1; "
		 "vcvtdq2ps ymm1, ymm1; 1: vaddps ymm10, ymm10, ymm1; jmp 1b");
RIG_CODE(in_x87, "fldpi; fldpi; 1: fadd st(0), st(1); jmp 1b");
RIG_CODE(in_depth, "1: push rax; sub rsp, 88; call 1b");

TEST(points_that_differ_in_a_register_are_found)
{
	find_some(in_registers);
	find_some(in_high_half);
}

TEST(points_that_differ_only_in_memory_are_found)
{
	find_some(in_memory);
}

TEST(points_that_differ_only_in_vector_registers_are_found)
{
	find_some(in_xmm);
	find_some(in_x87);
	if (__builtin_cpu_supports("avx"))
		find_some(in_ymm);
}

TEST(a_point_is_found_on_a_stack_that_has_yet_to_grow)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, in_depth, 400, RX);
	assert_true(wanted.regs[RRCTL_RSP] < rig.base + RIG_STACK_TOP - 2 * PAGE);
	find(&rig, true);
}

TEST(hashes_alone_find_a_point)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, in_memory, 304, RX);
	find(&rig, false);
	assert_int_equal(rig.replayer.search.misses, 60);
}

TEST(a_point_may_be_where_the_last_one_was)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, in_registers, 0, RX);
	find(&rig, true);
	find(&rig, true);
}

RIG_CODE(strings, "mov ebx, 3\n"
		  "1: lea rsi, [rip + data]; lea rdi, [rsi + 64]; lea ecx, [rbx * 2]; rep movsb\n"
		  "lea rsi, [rip + data]; lea rdi, [rsi + 64]; mov ecx, 9; repe cmpsb\n"
		  "lea rdi, [rip + data]; mov al, [rdi + rbx]; or rcx, -1; repne scasb\n"
		  "dec ebx; jnz 1b; 2: jmp 2b");

TEST(every_step_of_a_string_instruction_is_found)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	for (unsigned int steps = 1; steps < 75; steps++) {
		record(&rig, strings, steps, RX);
		find(&rig, false);
	}
}

RIG_CODE(wild_jump, "jmp hole");

TEST(a_point_may_be_where_no_instruction_is)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, wild_jump, 1, RX);
	find(&rig, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(points_that_differ_in_a_register_are_found),
		cmocka_unit_test(points_that_differ_only_in_memory_are_found),
		cmocka_unit_test(points_that_differ_only_in_vector_registers_are_found),
		cmocka_unit_test(a_point_is_found_on_a_stack_that_has_yet_to_grow),
		cmocka_unit_test(hashes_alone_find_a_point),
		cmocka_unit_test(a_point_may_be_where_the_last_one_was),
		cmocka_unit_test(every_step_of_a_string_instruction_is_found),
		cmocka_unit_test(a_point_may_be_where_no_instruction_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
