// SPDX-License-Identifier: GPL-2.0-or-later
/* sockets.c - addresses, options, vectors and messages. */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <sys/uio.h>

#include "calls/forms.h"

#define CONTROL_WORDS 128

RRCTL_FORM(protocol)
{
	int family = line->call->args[0];

	if (family == AF_INET || family == AF_INET6)
		rrctl_put_named(line, rrctl_inet_protocol_names, (uint32_t)value);
	else if (family == AF_NETLINK)
		rrctl_put_named(line, rrctl_netlink_protocol_names, (uint32_t)value);
	else
		rrctl_show_int(line, arg, value);
}

RRCTL_FORM(option)
{
	static const struct rrctl_constant *const sets[] = {
		[SOL_IP] = rrctl_ip_option_names,
		[SOL_SOCKET] = rrctl_socket_option_names,
		[SOL_TCP] = rrctl_tcp_option_names,
		[SOL_IPV6] = rrctl_ipv6_option_names,
	};
	uint32_t level = line->call->args[1];

	if (level < ARRAY_SIZE(sets) && sets[level])
		rrctl_put_named(line, sets[level], (uint32_t)value);
	else
		rrctl_show_int(line, arg, value);
}

RRCTL_FORM(option_value)
{
	uint32_t size = line->call->args[arg + 1];

	if (size == sizeof(int))
		rrctl_put_given(line, &rrctl_int_shape, value);
	else
		rrctl_put_sent(line, value, size);
}

/* How much the call stored in a buffer whose length is at @addr; 0 if that is not known. */
static size_t stored_length(const struct rrctl_call *call, uint64_t addr)
{
	uint32_t before = UINT32_MAX, after;

	if (!rrctl_call_succeeded(call) || !rrctl_call_written(call, addr, &after, sizeof(after)))
		return 0;
	rrctl_call_given(call, addr, &before, sizeof(before));
	return min_u64(before, after);
}

RRCTL_FORM(returned_option)
{
	size_t size = stored_length(line->call, line->call->args[arg + 1]);

	if (size == sizeof(int))
		rrctl_put_written(line, &rrctl_int_shape, value);
	else
		rrctl_put_received(line, value, size);
}

RRCTL_FORM(length)
{
	const struct rrctl_call *call = line->call;
	int before, after;

	if (!rrctl_call_given(call, value, &before, sizeof(before)))
		rrctl_put_written(line, &rrctl_int_shape, value);
	else if (rrctl_call_succeeded(call) &&
		 rrctl_call_written(call, value, &after, sizeof(after)) && after != before)
		rrctl_put(line, "[%d => %d]", before, after);
	else
		rrctl_put(line, "[%d]", before);
}

static void put_local(struct rrctl_line *line, const struct rrctl_address *address)
{
	size_t size = min_u64(address->size, sizeof(address->local)) - sizeof(address->family);
	const char *path = address->local.sun_path;

	rrctl_put(line, ", sun_path=%s", path[0] ? "" : "@");
	rrctl_put_string(line, path + !path[0], path[0] ? strnlen(path, size) : size - 1, false);
}

