// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * core.c - writes a scene as an ELF core file. libelf would want all of the memory at once.
 * Files' pages are included, since a reader may not have those files.
 */
#include "analysis/core.h"

#include <elf.h>
#include <sys/mman.h>

#include "util/io.h"

/* A shorter stretch that was never touched is only a hole in the file. */
#define OMITTED_MIN (16 << 20)
#define WINDOW_BYTES (1 << 20)

static int add_segment(const struct rrctl_core *core, struct rrctl_buffer *segments,
		       const struct rrctl_span *span, uint64_t start, uint64_t stored_end,
		       uint64_t end)
{
	Elf64_Phdr segment = {
		.p_type = PT_LOAD,
		.p_flags = (span->prot & PROT_READ ? PF_R : 0) |
			   (span->prot & PROT_WRITE ? PF_W : 0) |
			   (span->prot & PROT_EXEC ? PF_X : 0),
		.p_vaddr = start,
		.p_filesz = stored_end - start,
		.p_memsz = end - start,
		.p_align = RRCTL_PAGE_SIZE,
	};

	return rrctl_buffer_append(segments, &segment, sizeof(segment), core->error);
}

/* What a segment does not store reads as zeroes. */
static int divide(const struct rrctl_core *core, struct rrctl_buffer *segments,
		  const struct rrctl_span *span)
{
	uint64_t start = span->start, next;

	if (span->flags & RRCTL_MAP_OPAQUE)
		return add_segment(core, segments, span, start, start, span->end);
	for (uint64_t addr = start; addr < span->end; addr = next + WINDOW_BYTES) {
		if (rrctl_space_next_touched(core->sight->scene.space, addr, span->end, &next))
			return -1;
		if (next - addr < OMITTED_MIN)
			continue;
		if (add_segment(core, segments, span, start, addr, next))
			return -1;
		start = next;
	}
	return start < span->end ? add_segment(core, segments, span, start, span->end, span->end) :
				   0;
}

/* Each file begins a segment of its own, which is how readers find it. */
static int list_segments(const struct rrctl_core *core, struct rrctl_buffer *segments)
{
	const struct rrctl_sight *sight = core->sight;
	struct rrctl_origin origin;
	struct rrctl_span span;

	rrctl_for_each_span(span, &sight->scene.space->mapped, 0, RRCTL_ADDRESS_END) {
		if (rrctl_symbols_origin(sight->symbols, span.start, &origin))
			return -1;
		span.end = min_u64(span.end, origin.end);
		if (divide(core, segments, &span))
			return -1;
	}
	return 0;
}

static int put(const struct rrctl_core *core, uint64_t offset, const void *data, size_t size)
{
	if (lseek(core->fd, offset, SEEK_SET) < 0 || rrctl_write_all(core->fd, data, size))
		return rrctl_fail(core->error, "cannot write %s: %m", core->name);
	return 0;
}

static int put_memory(const struct rrctl_core *core, const Elf64_Phdr *segment, void *window)
{
	struct rrctl_space *space = core->sight->scene.space;
	uint64_t addr = segment->p_vaddr, end = addr + segment->p_filesz;

	for (size_t size;; addr += size) {
		if (rrctl_space_next_touched(space, addr, end, &addr))
			return -1;
		if (addr >= end)
			return 0;
		size = min_u64(end - addr, WINDOW_BYTES);
		if (rrctl_space_read(space, addr, window, size) != size)
			return rrctl_fail(core->error, "cannot read the replay's memory: %m");
		if (put(core, segment->p_offset + (addr - segment->p_vaddr), window, size))
			return -1;
	}
}

struct head {
	Elf64_Ehdr file;
	Elf64_Shdr section; /* only to hold a number of segments that is too large for the other */
};

static struct head make_head(size_t nr_segments)
{
	struct head head = { .file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
						    ELFDATA2LSB, EV_CURRENT },
				       .e_type = ET_CORE,
				       .e_machine = EM_X86_64,
				       .e_version = EV_CURRENT,
				       .e_phoff = sizeof(head),
				       .e_ehsize = sizeof(head.file),
				       .e_phentsize = sizeof(Elf64_Phdr),
				       .e_phnum = min_u64(nr_segments, PN_XNUM) } };

	if (nr_segments >= PN_XNUM) {
		head.file.e_shoff = offsetof(struct head, section);
		head.file.e_shentsize = sizeof(head.section);
		head.file.e_shnum = 1;
		head.section = (Elf64_Shdr){ .sh_size = 1, .sh_info = nr_segments };
	}
	return head;
}

int rrctl_core_write(const struct rrctl_core *core)
{
	struct rrctl_buffer segments __cleanup_buffer = {};
	struct rrctl_buffer notes __cleanup_buffer = {};
	void *window __cleanup_free = malloc(WINDOW_BYTES);
	Elf64_Phdr *list;
	struct head head;
	uint64_t offset;
	size_t count;

	if (!window)
		return rrctl_fail_memory(core->error);
	if (rrctl_core_notes(core, &notes) ||
	    rrctl_buffer_resize(&segments, sizeof(*list), core->error) ||
	    list_segments(core, &segments))
		return -1;
	list = segments.data;
	count = rrctl_buffer_count(&segments, *list);
	head = make_head(count);
	list[0] = (Elf64_Phdr){ .p_type = PT_NOTE,
				.p_offset = sizeof(head) + segments.size,
				.p_filesz = notes.size,
				.p_align = sizeof(Elf64_Word) };

	offset = ALIGN_UP(list[0].p_offset + notes.size, RRCTL_PAGE_SIZE);
	for (size_t i = 1; i < count; offset += list[i++].p_filesz) {
		list[i].p_offset = offset;
		if (put_memory(core, &list[i], window))
			return -1;
	}
	if (ftruncate(core->fd, offset))
		return rrctl_fail(core->error, "cannot write %s: %m", core->name);
	return put(core, 0, &head, sizeof(head))		    ?:
		       put(core, sizeof(head), list, segments.size) ?:
		       put(core, list[0].p_offset, notes.data, notes.size);
}
