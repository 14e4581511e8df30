// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs programs natively and under the translator, which must end in the very same state. */
#include <sys/mman.h>

#include "support/random.h"
#include "support/rig.h"
#include "support/unit.h"

#define PAGE RRCTL_PAGE_SIZE
#define RX (PROT_READ | PROT_EXEC)
#define RWX (RX | PROT_WRITE)

struct ending {
	int stopped;
	int signal;
	void *addr;
};

static struct rig rig;
static struct rig_state expected;
static struct rrctl_translator *translator;

/* What the tool emits. */
static struct {
	bool splits;
	bool traps; /* everywhere */
} plan;

static void instrument(void *context __attribute__((__unused__)), struct rrctl_emitter *emitter,
		       uint64_t addr,
		       const struct rrctl_instruction *instruction __attribute__((__unused__)))
{
	/* The low half of rsp is never this, so only the first witness can hold. */
	struct rrctl_witness witnesses[] = { { RRCTL_WITNESS_REGISTER, RRCTL_RSP, 4, addr >> 32 },
					     { RRCTL_WITNESS_REGISTER, RRCTL_RSP, 0, 1 } };

	rrctl_emit_count(emitter);
	if (plan.splits)
		rrctl_emit_split(emitter, 5);
	rrctl_emit_trap(emitter, witnesses, plan.traps ? addr % 2 : 2);
}

static const struct rrctl_tool tool = { .instrument = instrument };

static void make_translator(size_t code_bytes)
{
	struct rrctl_translator_options options = { RRCTL_SPECIAL_CPUID, code_bytes };

	rrctl_translator_destroy(translator);
	translator = rrctl_translator_create(&rig.replayer.space, &options);
	assert_int_equal(rrctl_translator_attach(translator, &tool), 0);
}

static int set_up(void **state __attribute__((__unused__)))
{
	memset(&plan, 0, sizeof(plan));
	rig_init(&rig);
	make_translator(0);
	return 0;
}

static int tear_down(void **state __attribute__((__unused__)))
{
	rrctl_translator_destroy(TAKE(translator));
	rig_deinit(&rig);
	return 0;
}

static struct ending run(bool translated)
{
	const struct rrctl_tool *trapped;
	siginfo_t signal = {};
	int stopped;

	for (;;) {
		stopped = translated ? rrctl_translator_run(translator, &signal, &trapped) :
				       rrctl_tracee_run(&rig.replayer.tracee, &signal);
		if (stopped == RRCTL_STOPPED_TRAP)
			rrctl_translator_pass(translator);
		else if (stopped != RRCTL_STOPPED_SIGNAL)
			return (struct ending){ .stopped = stopped };
		else if (signal.si_signo != SIGSEGV ||
			 !rrctl_space_grow_stack(&rig.replayer.space, (uintptr_t)signal.si_addr))
			return (struct ending){ stopped, signal.si_signo, signal.si_addr };
	}
}

static void compare_at(struct rig_code code, int signal, uint64_t base, uint32_t prot,
		       uint64_t seed)
{
	struct ending native, translated;

	rig_load(&rig, code, base, RX, seed);
	native = run(false);
	assert_int_equal(native.stopped, signal ? RRCTL_STOPPED_SIGNAL : RRCTL_STOPPED_CALL);
	assert_int_equal(native.signal, signal);
	rig_capture(&rig, &expected);

	rig_load(&rig, code, base, prot, seed);
	translated = run(true);
	assert_memory_equal(&translated, &native, sizeof(native));
	rig_assert_state(&rig, &expected);
}

/* Low addresses and writable code are each translated in another way. */
static void compare(struct rig_code code, int signal)
{
	for (unsigned int i = 0; i < 8; i++) {
		plan.traps = i & 4;
		compare_at(code, signal, i & 1 ? RIG_LOW : RIG_HIGH, i & 2 ? RWX : RX, i);
	}
}

