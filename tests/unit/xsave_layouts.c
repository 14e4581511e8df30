// SPDX-License-Identifier: GPL-2.0-or-later
/* xsave_layouts.c - register images of CPUs that need not be this one. */
#include "replay/xsave.h"
#include "support/random.h"
#include "support/unit.h"

#define AVX RRCTL_XSAVE_AVX
#define OPMASK 5
#define PKRU RRCTL_XSAVE_PKRU
#define TILE_CONFIG 17
#define TILE_DATA 18
#define MXCSR 24
#define IN_USE RRCTL_XSAVE_LEGACY_SIZE
#define COMPACTION (IN_USE + 8)

struct component {
	uint32_t number, offset, size;
	bool aligned;
};

struct image {
	uint8_t bytes[RRCTL_XSAVE_MAX];
} __attribute__((__aligned__(64)));

/* PKRU is in another place in each, as it is on Intel's and AMD's CPUs. */
static const struct component wide[] = {
	{ AVX, 576, 256, false },
	{ OPMASK, 1088, 64, false },
	{ PKRU, 2688, 8, false },
	{ TILE_CONFIG, 2752, 64, true },
	{},
};
static const struct component narrow[] = { { AVX, 576, 256, false }, { PKRU, 2432, 8, false }, {} };
static const struct component amx[] = {
	{ AVX, 576, 256, false },	 { OPMASK, 1088, 64, false },
	{ 6, 1152, 512, false },	 { 7, 1664, 1024, false },
	{ PKRU, 2688, 8, false },	 { TILE_CONFIG, 2752, 64, true },
	{ TILE_DATA, 2816, 8192, true }, {},
};

static bool describe(struct rrctl_xsave_layout *layout, const struct component *component)
{
	struct rrctl_cpu cpu __cleanup(rrctl_cpu_deinit) = {};
	struct rrctl_cpu_head head = { .xcr0 = 3, .mxcsr_mask = 0xffff };
	struct rrctl_error error;

	assert_false(rrctl_buffer_append(&cpu.payload, &head, sizeof(head), &error));
	for (; component->number; component++) {
		struct rrctl_cpuid leaf = { RRCTL_CPUID_ANY,
					    0xd,
					    component->number,
					    component->size,
					    component->offset,
					    2 * component->aligned,
					    0 };

		head.xcr0 |= BIT(component->number);
		assert_false(rrctl_buffer_append(&cpu.payload, &leaf, sizeof(leaf), &error));
	}
	memcpy(cpu.payload.data, &head, sizeof(head));
	return rrctl_xsave_layout_init(layout, &cpu);
}

static void make_image(uint64_t seed, const struct component *components,
		       struct rrctl_xsave_layout *layout, struct image *image)
{
	assert_true(describe(layout, components));
	rrctl_xsave_reset(layout, image);
	for (int i = RRCTL_XSAVE_SSE; i < RRCTL_XSAVE_COMPONENTS; i++)
		random_fill(&seed, image->bytes + layout->offsets[i],
			    i == PKRU ? 4 : layout->sizes[i]);
	memcpy(image->bytes + IN_USE, &layout->components, sizeof(layout->components));
}

TEST(components_move_between_layouts_and_the_rest_stay)
{
	struct rrctl_xsave_layout big, small;
	struct image original, converted, back;

	make_image(1, wide, &big, &original);
	make_image(2, narrow, &small, &converted);
	make_image(3, wide, &big, &back);
	memcpy(back.bytes + 1088, original.bytes + 1088, 64);
	memcpy(back.bytes + 2752, original.bytes + 2752, 64);

	rrctl_xsave_convert(&small, &converted, &big, &original);
	assert_memory_equal(converted.bytes + 2432, original.bytes + 2688, 4);
	assert_non_null(rrctl_xsave_difference(&big, &back, &original, true));
	rrctl_xsave_convert(&big, &back, &small, &converted);
	assert_null(rrctl_xsave_difference(&big, &back, &original, true));
}

TEST(a_short_image_leaves_its_missing_components_initial)
{
	void *cut __cleanup_free = malloc(1100);
	struct rrctl_xsave_layout layout;
	struct image whole, image;

	make_image(1, wide, &layout, &whole);
	rrctl_xsave_import(&layout, &image, memcpy(cut, &whole, 1100), 1100);
	assert_int_equal(rrctl_xsave_in_use(&layout, &image), BIT(RRCTL_XSAVE_SSE) | BIT(AVX));
	assert_memory_equal(image.bytes + 576, whole.bytes + 576, 256);
}

TEST(a_compacted_area_is_packed_and_aligned)
{
	const uint64_t mask = BIT(PKRU) | BIT(17);
	struct rrctl_xsave_layout layout;
	struct image image, area = {};

	make_image(1, wide, &layout, &image);
	assert_int_equal(rrctl_xsave_store_size(&layout, RRCTL_FORM_XSAVEC, mask), 640 + 64);
	rrctl_xsave_store(&layout, &image, RRCTL_FORM_XSAVEC, mask, &area);
	assert_memory_equal(area.bytes + 576, image.bytes + 2688, 4);
	assert_memory_equal(area.bytes + 640, image.bytes + 2752, 64);
}

