/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_CALLS_PORTRAIT_H
#define RRCTL_CALLS_PORTRAIT_H

#include <linux/rrctl_log.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "util/error.h"

struct rrctl_address {
	size_t size; /* 0 if there is none */
	union {
		sa_family_t family;
		struct sockaddr_in inet;
		struct sockaddr_in6 inet6;
		struct sockaddr_un local;
		struct sockaddr_storage storage;
	};
};

/* What a descriptor referred to. */
struct rrctl_portrait {
	size_t refs;
	struct rrctl_descriptor about;
	struct rrctl_address local;
	struct rrctl_address peer;
	char name[];
};

/* "127.0.0.1:80", "[::1]:80", a path or "@abstract"; not escaped, but with "@" for each NUL. */
struct rrctl_endpoint {
	char text[136];
};

/* From a valid record's body. */
struct rrctl_portrait *rrctl_portrait_create(const struct rrctl_descriptor *about);
/* These accept NULL. */
struct rrctl_portrait *rrctl_portrait_get(struct rrctl_portrait *portrait);
void rrctl_portrait_put(struct rrctl_portrait *portrait);

void rrctl_address_init(struct rrctl_address *address, const void *data, size_t size);
/* Empty if it has none, or is of another family. */
struct rrctl_endpoint rrctl_address_name(const struct rrctl_address *address);

#endif /* RRCTL_CALLS_PORTRAIT_H */