/* The bytes are loads whose REX prefix has bits that would extend a base or an index. */
RIG_CODE(operands,
	 "lea r9, [rip + data]; lea r10d, [rip + data]; lea r11w, [rip + data]\n"
	 "adc rdi, [rip + data]; mov [rip + data + 8], bh; pushfq\n"
	 "imul esi, [rip + data], 0x12345678; mov word ptr [rip + data + 16], 7\n"
	 "push [rip + data + 24]; pop [rip + data + 32]; cmpxchg16b [rip + data + 48]\n"
	 "movups xmm12, [rip + data]; pshufd xmm3, [rip + data], 27; fld qword ptr [rip + data]\n"
	 ".byte 0x4d, 0x03, 0x3d; .long data - . - 4\n"
	 ".byte 0x4a, 0x03, 0x05; .long data - . - 4");
RIG_CODE(vex_operands, "vmovups ymm9, [rip + data]; vpblendvb ymm1, ymm9, [rip + data + 32], ymm9\n"
		       "mulx rdi, rsi, [rip + data]; shlx rbx, [rip + data], rdi\n"
		       ".byte 0xc4, 0x81, 0x7c, 0x10, 0x15; .long data - . - 4");
RIG_CODE(evex_operands, "vmovups zmm20, [rip + data]; vpaddd zmm1, zmm20, [rip + data]{1to16}\n"
			".byte 0x62, 0x91, 0x7c, 0x48, 0x10, 0x15; .long data - . - 4");

TEST(relative_operands_keep_their_address)
{
	compare(operands, 0);
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
		compare(vex_operands, 0);
	if (__builtin_cpu_supports("avx512f"))
		compare(evex_operands, 0);
}

RIG_CODE(branches, "mov [rsp - 120], rax; lea r12, [rip + 8f]; mov [rip + data], r12; push r12\n"
		   "call 8f; call r12; call [rip + data]; call [rsp]; call fs:[0]\n"
		   "mov r13d, 1; call [rsp + r13 * 8 - 8]; .byte 0x66, 0x66, 0x48; call 8f\n"
		   "call 7f; mov ecx, 3; 1: lea rbx, [rbx + rcx]; loop 1b; jrcxz 2f; not rbx\n"
		   "2: mov rcx, 1 << 32; jecxz 3f; not rbx; 3: lea rax, [rip + 9f]; jmp rax\n"
		   "7: ret 8; 8: adc rdx, rax; ret; 9:");
RIG_CODE(far_return,
	 "mov rax, rsp; mov ecx, ss; push rcx; push rax; pushfq; mov ecx, cs; push rcx\n"
	 "lea rax, [rip + 1f]; push rax; iretq; 1: inc rbx");
RIG_CODE(recursion, "mov ecx, 1500; call 1f; jmp 3f; 1: dec ecx; jz 2f; call 1b; 2: ret; 3:");

TEST(branches_leave_the_programs_own_addresses)
{
	compare(branches, 0);
	compare(recursion, 0);
	compare_at(far_return, 0, RIG_HIGH, RX, 0);
}

RIG_CODE(bad_load, "add rdi, [rip + hole]");
RIG_CODE(bad_pointer, "call [rip + hole]");
RIG_CODE(bad_push, "lea rsp, [rip + data]; lea rsp, [rsp - 0x1000]; call [rip + data]");
RIG_CODE(bad_return, "lea rsp, [rip + hole - 0x4000]; ret");
RIG_CODE(data_as_code, "call data");
RIG_CODE(division, "and dword ptr [rip + data], 0; div dword ptr [rip + data]");
RIG_CODE(breakpoint, "inc eax; int3");
RIG_CODE(undefined, "inc eax; ud2");
RIG_CODE(no_instruction, "inc eax; .byte 0x06");

TEST(faults_come_with_the_programs_own_state)
{
	compare(bad_load, SIGSEGV);
	compare(bad_pointer, SIGSEGV);
	compare(bad_push, SIGSEGV);
	compare(bad_return, SIGSEGV);
	compare(data_as_code, SIGSEGV);
	compare(division, SIGFPE);
	compare(breakpoint, SIGTRAP);
	compare(undefined, SIGILL);
	compare_at(no_instruction, SIGILL, RIG_HIGH, RX, 0);
}

RIG_CODE(strings,
	 "mov ebx, 12\n"
	 "1: lea rsi, [rip + data]; lea rdi, [rsi + 64]; mov ecx, ebx; rep movsb; pushfq\n"
	 "lea rsi, [rip + data]; lea rdi, [rsi + 64]; mov ecx, 12; not byte ptr [rsi + rbx]\n"
	 "repe cmpsb; pushfq; push rcx\n"
	 "lea rdi, [rip + data]; mov al, [rdi + rbx]; mov ecx, 12; repne scasb; pushfq; push rcx\n"
	 "dec ebx; jns 1b");
