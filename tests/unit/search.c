// SPDX-License-Identifier: GPL-2.0-or-later
/* Stops a program after so many single steps, and has replay find that place again. */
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

/* A round has 9 steps, 3 of them conditional branches. Only memory tells two rounds apart. */
RIG_CODE(branching, "1: inc qword ptr [rip + data]; mov ecx, 2; 2: loop 2b; call 3f; "
		    "xor eax, eax; jz 1b; 3: nop; ret");

static int run_to_count(struct rig *rig, uint64_t branches)
{
	give_clue(rig, RRCTL_CLUE_EXTENDED, wanted.bases,
		  sizeof(wanted.bases) + ALIGN_UP(rig->replayer.recorded_layout.size, 8));
	give_clue(rig, RRCTL_CLUE_BRANCHES, &branches, sizeof(branches));
	return run_to(rig, RRCTL_POINT_PREEMPTION, wanted.regs);
}

TEST(a_count_alone_finds_a_point)
{
	static const uint64_t within_round[] = { 0, 0, 0, 1, 2, 2, 2, 2, 2 };
	struct rig rig __cleanup_rig;
	uint64_t seed = 5;

	rig_init(&rig);
	for (unsigned int round = 0; round < 20; round++) {
		unsigned int steps = random_below(&seed, 400);

		record(&rig, branching, steps, RX | (round % 2 * PROT_WRITE));
		assert_false(run_to_count(&rig, steps / 9 * 3ULL + within_round[steps % 9]));
		rig_assert_state(&rig, &wanted);
		assert_int_equal(rig.replayer.search.misses, 0);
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

#define ASTRAY "mov rax, 1 << 62; push rax; mov qword ptr [rsp - 8], 7; "
RIG_CODE(return_astray, ASTRAY "ret 8");
RIG_CODE(jump_astray, ASTRAY "jmp rax");
RIG_CODE(call_astray, ASTRAY "call [rsp]");

/* Leaves in `wanted` how one gear faults, and has the other arrive there. */
static void cross_gears(struct rig_code code, bool translates)
{
	struct rig rig __cleanup_rig;
	const struct rrctl_tool *tool;
	siginfo_t signal;

	rig_init(&rig);
	rig_load(&rig, code, RIG_HIGH, RX, 0);
	if (translates)
		rrctl_tracee_run(&rig.replayer.tracee, &signal);
	else
		rrctl_translator_run(rig.replayer.translator, &signal, &tool);
	rig_capture(&rig, &wanted);
	rig.replayer.translates_all = translates;
	rig_load(&rig, code, RIG_HIGH, RX, 0);
	if (run_to(&rig, RRCTL_POINT_FAULT, wanted.regs))
		fail_msg("%s", rig.error.message);
	rig_assert_state(&rig, &wanted);

	rig_load(&rig, code, RIG_HIGH, RX, 0);
	wanted.regs[RRCTL_RSP] += 8;
	assert_int_equal(run_to(&rig, RRCTL_POINT_FAULT, wanted.regs), -1);
}

TEST(a_branch_to_a_non_canonical_address_faults_on_the_recorded_side)
{
	for (int translates = 0; translates < 2; translates++) {
		cross_gears(return_astray, translates);
		cross_gears(jump_astray, translates);
		cross_gears(call_astray, translates);
	}
}

RIG_CODE(bounded, "mov ecx, 100; 1: inc qword ptr [rip + data]; loop 1b");

static const struct rrctl_evidence *miss(struct rig *rig)
{
	give_clues(rig, true);
	assert_int_equal(run_to(rig, RRCTL_POINT_PREEMPTION, wanted.regs), -1);
	assert_int_equal(rig->error.status, RRCTL_DIVERGED);
	assert_true(rig->replayer.divergence.evidence.searched);
	return &rig->replayer.divergence.evidence;
}

TEST(one_wrong_byte_is_no_match_and_its_page_is_named)
{
	const struct rrctl_evidence *evidence;
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, bounded, 101, RX);
	earlier.memory[RIG_HOLE - 1] = ++wanted.memory[RIG_HOLE - 1];
	evidence = miss(&rig);
	assert_int_equal(evidence->passes, 100);
	assert_int_equal(evidence->registers, 0);
	assert_int_equal(evidence->memory.addr, rig.base + RIG_HOLE - PAGE);
	assert_int_equal(evidence->memory.start, rig.base + RIG_DATA);
}

TEST(a_wrong_register_is_no_match_and_is_named)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	record(&rig, bounded, 1, RX);
	wanted.regs[RRCTL_R9] ^= BIT(40);
	assert_int_equal(miss(&rig)->registers, BIT(RRCTL_R9));

	record(&rig, bounded, 1, RX);
	wanted.bases[1] += 8;
	assert_contains(miss(&rig)->other_registers, "GS");

	record(&rig, bounded, 1, RX);
	wanted.regs[RRCTL_RIP]++;
	assert_int_equal(miss(&rig)->examined, 0);
}

