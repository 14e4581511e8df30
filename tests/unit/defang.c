// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>

#include "support/random.h"
#include "support/unit.h"
#include "symbols/image.h"

struct file {
	Elf64_Ehdr head;
	Elf64_Shdr sections[3];
	char section_names[64];
	char names[RRCTL_PAGE_SIZE - 320];
};

static const struct file sample = {
	.head = { .e_shoff = offsetof(struct file, sections),
		  .e_shentsize = sizeof(Elf64_Shdr),
		  .e_shnum = 3,
		  .e_shstrndx = 1 },
	.sections = { {},
		      { .sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct file, section_names),
			.sh_size = 64 },
		      { .sh_type = SHT_STRTAB,
			.sh_offset = offsetof(struct file, names),
			.sh_size = 64 } },
	.section_names = ".text .debug_gdb_scripts .gnu_debuglink",
	.names = "main\x1b[31m \xc2\x9b caf\xc3\xa9",
};

static struct file defang(struct file file, bool is_whole)
{
	int fd __cleanup_close = memfd_create("elf", 0);

	assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
	assert_true(rrctl_defang(fd, sizeof(file), is_whole));
	assert_int_equal(pread(fd, &file, sizeof(file), 0), sizeof(file));
	return file;
}

TEST(scripts_links_and_escapes_go_and_the_rest_stays)
{
	struct file file = defang(sample, true);

	assert_string_equal(file.section_names, ".text ._ebug_gdb_scripts ._nu_debuglink");
	assert_string_equal(file.names, "main?[31m ?? caf\xc3\xa9");
	assert_int_equal(file.head.e_shnum, 3);
	assert_int_equal(defang(sample, false).head.e_shnum, 0);
}

TEST(a_damaged_file_keeps_no_section_that_names_a_script)
{
	uint64_t seed = 1, kept = 0;

	for (int round = 0; round < 2000; round++) {
		struct file file = sample;
		const Elf64_Shdr *names;

		for (int i = 0; i < 4; i++)
			((uint8_t *)&file)[random_below(&seed, offsetof(struct file, names))] =
				random_next(&seed);
		file = defang(file, true);
		if (!file.head.e_shnum || file.head.e_shoff != sample.head.e_shoff)
			continue;
		names = (void *)&file + file.head.e_shoff + file.head.e_shstrndx * sizeof(*names);
		assert_null(memmem((void *)&file + names->sh_offset, names->sh_size,
				   "debug_gdb_scripts", strlen("debug_gdb_scripts")));
		kept++;
	}
	assert_in_range(kept, 100, 1900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scripts_links_and_escapes_go_and_the_rest_stays),
		cmocka_unit_test(a_damaged_file_keeps_no_section_that_names_a_script),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
