// SPDX-License-Identifier: GPL-2.0-or-later
/* functions.c - makes names fit to be read, and keeps one function for each. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <xxhash.h>

/* libiberty would otherwise bring its own of these two. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#undef ARRAY_SIZE

#include "symbols/image.h"

struct demangled {
	char text[RRCTL_FUNCTION_NAME_MAX];
	size_t size;
	jmp_buf full;
};

static const struct rrctl_function *intern(struct rrctl_symbols *symbols, const char *file,
					   const char *name, bool is_stub)
{
	size_t size = strlen(name) + 1;
	uint64_t key = XXH64(name, size, XXH64(file, strlen(file), is_stub));
	struct rrctl_function *function = rrctl_table_get(&symbols->functions, key);

	if (function)
		return function;
	function = malloc(sizeof(*function) + size);
	if (function) {
		*function = (struct rrctl_function){ symbols->functions.count, is_stub, file };
		memcpy(function->name, name, size);
	}
	if (!rrctl_table_add(&symbols->functions, key, function, symbols->error))
		return function;
	free(function);
	return NULL;
}

const struct rrctl_function *rrctl_symbols_invent(struct rrctl_symbols *symbols, const char *name)
{
	return intern(symbols, "", name, false);
}

/* A short name can stand for an exponentially long one. The demangler holds only stack. */
static void add_piece(const char *piece, size_t size, void *context)
{
	struct demangled *demangled = context;
	size_t room = sizeof(demangled->text) - 1 - demangled->size;

	memcpy(demangled->text + demangled->size, piece, min_u64(size, room));
	demangled->size += min_u64(size, room);
	demangled->text[demangled->size] = '\0';
	if (size > room)
		longjmp(demangled->full, 1);
}

/* Without parameters. Rust's older names are also valid C++, which would keep their hashes. */
static bool demangle(struct demangled *demangled, const char *name)
{
	if (setjmp(demangled->full))
		return true;
	demangled->size = 0;
	if (!strncmp(name, "_ZN", 3) && rust_demangle_callback(name, 0, add_piece, demangled))
		return demangled->size;
	demangled->size = 0;
	return cplus_demangle_v3_callback(name, 0, add_piece, demangled) && demangled->size;
}

const struct rrctl_function *rrctl_function_of_symbol(struct rrctl_symbols *symbols,
						      const struct rrctl_image *image,
						      const char *name)
{
	char plain[RRCTL_FUNCTION_NAME_MAX], *cold;
	struct demangled demangled;

	/* Neither a version nor the compiler's splitting of a function makes another one. */
	snprintf(plain, sizeof(plain), "%.*s", (int)min_u64(strcspn(name, "@"), sizeof(plain) - 1),
		 name);
	cold = strstr(plain, ".cold");
	if (cold && !cold[5 + strspn(cold + 5, ".0123456789")])
		*cold = '\0';
	return intern(symbols, image->name, demangle(&demangled, plain) ? demangled.text : plain,
		      false);
}

/* For code without a name. Without an @image, the process has written it. */
const struct rrctl_function *rrctl_function_at(struct rrctl_symbols *symbols,
					       const struct rrctl_image *image, uint64_t addr,
					       bool is_stub)
{
	char name[RRCTL_FUNCTION_NAME_MAX];

	snprintf(name, sizeof(name), "%.255s%s0x%" PRIx64, image ? image->name : "[jit]",
		 image ? "+" : "@", addr);
	return intern(symbols, image ? image->name : "", name, is_stub);
}
