// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * extents.c - finds where an image's functions begin and end.
 *
 * libdwfl searches its symbols one by one, which is too slow for a trace, so they are sorted here.
 * In a stripped file, the unwind table still has the bounds of the functions that lost their names.
 */
#include <dwarf.h>

#include "symbols/image.h"

/* The beginning of .eh_frame_hdr, in the one form that linkers write. libdw does not list it. */
#define REPEATS_MAX 1024

struct unwind_index {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t entry_encoding;
	int32_t pointer;
	uint32_t count;
};

struct unwind_index_entry {
	int32_t start;
	int32_t description;
};

struct unwind_description {
	uint32_t size;
	uint32_t common;
	int32_t start;
	uint32_t length;
};

static bool read_bytes(const struct rrctl_image *image, uint64_t addr, void *data, size_t size)
{
	const void *bytes = rrctl_image_bytes(image, addr, size);

	if (bytes)
		memcpy(data, bytes, size);
	return bytes;
}

static int add_unwound(struct rrctl_image *image, uint64_t base, struct rrctl_error *error)
{
	struct unwind_description description;
	struct unwind_index_entry entry;
	struct unwind_index index;

	if (!read_bytes(image, base, &index, sizeof(index)) || index.version != 1 ||
	    (index.pointer_encoding & 7) != DW_EH_PE_udata4 ||
	    index.count_encoding != DW_EH_PE_udata4 ||
	    index.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	for (int64_t i = 0, last = INT64_MIN, repeats = 0; i < index.count;
	     i++, last = entry.start) {
		struct rrctl_extent extent = {};

		if (!read_bytes(image, base + sizeof(index) + i * sizeof(entry), &entry,
				sizeof(entry)) ||
		    !read_bytes(image, base + entry.description, &description, sizeof(description)))
			break;
		/* The index is sorted, so it cannot be longer than the bytes that were recorded. */
		repeats += entry.start == last;
		if (entry.start < last || repeats > REPEATS_MAX)
			break;
		extent.start = base + entry.start;
		extent.end = extent.start + description.length;
		/* Otherwise its fields have another encoding. */
		if (base + entry.description + offsetof(typeof(description), start) +
				    description.start ==
			    extent.start &&
		    rrctl_buffer_append(&image->extents, &extent, sizeof(extent), error))
			return -1;
	}
	return 0;
}

static int add_named(struct rrctl_image *image, struct rrctl_error *error)
{
	int count = dwfl_module_getsymtab(image->module);

	for (int i = 1; i < count; i++) {
		struct rrctl_extent extent = {};
		GElf_Word section;
		GElf_Sym symbol;

		extent.name = dwfl_module_getsym_info(image->module, i, &symbol, &extent.start,
						      &section, NULL, NULL);
		if (!extent.name || !extent.name[0] || section == SHN_UNDEF ||
		    (GELF_ST_TYPE(symbol.st_info) != STT_FUNC &&
		     GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC))
			continue;
		extent.end = extent.start + symbol.st_size;
		if (rrctl_buffer_append(&image->extents, &extent, sizeof(extent), error))
			return -1;
	}
	return 0;
}

/* Of several names, the one that a programmer would have called comes first. */
static int by_start(const void *one, const void *other)
{
	const struct rrctl_extent *a = one, *b = other;

	if (a->start != b->start || !a->name || !b->name)
		return compare_u64(a->start, b->start) ?: !a->name - !b->name;
	return compare_u64(strspn(a->name, "_"), strspn(b->name, "_"))		 ?:
		       compare_u64(strcspn(a->name, "@"), strcspn(b->name, "@")) ?:
		       strcmp(a->name, b->name);
}

static void make_disjoint(struct rrctl_buffer *buffer)
{
	size_t count = rrctl_buffer_count(buffer, struct rrctl_extent), kept = 1;
	struct rrctl_extent *extents = buffer->data;

	if (!count)
		return;
	qsort(extents, count, sizeof(*extents), by_start);
	for (size_t i = 1; i < count; i++) {
		struct rrctl_extent *last = &extents[kept - 1];

		if (extents[i].start == last->start) {
			last->end = max_u64(last->end, extents[i].end);
		} else if (extents[i].name || extents[i].start >= last->end) {
			/* A symbol without a size reaches up to the next. */
			if (last->end <= last->start || last->end > extents[i].start)
				last->end = extents[i].start;
			extents[kept++] = extents[i];
		}
	}
	buffer->size = kept * sizeof(*extents);
}

static int gather(struct rrctl_image *image, struct rrctl_error *error)
{
	GElf_Phdr segment;

	if (add_named(image, error))
		return -1;
	for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
		if (segment.p_type != PT_GNU_EH_FRAME)
			continue;
		if (add_unwound(image, segment.p_vaddr, error))
			return -1;
		break;
	}
	make_disjoint(&image->extents);
	image->has_extents = true;
	return 0;
}

/* Whether it is a jump through the GOT, after an ENDBR64 or with a BND prefix. */
static bool is_stub(const struct rrctl_image *image, uint64_t addr)
{
	uint8_t code[7], *next = code;

	if (!read_bytes(image, addr, code, sizeof(code)))
		return false;
	next += memcmp(next, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;
	next += *next == 0xf2;
	return next[0] == 0xff && next[1] == 0x25;
}

/* In the image's own addresses. */
int rrctl_extents_find(struct rrctl_symbols *symbols, struct rrctl_image *image, uint64_t addr,
		       struct rrctl_symbol *symbol)
{
	struct rrctl_extent *extents, *found = NULL;
	size_t after;

	if (!image->has_extents && gather(image, symbols->error))
		return -1;
	extents = image->extents.data;
	after = rrctl_buffer_search(&image->extents, sizeof(*extents), addr + 1);
	if (after && addr < extents[after - 1].end)
		found = &extents[after - 1];
	symbol->start = found ? found->start : after ? extents[after - 1].end : 0;
	symbol->end = after < rrctl_buffer_count(&image->extents, *extents) ? extents[after].start :
									      RRCTL_ADDRESS_END;
	if (found)
		symbol->end = found->end;

	if (!(found && found->name) && is_stub(image, addr)) {
		symbol->function = rrctl_function_at(symbols, image, addr, true);
	} else if (!found) {
		symbol->function = rrctl_function_at(symbols, image, addr, false);
	} else {
		if (!found->function)
			found->function =
				found->name ?
					rrctl_function_of_symbol(symbols, image, found->name) :
					rrctl_function_at(symbols, image, found->start, false);
		symbol->function = found->function;
	}
	return symbol->function ? 0 : -1;
}