RIG_CODE(early_fault, "lea rdi, [rip + hole - 16]; mov ecx, 9; rep stosq");
RIG_CODE(late_fault, "lea rdi, [rip + hole - 48]; mov ecx, 9; rep stosq");

TEST(a_split_string_instruction_does_the_same)
{
	plan.splits = true;
	compare(strings, 0);
	compare(early_fault, SIGSEGV);
	compare(late_fault, SIGSEGV);
}

/* AMD's CPUs keep the last instruction's address only while an exception is pending. */
RIG_CODE(x87_environment, "push 0x37b; fldcw [rsp]; fldz; fld1; fdiv st(0), st(1)\n"
			  "fnstenv [rip + data]; and qword ptr [rip + data + 16], 0");
RIG_CODE(checked_alignment, "pushfq; or dword ptr [rsp], 1 << 18; popfq; call 1f; jmp 2f\n"
			    "1: push rax; pop rbx; ret; 2:");

TEST(the_cache_does_not_show)
{
	compare(x87_environment, 0);
	compare(checked_alignment, 0);
}

/* Short pieces that can come in any order. Each jump leads to the next piece or the one after. */
static size_t random_piece(uint64_t *seed, uint8_t *code, size_t at)
{
	static const uint8_t operations[] = { 0x01, 0x03, 0x11, 0x13, 0x19, 0x1b,
					      0x39, 0x87, 0x89, 0x8b, 0x8d };
	uint32_t distance = RIG_DATA + random_below(seed, PAGE) - (at + 7);
	unsigned int reg = random_below(seed, 8);

	if (!random_below(seed, 4)) {
		memcpy(code + at, (uint8_t[]){ 0x70 + random_below(seed, 16), 3, 0x48, 0xff, 0xc1 },
		       5);
		return 5;
	}
	if (!random_below(seed, 8)) {
		/* call 1f; jmp 2f; 1: ret; 2: */
		memcpy(code + at, (uint8_t[]){ 0xe8, 2, 0, 0, 0, 0xeb, 1, 0xc3 }, 8);
		return 8;
	}
	code[at] = 0x40 + random_below(seed, 16);
	code[at + 1] = operations[random_below(seed, sizeof(operations))];
	code[at + 2] = (reg == 4 ? 7 : reg) << 3 | 5;
	memcpy(code + at + 3, &distance, sizeof(distance));
	return 7;
}

TEST(random_programs_do_the_same_also_in_a_tiny_cache)
{
	uint64_t seed = 1;

	for (int round = 0; round < 100; round++) {
		uint8_t code[PAGE];
		size_t size = 0;

		if (round == 80)
			make_translator(1000);
		while (size < 2000)
			size += random_piece(&seed, code, size);
		memcpy(code + size, (uint8_t[]){ 0x0f, 0x05 }, 2);
		compare_at((struct rig_code){ code, code + size + 2 }, 0,
			   round & 1 ? RIG_LOW : RIG_HIGH, round & 2 ? RWX : RX, round);
	}
}

RIG_CODE(counted, "mov ecx, 100; 1: call 2f; loop 1b; mov eax, [rip + hole]; 2: nop; ret");

TEST(every_finished_instruction_is_counted_once)
{
	for (unsigned int i = 0; i < 4; i++) {
		uint64_t before = rrctl_translator_count(translator);

		plan.traps = i & 1;
		compare_at(counted, SIGSEGV, RIG_HIGH, i & 2 ? RWX : RX, 0);
		assert_int_equal(rrctl_translator_count(translator) - before, 1 + 100 * 4);
	}
}

/* Each round changes the instruction right behind the store, whose carry has to survive that. */
RIG_CODE(rewriting, "xor eax, eax; mov ecx, 10\n"
		    "1: stc; mov [rip + 2f - 1], cl; adc eax, 0; 2: loop 1b");

