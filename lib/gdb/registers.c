// SPDX-License-Identifier: GPL-2.0-or-later
/* registers.c - tells gdb which registers there are, and finds each in a thread. */
#include "gdb/registers.h"

#define X87_STATUS 2
#define X87_TAGS 4
#define X87_STACK 32
#define X87_SLOT 16
#define X87_REGISTERS 8
#define IN_USE_OFFSET 512

enum home {
	GENERAL,  /* @offset is an enum rrctl_reg */
	CONSTANT, /* @offset is the value */
	THREAD,
	IMAGE, /* from the start of the component, or of the image for the first two */
	TAGS,
};

/* Registers that are alike and in a row. If there are several, the name has their number. */
struct rrctl_register_bank {
	const char *feature; /* where one begins */
	const char *name;
	const char *type;
	enum home home;
	int offset;
	unsigned int bits;
	unsigned int component;
	unsigned int stored; /* bytes, if that is fewer than gdb's */
	unsigned int first;
	unsigned int count;
	unsigned int stride;
	const char *suffix;
};

#define WORD(text, reg, kind)                                                                      \
	{                                                                                          \
		.name = (text), .type = (kind), .home = GENERAL, .offset = RRCTL_##reg, .bits = 64 \
	}
#define FIXED(text, value)                                                      \
	{                                                                       \
		.name = (text), .home = CONSTANT, .offset = (value), .bits = 32 \
	}
#define CONTROL(text, at, size)                                                             \
	{                                                                                   \
		.name = (text), .home = IMAGE, .offset = (at), .bits = 32, .stored = (size) \
	}

/* clang-format off */
static const struct rrctl_register_bank banks[] = {
	{ "core", "rax", "int64", GENERAL, RRCTL_RAX, .bits = 64 },
	WORD("rbx", RBX, "int64"), WORD("rcx", RCX, "int64"), WORD("rdx", RDX, "int64"),
	WORD("rsi", RSI, "int64"), WORD("rdi", RDI, "int64"),
	WORD("rbp", RBP, "data_ptr"), WORD("rsp", RSP, "data_ptr"),
	WORD("r8", R8, "int64"), WORD("r9", R9, "int64"), WORD("r10", R10, "int64"),
	WORD("r11", R11, "int64"), WORD("r12", R12, "int64"), WORD("r13", R13, "int64"),
	WORD("r14", R14, "int64"), WORD("r15", R15, "int64"), WORD("rip", RIP, "code_ptr"),
	{ NULL, "eflags", "flags", GENERAL, RRCTL_RFLAGS, .bits = 32 },
	FIXED("cs", 0x33), FIXED("ss", 0x2b), FIXED("ds", 0), FIXED("es", 0), FIXED("fs", 0),
	FIXED("gs", 0),
	{ NULL, "st", "i387_ext", IMAGE, X87_STACK, 80, .count = X87_REGISTERS, .stride = X87_SLOT },
	CONTROL("fctrl", 0, 2), CONTROL("fstat", X87_STATUS, 2),
	{ NULL, "ftag", .home = TAGS, .bits = 32 },
	CONTROL("fiseg", 12, 4), CONTROL("fioff", 8, 4), CONTROL("foseg", 20, 4),
	CONTROL("fooff", 16, 4), CONTROL("fop", 6, 2),
	{ "sse", "xmm", "vec128", IMAGE, 160, 128, RRCTL_XSAVE_SSE, .count = 16, .stride = 16 },
	{ NULL, "mxcsr", NULL, IMAGE, 24, 32, .component = RRCTL_XSAVE_SSE },
	{ "linux", "orig_rax", "int64", CONSTANT, -1, .bits = 64 },
	{ "segments", "fs_base", "int64", THREAD, offsetof(struct rrctl_thread, fs_base), .bits = 64 },
	{ NULL, "gs_base", "int64", THREAD, offsetof(struct rrctl_thread, gs_base), .bits = 64 },
	{ "avx", "ymm", "uint128", IMAGE, 0, 128, RRCTL_XSAVE_AVX, 0, 0, 16, 16, "h" },
	{ "avx512", "xmm", "vec128", IMAGE, 0, 128, 7, 0, 16, 16, 64, NULL },
	{ NULL, "ymm", "uint128", IMAGE, 16, 128, 7, 0, 16, 16, 64, "h" },
	{ NULL, "k", "uint64", IMAGE, 0, 64, 5, 0, 0, 8, 8, NULL },
	{ NULL, "zmm", "halves", IMAGE, 0, 256, 6, 0, 0, 16, 32, "h" },
	{ NULL, "zmm", "halves", IMAGE, 32, 256, 7, 0, 16, 16, 64, "h" },
	{ "pkeys", "pkru", "uint32", IMAGE, 0, 32, .component = RRCTL_XSAVE_PKRU },
};

/* clang-format on */

/* A recording's layout is hostile too. */
static bool is_present(const struct rrctl_xsave_layout *layout,
		       const struct rrctl_register_bank *bank)
{
	size_t end =
		bank->offset + (bank->count ? bank->count - 1 : 0) * bank->stride + bank->bits / 8;

	return bank->component <= RRCTL_XSAVE_SSE || ((layout->components & BIT(bank->component)) &&
						      end <= layout->sizes[bank->component]);
}

