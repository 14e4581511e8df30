// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/decode.h"

#include "support/random.h"
#include "support/unit.h"

#define ALL (RRCTL_SPECIAL_CPUID | RRCTL_SPECIAL_XSAVE | RRCTL_SPECIAL_RANDOM)
#define CODE(bytes) bytes, sizeof(bytes) - 1
#define NOWHERE SIZE_MAX
#define AROUND 80

struct instruction {
	const char *bytes;
	size_t size;
	unsigned int kind;
};

static const struct instruction ordinary[] = {
	{ CODE("\x55"), 0 },			 /* push rbp */
	{ CODE("\x31\xc0"), 0 },		 /* xor eax, eax */
	{ CODE("\x48\x89\xe5"), 0 },		 /* mov rbp, rsp */
	{ CODE("\x48\x8b\x44\x24\x08"), 0 },	 /* mov rax, [rsp + 8] */
	{ CODE("\xe8\x10\x02\x00\x00"), 0 },	 /* call */
	{ CODE("\x0f\x84\x80\x00\x00\x00"), 0 }, /* je */
	{ CODE("\xc5\xfe\x6f\x07"), 0 },	 /* vmovdqu ymm0, [rdi] */
	{ CODE("\xc3"), 0 },			 /* ret */
};

static const struct instruction special[] = {
	{ CODE("\x0f\xa2"), RRCTL_SPECIAL_CPUID },
	{ CODE("\x66\x0f\xa2"), RRCTL_SPECIAL_CPUID },
	{ CODE("\x0f\x01\xd0"), RRCTL_SPECIAL_XSAVE },	       /* xgetbv */
	{ CODE("\x0f\xae\x07"), RRCTL_SPECIAL_XSAVE },	       /* fxsave [rdi] */
	{ CODE("\x0f\xae\x64\x24\x40"), RRCTL_SPECIAL_XSAVE }, /* xsave [rsp + 64] */
	{ CODE("\x0f\xc7\x64\x24\x40"), RRCTL_SPECIAL_XSAVE }, /* xsavec [rsp + 64] */
	{ CODE("\x64\x49\x0f\xae\x28"), RRCTL_SPECIAL_XSAVE }, /* xrstor64 fs:[r8] */
	{ CODE("\x0f\xc7\xf0"), RRCTL_SPECIAL_RANDOM },	       /* rdrand eax */
	{ CODE("\x48\x0f\xc7\xf8"), RRCTL_SPECIAL_RANDOM },    /* rdseed rax */
	{ CODE("\xf3\x0f\xc7\xf8"), RRCTL_SPECIAL_RANDOM },    /* rdpid rax */
};

static uint8_t *add_ordinary(uint64_t *seed, uint8_t *next, size_t count)
{
	while (count--) {
		const struct instruction *one = &ordinary[random_below(seed, ARRAY_SIZE(ordinary))];

		next = mempcpy(next, one->bytes, one->size);
	}
	return next;
}

/* Puts @subject among ordinary code. Returns where, from its start, something was found. */
static size_t find_among(uint64_t *seed, const struct instruction *subject, size_t before,
			 size_t after, unsigned int wanted)
{
	uint8_t code[(2 * AROUND + 1) * ZYDIS_MAX_INSTRUCTION_LENGTH];
	uint8_t *place = add_ordinary(seed, code, before);
	size_t size =
		add_ordinary(seed, mempcpy(place, subject->bytes, subject->size), after) - code;
	/* Of the exact size, so that the sanitizer sees a read past either end. */
	uint8_t *exact __cleanup_free = memcpy(malloc(size), code, size);
	size_t start, at = rrctl_decode_find(exact, size, 0, size, wanted, &start);

	if (at == size)
		return NOWHERE;
	assert_int_equal(rrctl_decode_find(exact, size, at + 1, size, wanted, &at), size);
	return start - (place - code);
}

static void assert_all_found(size_t before, size_t after)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < 20 * ARRAY_SIZE(special); i++) {
		const struct instruction *subject = &special[i % ARRAY_SIZE(special)];

		if (find_among(&seed, subject, before, after, subject->kind))
			fail_msg("instruction %zu is not found", i % ARRAY_SIZE(special));
		assert_int_equal(find_among(&seed, subject, before, after, ALL & ~subject->kind),
				 NOWHERE);
	}
}

TEST(instructions_are_found_with_their_prefixes)
{
	assert_all_found(AROUND, AROUND);
}

TEST(instructions_are_found_at_the_start)
{
	assert_all_found(0, AROUND);
	assert_all_found(1, AROUND);
}

TEST(instructions_are_found_at_the_end)
{
	assert_all_found(AROUND, 1);
	assert_all_found(AROUND, 0);
}

TEST(the_same_bytes_in_other_instructions_are_not)
{
	static const struct instruction lookalikes[] = {
		{ CODE("\xb8\x0f\xa2\x00\x00"), 0 },			 /* mov eax, 0xa20f */
		{ CODE("\x48\xb8\x90\x90\x0f\xc7\xf0\x90\x90\x90"), 0 }, /* movabs */
		{ CODE("\xe8\x0f\x01\xd0\xff"), 0 },			 /* call */
		{ CODE("\x48\x8d\x05\x0f\xae\x27\x00"), 0 },		 /* lea */
		{ CODE("\x83\xe0\x0f\x01\xd0"), 0 }, /* and eax, 15; add eax, edx */
		{ CODE("\x0f\xae\x17"), 0 },	     /* ldmxcsr [rdi] */
		{ CODE("\x0f\xae\xe8"), 0 },	     /* lfence */
		{ CODE("\x66\x0f\xae\x37"), 0 },     /* clwb [rdi] */
		{ CODE("\x48\x0f\xc7\x0f"), 0 },     /* cmpxchg16b [rdi] */
	};
	uint64_t seed = 2;

	for (size_t i = 0; i < 20 * ARRAY_SIZE(lookalikes); i++)
		assert_int_equal(find_among(&seed, &lookalikes[i % ARRAY_SIZE(lookalikes)], AROUND,
					    AROUND, ALL),
				 NOWHERE);
}

/* As in the tables that cryptographic libraries keep among their code. */
TEST(nothing_is_found_in_random_data)
{
	static uint8_t data[4 << 20];
	uint64_t seed = 3;
	size_t start;

	random_fill(&seed, data, sizeof(data));
	assert_non_null(memmem(data, sizeof(data), "\x0f\xa2", 2));
	assert_int_equal(rrctl_decode_find(data, sizeof(data), 0, sizeof(data), ALL, &start),
			 sizeof(data));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_are_found_with_their_prefixes),
		cmocka_unit_test(instructions_are_found_at_the_start),
		cmocka_unit_test(instructions_are_found_at_the_end),
		cmocka_unit_test(the_same_bytes_in_other_instructions_are_not),
		cmocka_unit_test(nothing_is_found_in_random_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
