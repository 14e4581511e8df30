// SPDX-License-Identifier: GPL-2.0-or-later
/* defang.c - makes a recording's ELF file fit for libdw and gdb: no scripts, links or escapes. */
#include <sys/mman.h>

#include "symbols/image.h"

/* They make a reader run a script, or open a file that the recording names. */
static const char *const unwanted[] = { "debug_gdb_scripts", "gnu_debuglink", "gnu_debugaltlink",
					"debug_sup" };

struct file {
	uint8_t *bytes;
	size_t size;
};

static bool get_section(struct file file, size_t index, Elf64_Shdr *section)
{
	const Elf64_Ehdr *head = (const void *)file.bytes;

	if (index >= head->e_shnum || head->e_shentsize != sizeof(*section) ||
	    head->e_shoff > file.size || (index + 1) * sizeof(*section) > file.size - head->e_shoff)
		return false;
	memcpy(section, file.bytes + head->e_shoff + index * sizeof(*section), sizeof(*section));
	return section->sh_type == SHT_NOBITS ||
	       (section->sh_offset <= file.size &&
		section->sh_size <= file.size - section->sh_offset);
}

static bool has_names(const Elf64_Shdr *section)
{
	return !(section->sh_flags & SHF_COMPRESSED) &&
	       (section->sh_type == SHT_STRTAB ||
		(section->sh_type == SHT_PROGBITS &&
		 (section->sh_flags & (SHF_STRINGS | SHF_ALLOC)) == SHF_STRINGS));
}

/* Control characters, also the second set as UTF-8 has it. */
static void scrub(uint8_t *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == 0xc2 && i + 1 < size && (text[i + 1] & 0xe0) == 0x80)
			text[i] = text[i + 1] = '?';
		else if (text[i] && text[i] != '\t' && (text[i] < ' ' || text[i] == 0x7f))
			text[i] = '?';
	}
}

static bool scrub_names(struct file file)
{
	size_t count = ((const Elf64_Ehdr *)file.bytes)->e_shnum, scrubbed = 0;
	Elf64_Shdr section;

	for (size_t i = 0; i < count; i++) {
		if (!get_section(file, i, &section))
			return false;
		if (!has_names(&section))
			continue;
		scrubbed += section.sh_size;
		if (scrubbed > file.size)
			return false;
		scrub(file.bytes + section.sh_offset, section.sh_size);
	}
	return true;
}

/* Returns how many names it has changed, or -1. */
static int rename_unwanted(struct file file)
{
	Elf64_Shdr names;
	int changed = 0;

	if (!get_section(file, ((const Elf64_Ehdr *)file.bytes)->e_shstrndx, &names) ||
	    !has_names(&names))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++) {
		uint8_t *found = file.bytes + names.sh_offset, *end = found + names.sh_size;

		for (; (found = memmem(found, end - found, unwanted[i], strlen(unwanted[i])));
		     changed++)
			*found = '_';
	}
	return changed;
}

/*
 * Changes the file of @size bytes, at least a page. Unless it @is_whole and its sections are in
 * order, it is left without any, and readers go by its segments.
 */
bool rrctl_defang(int fd, size_t size, bool is_whole)
{
	struct file file = { mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), size };
	Elf64_Ehdr *head = (void *)file.bytes;

	if (file.bytes == MAP_FAILED)
		return false;
	/* A second pass finds something only if the names overlap what describes them. */
	if (!is_whole || !scrub_names(file) || rename_unwanted(file) < 0 || rename_unwanted(file)) {
		head->e_shoff = 0;
		head->e_shnum = 0;
		head->e_shstrndx = 0;
	}
	munmap(file.bytes, size);
	return true;
}
