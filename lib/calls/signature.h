/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_SIGNATURE_H
#define RRCTL_CALLS_SIGNATURE_H

#include "calls/forms.h"

/* No call has a higher number. */
#define RRCTL_CALLS_MAX 512

/* It has a form, a set or a shape. Past the last, there is none. */
struct rrctl_parameter {
	rrctl_form *form;
	const struct rrctl_constant *set;
	const struct rrctl_shape *given;
	const struct rrctl_shape *written;
};

/* A row of linux/rrctl_signatures.h. */
struct rrctl_signature {
	rrctl_form *result;
	struct rrctl_parameter parameters[RRCTL_ARGUMENTS];
};

/* The result's form, if that is a descriptor. */
rrctl_form rrctl_show_opened;

const struct rrctl_signature *rrctl_signature_of(uint32_t nr);
bool rrctl_signature_has(const struct rrctl_signature *signature, rrctl_form *form);

#endif /* RRCTL_CALLS_SIGNATURE_H */