static void put_address(struct rrctl_line *line, const void *data, size_t size)
{
	struct rrctl_address address;
	const struct sockaddr_nl *netlink = (const void *)&address.storage;
	char host[INET6_ADDRSTRLEN];

	rrctl_address_init(&address, data, size);
	rrctl_put(line, "{sa_family=");
	rrctl_put_named(line, rrctl_family_names, address.family);
	if (address.family == AF_INET && size >= sizeof(address.inet)) {
		rrctl_put(line, ", sin_port=htons(%u), sin_addr=inet_addr(\"%s\")",
			  ntohs(address.inet.sin_port),
			  inet_ntop(AF_INET, &address.inet.sin_addr, host, sizeof(host)));
	} else if (address.family == AF_INET6 && size >= sizeof(address.inet6)) {
		rrctl_put(line,
			  ", sin6_port=htons(%u), sin6_flowinfo=htonl(%u), "
			  "inet_pton(AF_INET6, \"%s\", &sin6_addr), sin6_scope_id=%u",
			  ntohs(address.inet6.sin6_port), ntohl(address.inet6.sin6_flowinfo),
			  inet_ntop(AF_INET6, &address.inet6.sin6_addr, host, sizeof(host)),
			  address.inet6.sin6_scope_id);
	} else if (address.family == AF_NETLINK && size >= sizeof(*netlink)) {
		rrctl_put(line, ", nl_pid=%d, nl_groups=%#08x", netlink->nl_pid,
			  netlink->nl_groups);
	} else if (address.family == AF_UNIX && size > sizeof(address.family)) {
		put_local(line, &address);
	} else if (size > sizeof(address.family)) {
		rrctl_put(line, ", sa_data=");
		rrctl_put_string(line, data + sizeof(address.family), size - sizeof(address.family),
				 false);
	}
	rrctl_put(line, "}");
}

static bool fetch(const struct rrctl_call *call, bool is_sent, uint64_t addr, void *data,
		  size_t size)
{
	return (is_sent ? rrctl_call_given : rrctl_call_written)(call, addr, data, size);
}

static void put_address_at(struct rrctl_line *line, bool is_sent, uint64_t addr, size_t size)
{
	struct sockaddr_storage address;

	size = min_u64(size, sizeof(address));
	if (size >= sizeof(sa_family_t) && fetch(line->call, is_sent, addr, &address, size))
		put_address(line, &address, size);
	else
		rrctl_put_pointer(line, addr);
}

RRCTL_FORM(address)
{
	put_address_at(line, true, value, (uint32_t)line->call->args[arg + 1]);
}

RRCTL_FORM(returned_address)
{
	put_address_at(line, false, value, stored_length(line->call, line->call->args[arg + 1]));
}

/* Of those that are not sent, the first @size bytes were received. */
static void put_vector(struct rrctl_line *line, bool is_sent, uint64_t addr, size_t count,
		       uint64_t size)
{
	size_t known;
	const void *parts = rrctl_pieces_find(&line->call->given, addr, &known);
	struct iovec part;

	if ((!parts && (count || !addr)) || (!is_sent && !rrctl_call_succeeded(line->call))) {
		rrctl_put_pointer(line, addr);
		return;
	}
	rrctl_put(line, "[");
	for (size_t i = 0; i < count && rrctl_put_item(line, i, known / sizeof(part)); i++) {
		memcpy(&part, parts + i * sizeof(part), sizeof(part));
		rrctl_put(line, "{iov_base=");
		if (is_sent)
			rrctl_put_sent(line, (uintptr_t)part.iov_base, part.iov_len);
		else
			rrctl_put_received(line, (uintptr_t)part.iov_base,
					   min_u64(part.iov_len, size));
		rrctl_put(line, ", iov_len=%zu}", part.iov_len);
		size -= min_u64(part.iov_len, size);
	}
	rrctl_put(line, "]");
}

RRCTL_FORM(vector)
{
	put_vector(line, false, value, (uint32_t)line->call->args[arg + 1], line->call->result);
}

RRCTL_FORM(sent_vector)
{
	put_vector(line, true, value, (uint32_t)line->call->args[arg + 1], 0);
}

static void put_control_message(struct rrctl_line *line, const struct cmsghdr *message, size_t size)
{
	const int *data = (const void *)(message + 1);
	size_t count = (size - sizeof(*message)) / sizeof(*data);
	bool is_ours = message->cmsg_level == SOL_SOCKET;

	rrctl_put(line, "{cmsg_len=%zu, cmsg_level=", message->cmsg_len);
	rrctl_put_named(line, rrctl_level_names, (uint32_t)message->cmsg_level);
	rrctl_put(line, ", cmsg_type=");
	if (is_ours)
		rrctl_put_named(line, rrctl_control_type_names, (uint32_t)message->cmsg_type);
	else
		rrctl_put(line, "%#x", message->cmsg_type);
	if (is_ours && message->cmsg_type == SCM_RIGHTS) {
		rrctl_put(line, ", cmsg_data=[");
		for (size_t i = 0; i < count && rrctl_put_item(line, i, count); i++)
			rrctl_put(line, "%d", data[i]);
		rrctl_put(line, "]");
	} else if (is_ours && message->cmsg_type == SCM_CREDENTIALS && count == 3) {
		rrctl_put(line, ", cmsg_data={pid=%d, uid=%u, gid=%u}", data[0], data[1], data[2]);
	}
	rrctl_put(line, "}");
}

