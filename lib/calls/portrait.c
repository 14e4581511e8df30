// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/portrait.h"

#include <arpa/inet.h>
#include <stdio.h>

struct rrctl_portrait *rrctl_portrait_create(const struct rrctl_descriptor *about)
{
	struct rrctl_portrait *portrait = calloc(1, sizeof(*portrait) + about->name_size + 1);
	const void *addresses = (const void *)(about + 1) + about->name_size;

	if (!portrait)
		return NULL;
	portrait->refs = 1;
	portrait->about = *about;
	memcpy(portrait->name, about + 1, about->name_size);
	rrctl_address_init(&portrait->local, addresses, about->local_size);
	rrctl_address_init(&portrait->peer, addresses + about->local_size, about->peer_size);
	return portrait;
}

struct rrctl_portrait *rrctl_portrait_get(struct rrctl_portrait *portrait)
{
	if (portrait)
		portrait->refs++;
	return portrait;
}

void rrctl_portrait_put(struct rrctl_portrait *portrait)
{
	if (portrait && !--portrait->refs)
		free(portrait);
}

void rrctl_address_init(struct rrctl_address *address, const void *data, size_t size)
{
	memset(address, 0, sizeof(*address));
	address->size = min_u64(size, sizeof(address->storage));
	if (address->size)
		memcpy(&address->storage, data, address->size);
}

static void name_local(struct rrctl_endpoint *name, const struct rrctl_address *address)
{
	size_t size = min_u64(address->size, sizeof(address->local)) - sizeof(address->family);
	const char *path = address->local.sun_path;

	if (path[0])
		size = strnlen(path, size);
	for (size_t i = 0; i < size; i++)
		name->text[i] = path[i] ?: '@';
}

struct rrctl_endpoint rrctl_address_name(const struct rrctl_address *address)
{
	struct rrctl_endpoint name = {};
	char host[INET6_ADDRSTRLEN];

	if (address->size < sizeof(address->family))
		return name;
	if (address->family == AF_UNIX)
		name_local(&name, address);
	if (address->family == AF_INET)
		snprintf(name.text, sizeof(name.text), "%s:%u",
			 inet_ntop(AF_INET, &address->inet.sin_addr, host, sizeof(host)),
			 ntohs(address->inet.sin_port));
	if (address->family == AF_INET6)
		snprintf(name.text, sizeof(name.text), "[%s]:%u",
			 inet_ntop(AF_INET6, &address->inet6.sin6_addr, host, sizeof(host)),
			 ntohs(address->inet6.sin6_port));
	return name;
}
