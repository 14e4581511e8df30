// SPDX-License-Identifier: GPL-2.0-or-later
/* Logs a program's calls as it runs natively, and has the prompter answer them. */
#include <sys/mman.h>
#include <xxhash.h>

#include "epoch/names.h"
#include "support/random.h"
#include "support/rig.h"
#include "support/unit.h"

#define CALLS 100
#define RX (PROT_READ | PROT_EXEC)
#define FD 1

struct play {
	struct rig rig;
	struct rig_code code;
	struct rrctl_replay_options options;
	struct rrctl_log log;
	size_t points[CALLS]; /* where each has its registers in the log */
	size_t hashes[CALLS];
	struct rrctl_buffer sent, shown;
	struct rig_state end;
};

static int show(void *context, enum rrctl_stream stream, const void *data, size_t size,
		struct rrctl_error *error)
{
	assert_int_equal(stream, RRCTL_STREAM_STDOUT);
	return rrctl_buffer_append(context, data, size, error);
}

/* Returns where its body is. */
static size_t append(struct play *play, struct rrctl_record head, const void *body, size_t size)
{
	struct rrctl_buffer *block = &play->log.block;
	size_t at = block->size + sizeof(head);

	head.size = sizeof(head) + size;
	assert_false(rrctl_buffer_resize(block, at + ALIGN_UP(size, 8), &play->rig.error));
	memcpy(block->data + at - sizeof(head), &head, sizeof(head));
	memcpy(block->data + at, body, size);
	return at;
}

/* Call number @index sends that many bytes, and gets one more. */
static void answer(struct play *play, size_t index, uint64_t *seed)
{
	struct rrctl_replayer *replayer = &play->rig.replayer;
	struct rrctl_sent sent = { play->rig.base + RIG_DATA + index % 7, .size = index };
	uint64_t write[1 + CALLS / 8 + 1] = { sent.addr + 3 };
	uint8_t bytes[CALLS];

	rrctl_space_read(&replayer->space, sent.addr, bytes, sent.size);
	sent.hash = XXH64(bytes, sent.size, 0);
	assert_false(rrctl_buffer_append(&play->sent, bytes, sent.size, &play->rig.error));
	play->hashes[index] =
		append(play, (struct rrctl_record){ RRCTL_LOG_SENT, RRCTL_STREAM_STDOUT, 0, FD },
		       &sent, sizeof(sent)) +
		offsetof(struct rrctl_sent, hash);

	random_fill(seed, write + 1, index + 1);
	rrctl_space_write(&replayer->space, write[0], write + 1, index + 1);
	append(play, (struct rrctl_record){ .type = RRCTL_LOG_WRITE }, write, 8 + index + 1);
	replayer->tracee.regs.rax = write[1];
	append(play, (struct rrctl_record){ RRCTL_LOG_REGS, .arg = BIT(RRCTL_RAX) }, write + 1, 8);
}

static void run_to_call(struct rrctl_replayer *replayer)
{
	siginfo_t signal;

	while (rrctl_tracee_run(&replayer->tracee, &signal) != RRCTL_STOPPED_CALL)
		assert_int_equal(
			rrctl_space_grow_stack(&replayer->space, (uintptr_t)signal.si_addr), 1);
}

static struct play *record(struct rig_code code)
{
	struct play *play = calloc(1, sizeof(*play));
	struct rrctl_replayer *replayer = &play->rig.replayer;
	uint64_t seed = 1, point[1 + RRCTL_NR_REGS] = {};

	rig_init(&play->rig);
	if (!rrctl_translator_script(replayer->translator))
		skip();
	play->code = code;
	play->options = (struct rrctl_replay_options){ .output = show, .context = &play->shown };
	play->log.source = &play->rig.recording.source;
	replayer->options = &play->options;
	replayer->script.log = &play->log;
	replayer->translates_all = true;
	rig_load(&play->rig, code, RIG_HIGH, RX, 0);
	for (size_t i = 0; i < CALLS; i++) {
		run_to_call(replayer);
		rrctl_tracee_get_regs(&replayer->tracee, (__u64 *)point + 1);
		play->points[i] = append(play,
					 (struct rrctl_record){ RRCTL_LOG_POINT, RRCTL_POINT_CALL,
								0, RRCTL_ALL_REGS },
					 point, sizeof(point)) +
				  sizeof(*point);
		if (i < CALLS - 1)
			answer(play, i, &seed);
	}
	rig_capture(&play->rig, &play->end);
	return play;
}

static void cleanup_play(struct play **play)
{
	rig_deinit(&(*play)->rig);
	rrctl_log_deinit(&(*play)->log);
	rrctl_buffer_deinit(&(*play)->sent);
	rrctl_buffer_deinit(&(*play)->shown);
	free(*play);
}

static int replay(struct play *play)
{
	struct rrctl_replayer *replayer = &play->rig.replayer;
	const struct rrctl_record *next;

	rig_load(&play->rig, play->code, RIG_HIGH, RX, 0);
	play->log.position = 0;
	play->shown.size = 0;
	replayer->event = 0;
	replayer->script.answered = 0;
	while (rrctl_log_next(&play->log, &next, &play->rig.error) > 0) {
		if (rrctl_effects_apply(replayer, next))
			return -1;
	}
	return 0;
}

