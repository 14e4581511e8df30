// SPDX-License-Identifier: GPL-2.0-or-later
#include "text.h"

#include <locale.h>
#include <sys/mman.h>
#include <wchar.h>
#include <wctype.h>

#include "support/random.h"
#include "support/unit.h"

#define TEXT_SIZE 64
#define ESCAPED_SIZE (4 * TEXT_SIZE + 8)
#define WORDS 500

/* Bytes alone would rarely make up a character, let alone a harmful one. */
static void random_text(uint64_t *seed, char text[TEXT_SIZE])
{
	static const char *const pieces[] = {
		"a",
		"7",
		" ",
		"'",
		"\"",
		"\\",
		"$",
		"`",
		"*",
		"~",
		"\n",
		"\t",
		"\r",
		"\033[",
		"\x7f",
		"\xc2\x9b",
		"\xc3\xa9",
		"\xe2\x80\xae",
		"\xe2\x81\xa6",
		"\xe6\x97\xa5",
		"\xf0\x9f\x98\x80",
		"\xf0\x9f",
		"\xc0\x9b",
		"\xed\xa0\x80",
		"\xff",
	};

	*text = '\0';
	for (size_t left = random_below(seed, TEXT_SIZE / 4); left; left--) {
		char byte[2] = { 1 + random_below(seed, 255) };

		text = stpcpy(text, random_below(seed, 4) ?
					    pieces[random_below(seed, ARRAY_SIZE(pieces))] :
					    byte);
	}
}

static void escape(char escaped[ESCAPED_SIZE], const char *text, size_t cut, bool keeps_layout)
{
	struct escaper escaper = { .keeps_layout = keeps_layout };
	FILE *stream = fmemopen(escaped, ESCAPED_SIZE, "w");

	*escaped = '\0';
	escaper_put(&escaper, stream, text, cut);
	escaper_put(&escaper, stream, text + cut, strlen(text + cut));
	escaper_finish(&escaper, stream);
	fclose(stream);
}

/* The C library is the judge of what is UTF-8, and of what is a control character. */
static void assert_harmless(const char *text)
{
	wchar_t wide[ESCAPED_SIZE];

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	assert_in_range(mbstowcs(wide, text, ARRAY_SIZE(wide)), 0, ARRAY_SIZE(wide) - 1);
	for (const wchar_t *next = wide; *next; next++)
		assert_false(iswcntrl(*next) || *next == 0x202e || *next == 0x2066);
}

TEST(any_bytes_cut_anywhere_give_the_same_harmless_text)
{
	char text[TEXT_SIZE], whole[ESCAPED_SIZE], parted[ESCAPED_SIZE];
	uint64_t seed = 1;

	for (int i = 0; i < 1000; i++) {
		random_text(&seed, text);
		escape(whole, text, 0, false);
		assert_harmless(whole);
		for (size_t cut = 1; cut <= strlen(text); cut++) {
			escape(parted, text, cut, false);
			assert_string_equal(parted, whole);
		}
	}
}

TEST(only_harmful_bytes_are_escaped)
{
	char escaped[ESCAPED_SIZE];

	escape(escaped, "\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80", 1, false);
	assert_string_equal(escaped, "\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80");
	escape(escaped, "\t\r\n\033", 0, false);
	assert_string_equal(escaped, "\\x09\\x0d\\x0a\\x1b");
	escape(escaped, "\t\r\n\033", 0, true);
	assert_string_equal(escaped, "\t\\x0d\n\\x1b");
	escape(escaped, "x\xe6\x97", 0, true);
	assert_string_equal(escaped, "x\\xe6\\x97");
}

TEST(bash_reads_shell_words_back)
{
	char *word __cleanup_free = NULL;
	static char words[WORDS][TEXT_SIZE];
	int fd = memfd_create("script", 0);
	FILE *script = fdopen(fd, "w"), *answer;
	char text[ESCAPED_SIZE];
	uint64_t seed = 2;
	size_t room = 0;

	fputs("printf '%s\\0'", script);
	for (size_t i = 0; i < WORDS; i++) {
		FILE *stream = fmemopen(text, sizeof(text), "w");

		random_text(&seed, words[i]);
		print_shell_word(stream, words[i]);
		fclose(stream);
		assert_harmless(text);
		fprintf(script, " %s", text);
	}
	fflush(script);
	snprintf(text, sizeof(text), "bash /proc/self/fd/%d", fd);
	answer = popen(text, "r");
	for (size_t i = 0; i < WORDS; i++) {
		assert_true(getdelim(&word, &room, '\0', answer) > 0);
		assert_string_equal(word, words[i]);
	}
	assert_int_equal(fgetc(answer), EOF);
	assert_int_equal(pclose(answer), 0);
	fclose(script);
}

TEST(valid_utf8_changes_only_what_is_not)
{
	uint64_t seed = 3;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int i = 0; i < 2000; i++) {
		char text[TEXT_SIZE], *valid;

		random_text(&seed, text);
		valid = valid_utf8(text);
		assert_int_not_equal(mbstowcs(NULL, valid, 0), -1);
		if (mbstowcs(NULL, text, 0) != (size_t)-1)
			assert_string_equal(valid, text);
		else
			assert_contains(valid, "\xef\xbf\xbd");
		free(valid);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_cut_anywhere_give_the_same_harmless_text),
		cmocka_unit_test(only_harmful_bytes_are_escaped),
		cmocka_unit_test(bash_reads_shell_words_back),
		cmocka_unit_test(valid_utf8_changes_only_what_is_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
