// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sites.c - finds RDRAND, RDSEED and RDPID in the code of an ELF file, while a process waits; and
 * whether any XSAVE there may store PKRU.
 */
#include "replay/sites.h"

#include <gelf.h>
#include <linux/rrctl.h>

#include "replay/decode.h"
#include "util/buffer.h"
#include "util/io.h"

#define CODE_BYTES_MAX (1ULL << 30)
/* The decoder may want a whole run of instructions after a site. */
#define MARGIN (4UL * RRCTL_DECODE_CONTEXT)
#define MASK_DISTANCE_MAX 96
#define PKRU_COMPONENT BIT(9)
#define WORD sizeof(uint64_t)
#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

struct segment {
	uint64_t start;
	uint64_t end;
};

struct search {
	int fd;
	uint8_t *code;
	uint64_t done; /* no offset below this is searched again */
	uint64_t bytes_left;
	uint64_t *offsets;
	size_t count;
	size_t room;
	bool sees_keys;
};

static uint64_t has_zero_byte(uint64_t word)
{
	return (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
}

/* Whether 0f c7 or 0f ae begins in this word. The first byte alone is too common to stop at. */
static bool has_opcode(const uint8_t *code)
{
	uint64_t first, second;

	memcpy(&first, code, WORD);
	memcpy(&second, code + 1, WORD);
	first ^= EACH_BYTE(0x0f);
	return has_zero_byte(first | (second ^ EACH_BYTE(0xc7))) |
	       has_zero_byte(first | (second ^ EACH_BYTE(0xae)));
}

/* XSAVE, XSAVEOPT or XSAVEC. */
static bool has_saving_opcode(const uint8_t *code)
{
	unsigned int extension = (code[2] >> 3) % 8;

	return code[0] == 0x0f && code[2] < 0xc0 &&
	       (code[1] == 0xae ? extension == 4 || extension == 6 :
				  code[1] == 0xc7 && extension == 4);
}

/* As in the dynamic linker: "mov $MASK, %eax; xor %edx, %edx" shortly before @at. */
static bool leaves_keys_out(const uint8_t *code, size_t at)
{
	for (size_t distance = 7; distance <= min_u64(at, MASK_DISTANCE_MAX); distance++) {
		const uint8_t *load = code + at - distance;
		uint32_t mask;

		memcpy(&mask, load + 1, sizeof(mask));
		if (load[0] == 0xb8 && load[5] == 0x31 && load[6] == 0xd2)
			return !(mask & PKRU_COMPONENT);
	}
	return false;
}

static bool sees_keys(const uint8_t *code, size_t size, size_t at, size_t to)
{
	size_t start;

	for (; at < to; at++) {
		if (has_saving_opcode(code + at) && !leaves_keys_out(code, at) &&
		    rrctl_decode_find(code, size, at, at + 1, RRCTL_SPECIAL_XSAVE, &start) == at)
			return true;
	}
	return false;
}

/* Returns false at the end of the file, which may have shrunk. */
static bool search_window(struct search *search, const struct segment *segment, size_t length)
{
	size_t before = min_u64(search->done - segment->start, MARGIN), end, start;
	uint64_t base = search->done - before;
	ssize_t size = rrctl_read_at(search->fd, search->code,
				     min_u64(before + length + MARGIN, segment->end - base), base);
	const uint8_t *code = search->code;

	if (size <= (ssize_t)before)
		return false;
	memset(search->code + size, 0, WORD);
	end = min_u64(before + length, size);
	for (size_t word = before; word < end; word += WORD) {
		size_t at = word, to;

		if (!has_opcode(code + word))
			continue;
		to = min_u64(word + WORD, end);
		search->sees_keys = search->sees_keys || sees_keys(code, size, at, to);
		while (search->count < search->room &&
		       (at = rrctl_decode_find(code, size, at, to, RRCTL_SPECIAL_RANDOM, &start)) <
			       to)
			search->offsets[search->count++] = base + at++;
	}
	return true;
}

static void search_segment(struct search *search, const struct segment *segment)
{
	search->done = max_u64(search->done, segment->start);
	while (search->done < segment->end && search->bytes_left && search->count < search->room) {
		size_t length = min_u64(min_u64(segment->end - search->done, search->bytes_left),
					RRCTL_SITES_WINDOW_BYTES);

		if (!search_window(search, segment, length))
			return;
		search->done += length;
		search->bytes_left -= length;
	}
}

static void cleanup_elf(Elf **elf)
{
	elf_end(*elf);
}

/* In order of offset. It reads the file, since a mapping of one that shrinks raises SIGBUS. */
static void list_code(int fd, struct rrctl_buffer *segments)
{
	Elf *elf __cleanup(cleanup_elf) = NULL;
	struct rrctl_error ignored;
	GElf_Ehdr file;
	GElf_Phdr header;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(elf, &file) || gelf_getclass(elf) != ELFCLASS64 ||
	    file.e_machine != EM_X86_64)
		return;
	for (int i = 0; i < file.e_phnum && gelf_getphdr(elf, i, &header); i++) {
		struct segment segment = { header.p_offset, header.p_offset + header.p_filesz };
		size_t index = rrctl_buffer_search(segments, sizeof(segment), segment.start);

		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    segment.start < segment.end)
			rrctl_buffer_insert(segments, index * sizeof(segment), &segment,
					    sizeof(segment), &ignored);
	}
}

/* An rrctl_site_finder. What cannot be read or understood has no sites. The offsets ascend. */
size_t rrctl_sites_find(void *unused, int fd, uint64_t *offsets, size_t room)
{
	uint8_t *code __cleanup_free = malloc(RRCTL_SITES_WINDOW_BYTES + 2 * MARGIN + WORD);
	struct search search = { .fd = fd,
				 .code = code,
				 .bytes_left = CODE_BYTES_MAX,
				 .room = room };
	struct rrctl_buffer segments __cleanup_buffer = {};

	(void)unused;
	search.offsets = offsets;
	if (code)
		list_code(fd, &segments);
	for (size_t i = 0; i < rrctl_buffer_count(&segments, struct segment); i++)
		search_segment(&search, (const struct segment *)segments.data + i);
	if (search.sees_keys && search.count < room)
		offsets[search.count++] = RRCTL_SITE_SEES_KEYS;
	return search.count;
}
