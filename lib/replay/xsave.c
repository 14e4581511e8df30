// SPDX-License-Identifier: GPL-2.0-or-later
/* xsave.c - register images of one CPU on another: converts, compares, saves and restores them. */
#include "replay/xsave.h"

#define X87 BIT(RRCTL_XSAVE_X87)
#define SSE BIT(RRCTL_XSAVE_SSE)
#define AVX BIT(RRCTL_XSAVE_AVX)
#define COMPACTED BIT(63)
#define INITIAL_X87_CONTROL 0x37f
#define MXCSR_EXCEPTION_FLAGS 0x3f
#define X87_REGISTER_SIZE 10

struct fixed_part {
	struct {
		uint16_t control;
		uint16_t status;
		uint8_t valid; /* a bit for each physical register */
		uint8_t reserved;
		uint16_t last_opcode;
		uint64_t last_pointers[2];
	} x87;
	uint32_t mxcsr;
	uint32_t mxcsr_mask;
	uint8_t st[8][16];
	uint8_t xmm[256];
	uint8_t unused[96];
	uint64_t in_use;
	uint64_t compaction;
	uint8_t reserved[48];
};

_Static_assert(sizeof(struct fixed_part) == RRCTL_XSAVE_HEADER_END, "XSAVE");

#define for_each_component(i, mask)                                    \
	for (unsigned int(i) = 0; (i) < RRCTL_XSAVE_COMPONENTS; (i)++) \
		if (BIT(i) & (mask))

/* Returns false if the description makes no sense. */
bool rrctl_xsave_layout_init(struct rrctl_xsave_layout *layout, const struct rrctl_cpu *cpu)
{
	const struct rrctl_cpu_head *head = rrctl_cpu_head(cpu);
	size_t compacted_size = RRCTL_XSAVE_HEADER_END;

	*layout = (struct rrctl_xsave_layout){
		.components = (uint32_t)head->xcr0,
		.always_in_use = head->always_in_use,
		.sparse_x87 = head->flags & RRCTL_CPU_SPARSE_FXSAVE,
		.mxcsr_mask = head->mxcsr_mask,
		.mxcsr_never_raised =
			head->flags & RRCTL_CPU_NO_DENORMAL_FLAG ? RRCTL_MXCSR_DENORMAL : 0,
		.size = RRCTL_XSAVE_HEADER_END,
		.offsets = { offsetof(struct fixed_part, st), offsetof(struct fixed_part, xmm) },
		.sizes = { sizeof(((struct fixed_part *)0)->st),
			   sizeof(((struct fixed_part *)0)->xmm) },
	};
	for_each_component(i, layout->components & ~(X87 | SSE)) {
		struct rrctl_cpuid leaf = rrctl_cpu_cpuid(cpu, RRCTL_CPUID_ANY, 0xd, i);

		compacted_size += ALIGN_UP((size_t)leaf.eax, 64);
		if (leaf.eax < sizeof(uint64_t) || leaf.ebx < RRCTL_XSAVE_HEADER_END ||
		    leaf.ebx % sizeof(uint64_t) ||
		    (uint64_t)leaf.ebx + leaf.eax > RRCTL_XSAVE_MAX ||
		    compacted_size > RRCTL_XSAVE_MAX)
			return false;
		layout->offsets[i] = leaf.ebx;
		layout->sizes[i] = leaf.eax;
		layout->aligned |= leaf.ecx & 2 ? BIT(i) : 0;
		layout->size = max_u64(layout->size, leaf.ebx + leaf.eax);
	}
	return (layout->components & (X87 | SSE)) == (X87 | SSE);
}

static void reset_component(const struct rrctl_xsave_layout *layout, void *image, unsigned int i)
{
	struct fixed_part *fixed = image;

	memset(image + layout->offsets[i], 0, layout->sizes[i]);
	if (i == RRCTL_XSAVE_X87)
		fixed->x87 = (typeof(fixed->x87)){ .control = INITIAL_X87_CONTROL };
	fixed->in_use &= ~BIT(i);
}

void rrctl_xsave_reset(const struct rrctl_xsave_layout *layout, void *image)
{
	struct fixed_part *fixed = image;

	memset(image, 0, layout->size);
	fixed->x87.control = INITIAL_X87_CONTROL;
	fixed->mxcsr = RRCTL_MXCSR_INITIAL;
	fixed->mxcsr_mask = layout->mxcsr_mask;
}

/* Copies component @i to or from @offset of an image or an area. */
static void copy_component(void *to, size_t to_offset, const void *from, size_t from_offset,
			   unsigned int i, size_t size)
{
	struct fixed_part *to_fixed = to;
	const struct fixed_part *from_fixed = from;

	/* Only the first word of PKRU's component is ever written. */
	memcpy(to + to_offset, from + from_offset, i == RRCTL_XSAVE_PKRU ? sizeof(uint32_t) : size);
	if (i == RRCTL_XSAVE_X87)
		to_fixed->x87 = from_fixed->x87;
}

