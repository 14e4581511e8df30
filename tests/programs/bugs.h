/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the compiler from seeing a planted bug, which it would warn of or remove. */
#ifndef BUGS_H
#define BUGS_H

#include <stddef.h>

#ifdef __clang__
#define APART static __attribute__((__noinline__, __unused__))
#else
#define APART static __attribute__((__noipa__, __unused__))
#endif

APART void *hide(void *pointer)
{
	return pointer;
}

APART size_t hide_size(size_t size)
{
	return size;
}

APART void use(long value __attribute__((__unused__)))
{
}

#endif /* BUGS_H */
