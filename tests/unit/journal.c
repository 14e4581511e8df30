// SPDX-License-Identifier: GPL-2.0-or-later
/* The journal must have the branches that single-stepping sees, and not affect the program. */
#include <sys/mman.h>

#include "support/rig.h"
#include "support/unit.h"

#define RX (PROT_READ | PROT_EXEC)

static struct rig rig;
static struct rig_state expected;
static struct rrctl_buffer stepped, noted;
static struct rrctl_translator *translator;

static void instrument(void *context __attribute__((__unused__)), struct rrctl_emitter *emitter,
		       uint64_t addr __attribute__((__unused__)),
		       const struct rrctl_instruction *instruction __attribute__((__unused__)))
{
	rrctl_emit_count(emitter);
	rrctl_emit_journal(emitter);
}

static int note(void *context __attribute__((__unused__)), const struct rrctl_branch *branches,
		size_t count)
{
	return rrctl_buffer_append(&noted, branches, count * sizeof(*branches), &rig.error);
}

static int set_up(void **state __attribute__((__unused__)))
{
	static const struct rrctl_tool tool = { .instrument = instrument };

	rig_init(&rig);
	translator =
		rrctl_translator_create(&rig.replayer.space, &(struct rrctl_translator_options){});
	rrctl_translator_listen(translator, note, NULL);
	return rrctl_translator_attach(translator, &tool);
}

static int tear_down(void **state __attribute__((__unused__)))
{
	rrctl_buffer_deinit(&stepped);
	rrctl_buffer_deinit(&noted);
	rrctl_translator_destroy(translator);
	rig_deinit(&rig);
	return 0;
}

static bool grows_stack(int stopped, const siginfo_t *signal)
{
	return stopped == RRCTL_STOPPED_SIGNAL && signal->si_signo == SIGSEGV &&
	       rrctl_space_grow_stack(&rig.replayer.space, (uintptr_t)signal->si_addr);
}

static void step_through(uint32_t count)
{
	const struct user_regs_struct *regs = &rig.replayer.tracee.regs;

	for (stepped.size = 0;;) {
		struct rrctl_branch branch = { .from = regs->rip };
		uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
		struct rrctl_instruction instruction;
		siginfo_t signal;
		int stopped;

		rrctl_space_read(&rig.replayer.space, regs->rip, code, sizeof(code));
		assert_true(rrctl_decode(&instruction, code, sizeof(code)));
		stopped = rrctl_tracee_step(&rig.replayer.tracee, &signal);
		if (grows_stack(stopped, &signal))
			continue;
		if (stopped != RRCTL_STOPPED_SIGNAL || signal.si_signo != SIGTRAP)
			return;
		branch.count = ++count;
		if (!rrctl_is_near_branch(&instruction.info))
			continue;
		branch.to = regs->rip;
		branch.sp = regs->rsp;
		branch.kind = rrctl_branch_kind_of(&instruction.info);
		assert_false(rrctl_buffer_append(&stepped, &branch, sizeof(branch), &rig.error));
	}
}

static void translate(void)
{
	const struct rrctl_tool *tool;
	siginfo_t signal;

	noted.size = 0;
	while (grows_stack(rrctl_translator_run(translator, &signal, &tool), &signal))
		;
}

static void run_natively(void)
{
	siginfo_t signal;

	while (grows_stack(rrctl_tracee_run(&rig.replayer.tracee, &signal), &signal))
		;
}