/* Takes in an image of at least the fixed part's size, which may lack components at its end. */
void rrctl_xsave_import(const struct rrctl_xsave_layout *layout, void *image, const void *recorded,
			size_t size)
{
	const struct fixed_part *from = recorded;
	struct fixed_part *fixed = image;

	rrctl_xsave_reset(layout, image);
	fixed->mxcsr = from->mxcsr;
	for_each_component(i, layout->components & from->in_use) {
		if (layout->offsets[i] + layout->sizes[i] > size)
			continue;
		copy_component(image, layout->offsets[i], recorded, layout->offsets[i], i,
			       layout->sizes[i]);
		fixed->in_use |= BIT(i);
	}
}

/* Components that only @to has stay as they are. */
void rrctl_xsave_convert(const struct rrctl_xsave_layout *to_layout, void *to,
			 const struct rrctl_xsave_layout *from_layout, const void *from)
{
	const struct fixed_part *from_fixed = from;
	struct fixed_part *to_fixed = to;
	uint32_t foreign_flags =
		to_layout->mxcsr_never_raised & ~from_layout->mxcsr_never_raised & ~to_fixed->mxcsr;

	for_each_component(i, to_layout->components & from_layout->components) {
		reset_component(to_layout, to, i);
		if (!(from_fixed->in_use & BIT(i)))
			continue;
		copy_component(to, to_layout->offsets[i], from, from_layout->offsets[i], i,
			       min_u64(to_layout->sizes[i], from_layout->sizes[i]));
		to_fixed->in_use |= BIT(i);
	}
	to_fixed->mxcsr =
		from_fixed->mxcsr & (to_layout->mxcsr_mask | RRCTL_MXCSR_INITIAL) & ~foreign_flags;
	/* The kernel takes MXCSR only along with a component that has it. */
	if (to_fixed->mxcsr != RRCTL_MXCSR_INITIAL)
		to_fixed->in_use |= SSE;
}

static bool x87_differs(const struct fixed_part *a, const struct fixed_part *b)
{
	unsigned int top = (a->x87.status >> 11) % 8;

	if (a->x87.control != b->x87.control || a->x87.valid != b->x87.valid)
		return true;
	for (unsigned int i = 0; i < 8; i++) {
		if ((a->x87.valid & BIT((top + i) % 8)) &&
		    memcmp(a->st[i], b->st[i], X87_REGISTER_SIZE))
			return true;
	}
	return false;
}

/* Names the registers that differ, or returns NULL. CPUs disagree on when to flag a denormal. */
const char *rrctl_xsave_difference(const struct rrctl_xsave_layout *layout, const void *image,
				   const void *other, bool same_cpu)
{
	const struct fixed_part *a = image, *b = other;

	if (x87_differs(a, b))
		return "x87 registers";
	if ((a->mxcsr ^ b->mxcsr) & ~(same_cpu ? 0 : MXCSR_EXCEPTION_FLAGS))
		return "SSE control bits";
	for_each_component(i, layout->components & ~X87) {
		if (memcmp(image + layout->offsets[i], other + layout->offsets[i],
			   layout->sizes[i]))
			return i == RRCTL_XSAVE_PKRU ? "protection key rights" : "vector registers";
	}
	return NULL;
}

/* Finds 32 bits that differ, in a register that @other uses: @offset is within @component. */
bool rrctl_xsave_find_difference(const struct rrctl_xsave_layout *layout, const void *image,
				 const void *other, unsigned int *component, uint32_t *offset)
{
	const struct fixed_part *fixed = other;
	unsigned int top = (fixed->x87.status >> 11) % 8;

	for_each_component(i, layout->components) {
		for (uint32_t at = 0; at + sizeof(at) <= layout->sizes[i]; at += sizeof(at)) {
			size_t place = layout->offsets[i] + at;

			if (i == RRCTL_XSAVE_X87 &&
			    (at % sizeof(fixed->st[0]) + sizeof(at) > X87_REGISTER_SIZE ||
			     !(fixed->x87.valid & BIT((top + at / sizeof(fixed->st[0])) % 8))))
				continue;
			if (memcmp(image + place, other + place, sizeof(at))) {
				*component = i;
				*offset = at;
				return true;
			}
		}
	}
	return false;
}

/* A CPU may call a component in use although it is initial, so only the values can be repeated. */
uint64_t rrctl_xsave_in_use(const struct rrctl_xsave_layout *layout, const void *image)
{
	const struct fixed_part *fixed = image;
	uint64_t in_use = layout->always_in_use;

	for_each_component(i, layout->components) {
		if (!is_all_zero(image + layout->offsets[i], layout->sizes[i]))
			in_use |= BIT(i);
	}
	if (fixed->x87.control != INITIAL_X87_CONTROL || fixed->x87.status || fixed->x87.valid)
		in_use |= X87;
	return in_use & layout->components;
}

/* Fills in @offsets for an area with these components, and returns its size. */
static size_t place(const struct rrctl_xsave_layout *layout, uint64_t components, bool compacted,
		    uint32_t *offsets)
{
	size_t size = RRCTL_XSAVE_HEADER_END;

	memcpy(offsets, layout->offsets, sizeof(layout->offsets));
	for_each_component(i, components & ~(X87 | SSE)) {
		if (compacted)
			offsets[i] = layout->aligned & BIT(i) ? ALIGN_UP(size, 64) : size;
		size = max_u64(size, offsets[i] + layout->sizes[i]);
	}
	return size;
}

