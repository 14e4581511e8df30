// SPDX-License-Identifier: GPL-2.0-or-later
/* sites.c - RDRAND is found in a file's code, wherever it lies, and nowhere else. */
#include "replay/sites.h"

#include <elf.h>
#include <linux/rrctl.h>
#include <sys/mman.h>

#include "support/random.h"
#include "support/unit.h"

#define CODE 4096
#define CODE_END (CODE + 2 * RRCTL_SITES_WINDOW_BYTES + 3)
#define NOP 0x90

static const uint8_t rdrand[] = { 0x0f, 0xc7, 0xf0 }, rdpid[] = { 0xf3, 0x0f, 0xc7, 0xf8 };
static const uint8_t immediate[] = { 0xb8, 0x0f, 0xc7, 0xf0, NOP };
static uint64_t found[8];

static union {
	struct {
		Elf64_Ehdr head;
		Elf64_Phdr segments[3];
	};
	uint8_t bytes[CODE_END + CODE];
} image;

/* Code, a part of that once more, and data. */
static void reset(void)
{
	memset(&image, NOP, sizeof(image));
	image.head = (Elf64_Ehdr){
		.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_machine = EM_X86_64,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = ARRAY_SIZE(image.segments),
	};
	image.segments[0] = (Elf64_Phdr){ PT_LOAD, PF_X, 2UL * CODE, .p_filesz = CODE };
	image.segments[1] = (Elf64_Phdr){ PT_LOAD, PF_X, CODE, .p_filesz = CODE_END - CODE };
	image.segments[2] = (Elf64_Phdr){ PT_LOAD, PF_R, CODE_END, .p_filesz = CODE };
}

static size_t find(size_t size, size_t room)
{
	int fd __cleanup_close = memfd_create("image", MFD_CLOEXEC);

	assert_int_equal(write(fd, &image, size), size);
	return rrctl_sites_find(NULL, fd, found, room);
}

TEST(only_instructions_in_code_are_found_and_each_once)
{
	reset();
	memcpy(image.bytes + CODE / 2, rdrand, sizeof(rdrand));
	memcpy(image.bytes + CODE, rdrand, sizeof(rdrand));
	memcpy(image.bytes + CODE + 1000, immediate, sizeof(immediate));
	memcpy(image.bytes + CODE + 5000, rdpid, sizeof(rdpid));
	memcpy(image.bytes + CODE_END - sizeof(rdrand), rdrand, sizeof(rdrand));
	memcpy(image.bytes + CODE_END + 1000, rdrand, sizeof(rdrand));
	assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 3);
	assert_int_equal(found[0], CODE);
	assert_int_equal(found[1], CODE + 5001);
	assert_int_equal(found[2], CODE_END - sizeof(rdrand));

	assert_int_equal(find(sizeof(image), 1), 1);
	assert_int_equal(find(CODE_END - 1, ARRAY_SIZE(found)), 2);
	assert_int_equal(find(0, ARRAY_SIZE(found)), 0);
	image.head.e_machine = EM_AARCH64;
	assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 0);
	image.head.e_machine = EM_X86_64;
	image.bytes[0] = '#';
	assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 0);
}

TEST(no_site_is_lost_between_two_words_or_windows)
{
	for (size_t shift = 0; shift < 20; shift++) {
		size_t at = CODE + RRCTL_SITES_WINDOW_BYTES - 10 + shift;

		reset();
		memcpy(image.bytes + at, rdrand, sizeof(rdrand));
		memcpy(image.bytes + at + sizeof(rdrand), rdrand, sizeof(rdrand));
		assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 2);
		assert_int_equal(found[0], at);
		assert_int_equal(found[1], at + sizeof(rdrand));
	}
}

TEST(an_xsave_is_reported_unless_its_mask_lacks_pkru)
{
	static const uint8_t saves[][3] = { { 0x0f, 0xae, 0x27 },
					    { 0x0f, 0xae, 0x37 },
					    { 0x0f, 0xc7, 0x27 } };
	static const uint8_t linkers_mask[] = { 0xb8, 0xee, 0, 0, 0, 0x31, 0xd2 };
	static const uint8_t stmxcsr[] = { 0x0f, 0xae, 0x1f };

	for (size_t i = 0; i < ARRAY_SIZE(saves); i++) {
		reset();
		memcpy(image.bytes + CODE + 500, stmxcsr, sizeof(stmxcsr));
		memcpy(image.bytes + CODE + 1000 + i, saves[i], sizeof(saves[i]));
		assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 1);
		assert_int_equal(found[0], RRCTL_SITE_SEES_KEYS);
		memcpy(image.bytes + CODE + 929, linkers_mask, sizeof(linkers_mask));
		assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 0);
		image.bytes[CODE + 931] = 2;
		assert_int_equal(find(sizeof(image), ARRAY_SIZE(found)), 1);
	}
}

TEST(damaged_headers_invent_no_site)
{
	uint64_t seed = 1;

	for (int i = 0; i < 200; i++) {
		size_t word =
			random_below(&seed, (sizeof(image.head) + sizeof(image.segments)) / 8);
		uint64_t shift = random_below(&seed, 64), value = random_next(&seed) >> shift;
		size_t count;

		reset();
		memcpy(image.bytes + CODE + 5000, rdrand, sizeof(rdrand));
		memcpy(image.bytes + 8 * word, &value, sizeof(value));
		count = find(sizeof(image), ARRAY_SIZE(found));
		assert_true(!count || (count == 1 && found[0] == CODE + 5000));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_instructions_in_code_are_found_and_each_once),
		cmocka_unit_test(no_site_is_lost_between_two_words_or_windows),
		cmocka_unit_test(an_xsave_is_reported_unless_its_mask_lacks_pkru),
		cmocka_unit_test(damaged_headers_invent_no_site),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