TEST(code_that_rewrites_itself_is_followed)
{
	rig_load(&rig, rewriting, RIG_HIGH, RWX, 0);
	assert_int_equal(run(true).stopped, RRCTL_STOPPED_CALL);
	assert_int_equal(rig.replayer.tracee.regs.rax, 55 + 10);
}

RIG_CODE(constant, "mov ebx, 1");

static struct ending run_from(uint64_t addr)
{
	rig.replayer.tracee.regs.rip = addr;
	return run(true);
}

TEST(changes_to_the_address_space_reach_translated_code)
{
	struct rrctl_space *space = &rig.replayer.space;
	const uint64_t code = RIG_HIGH, elsewhere = RIG_LOW;

	rig_load(&rig, constant, code, RX, 0);
	assert_int_equal(run_from(code).stopped, RRCTL_STOPPED_CALL);
	assert_int_equal(rrctl_space_write(space, code + 1, "\2", 1), 1);
	assert_int_equal(run_from(code).stopped, RRCTL_STOPPED_CALL);
	assert_int_equal(rig.replayer.tracee.regs.rbx, 2);

	assert_false(rrctl_space_protect(space, code, code + PAGE, PROT_READ));
	assert_int_equal(run_from(code).signal, SIGSEGV);
	assert_false(rrctl_space_protect(space, code, code + PAGE, RX));
	assert_int_equal(run_from(code).stopped, RRCTL_STOPPED_CALL);

	assert_false(rrctl_space_move(space, code, code + PAGE, elsewhere));
	assert_int_equal(run_from(code).signal, SIGSEGV);
	assert_int_equal(run_from(elsewhere).stopped, RRCTL_STOPPED_CALL);
	assert_false(rrctl_space_unmap(space, elsewhere, elsewhere + PAGE));
	assert_int_equal(run_from(elsewhere).signal, SIGSEGV);
}

TEST(the_cache_makes_way_for_the_program)
{
	const struct rrctl_tracee *tracee = &rig.replayer.tracee;

	compare_at(branches, 0, RIG_HIGH, RX, 0);
	compare_at(branches, 0, tracee->annex + PAGE, RX, 0);
	compare_at(branches, 0, tracee->annex + RRCTL_ANNEX_BYTES - PAGE, RX, 0);
	compare_at(branches, 0, tracee->stub, RX, 0);

	/* With nothing left above, it goes to the bottom. */
	rig_load(&rig, branches, RIG_LOW, RX, 0);
	rig_map(&rig, BIT(40), BIT(47) - PAGE, PROT_NONE, 0);
	assert_true(tracee->annex < BIT(40));
	assert_int_equal(run(true).stopped, RRCTL_STOPPED_CALL);
}

RIG_CODE(endless, "1: jmp 1b");
RIG_CODE(scribbling, "mov [rbx], al");

TEST(the_program_cannot_write_to_the_cache)
{
	rig_load(&rig, scribbling, RIG_HIGH, RX, 0);
	rig.replayer.tracee.regs.rbx = rig.replayer.tracee.annex;
	assert_int_equal(run(true).signal, SIGSEGV);
}

TEST(a_run_ends_whoever_spends_the_time)
{
	for (int traps = 0; traps <= 1; traps++) {
		plan.traps = traps;
		rig_load(&rig, endless, RIG_HIGH, RX, 0);
		/* With traps, the replayer's own time has to count. */
		rrctl_tracee_allow(&rig.replayer.tracee, RRCTL_TICK_NS / 10);
		assert_int_equal(run(true).stopped, RRCTL_STOPPED_OVERRUN);
		assert_int_equal(rig.replayer.tracee.regs.rip, RIG_HIGH);
	}
}

#define rig_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(relative_operands_keep_their_address),
		rig_test(branches_leave_the_programs_own_addresses),
		rig_test(faults_come_with_the_programs_own_state),
		rig_test(a_split_string_instruction_does_the_same),
		rig_test(the_cache_does_not_show),
		rig_test(random_programs_do_the_same_also_in_a_tiny_cache),
		rig_test(every_finished_instruction_is_counted_once),
		rig_test(code_that_rewrites_itself_is_followed),
		rig_test(changes_to_the_address_space_reach_translated_code),
		rig_test(the_cache_makes_way_for_the_program),
		rig_test(the_program_cannot_write_to_the_cache),
		rig_test(a_run_ends_whoever_spends_the_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
