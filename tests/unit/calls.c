// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "calls/filter.h"
#include "calls/format.h"
#include "extract.h"
#include "support/random.h"
#include "support/unit.h"

#define BASE 0x1000
#define SPAN 256

static struct rrctl_error error;

static void fill(void *data, size_t size, uint64_t *seed)
{
	static const char nasty[] = "./.\033\n\"\\<>07\0\233\377";

	for (size_t i = 0; i < size; i++)
		((char *)data)[i] = nasty[random_below(seed, sizeof(nasty))];
}

static struct rrctl_portrait *random_portrait(uint64_t *seed)
{
	static const uint16_t modes[] = { S_IFREG, S_IFCHR, S_IFSOCK, S_IFSOCK };
	static const sa_family_t families[] = { AF_UNIX, AF_INET, AF_INET6, AF_PACKET };
	struct {
		struct rrctl_descriptor about;
		char rest[512];
	} body = { { .inode = random_below(seed, 3),
		     .mode = modes[random_below(seed, 4)],
		     .name_size = random_below(seed, 200),
		     .local_size = random_below(seed, 129),
		     .peer_size = random_below(seed, 129) },
		   {} };

	fill(body.rest, sizeof(body.rest), seed);
	memcpy(body.rest + body.about.name_size, &families[random_below(seed, 4)], 2);
	memcpy(body.rest + body.about.name_size + body.about.local_size,
	       &families[random_below(seed, 4)], 2);
	return rrctl_portrait_create(&body.about);
}

/* Often a pointer to one of the pieces, or a count that fits them. */
static uint64_t random_value(uint64_t *seed)
{
	switch (random_below(seed, 5)) {
	case 0:
		return random_below(seed, UINT64_MAX);
	case 1:
		return -random_below(seed, 600);
	case 2:
		return random_below(seed, 40);
	default:
		return BASE * (1 + random_below(seed, 4));
	}
}

static void add_random_pieces(struct rrctl_pieces *pieces, uint64_t *seed)
{
	for (uint64_t addr = BASE; addr <= 4 * BASE; addr += BASE) {
		uint64_t words[SPAN / 4];

		fill(words, sizeof(words), seed);
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = random_below(seed, 4) ? random_value(seed) : words[i];
		assert_false(rrctl_pieces_add(pieces, addr, words,
					      1 + random_below(seed, sizeof(words)), &error));
	}
}

static void assert_harmless_names(const struct rrctl_traffic *traffic)
{
	for (size_t i = 0; i < rrctl_traffic_count(traffic); i++) {
		struct file_name name = extract_name(rrctl_traffic_at(traffic, i), RRCTL_SENT);

		assert_int_equal(strtoul(name.text, NULL, 10), i + 1);
		assert_null(strstr(name.text, ".."));
		for (const char *next = name.text; *next; next++)
			assert_true(isalnum(*next) || strchr("._-", *next));
	}
}

TEST(any_call_with_any_memory_is_printable_and_makes_harmless_file_names)
{
	struct rrctl_line line __cleanup(rrctl_line_deinit) = { .string_max = 32 };
	struct rrctl_traffic traffic __cleanup(rrctl_traffic_deinit) = { .error = &error };
	const struct rrctl_walk walk = {};
	uint64_t seed = 1;

	for (int round = 0; round < 20 * RRCTL_CALLS_MAX; round++) {
		struct rrctl_call call = { .nr = round % RRCTL_CALLS_MAX, .has_result = round % 7 };
		struct rrctl_event event = { .call = &call, .walk = &walk };
		struct rrctl_portrait *portrait = random_portrait(&seed);

		call.result = call.has_result ? random_value(&seed) : 0;
		for (int i = 0; i < RRCTL_ARGUMENTS; i++) {
			call.args[i] = random_value(&seed);
			call.files[i] = random_below(&seed, 4) ? portrait : NULL;
		}
		add_random_pieces(&call.given, &seed);
		add_random_pieces(&call.written, &seed);
		assert_false(rrctl_line_format(&line, &event, &error));
		for (size_t i = 0; i < line.text.size; i++)
			assert_in_range(((char *)line.text.data)[i], ' ', '~');
		assert_false(rrctl_traffic_meet(&traffic, &event));
		rrctl_pieces_deinit(&call.given);
		rrctl_pieces_deinit(&call.written);
		rrctl_portrait_put(portrait);
	}
	assert_true(rrctl_traffic_count(&traffic) > 100);
	assert_harmless_names(&traffic);
}