static bool loads_with(size_t offset, uint8_t bits, size_t missing)
{
	struct rrctl_xsave_layout layout;
	struct image image, area;

	make_image(1, narrow, &layout, &image);
	area = image;
	area.bytes[offset] |= bits;
	return rrctl_xsave_load(&layout, &image, RRCTL_FORM_XSAVE, UINT64_MAX, &area,
				layout.size - missing);
}

TEST(tiles_are_laid_out_and_outlast_a_cpu_without_them)
{
	const uint64_t tiles = BIT(TILE_CONFIG) | BIT(TILE_DATA);
	struct image original, image, on_host, area = {};
	struct rrctl_xsave_layout layout, host;
	unsigned int component;
	uint32_t offset;

	make_image(1, amx, &layout, &original);
	assert_int_equal(layout.size, 11008);
	/* The 8 bytes of PKRU are padded to 64, since the tiles are aligned. */
	assert_int_equal(rrctl_xsave_store_size(&layout, RRCTL_FORM_XSAVEC, tiles | BIT(PKRU)),
			 8896);
	rrctl_xsave_store(&layout, &original, RRCTL_FORM_XSAVEC, tiles | BIT(PKRU), &area);
	assert_memory_equal(area.bytes + 704, original.bytes + 2816, 8192);

	image = original;
	image.bytes[11007] ^= 1;
	assert_non_null(rrctl_xsave_difference(&layout, &image, &original, true));
	assert_true(rrctl_xsave_find_difference(&layout, &image, &original, &component, &offset));
	assert_int_equal(component, TILE_DATA);
	assert_int_equal(offset, 8188);
	assert_false(rrctl_xsave_load(&layout, &image, RRCTL_FORM_XSAVE, tiles, &area, 8895));
	assert_true(rrctl_xsave_load(&layout, &image, RRCTL_FORM_XSAVE, tiles, &area, 8896));

	make_image(2, narrow, &host, &on_host);
	rrctl_xsave_convert(&host, &on_host, &layout, &image);
	rrctl_xsave_convert(&layout, &image, &host, &on_host);
	assert_null(rrctl_xsave_difference(&layout, &image, &original, true));
}

TEST(a_sparse_fxsave_leaves_the_padding)
{
	struct rrctl_xsave_layout layout;
	struct image image, area;

	make_image(1, narrow, &layout, &image);
	for (int sparse = 0; sparse <= 1; sparse++) {
		layout.sparse_x87 = sparse;
		memset(&area, 1, sizeof(area));
		rrctl_xsave_store(&layout, &image, RRCTL_FORM_FXSAVE, 0, &area);
		for (size_t at = 32; at < 160; at++)
			assert_int_equal(area.bytes[at], sparse && at % 16 >= 10);
	}
}

TEST(a_bad_area_faults)
{
	assert_true(loads_with(0, 0, 0));
	assert_false(loads_with(0, 0, 1));
	assert_false(loads_with(IN_USE, BIT(OPMASK), 0));
	assert_false(loads_with(COMPACTION, 1, 0));
	assert_false(loads_with(COMPACTION + 7, 0x80, 0));
	assert_false(loads_with(MXCSR + 3, 1, 0));
}

TEST(differences_are_named)
{
	struct rrctl_xsave_layout layout;
	struct image image, other;

	make_image(1, narrow, &layout, &image);
	other = image;
	other.bytes[MXCSR] ^= 2; /* the denormal flag */
	assert_string_equal(rrctl_xsave_difference(&layout, &image, &other, true),
			    "SSE control bits");
	assert_null(rrctl_xsave_difference(&layout, &image, &other, false));
	*rrctl_xsave_pkru(&layout, &other) ^= 1;
	assert_string_equal(rrctl_xsave_difference(&layout, &image, &other, false),
			    "protection key rights");
	other.bytes[576 + 255] ^= 1;
	assert_string_equal(rrctl_xsave_difference(&layout, &image, &other, false),
			    "vector registers");
	other.bytes[0] ^= 1;
	assert_string_equal(rrctl_xsave_difference(&layout, &image, &other, false),
			    "x87 registers");
}

TEST(impossible_layouts_are_refused)
{
	static const struct component impossible[][3] = {
		{ { AVX, 512, 256, false } },
		{ { AVX, 577, 256, false } },
		{ { PKRU, 576, 2, false } },
		{ { AVX, RRCTL_XSAVE_MAX - 8, 16, false } },
		{ { AVX, UINT32_MAX - 7, 16, false } },
		{ { AVX, 576, 10000, false }, { OPMASK, 576, 10000, false } },
	};
	struct rrctl_xsave_layout layout;

	for (size_t i = 0; i < ARRAY_SIZE(impossible); i++)
		assert_false(describe(&layout, impossible[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(components_move_between_layouts_and_the_rest_stay),
		cmocka_unit_test(a_short_image_leaves_its_missing_components_initial),
		cmocka_unit_test(a_compacted_area_is_packed_and_aligned),
		cmocka_unit_test(tiles_are_laid_out_and_outlast_a_cpu_without_them),
		cmocka_unit_test(a_sparse_fxsave_leaves_the_padding),
		cmocka_unit_test(a_bad_area_faults),
		cmocka_unit_test(differences_are_named),
		cmocka_unit_test(impossible_layouts_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
