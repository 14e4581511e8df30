// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "calls/format.h"
#include "epoch/log.h"
#include "support/unit.h"

#define BUFFER 0x1000

static struct rrctl_error error;
static char text[1024];

static int note(void *context __attribute__((__unused__)), const struct rrctl_event *event)
{
	struct rrctl_line line __cleanup(rrctl_line_deinit) = { .string_max = 32 };
	size_t used = strlen(text);

	assert_false(rrctl_line_format(&line, event, &error));
	snprintf(text + used, sizeof(text) - used, "%u %.*s\n", event->tid, (int)line.text.size,
		 (char *)line.text.data);
	return 0;
}

static struct rrctl_walk begin(void)
{
	static struct rrctl_recording recording = { .source.path = "sample" };
	static const struct rrctl_process process = { .pid = 1 };

	text[0] = '\0';
	return (struct rrctl_walk){ .recording = &recording,
				    .process = &process,
				    .meet = note,
				    .error = &error };
}

static int try_feed(struct rrctl_walk *walk, uint8_t type, uint32_t arg, const void *head,
		    size_t size, const char *rest)
{
	struct {
		struct rrctl_record record;
		char body[128];
	} __attribute__((__aligned__(8)))
	whole = { { type, 0, sizeof(whole.record) + size + strlen(rest), arg }, {} };

	memcpy(mempcpy(whole.body, head, size), rest, strlen(rest) + 1);
	assert_true(rrctl_record_is_valid(&whole.record));
	return rrctl_walk_record(walk, &whole.record);
}

#define feed(...) assert_false(try_feed(__VA_ARGS__))
#define CALL_REGS (BIT(RRCTL_RAX) | BIT(RRCTL_RDX) | BIT(RRCTL_RSI) | BIT(RRCTL_RDI))

static void enter(struct rrctl_walk *walk, uint64_t nr, uint64_t fd)
{
	feed(walk, RRCTL_LOG_POINT, CALL_REGS, (uint64_t[]){ 0, nr, 9, BUFFER, fd }, 40, "");
}

static void leave(struct rrctl_walk *walk, uint64_t result)
{
	feed(walk, RRCTL_LOG_REGS, BIT(RRCTL_RAX), &result, sizeof(result), "");
}

static void portray(struct rrctl_walk *walk, int fd, const char *name)
{
	struct rrctl_descriptor about = { .mode = S_IFREG, .name_size = strlen(name) };

	feed(walk, RRCTL_LOG_DESCRIPTOR, fd, &about, sizeof(about), name);
}

static void store(struct rrctl_walk *walk, const char *bytes)
{
	feed(walk, RRCTL_LOG_WRITE, 0, &(uint64_t){ BUFFER }, 8, bytes);
}

TEST(a_waiting_call_keeps_its_file_and_its_bytes_while_others_run)
{
	struct rrctl_walk walk __cleanup_walk = begin();

	feed(&walk, RRCTL_LOG_SPAWN, 1, "", 0, "");
	enter(&walk, SYS_read, 3);
	portray(&walk, 3, "/old");
	feed(&walk, RRCTL_LOG_SPAWN, 2, "", 0, "");
	enter(&walk, SYS_read, 3);
	portray(&walk, 3, "/new");
	store(&walk, "two");
	leave(&walk, 3);
	enter(&walk, SYS_fsync, 3);
	feed(&walk, RRCTL_LOG_THREAD, 1, "", 0, "");
	store(&walk, "one");
	leave(&walk, 3);
	assert_false(rrctl_walk_end(&walk));
	assert_string_equal(text, "2 read(3</new>, \"two\", 9) = 3\n"
				  "1 read(3</old>, \"one\", 9) = 3\n"
				  "2 fsync(3</new>) = ?\n");
}

TEST(a_result_needs_no_record_and_bytes_are_never_borrowed_from_another_call)
{
	struct rrctl_walk walk __cleanup_walk = begin();

	feed(&walk, RRCTL_LOG_SPAWN, 1, "", 0, "");
	enter(&walk, SYS_read, 0);
	store(&walk, "stale");
	enter(&walk, SYS_read, 0);
	leave(&walk, 5);
	assert_string_equal(text, "1 read(0, \"\", 9) = 0\n1 read(0, 0x1000, 9) = 5\n");
}

TEST(an_event_without_a_thread_is_refused)
{
	struct rrctl_walk walk __cleanup_walk = begin();

	feed(&walk, RRCTL_LOG_SPAWN, 1, "", 0, "");
	feed(&walk, RRCTL_LOG_EXIT, 0, "", 0, "");
	store(&walk, "lost");
	assert_true(try_feed(&walk, RRCTL_LOG_POINT, 0, &(uint64_t){ 0 }, 8, ""));
	assert_contains(error.message, "a thread that does not exist");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_waiting_call_keeps_its_file_and_its_bytes_while_others_run),
		cmocka_unit_test(
			a_result_needs_no_record_and_bytes_are_never_borrowed_from_another_call),
		cmocka_unit_test(an_event_without_a_thread_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