void rrctl_registers_init(struct rrctl_registers *registers,
			  const struct rrctl_xsave_layout *layout)
{
	bool has_feature = false;

	registers->layout = layout;
	registers->count = 0;
	for (const struct rrctl_register_bank *bank = banks; bank < banks + ARRAY_SIZE(banks);
	     bank++) {
		has_feature = (bank->feature || has_feature) && is_present(layout, bank);
		for (unsigned int i = 0; has_feature && i < (bank->count ?: 1); i++)
			registers->list[registers->count++] =
				(struct rrctl_register){ bank, i, bank->bits / 8 };
	}
}

static void describe_types(FILE *xml)
{
	static const char *const flags[] = { "CF", [2] = "PF", [4] = "AF", [6] = "ZF", "SF",
					     "TF", "IF",       "DF",	   "OF" };
	static const struct {
		const char *name, *type;
		unsigned int count;
	} lanes[] = { { "float", "ieee_single", 4 }, { "double", "ieee_double", 2 },
		      { "int8", "int8", 16 },	     { "int16", "int16", 8 },
		      { "int32", "int32", 4 },	     { "int64", "int64", 2 } };

	fputs("<flags id='flags' size='4'>", xml);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (flags[i])
			fprintf(xml, "<field name='%s' start='%zu' end='%zu'/>", flags[i], i, i);
	}
	fputs("</flags><vector id='halves' type='uint128' count='2'/>", xml);
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		fprintf(xml, "<vector id='v%zu' type='%s' count='%u'/>", i, lanes[i].type,
			lanes[i].count);
	fputs("<union id='vec128'>", xml);
	for (size_t i = 0; i < ARRAY_SIZE(lanes); i++)
		fprintf(xml, "<field name='v%u_%s' type='v%zu'/>", lanes[i].count, lanes[i].name,
			i);
	fputs("<field name='uint128' type='uint128'/></union>", xml);
}

void rrctl_registers_describe(const struct rrctl_registers *registers, FILE *xml)
{
	fputs("<target><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>", xml);
	for (size_t i = 0; i < registers->count; i++) {
		const struct rrctl_register *reg = &registers->list[i];
		const struct rrctl_register_bank *bank = reg->bank;

		if (bank->feature && !reg->index) {
			fprintf(xml, "%s<feature name='org.gnu.gdb.i386.%s'>",
				i ? "</feature>" : "", bank->feature);
			describe_types(xml);
		}
		fprintf(xml, "<reg name='%s", bank->name);
		if (bank->count)
			fprintf(xml, "%u%s", bank->first + reg->index, bank->suffix ?: "");
		fprintf(xml, "' bitsize='%u' type='%s'/>", bank->bits, bank->type ?: "int");
	}
	fputs("</feature></target>", xml);
}

static void *place_of(const struct rrctl_registers *registers, const struct rrctl_register *reg,
		      const struct rrctl_thread *thread)
{
	const struct rrctl_register_bank *bank = reg->bank;
	size_t base =
		bank->component > RRCTL_XSAVE_SSE ? registers->layout->offsets[bank->component] : 0;

	if (bank->home == GENERAL)
		return (void *)&thread->regs[bank->offset];
	if (bank->home == THREAD)
		return (void *)thread + bank->offset;
	return thread->xsave + base + bank->offset + reg->index * bank->stride;
}

/* XSAVE keeps one bit for each x87 register, and gdb wants the two that say what is in it. */
static uint32_t full_tags(const uint8_t *image)
{
	enum {
		VALID,
		ZERO,
		SPECIAL,
		EMPTY
	};
	unsigned int top = image[X87_STATUS + 1] >> 3;
	uint32_t tags = 0;

	for (unsigned int i = 0; i < X87_REGISTERS; i++) {
		const uint8_t *number = image + X87_STACK + (i - top) % X87_REGISTERS * X87_SLOT;
		unsigned int exponent = (number[9] & 0x7f) << 8 | number[8], tag = SPECIAL;

		if (!(image[X87_TAGS] & BIT(i)))
			tag = EMPTY;
		else if (!exponent && is_all_zero(number, sizeof(uint64_t)))
			tag = ZERO;
		else if (exponent && exponent != 0x7fff && (number[7] & 0x80))
			tag = VALID;
		tags |= tag << 2 * i;
	}
	return tags;
}

static uint8_t short_tags(uint16_t tags)
{
	uint8_t used = 0;

	for (unsigned int i = 0; i < X87_REGISTERS; i++)
		used |= ((tags >> 2 * i & 3) != 3) << i;
	return used;
}

void rrctl_registers_get(const struct rrctl_registers *registers, size_t number,
			 const struct rrctl_thread *thread, void *value)
{
	const struct rrctl_register *reg = &registers->list[number];
	int64_t word = reg->bank->home == TAGS ? (int)full_tags(thread->xsave) : reg->bank->offset;

	memset(value, 0, reg->size);
	if (reg->bank->home == TAGS || reg->bank->home == CONSTANT)
		memcpy(value, &word, reg->size);
	else
		memcpy(value, place_of(registers, reg, thread), reg->bank->stored ?: reg->size);
}

void rrctl_registers_set(const struct rrctl_registers *registers, size_t number,
			 struct rrctl_thread *thread, const void *value)
{
	const struct rrctl_register *reg = &registers->list[number];
	uint8_t *image = thread->xsave;
	uint16_t tags;

	if (reg->bank->home == TAGS) {
		memcpy(&tags, value, sizeof(tags));
		image[X87_TAGS] = short_tags(tags);
	} else if (reg->bank->home != CONSTANT) {
		memcpy(place_of(registers, reg, thread), value, reg->bank->stored ?: reg->size);
	}
	if (reg->bank->home >= IMAGE)
		image[IN_USE_OFFSET + reg->bank->component / 8] |= BIT(reg->bank->component % 8);
}