size_t rrctl_xsave_store_size(const struct rrctl_xsave_layout *layout, enum rrctl_xsave_form form,
			      uint64_t mask)
{
	uint32_t offsets[RRCTL_XSAVE_COMPONENTS];

	if (form == RRCTL_FORM_FXSAVE)
		return RRCTL_XSAVE_LEGACY_SIZE;
	return place(layout, mask & layout->components, form == RRCTL_FORM_XSAVEC, offsets);
}

static void store_sparse_x87(struct fixed_part *out, const struct fixed_part *fixed)
{
	memcpy(&out->x87, &fixed->x87, offsetof(struct fixed_part, x87.last_opcode));
	memset(out->x87.last_pointers, 0, sizeof(out->x87.last_pointers));
	for (size_t i = 0; i < ARRAY_SIZE(out->st); i++)
		memcpy(out->st[i], fixed->st[i], X87_REGISTER_SIZE);
}

/* Changes those bytes of @area that the instruction would. */
void rrctl_xsave_store(const struct rrctl_xsave_layout *layout, const void *image,
		       enum rrctl_xsave_form form, uint64_t mask, void *area)
{
	uint64_t requested = form == RRCTL_FORM_FXSAVE ? X87 | SSE : mask & layout->components;
	uint64_t in_use = rrctl_xsave_in_use(layout, image), written = requested;
	bool compacted = form == RRCTL_FORM_XSAVEC;
	uint32_t offsets[RRCTL_XSAVE_COMPONENTS];
	const struct fixed_part *fixed = image;
	struct fixed_part *out = area;

	if (compacted && fixed->mxcsr != RRCTL_MXCSR_INITIAL)
		in_use |= SSE;
	if (compacted || form == RRCTL_FORM_XSAVEOPT)
		written &= in_use;
	place(layout, requested, compacted, offsets);
	if (layout->sparse_x87 && (written & X87))
		store_sparse_x87(out, fixed);
	for_each_component(i, written & ~(layout->sparse_x87 ? X87 : 0))
		copy_component(area, offsets[i], image, layout->offsets[i], i, layout->sizes[i]);
	if (compacted ? written & SSE : requested & (SSE | AVX)) {
		out->mxcsr = fixed->mxcsr;
		out->mxcsr_mask = layout->mxcsr_mask;
	}

	if (compacted) {
		out->in_use = written;
		out->compaction = requested | COMPACTED;
	} else if (form != RRCTL_FORM_FXSAVE) {
		out->in_use = (out->in_use & ~requested) | (in_use & requested);
	}
}

/* Does FXRSTOR, or else XRSTOR. @size bytes of @area can be read. Returns false for a fault. */
bool rrctl_xsave_load(const struct rrctl_xsave_layout *layout, void *image,
		      enum rrctl_xsave_form form, uint64_t mask, const void *area, size_t size)
{
	bool legacy = form == RRCTL_FORM_FXSAVE, compacted = false, has_mxcsr;
	uint64_t requested = X87 | SSE, present = X87 | SSE, laid_out = layout->components;
	uint32_t offsets[RRCTL_XSAVE_COMPONENTS];
	const struct fixed_part *in = area;
	struct fixed_part *fixed = image;

	if (size < (legacy ? RRCTL_XSAVE_LEGACY_SIZE : RRCTL_XSAVE_HEADER_END))
		return false;
	if (!legacy) {
		requested = mask & layout->components;
		present = in->in_use;
		compacted = in->compaction & COMPACTED;
		laid_out = compacted ? in->compaction & ~COMPACTED : laid_out;
		if ((laid_out & ~layout->components) || (present & ~laid_out) ||
		    (!compacted && in->compaction))
			return false;
	}
	place(layout, laid_out, compacted, offsets);
	for_each_component(i, requested & present) {
		if (offsets[i] + layout->sizes[i] > size)
			return false;
	}
	has_mxcsr = compacted ? requested & present & SSE : requested & (SSE | AVX);
	if (has_mxcsr && (in->mxcsr & ~layout->mxcsr_mask))
		return false;

	if (has_mxcsr || (requested & SSE))
		fixed->mxcsr = has_mxcsr ? in->mxcsr : RRCTL_MXCSR_INITIAL;
	for_each_component(i, requested)
		reset_component(layout, image, i);
	for_each_component(i, requested & present)
		copy_component(image, layout->offsets[i], area, offsets[i], i, layout->sizes[i]);
	fixed->in_use |= requested & present;
	return true;
}

/* The image's PKRU, for reading or writing; NULL if the CPU has none. */
uint32_t *rrctl_xsave_pkru(const struct rrctl_xsave_layout *layout, void *image)
{
	if (!(layout->components & BIT(RRCTL_XSAVE_PKRU)))
		return NULL;
	((struct fixed_part *)image)->in_use |= BIT(RRCTL_XSAVE_PKRU);
	return image + layout->offsets[RRCTL_XSAVE_PKRU];
}
