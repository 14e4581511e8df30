// SPDX-License-Identifier: GPL-2.0-or-later
/* lines.c - source lines and inlined functions, from DWARF. */
#include <dwarf.h>

#include "symbols/image.h"

static int look_up(struct rrctl_symbols *symbols, uint64_t addr, struct rrctl_line *line)
{
	struct rrctl_spot spot;
	Dwfl_Line *found;
	int number = 0;

	*line = (struct rrctl_line){};
	if (rrctl_symbols_locate(symbols, addr, &spot))
		return -1;
	found = spot.is_linked ? dwfl_module_getsrc(spot.image->module, addr - spot.bias) : NULL;
	if (found)
		line->file = dwfl_lineinfo(found, NULL, &number, NULL, NULL, NULL);
	line->number = number;
	return 0;
}

int rrctl_symbols_line(struct rrctl_symbols *symbols, uint64_t addr, struct rrctl_line *line)
{
	struct rrctl_remembered_line *remembered =
		&symbols->remembered_lines[rrctl_remembered_index(addr)];

	if (remembered->addr == addr && remembered->layout == symbols->layout) {
		*line = remembered->line;
		return 0;
	}
	if (look_up(symbols, addr, line))
		return -1;
	*remembered = (struct rrctl_remembered_line){ addr, symbols->layout, *line };
	return 0;
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct rrctl_line call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, number;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct rrctl_line){};
	return (struct rrctl_line){ dwarf_filesrc(files, file, NULL, NULL), number };
}

/* The innermost first. dwarf_getscopes() alone would go on from where a function was defined. */
static int find_scopes(Dwarf_Die *unit, uint64_t addr, Dwarf_Die **scopes)
{
	Dwarf_Die *lexical __cleanup_free = NULL;
	int count = unit ? dwarf_getscopes(unit, addr, &lexical) : 0;

	count = count > 0 ? dwarf_getscopes_die(lexical, scopes) : 0;
	return count > 0 ? count : 0;
}

static const struct rrctl_inlines *add_inlines(struct rrctl_symbols *symbols,
					       struct rrctl_image *image, uint64_t addr)
{
	Dwarf_Die *scopes __cleanup_free = NULL;
	Dwarf_Addr bias = 0;
	Dwarf_Die *unit = dwfl_module_addrdie(image->module, addr, &bias);
	int count = find_scopes(unit, addr - bias, &scopes);
	struct rrctl_inlines *inlines __cleanup_free =
		calloc(1, sizeof(*inlines) + count * sizeof(*inlines->frames));

	for (int i = count; inlines && i--;) {
		const char *name = string_of(&scopes[i], DW_AT_linkage_name) ?:
					   string_of(&scopes[i], DW_AT_name);
		struct rrctl_inlined *frame = &inlines->frames[inlines->count];

		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine || !name)
			continue;
		frame->call = call_of(unit, &scopes[i]);
		frame->function = rrctl_function_of_symbol(symbols, image, name);
		if (!frame->function)
			return NULL;
		inlines->count++;
	}
	return rrctl_table_add(&image->inlines, addr, inlines, symbols->error) ? NULL :
										 TAKE(inlines);
}

const struct rrctl_inlines *rrctl_symbols_inlines(struct rrctl_symbols *symbols, uint64_t addr)
{
	static const struct rrctl_inlines none;
	struct rrctl_spot spot;

	if (rrctl_symbols_locate(symbols, addr, &spot))
		return NULL;
	if (!spot.is_linked)
		return &none;
	return rrctl_table_get(&spot.image->inlines, addr - spot.bias) ?:
		       add_inlines(symbols, spot.image, addr - spot.bias);
}