static size_t unescape(const char *text, size_t size, char *bytes)
{
	static const char letters[] = "\"\\tnvfr";
	const char *end = text + size;
	size_t count = 0;

	for (; text < end; count++) {
		bytes[count] = *text++;
		if (bytes[count] != '\\')
			continue;
		if (!isdigit(*text)) {
			bytes[count] = "\"\\\t\n\v\f\r"[strchr(letters, *text++) - letters];
			continue;
		}
		bytes[count] = 0;
		for (int i = 0; i < 3 && text < end && *text >= '0' && *text <= '7'; i++)
			bytes[count] = bytes[count] * 8 + (*text++ - '0');
	}
	return count;
}

TEST(an_escaped_string_reads_back_as_in_c)
{
	uint64_t seed = 2;

	for (int round = 0; round < 2000; round++) {
		struct rrctl_line line __cleanup(rrctl_line_deinit) = { .error = &error };
		char bytes[16], again[4 * sizeof(bytes)];

		fill(bytes, sizeof(bytes), &seed);
		bytes[0] = round;
		rrctl_put_escaped(&line, bytes, sizeof(bytes), "<>");
		assert_null(memchr(line.text.data, '>', line.text.size));
		assert_int_equal(unescape(line.text.data, line.text.size, again), sizeof(bytes));
		assert_memory_equal(bytes, again, sizeof(bytes));
	}
}

TEST(pieces_read_as_memory_would_up_to_the_first_hole)
{
	uint64_t seed = 3;

	for (int round = 0; round < 2000; round++) {
		struct rrctl_pieces pieces __cleanup(rrctl_pieces_deinit) = {};
		size_t end = 0, from = random_below(&seed, 40), known;
		char memory[SPAN], read[SPAN];

		for (int i = 0; i < 6; i++) {
			size_t at = random_below(&seed, end + 1),
			       size = 1 + random_below(&seed, 30);

			fill(memory + at, size, &seed);
			assert_false(
				rrctl_pieces_extend(&pieces, BASE + at, memory + at, size, &error));
			end = max_u64(end, at + size);
		}
		assert_false(rrctl_pieces_add(&pieces, BASE + end + 41, "x", 1, &error));
		known = rrctl_pieces_read(&pieces, BASE + from, read, sizeof(read));
		assert_int_equal(known, end - min_u64(from, end));
		assert_memory_equal(read, memory + from, known);
	}
}

static bool picks(const char *text, uint32_t nr)
{
	struct rrctl_filter filter;

	assert_false(rrctl_filter_parse(&filter, text, &error));
	return rrctl_filter_has(&filter, nr);
}

TEST(sets_of_calls)
{
	struct rrctl_filter filter;

	assert_true(picks("read,%network", SYS_read) && picks("read,%network", SYS_accept4));
	assert_false(picks("read,%network", SYS_readv) || picks("none", SYS_read));
	assert_true(picks("%file", SYS_execve) && picks("desc", SYS_pipe) &&
		    picks("/^wr", SYS_writev));
	assert_true(picks("!read,write", SYS_close) && picks("!read", UINT32_MAX));
	assert_false(picks("!read,write", SYS_write) || picks("%file,?nothing", SYS_read));
	assert_true(picks("all", UINT32_MAX));
	assert_true(rrctl_filter_parse(&filter, "read,", &error));
	assert_true(rrctl_filter_parse(&filter, "/(", &error));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			any_call_with_any_memory_is_printable_and_makes_harmless_file_names),
		cmocka_unit_test(an_escaped_string_reads_back_as_in_c),
		cmocka_unit_test(pieces_read_as_memory_would_up_to_the_first_hole),
		cmocka_unit_test(sets_of_calls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
