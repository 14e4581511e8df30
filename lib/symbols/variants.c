// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * variants.c - finds the implementations of indirect functions.
 *
 * They have no symbols in a stripped library, and their resolvers ran before most recordings begin.
 * But a resolver has to take the address of each.
 */
#include "replay/decode.h"
#include "symbols/image.h"

#define RESOLVER_SIZE_MAX 1024
#define RESOLVERS_MAX 4096

static int add_candidates(const struct rrctl_spot *spot, const char *name, uint64_t start,
			  size_t size, struct rrctl_buffer *variants, struct rrctl_error *error)
{
	const uint8_t *code = rrctl_image_bytes(spot->image, start, size);
	struct rrctl_instruction instruction;

	for (size_t at = 0; code && rrctl_decode(&instruction, code + at, size - at);) {
		const ZydisDecodedOperand *source = &instruction.operands[1];
		struct rrctl_variant variant = { .name = name };

		at += instruction.info.length;
		if (instruction.info.mnemonic != ZYDIS_MNEMONIC_LEA ||
		    source->mem.base != ZYDIS_REGISTER_RIP)
			continue;
		variant.addr = spot->bias + start + at + source->mem.disp.value;
		if (rrctl_buffer_append(variants, &variant, sizeof(variant), error))
			return -1;
	}
	return 0;
}

int rrctl_symbols_variants(struct rrctl_symbols *symbols, uint64_t addr,
			   struct rrctl_buffer *variants)
{
	struct rrctl_spot spot;
	int count;

	if (rrctl_symbols_locate(symbols, addr, &spot))
		return -1;
	count = spot.is_linked ? dwfl_module_getsymtab(spot.image->module) : 0;
	for (int i = 1, resolvers = 0; i < count && resolvers < RESOLVERS_MAX; i++) {
		GElf_Sym symbol;
		GElf_Addr start;
		const char *name = dwfl_module_getsym_info(spot.image->module, i, &symbol, &start,
							   NULL, NULL, NULL);

		if (!name || GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
			continue;
		resolvers++;
		if (add_candidates(&spot, name, start, min_u64(symbol.st_size, RESOLVER_SIZE_MAX),
				   variants, symbols->error))
			return -1;
	}
	return 0;
}