static void assert_replays(struct play *play, uint64_t answered)
{
	if (replay(play))
		fail_msg("%s", play->rig.error.message);
	rig_assert_state(&play->rig, &play->end);
	assert_int_equal(play->rig.replayer.event, CALLS);
	assert_int_equal(play->rig.replayer.script.answered, answered);
	assert_int_equal(play->shown.size, play->sent.size);
	assert_memory_equal(play->shown.data, play->sent.data, play->sent.size);
}

/* With one bit flipped in the log, at call number @index. */
static void assert_diverges(struct play *play, size_t index, size_t at, unsigned int bit,
			    const char *difference)
{
	const struct rrctl_divergence *divergence = &play->rig.replayer.divergence;
	uint64_t *word = play->log.block.data + at;

	*word ^= BIT(bit);
	assert_int_equal(replay(play), -1);
	*word ^= BIT(bit);
	assert_int_equal(play->rig.error.status, RRCTL_DIVERGED);
	assert_int_equal(divergence->event, index + 1);
	assert_contains(divergence->difference, difference);
	assert_int_equal(play->shown.size, index * (index - 1) / 2);
}

/* Everything that a call leaves behind ends up in memory or in a register. */
#define CALL_AND_USE "syscall; pushfq; push r11; push rcx; push rax; add rbx, [rip + data + 8]; "

RIG_CODE(calling, "1: " CALL_AND_USE "jmp 1b");
RIG_CODE(growing, "1: " CALL_AND_USE "sub rsp, 400; jmp 1b");
RIG_CODE(backwards, "std; 1: " CALL_AND_USE "jmp 1b");
RIG_CODE(reading_gs, "1: " CALL_AND_USE "rdgsbase rdx; jmp 1b");
RIG_CODE(writing_gs, "1: " CALL_AND_USE "mov edx, 4096; wrgsbase rdx; jmp 1b");
RIG_CODE(clearing_gs, "1: " CALL_AND_USE "xor edx, edx; mov gs, edx; jmp 1b");
RIG_CODE(through_gs, "1: " CALL_AND_USE "lea rdx, [rip + data]; add rsi, gs:[rdx]; jmp 1b");

TEST(calls_are_answered_in_the_tracee)
{
	struct play *play __cleanup(cleanup_play) = record(calling);

	assert_replays(play, CALLS - 1);
}

TEST(a_script_goes_on_after_a_stop)
{
	struct play *play __cleanup(cleanup_play) = record(growing);

	assert_replays(play, CALLS - 1);
}

TEST(every_register_is_compared)
{
	struct play *play __cleanup(cleanup_play) = record(calling);

	for (unsigned int i = 0; i < RRCTL_NR_REGS; i++) {
		bool holds_flags = i == RRCTL_RFLAGS || i == RRCTL_R11;
		size_t index = 10 + i;

		assert_diverges(play, index, play->points[index] + i * sizeof(uint64_t),
				holds_flags ? 0 : 3 * i,
				i == RRCTL_RIP ? "the recorded event is at" : rrctl_reg_name(i));
		assert_int_equal(play->rig.replayer.script.answered, index);
		assert_int_equal(play->rig.replayer.divergence.evidence.events[5].number, index);
	}
}

TEST(sent_bytes_are_compared_even_if_they_are_not_shown)
{
	struct play *play __cleanup(cleanup_play) = record(calling);

	assert_diverges(play, 45, play->hashes[45], 63, "not the recorded ones");
	play->options.output = NULL;
	*(uint64_t *)(play->log.block.data + play->hashes[45]) ^= 1;
	assert_int_equal(replay(play), -1);
	assert_int_equal(play->rig.replayer.divergence.event, 46);
}

TEST(a_program_that_uses_gs_or_odd_flags_stops_at_each_call)
{
	const struct rig_code codes[] = { backwards, reading_gs, writing_gs, clearing_gs,
					  through_gs };

	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		struct play *play __cleanup(cleanup_play) = record(codes[i]);

		assert_false(replay(play));
		rig_assert_state(&play->rig, &play->end);
		assert_in_range(play->rig.replayer.script.answered, 0, 1);
	}
}

/* These two write to the annex: up to the outbox, and into that. */
RIG_CODE(scribbling, "1: syscall; mov rdi, 0x3a5c72000000 + (96 << 20); mov ecx, 20480; "
		     "mov al, 0x55; rep stosb; jmp 1b");
RIG_CODE(forging, "1: syscall; mov rdi, 0x3a5c72000000 + (96 << 20) + 4096 + 16384; "
		  "mov ecx, 4096; mov al, 0x55; rep stosb; jmp 1b");

TEST(a_program_that_overwrites_the_frame_skips_no_comparison)
{
	struct play *play __cleanup(cleanup_play) = record(scribbling);

	assert_replays(play, CALLS - 1);
	assert_diverges(play, 50, play->points[50], 0, "r15");
}

TEST(output_that_is_changed_in_the_outbox_is_not_shown)
{
	struct play *play __cleanup(cleanup_play) = record(forging);

	assert_int_equal(replay(play), -1);
	assert_contains(play->rig.error.message, "not the recorded ones");
	assert_int_equal(play->shown.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_are_answered_in_the_tracee),
		cmocka_unit_test(a_script_goes_on_after_a_stop),
		cmocka_unit_test(every_register_is_compared),
		cmocka_unit_test(sent_bytes_are_compared_even_if_they_are_not_shown),
		cmocka_unit_test(a_program_that_uses_gs_or_odd_flags_stops_at_each_call),
		cmocka_unit_test(a_program_that_overwrites_the_frame_skips_no_comparison),
		cmocka_unit_test(output_that_is_changed_in_the_outbox_is_not_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
