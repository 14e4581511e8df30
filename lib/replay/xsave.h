/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_XSAVE_H
#define RRCTL_REPLAY_XSAVE_H

#include "epoch/cpu.h"

#define RRCTL_XSAVE_COMPONENTS 32
#define RRCTL_XSAVE_LEGACY_SIZE 512
#define RRCTL_XSAVE_HEADER_END 576

enum rrctl_xsave_component {
	RRCTL_XSAVE_X87,
	RRCTL_XSAVE_SSE,
	RRCTL_XSAVE_AVX,
	RRCTL_XSAVE_PKRU = 9
};

/*
 * Where one CPU keeps each component in XSAVE's standard format. An image in this format has every
 * component's value, also for those that its header calls initial.
 */
struct rrctl_xsave_layout {
	uint64_t components;
	uint64_t aligned; /* to 64 bytes, in the compacted format */
	uint64_t always_in_use;
	bool sparse_x87; /* see RRCTL_CPU_SPARSE_FXSAVE */
	uint32_t mxcsr_mask;
	uint32_t mxcsr_never_raised;
	uint32_t size;
	uint32_t offsets[RRCTL_XSAVE_COMPONENTS];
	uint32_t sizes[RRCTL_XSAVE_COMPONENTS];
};

enum rrctl_xsave_form {
	RRCTL_FORM_FXSAVE,
	RRCTL_FORM_XSAVE,
	RRCTL_FORM_XSAVEOPT,
	RRCTL_FORM_XSAVEC,
};

bool rrctl_xsave_layout_init(struct rrctl_xsave_layout *layout, const struct rrctl_cpu *cpu);
void rrctl_xsave_reset(const struct rrctl_xsave_layout *layout, void *image);
void rrctl_xsave_import(const struct rrctl_xsave_layout *layout, void *image, const void *recorded,
			size_t size);
void rrctl_xsave_convert(const struct rrctl_xsave_layout *to_layout, void *to,
			 const struct rrctl_xsave_layout *from_layout, const void *from);
const char *rrctl_xsave_difference(const struct rrctl_xsave_layout *layout, const void *image,
				   const void *other, bool same_cpu);
bool rrctl_xsave_find_difference(const struct rrctl_xsave_layout *layout, const void *image,
				 const void *other, unsigned int *component, uint32_t *offset);

uint64_t rrctl_xsave_in_use(const struct rrctl_xsave_layout *layout, const void *image);
size_t rrctl_xsave_store_size(const struct rrctl_xsave_layout *layout, enum rrctl_xsave_form form,
			      uint64_t mask);
void rrctl_xsave_store(const struct rrctl_xsave_layout *layout, const void *image,
		       enum rrctl_xsave_form form, uint64_t mask, void *area);
bool rrctl_xsave_load(const struct rrctl_xsave_layout *layout, void *image,
		      enum rrctl_xsave_form form, uint64_t mask, const void *area, size_t size);
uint32_t *rrctl_xsave_pkru(const struct rrctl_xsave_layout *layout, void *image);

#endif /* RRCTL_REPLAY_XSAVE_H */
