// SPDX-License-Identifier: GPL-2.0-or-later
/* What saves stops, or makes them cheaper, must not show. */
#include <cpuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "support/random.h"
#include "support/rig.h"
#include "support/sample.h"
#include "support/unit.h"

#define PAGE RRCTL_PAGE_SIZE
#define PAGES 8
#define AREA 0x10000000ULL
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)

RIG_CODE(storing, "mov [rdi], al");

static bool can_store(struct rig *rig, uint64_t addr)
{
	struct rrctl_tracee *tracee = &rig->replayer.tracee;
	siginfo_t signal;

	tracee->regs.rip = rig->base;
	tracee->regs.rdi = addr;
	return rrctl_tracee_run(tracee, &signal) == RRCTL_STOPPED_CALL;
}

TEST(protections_that_share_a_stop_apply_in_order)
{
	struct rig rig __cleanup_rig;
	struct rrctl_space *space = &rig.replayer.space;
	uint64_t seed = 1;

	rig_init(&rig);
	rig_load(&rig, storing, RIG_HIGH, RX, 0);
	rig_map(&rig, AREA, AREA + PAGES * PAGE, RW, 0);
	for (unsigned int round = 0; round < 100; round++) {
		for (unsigned int i = 0; i <= round % 8; i++) {
			uint64_t start = AREA + random_below(&seed, PAGES) * PAGE;

			assert_false(rrctl_space_protect(
				space, start, start + (1 + random_below(&seed, 2)) * PAGE,
				random_below(&seed, 2) ? RW : PROT_NONE));
		}
		/* One that is still owed must not land on the new mapping. */
		if (round % 3 == 0)
			rig_map(&rig, AREA, AREA + 4 * PAGE, RW, 0);
		for (uint64_t addr = AREA; addr < AREA + PAGES * PAGE; addr += PAGE)
			assert_int_equal(can_store(&rig, addr),
					 rrctl_space_accessible(space, addr, 1, PROT_WRITE));
	}
}

TEST(a_protection_that_fails_later_is_reported)
{
	struct rrctl_protection nowhere = { AREA, PAGE, RW };
	struct rig rig __cleanup_rig;
	siginfo_t signal;

	rig_init(&rig);
	rig_load(&rig, storing, RIG_HIGH, RX, 0);
	assert_false(rrctl_tracee_protect_later(&rig.replayer.tracee, nowhere));
	assert_int_equal(rrctl_tracee_run(&rig.replayer.tracee, &signal), -1);
	assert_contains(rig.error.message, "cannot protect memory");
}

static bool traps_rdtsc(void)
{
	int mode = 0;

	assert_false(prctl(PR_GET_TSC, &mode));
	return mode == PR_TSC_SIGSEGV;
}

static void huddle(struct rig *rig)
{
	for (unsigned int stops = 0; !traps_rdtsc(); stops++) {
		assert_in_range(stops, 0, 1000);
		assert_true(can_store(rig, rig->base + RIG_DATA));
	}
}

TEST(a_huddle_lets_us_read_the_clock_and_leaves_nothing_behind)
{
	struct sigaction action_before, action_after;
	cpu_set_t cpus_before, cpus_after;
	struct rig rig __cleanup_rig;

	rig_init(&rig);
	rig_load(&rig, storing, RIG_HIGH, RX, 0);
	sched_getaffinity(0, sizeof(cpus_before), &cpus_before);
	sigaction(SIGSEGV, NULL, &action_before);
	rig.replayer.tracee.huddle.is_allowed = true;

	huddle(&rig);
	assert_true(__builtin_ia32_rdtsc());
	assert_false(traps_rdtsc());
	huddle(&rig);
	assert_true(__get_cpuid_max(0, NULL));
	huddle(&rig);
	rrctl_huddle_end(&rig.replayer.tracee);

	assert_false(traps_rdtsc());
	sigaction(SIGSEGV, NULL, &action_after);
	assert_ptr_equal(action_after.sa_sigaction, action_before.sa_sigaction);
	sched_getaffinity(0, sizeof(cpus_after), &cpus_after);
	assert_true(CPU_EQUAL(&cpus_before, &cpus_after));
	sched_getaffinity(rig.replayer.tracee.pid, sizeof(cpus_after), &cpus_after);
	assert_true(CPU_EQUAL(&cpus_before, &cpus_after));
}

static void restore(struct rrctl_replayer *replayer, const struct rrctl_checkpoint *checkpoint)
{
	assert_false(rrctl_restore_checkpoint(replayer, checkpoint));
	assert_false(rrctl_compare_checkpoint(replayer, checkpoint));
}

TEST(code_stays_across_a_restore_only_if_it_is_the_same)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};
	struct rrctl_recording *recording __cleanup_recording = NULL;
	struct sample sample __cleanup_sample;
	struct rig rig __cleanup_rig;
	struct rrctl_replayer *replayer = &rig.replayer;
	struct rrctl_space *space = &replayer->space;
	struct rrctl_mapping *code;
	uint64_t version;
	uint8_t byte;

	sample_init_whole(&sample);
	recording = sample_open(&sample);
	rig_init(&rig);
	replayer->recording = recording;
	assert_false(rrctl_recording_entry(recording, 0, &replayer->epoch, &rig.error));
	assert_false(
		rrctl_files_read(&replayer->files, recording, replayer->epoch.files, &rig.error));
	assert_false(
		rrctl_checkpoint_read(&checkpoint, recording, replayer->epoch.start, &rig.error));
	code = (struct rrctl_mapping *)&checkpoint.mappings[!checkpoint.mappings[0].file];
	code->prot = RX;

	restore(replayer, &checkpoint);
	version = space->code_version;
	restore(replayer, &checkpoint);
	assert_int_equal(space->code_version, version);

	rrctl_space_read(space, code->end - 1, &byte, 1);
	byte++;
	rrctl_space_write(space, code->end - 1, &byte, 1);
	restore(replayer, &checkpoint);
	rig_map(&rig, AREA, AREA + PAGE, RX, 0);
	restore(replayer, &checkpoint);
	code->prot = PROT_READ;
	restore(replayer, &checkpoint);
	rrctl_files_deinit(&replayer->files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(protections_that_share_a_stop_apply_in_order),
		cmocka_unit_test(a_protection_that_fails_later_is_reported),
		cmocka_unit_test(a_huddle_lets_us_read_the_clock_and_leaves_nothing_behind),
		cmocka_unit_test(code_stays_across_a_restore_only_if_it_is_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
