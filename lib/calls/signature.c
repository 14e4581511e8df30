// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/signature.h"

/* clang-format off */
#define RRCTL_CALL(nr, name, ...) NUMBER_OF_##name = (nr),
#define RRCTL_SPECIAL RRCTL_CALL
enum {
#include <linux/rrctl_calls.h>
};

#define RETURNS(how)		rrctl_show_##how
#define OPENS			rrctl_show_opened
#define MAY_DUP			rrctl_show_fcntl_result
#define RENAMES			rrctl_show_long
#define VALUE(how)		{ .form = rrctl_show_##how }
#define NAMED(how)		{ .set = rrctl_##how##_names }
#define WRITTEN(how)		{ .written = &rrctl_##how##_shape }
#define GIVEN(how, size)	{ .given = &rrctl_##how##_shape }
#define GIVEN_SIZED(how, max)	{ .form = rrctl_show_##how }
#define STRING(how)		{ .form = rrctl_show_##how }
#define DESCRIPTOR(how)		{ .form = rrctl_show_##how }
#define CHANGED_FD		{ .form = rrctl_show_fd }
#define SPECIAL(how)		{ .form = rrctl_show_##how }
#define RRCTL_SIGNATURE(name, result, ...) [NUMBER_OF_##name] = { result, { __VA_ARGS__ } },
/* clang-format on */

static const struct rrctl_signature signatures[RRCTL_CALLS_MAX] = {
#include <linux/rrctl_signatures.h>
};

RRCTL_FORM(opened)
{
	rrctl_put_fd(line, value, rrctl_walk_portrait(line->walk, value));
}

const struct rrctl_signature *rrctl_signature_of(uint32_t nr)
{
	static const struct rrctl_signature unknown = {
		rrctl_show_long,
		{ VALUE(hex), VALUE(hex), VALUE(hex), VALUE(hex), VALUE(hex), VALUE(hex) },
	};

	return nr < RRCTL_CALLS_MAX && signatures[nr].result ? &signatures[nr] : &unknown;
}

bool rrctl_signature_has(const struct rrctl_signature *signature, rrctl_form *form)
{
	for (int i = 0; i < RRCTL_ARGUMENTS; i++) {
		if (signature->parameters[i].form == form)
			return true;
	}
	return signature->result == form;
}