static void put_control(struct rrctl_line *line, bool is_sent, uint64_t addr, size_t size)
{
	uint64_t data[CONTROL_WORDS];

	rrctl_put(line, ", msg_control=");
	if (size > sizeof(data) || !fetch(line->call, is_sent, addr, data, size)) {
		rrctl_put_pointer(line, addr);
		return;
	}
	rrctl_put(line, "[");
	for (size_t at = 0; at + sizeof(struct cmsghdr) <= size;) {
		const struct cmsghdr *message = (const void *)data + at;
		size_t length = min_u64(max_u64(message->cmsg_len, sizeof(*message)), size - at);

		rrctl_put(line, "%s", at ? ", " : "");
		put_control_message(line, message, length);
		at += CMSG_ALIGN(length);
	}
	rrctl_put(line, "]");
}

static void put_message(struct rrctl_line *line, bool is_sent, uint64_t addr, uint64_t size)
{
	struct msghdr header, before;

	if ((!is_sent && !rrctl_call_succeeded(line->call)) ||
	    !fetch(line->call, is_sent, addr, &header, sizeof(header))) {
		rrctl_put_pointer(line, addr);
		return;
	}
	if (!rrctl_call_given(line->call, addr, &before, sizeof(before)))
		before = header;
	rrctl_put(line, "{msg_name=");
	put_address_at(line, is_sent, (uintptr_t)header.msg_name,
		       min_u64(before.msg_namelen, header.msg_namelen));
	rrctl_put(line, ", msg_namelen=");
	if (before.msg_namelen != header.msg_namelen)
		rrctl_put(line, "%d => ", before.msg_namelen);
	rrctl_put(line, "%d, msg_iov=", header.msg_namelen);
	put_vector(line, is_sent, (uintptr_t)header.msg_iov, header.msg_iovlen, size);
	rrctl_put(line, ", msg_iovlen=%zu", header.msg_iovlen);
	if (header.msg_controllen)
		put_control(line, is_sent, (uintptr_t)header.msg_control, header.msg_controllen);
	rrctl_put(line, ", msg_controllen=%zu, msg_flags=", header.msg_controllen);
	rrctl_put_named(line, rrctl_message_names, (uint32_t)header.msg_flags);
	rrctl_put(line, "}");
}

RRCTL_FORM(message)
{
	put_message(line, false, value, line->call->result);
}

RRCTL_FORM(sent_message)
{
	put_message(line, true, value, 0);
}

/* The log has only those that went through. */
static void put_messages(struct rrctl_line *line, bool is_sent, uint64_t addr)
{
	const struct rrctl_call *call = line->call;
	struct mmsghdr header;

	if (call->result <= 0) {
		rrctl_put_pointer(line, addr);
		return;
	}
	rrctl_put(line, "[");
	for (int64_t i = 0; i < call->result; i++, addr += sizeof(header)) {
		bool is_known = rrctl_call_written(call, addr, &header, sizeof(header));

		if (!rrctl_put_item(line, i, is_known ? UIO_MAXIOV : 0) || !is_known)
			break;
		rrctl_put(line, "{msg_hdr=");
		put_message(line, is_sent, addr, header.msg_len);
		rrctl_put(line, ", msg_len=%u}", header.msg_len);
	}
	rrctl_put(line, "]");
}

RRCTL_FORM(messages)
{
	put_messages(line, false, value);
}

RRCTL_FORM(sent_messages)
{
	put_messages(line, true, value);
}