static void compare(struct rig_code code)
{
	for (unsigned int seed = 0; seed < 8; seed++) {
		uint64_t base = seed & 1 ? RIG_LOW : RIG_HIGH;
		const struct rrctl_branch *want, *got;

		rig_load(&rig, code, base, RX, seed);
		step_through(rrctl_translator_count(translator));
		rig_load(&rig, code, base, RX, seed);
		run_natively();
		rig_capture(&rig, &expected);
		rig_load(&rig, code, base, seed & 2 ? RX | PROT_WRITE : RX, seed);
		translate();
		rig_assert_state(&rig, &expected);

		assert_true(stepped.size);
		assert_int_equal(noted.size, stepped.size);
		want = stepped.data;
		got = noted.data;
		for (size_t i = 0; i < rrctl_buffer_count(&noted, *got); i++) {
			assert_int_equal(got[i].from, want[i].from);
			assert_int_equal(rrctl_branch_next(&got[i]), want[i].to);
			assert_int_equal(got[i].sp, want[i].sp);
			assert_int_equal(got[i].count, want[i].count);
			assert_int_equal(got[i].kind, want[i].kind);
		}
	}
}

RIG_CODE(conditions, ".irp c, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g\n"
		     "j\\c 1f; not rbx; 1: {disp32} j\\c 2f; bswap r11; 2:\n.endr\n"
		     "mov ecx, 3; 3: loop 3b; jrcxz 4f; nop; 4: mov rcx, 1 << 32; jecxz 5f; nop\n"
		     "5: jrcxz 6f; nop; 6: mov ecx, 4; 7: loopne 7b");
RIG_CODE(transfers,
	 "lea r11, [rip + 8f]; mov [rip + data], r11; push r11; call 8f; call r11\n"
	 "call [rip + data]; call [rsp]; call 7f; jmp 6f; 6: lea rcx, [rip + 9f]; jmp rcx\n"
	 "7: ret 8; 8: adc rdx, rax; ret; 9:");

TEST(every_kind_of_branch_is_noted)
{
	compare(conditions);
	compare(transfers);
}

RIG_CODE(growing, "mov ecx, 600; call 1f; jmp 3f; 1: dec ecx; jz 2f; call 1b; 2: ret; 3:");
RIG_CODE(faulting, "jmp 1f; 1: call [rip + hole]");

TEST(a_branch_that_faults_is_not)
{
	compare(growing);
	compare(faulting);
}

RIG_CODE(long_loop, "mov ecx, 100000; 1: adc r11, rcx; loop 1b");

TEST(a_full_journal_loses_nothing)
{
	const struct rrctl_branch *got;

	rig_load(&rig, long_loop, RIG_HIGH, RX, 0);
	run_natively();
	rig_capture(&rig, &expected);
	rig_load(&rig, long_loop, RIG_HIGH, RX, 0);
	translate();
	rig_assert_state(&rig, &expected);
	assert_true(noted.size > 2 * RRCTL_ANNEX_JOURNAL_BYTES);
	assert_int_equal(rrctl_buffer_count(&noted, *got), 100000);
	got = noted.data;
	for (size_t i = 0; i < 100000; i++) {
		assert_int_equal(got[i].count, 3 + 2 * i);
		assert_int_equal(got[i].taken, i < 99999);
	}
}

RIG_CODE(scribbling, "jmp 1f; 1: rep stosb");

TEST(a_program_that_overwrites_it_cannot_make_its_reader_overrun)
{
	struct rrctl_tracee *tracee = &rig.replayer.tracee;
	const struct rrctl_branch *got;

	rig_load(&rig, scribbling, RIG_HIGH, RX, 0);
	tracee->regs.rax = 0x77;
	tracee->regs.rdi = tracee->annex + RRCTL_ANNEX_CODE_BYTES;
	tracee->regs.rcx = RRCTL_ANNEX_DATA_BYTES;
	translate();
	assert_in_range(noted.size, 1, RRCTL_ANNEX_JOURNAL_BYTES + sizeof(*got));
	for (got = noted.data; (const void *)got < noted.data + noted.size; got++)
		assert_true(got->kind < RRCTL_NR_BRANCH_KINDS);
}

#define rig_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(every_kind_of_branch_is_noted),
		rig_test(a_branch_that_faults_is_not),
		rig_test(a_full_journal_loses_nothing),
		rig_test(a_program_that_overwrites_it_cannot_make_its_reader_overrun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
