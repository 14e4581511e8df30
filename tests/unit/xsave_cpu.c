// SPDX-License-Identifier: GPL-2.0-or-later
/* xsave_cpu.c - holds the emulated XSAVE family to this CPU's real one. */
#include <cpuid.h>

#include "replay/xsave.h"
#include "support/random.h"
#include "support/unit.h"

/* x87, SSE, AVX and AVX-512: those that may hold anything for a moment. */
#define TESTED 0xe7
#define ROUNDS 500
#define MXCSR 24
#define IN_USE RRCTL_XSAVE_LEGACY_SIZE

#define DISTURBED_MAX 4

struct area {
	uint8_t bytes[RRCTL_XSAVE_MAX];
} __attribute__((__aligned__(64)));

static struct rrctl_xsave_layout layout;

/* Loads @image, runs @instruction on @operand, and saves the result in @after. */
#define RUN(instruction, image, operand, mask, after)                                      \
	do {                                                                               \
		struct area ours = {};                                                     \
		uint32_t all = layout.components;                                          \
                                                                                           \
		asm volatile("mov %4, %%eax; xsave64 (%0); xrstor64 (%1);"                 \
			     "mov %5, %%eax;" instruction " (%2);"                         \
			     "mov %4, %%eax; xsave64 (%3); xrstor64 (%0)"                  \
			     :                                                             \
			     : "r"(&ours), "r"(image), "r"(operand), "r"(after), "r"(all), \
			       "r"((uint32_t)(mask)), "d"(0)                               \
			     : "rax", "memory");                                           \
	} while (0)

static void use_this_cpu(enum rrctl_xsave_form form)
{
	struct rrctl_cpu cpu = {};
	struct rrctl_error error;
	uint32_t features;

	assert_false(rrctl_cpu_probe(&cpu, false, &error));
	assert_true(rrctl_xsave_layout_init(&layout, &cpu));
	layout.components &= TESTED;
	features = rrctl_cpu_cpuid(&cpu, RRCTL_CPUID_ANY, 0xd, 1).eax;
	rrctl_cpu_deinit(&cpu);
	if (form == RRCTL_FORM_XSAVEC && !(features & bit_XSAVEC)) {
		print_message("this CPU lacks XSAVEC\n");
		skip();
	}
}

/* Each component is either initial or has random values. */
static void random_image(uint64_t *seed, struct area *image)
{
	uint64_t in_use = random_next(seed) & layout.components;
	uint32_t mxcsr = 0x1f80 | (random_next(seed) & 0x6000);

	rrctl_xsave_reset(&layout, image);
	for (int i = RRCTL_XSAVE_SSE; i < RRCTL_XSAVE_COMPONENTS; i++) {
		if (in_use & BIT(i))
			random_fill(seed, image->bytes + layout.offsets[i], layout.sizes[i]);
	}
	if (in_use & BIT(RRCTL_XSAVE_X87)) {
		image->bytes[4] = 0xff; /* every register is valid */
		for (int i = 0; i < 8; i++)
			random_fill(seed, image->bytes + layout.offsets[RRCTL_XSAVE_X87] + 16 * i,
				    10);
	}
	if (in_use & BIT(RRCTL_XSAVE_SSE))
		memcpy(image->bytes + MXCSR, &mxcsr, sizeof(mxcsr));
	memcpy(image->bytes + IN_USE, &in_use, sizeof(in_use));
}

static void really_store(enum rrctl_xsave_form form, const struct area *image, uint64_t mask,
			 struct area *area)
{
	struct area after = {};

	if (form == RRCTL_FORM_FXSAVE)
		RUN("fxsave64", image, area, mask, &after);
	else if (form == RRCTL_FORM_XSAVE)
		RUN("xsave64", image, area, mask, &after);
	else
		RUN("xsavec64", image, area, mask, &after);
}

static uint64_t in_use_of(const struct area *area)
{
	uint64_t in_use;

	memcpy(&in_use, area->bytes + IN_USE, sizeof(in_use));
	return in_use;
}

static void check_store(enum rrctl_xsave_form form)
{
	static struct area image, real, emulated;
	uint64_t seed = 1;
	int disturbed = 0;

	use_this_cpu(form);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t mask = random_next(&seed) & TESTED;
		size_t size = rrctl_xsave_store_size(&layout, form, mask);

		random_image(&seed, &image);
		/* Bytes that the instruction leaves alone matter as much as those that it writes. */
		memset(&real, 0xcc, sizeof(real));
		emulated = real;
		really_store(form, &image, mask, &real);
		rrctl_xsave_store(&layout, &image, form, mask, &emulated);
		/* After an interrupt, a CPU may call a component in use although it is initial. */
		if (in_use_of(&real) & ~in_use_of(&emulated)) {
			assert_in_range(++disturbed, 1, DISTURBED_MAX);
			continue;
		}
		for (size_t i = 0; i < layout.size; i++) {
			if (emulated.bytes[i] != real.bytes[i] ||
			    (i >= size && real.bytes[i] != 0xcc))
				fail_msg("mask %#lx, in use %#x: byte %zu is %#x, but really %#x",
					 mask, image.bytes[IN_USE], i, emulated.bytes[i],
					 real.bytes[i]);
		}
	}
}

static void check_load(enum rrctl_xsave_form form)
{
	static struct area image, other, area, after, real;
	uint64_t seed = 2;

	use_this_cpu(form);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t saved = random_next(&seed) & TESTED, mask = random_next(&seed) & TESTED;
		const char *difference;

		random_image(&seed, &image);
		random_image(&seed, &other);
		memset(&area, 0, sizeof(area));
		really_store(form, &other, saved, &area);
		if (form == RRCTL_FORM_FXSAVE)
			RUN("fxrstor64", &image, &area, mask, &after);
		else
			RUN("xrstor64", &image, &area, mask, &after);
		rrctl_xsave_import(&layout, &real, &after, layout.size);
		assert_true(rrctl_xsave_load(&layout, &image, form, mask, &area, sizeof(area)));
		difference = rrctl_xsave_difference(&layout, &image, &real, true);
		if (difference)
			fail_msg("saved %#lx, loaded %#lx: the %s differ", saved, mask, difference);
	}
}

TEST(fxsave_writes_the_same_bytes)
{
	check_store(RRCTL_FORM_FXSAVE);
}

TEST(xsave_writes_the_same_bytes)
{
	check_store(RRCTL_FORM_XSAVE);
}

TEST(xsavec_writes_the_same_bytes)
{
	check_store(RRCTL_FORM_XSAVEC);
}

TEST(fxrstor_loads_the_same_registers)
{
	check_load(RRCTL_FORM_FXSAVE);
}

TEST(xrstor_loads_the_same_registers)
{
	check_load(RRCTL_FORM_XSAVE);
}

TEST(xrstor_of_a_compacted_area_loads_the_same_registers)
{
	check_load(RRCTL_FORM_XSAVEC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fxsave_writes_the_same_bytes),
		cmocka_unit_test(xsave_writes_the_same_bytes),
		cmocka_unit_test(xsavec_writes_the_same_bytes),
		cmocka_unit_test(fxrstor_loads_the_same_registers),
		cmocka_unit_test(xrstor_loads_the_same_registers),
		cmocka_unit_test(xrstor_of_a_compacted_area_loads_the_same_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