TEST(a_wrong_count_is_no_match)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	for (int bit = 0; bit <= 32; bit += 32) {
		record(&rig, bounded, 101, RX);
		assert_int_equal(run_to_count(&rig, 50 + BIT(bit)), -1);
		assert_int_equal(rig.error.status, RRCTL_DIVERGED);
	}
	record(&rig, bounded, 101, RX);
	assert_false(run_to_count(&rig, 50));
}

TEST(a_point_needs_clues_but_not_too_many)
{
	uint64_t words[1024] = {};
	struct rig rig __cleanup_rig;
	int records = 0;

	rig_init(&rig);
	record(&rig, bounded, 1, RX);
	assert_int_equal(run_to(&rig, RRCTL_POINT_PREEMPTION, wanted.regs), -1);
	assert_contains(rig.error.message, "without its clues");
	while (!apply(&rig, (struct rrctl_record){ RRCTL_LOG_CLUE, .detail = RRCTL_CLUE_WORDS },
		      words, sizeof(words)))
		assert_in_range(++records, 1, RRCTL_CLUE_WORDS_MAX / 512);
	assert_contains(rig.error.message, "too many clues");
}

RIG_CODE(only_3dnow, "pfadd mm0, [rip + data]");

TEST(a_missing_feature_is_named_in_each_gear)
{
	const uint32_t has_3dnow = BIT(31);
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	if (rrctl_cpu_cpuid(&rig.recording.cpu, RRCTL_CPUID_ANY, 0x80000001, 0).edx & has_3dnow) {
		print_message("this CPU has 3DNow\n");
		skip();
	}
	rig.replayer.same_cpu = false;
	for (int translated = 0; translated <= 1; translated++) {
		rig_load(&rig, only_3dnow, RIG_HIGH, RX, 0);
		rig.replayer.translates_all = translated;
		assert_int_equal(run_to(&rig, RRCTL_POINT_CALL, wanted.regs), -1);
		assert_int_equal(rig.replayer.translating, translated);
		assert_int_equal(rig.error.status, RRCTL_UNSUPPORTED);
		assert_contains(rig.error.message, "lacks AMD3DNOW, which pfadd at 0x7e0000000000");
	}
}

RIG_CODE(random_number, "nop; rdrand eax");

TEST(rdrand_in_writable_code_is_named)
{
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	rig_load(&rig, random_number, RIG_HIGH, RX | PROT_WRITE, 0);
	assert_int_equal(run_to(&rig, RRCTL_POINT_CALL, wanted.regs), -1);
	assert_contains(rig.replayer.divergence.cause, "rdrand");
}

RIG_CODE(asking, "mov edi, 9; 1: mov eax, 1; cpuid; shr ebx, 24; add r8, rbx; dec edi; jnz 1b");

/* The recorded CPUs answer with their number, and the thread changes to CPU 1 before 4 rounds. */
TEST(a_change_of_cpu_is_placed_under_the_translator)
{
	struct rrctl_cpuid leaves[] = { { 0, 1, RRCTL_CPUID_ANY, .ebx = 0 },
					{ 1, 1, RRCTL_CPUID_ANY, .ebx = 1 << 24 } };
	__u64 regs[RRCTL_NR_REGS] = { [RRCTL_RIP] = RIG_HIGH, [RRCTL_RSP] = PAGE };
	struct rig rig __cleanup_rig;
	struct rrctl_cpu *cpu = &rig.recording.cpu;

	rig_init(&rig);
	cpu->payload.size = sizeof(struct rrctl_cpu_head);
	((struct rrctl_cpu_head *)cpu->payload.data)->flags = 0;
	assert_false(rrctl_buffer_append(&cpu->payload, leaves, sizeof(leaves), &rig.error));
	rig.replayer.cpuid_varies = true;
	rig_load(&rig, asking, RIG_HIGH, RX | PROT_WRITE, 0);
	memcpy(rig.thread->regs, regs, sizeof(regs));

	regs[RRCTL_RIP] += 5;
	regs[RRCTL_RDI] = 4;
	assert_false(
		apply(&rig, (struct rrctl_record){ RRCTL_LOG_CPU, .arg = 1 }, regs, sizeof(regs)));
	run_to(&rig, RRCTL_POINT_CALL, regs);
	assert_int_equal(rig.replayer.tracee.regs.r8, 4);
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
		cmocka_unit_test(a_count_alone_finds_a_point),
		cmocka_unit_test(a_point_may_be_where_no_instruction_is),
		cmocka_unit_test(a_branch_to_a_non_canonical_address_faults_on_the_recorded_side),
		cmocka_unit_test(one_wrong_byte_is_no_match_and_its_page_is_named),
		cmocka_unit_test(a_wrong_register_is_no_match_and_is_named),
		cmocka_unit_test(a_wrong_count_is_no_match),
		cmocka_unit_test(a_point_needs_clues_but_not_too_many),
		cmocka_unit_test(a_missing_feature_is_named_in_each_gear),
		cmocka_unit_test(rdrand_in_writable_code_is_named),
		cmocka_unit_test(a_change_of_cpu_is_placed_under_the_translator),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
