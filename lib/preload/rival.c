// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * rival.c - stands aside for any allocator but the C library's.
 * A program that links jemalloc, say, may hand malloc's blocks to functions that only jemalloc has.
 */
#include "preload/preload.h"

Dl_info home_of(void *handle, const char *name)
{
	Dl_info info = { .dli_fname = "" };

	dladdr(dlsym(handle, name), &info);
	return info;
}

/* Returns NULL if there is none. The first call comes before there is a second thread. */
const struct rival *rival_find(void)
{
	static struct rival rival;
	static bool has_looked;

	if (!has_looked) {
		has_looked = true;
		in_order();
		if (home_of(RTLD_NEXT, "malloc").dli_fbase ==
		    home_of(RTLD_NEXT, "gnu_get_libc_version").dli_fbase)
			return NULL;
		rival = (struct rival){
			.malloc = dlsym(RTLD_NEXT, "malloc"),
			.calloc = dlsym(RTLD_NEXT, "calloc"),
			.realloc = dlsym(RTLD_NEXT, "realloc"),
			.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign"),
			.malloc_usable_size = dlsym(RTLD_NEXT, "malloc_usable_size"),
			.free = dlsym(RTLD_NEXT, "free"),
		};
	}
	return rival.malloc ? &rival : NULL;
}

/* Otherwise AddressSanitizer refuses to start behind a preloaded library. */
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
