// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/socket.h>

#include "debug/cursor.h"
#include "gdb/registers.h"
#include "gdb/wire.h"
#include "support/random.h"
#include "support/unit.h"

static struct rrctl_error error;

struct pair {
	struct rrctl_wire ends[2];
};

static struct pair pair_init(void)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	return (struct pair){ { { .fd = fds[0], .error = &error, .skips_acks = true },
				{ .fd = fds[1], .error = &error, .skips_acks = true } } };
}

static void pair_deinit(struct pair *pair)
{
	for (int i = 0; i < 2; i++) {
		close(pair->ends[i].fd);
		rrctl_wire_deinit(&pair->ends[i]);
	}
}

TEST(any_bytes_cross_the_wire_escaped_or_in_hex)
{
	struct pair pair __cleanup(pair_deinit) = pair_init();
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		size_t size = random_below(&seed, 300);
		uint8_t sent[300], got[300];
		const char *text;

		random_fill(&seed, sent, size);
		rrctl_wire_hex(&pair.ends[0], sent, size);
		rrctl_wire_binary(&pair.ends[0], sent, size);
		rrctl_wire_send(&pair.ends[0]);
		assert_true(rrctl_wire_receive(&pair.ends[1]));
		text = pair.ends[1].packet.data;
		assert_true(rrctl_parse_bytes(&text, got, size));
		assert_memory_equal(got, sent, size);
		for (size_t i = 0; i < size; i++, text++) {
			assert_int_not_equal(*text, '*');
			assert_int_equal((uint8_t)(*text == '}' ? *++text ^ 0x20 : *text), sent[i]);
		}
		assert_ptr_equal(text, pair.ends[1].packet.data + pair.ends[1].packet.size);
	}
}

TEST(noise_and_damaged_packets_are_passed_over)
{
	struct pair pair __cleanup(pair_deinit) = pair_init();
	static const char input[] = "+junk$g#00$g#zz$g#67$unfinished";
	char acks[4] = "";

	pair.ends[1].skips_acks = false;
	assert_int_equal(write(pair.ends[0].fd, input, strlen(input)), strlen(input));
	shutdown(pair.ends[0].fd, SHUT_WR);
	assert_true(rrctl_wire_receive(&pair.ends[1]));
	assert_string_equal(pair.ends[1].packet.data, "g");
	assert_int_equal(read(pair.ends[0].fd, acks, 3), 3);
	assert_string_equal(acks, "--+");
	assert_false(rrctl_wire_receive(&pair.ends[1]));
	assert_false(pair.ends[1].has_failed);
}

TEST(a_number_is_whole_or_refused)
{
	static const char *const bad[] = { "", ",", "1", "1g,", "-1,", "10000000000000000," };
	const char *text = "ffffffffffffffff,A";
	uint64_t number;

	assert_true(rrctl_parse_number(&text, ',', &number) && number == UINT64_MAX);
	assert_true(rrctl_parse_number(&text, '\0', &number) && number == 10 && !*text);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		text = bad[i];
		assert_false(rrctl_parse_number(&text, ',', &number));
	}
}

/* The image is no larger than the layout says, so ASan sees any register that lies outside. */
TEST(registers_stay_within_any_layout_and_keep_their_values)
{
	static const uint32_t sizes[] = { [2] = 256, [5] = 64, [6] = 512, [7] = 1024, [9] = 8 };
	uint64_t seed = 2;
	size_t most = 0;

	for (int round = 0; round < 200; round++) {
		struct rrctl_xsave_layout layout = { .components = 3,
						     .size = RRCTL_XSAVE_HEADER_END };
		struct rrctl_registers registers;
		struct rrctl_thread thread = {};

		for (size_t i = 2; i < ARRAY_SIZE(sizes); i++) {
			if (!sizes[i] || !random_below(&seed, 8))
				continue;
			layout.components |= BIT(i);
			layout.offsets[i] = layout.size;
			layout.sizes[i] = random_below(&seed, 8) ? sizes[i] : sizes[i] / 4;
			layout.size += layout.sizes[i];
		}
		thread.xsave = malloc(layout.size);
		random_fill(&seed, thread.xsave, layout.size);
		rrctl_registers_init(&registers, &layout);
		most = max_u64(most, registers.count);
		for (size_t i = 0; i < registers.count; i++) {
			uint8_t value[RRCTL_REGISTER_BYTES_MAX], again[sizeof(value)];

			rrctl_registers_get(&registers, i, &thread, value);
			if (registers.list[i].size >= 16)
				random_fill(&seed, value, sizeof(value));
			rrctl_registers_set(&registers, i, &thread, value);
			rrctl_registers_get(&registers, i, &thread, again);
			assert_memory_equal(again, value, registers.list[i].size);
		}
		free(thread.xsave);
	}
	assert_in_range(most, 140, RRCTL_REGISTERS_MAX);
}

TEST(watches_fit_four_aligned_words)
{
	assert_true(rrctl_watches_fit(&(struct rrctl_watch){ .addr = 0x1000, .size = 32 }, 1));
	assert_false(rrctl_watches_fit(&(struct rrctl_watch){ .addr = 0x1000, .size = 33 }, 1));
	assert_false(rrctl_watches_fit(&(struct rrctl_watch){ .addr = 0x1001, .size = 32 }, 1));
	assert_false(rrctl_watches_fit(&(struct rrctl_watch){ .addr = -4ULL, .size = 8 }, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_cross_the_wire_escaped_or_in_hex),
		cmocka_unit_test(noise_and_damaged_packets_are_passed_over),
		cmocka_unit_test(a_number_is_whole_or_refused),
		cmocka_unit_test(registers_stay_within_any_layout_and_keep_their_values),
		cmocka_unit_test(watches_fit_four_aligned_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
