// SPDX-License-Identifier: GPL-2.0-or-later
/* traffic.c - which files and connections a process used, and what it received from each. */
#include "calls/traffic.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <xxhash.h>

#include "calls/signature.h"

#define CHANNELS_MAX (1U << 22)
#define WINDOW_BYTES (1U << 20)

void rrctl_traffic_deinit(struct rrctl_traffic *traffic)
{
	for (size_t i = 0; i < rrctl_traffic_count(traffic); i++) {
		struct rrctl_channel *channel = rrctl_traffic_at(traffic, i);

		rrctl_portrait_put(channel->portrait);
		rrctl_buffer_deinit(&channel->peers);
		free(channel);
	}
	rrctl_buffer_deinit(&traffic->channels);
	rrctl_table_deinit(&traffic->by_identity, NULL);
	rrctl_table_deinit(&traffic->by_fd, NULL);
	rrctl_buffer_deinit(&traffic->window);
}

/* The name counts too: inodes are used again, and all anonymous files share one. */
static uint64_t hash_of(const struct rrctl_portrait *portrait)
{
	return XXH64(portrait->name, strlen(portrait->name),
		     portrait->about.inode ^ (uint64_t)portrait->about.device << 32);
}

static bool is_same(const struct rrctl_portrait *a, const struct rrctl_portrait *b)
{
	return a->about.inode == b->about.inode && a->about.device == b->about.device &&
	       !strcmp(a->name, b->name);
}

static struct rrctl_channel *find(const struct rrctl_traffic *traffic, int fd,
				  const struct rrctl_portrait *portrait)
{
	struct rrctl_channel *channel;

	if (!portrait)
		return rrctl_table_get(&traffic->by_fd, (uint32_t)fd);
	channel = rrctl_table_get(&traffic->by_identity, hash_of(portrait));
	while (channel && !is_same(channel->portrait, portrait))
		channel = channel->next;
	return channel;
}

static struct rrctl_channel *add(struct rrctl_traffic *traffic, const struct rrctl_event *event,
				 int fd, struct rrctl_portrait *portrait)
{
	struct rrctl_table *table = portrait ? &traffic->by_identity : &traffic->by_fd;
	uint64_t key = portrait ? hash_of(portrait) : (uint32_t)fd;
	struct rrctl_channel *channel, *first = rrctl_table_get(table, key);

	if (rrctl_traffic_count(traffic) == CHANNELS_MAX) {
		rrctl_error_set(traffic->error, RRCTL_FAILED,
				"process %u used over %u files and connections",
				event->walk->process->pid, CHANNELS_MAX);
		return NULL;
	}
	channel = calloc(1, sizeof(*channel));
	if (!channel ||
	    rrctl_buffer_append(&traffic->channels, &channel, sizeof(void *), traffic->error)) {
		free(channel);
		rrctl_error_set(traffic->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	channel->number = rrctl_traffic_count(traffic);
	channel->portrait = rrctl_portrait_get(portrait);
	channel->first_event = event->number;
	channel->first_utc_ns = event->utc_ns;
	if (!first)
		return rrctl_table_add(table, key, channel, traffic->error) ? NULL : channel;
	channel->next = first->next;
	first->next = channel;
	return channel;
}

static int add_peer(struct rrctl_traffic *traffic, struct rrctl_channel *channel,
		    const struct rrctl_address *address)
{
	struct rrctl_endpoint name = rrctl_address_name(address), *peers = channel->peers.data;
	size_t count = rrctl_buffer_count(&channel->peers, name);

	if (!name.text[0] || count == RRCTL_CHANNEL_PEERS)
		return 0;
	for (size_t i = 0; i < count; i++) {
		if (!strcmp(peers[i].text, name.text))
			return 0;
	}
	return rrctl_buffer_append(&channel->peers, &name, sizeof(name), traffic->error);
}

/* Notes a use of it. Returns NULL on an error. */
struct rrctl_channel *rrctl_traffic_channel(struct rrctl_traffic *traffic,
					    const struct rrctl_event *event, int fd,
					    struct rrctl_portrait *portrait)
{
	struct rrctl_channel *channel = find(traffic, fd, portrait);
	bool is_new = !channel;
	size_t i = 0;

	channel = channel ?: add(traffic, event, fd, portrait);
	if (!channel)
		return NULL;
	channel->last_utc_ns =
		max_u64(channel->last_utc_ns, event->utc_ns + event->end_ns - event->ns);
	while (i < channel->nr_fds && channel->fds[i] != fd)
		i++;
	if (i == channel->nr_fds && i < RRCTL_CHANNEL_FDS)
		channel->fds[channel->nr_fds++] = fd;
	if (!portrait || (portrait == channel->portrait && !is_new))
		return channel;
	/* A socket gets its addresses late, and loses them when it is reset. */
	if (portrait->local.size >= channel->portrait->local.size) {
		rrctl_portrait_get(portrait);
		rrctl_portrait_put(channel->portrait);
		channel->portrait = portrait;
	}
	return add_peer(traffic, channel, &portrait->peer) ? NULL : channel;
}

int rrctl_traffic_yield(struct rrctl_traffic *traffic, struct rrctl_channel *channel,
			enum rrctl_direction direction, const void *data, size_t size)
{
	channel->flows[direction].extracted += size;
	if (!traffic->take || !size)
		return 0;
	return traffic->take(traffic->context, channel, direction, data, size);
}

/* One call's dealings with one channel. */
struct use {
	struct rrctl_traffic *traffic;
	const struct rrctl_call *call;
	struct rrctl_channel *channel;
};

static uint64_t receive_flags(const struct rrctl_call *call)
{
	if (call->nr == SYS_recvfrom || call->nr == SYS_recvmmsg)
		return call->args[3];
	return call->nr == SYS_recvmsg ? call->args[2] : 0;
}

static int receive(const struct use *use, uint64_t addr, uint64_t size)
{
	const struct rrctl_portrait *portrait = use->channel->portrait;
	struct rrctl_buffer *window = &use->traffic->window;

	/* TCP then discards the bytes, and leaves the buffer as it was. */
	if ((receive_flags(use->call) & MSG_TRUNC) && portrait && strstr(portrait->name, "TCP"))
		return 0;
	if (!window->size && rrctl_buffer_resize(window, WINDOW_BYTES, use->traffic->error))
		return -1;
	for (size_t got = 1; size && got; addr += got, size -= got) {
		got = rrctl_pieces_read(&use->call->written, addr, window->data,
					min_u64(size, window->size));
		if (rrctl_traffic_yield(use->traffic, use->channel, RRCTL_RECEIVED, window->data,
					got))
			return -1;
	}
	return 0;
}

static int receive_vector(const struct use *use, uint64_t addr, uint64_t size)
{
	size_t known;
	const void *parts = rrctl_pieces_find(&use->call->given, addr, &known);
	struct iovec part;

	for (size_t i = 0; i < min_u64(known / sizeof(part), UIO_MAXIOV) && size; i++) {
		memcpy(&part, parts + i * sizeof(part), sizeof(part));
		part.iov_len = min_u64(part.iov_len, size);
		if (receive(use, (uintptr_t)part.iov_base, part.iov_len))
			return -1;
		size -= part.iov_len;
	}
	return 0;
}

static int note_peer(const struct use *use, enum rrctl_direction direction, uint64_t addr,
		     uint32_t size)
{
	struct rrctl_address address = { .size = min_u64(size, sizeof(address.storage)) };

	if (!(direction == RRCTL_SENT ? rrctl_call_given : rrctl_call_written)(
		    use->call, addr, &address.storage, address.size))
		return 0;
	return add_peer(use->traffic, use->channel, &address);
}

static int note_message(const struct use *use, enum rrctl_direction direction, uint64_t addr,
			uint64_t size)
{
	struct msghdr header;

	use->channel->flows[direction].bytes += size;
	if (!rrctl_call_written(use->call, addr, &header, sizeof(header)) &&
	    !rrctl_call_given(use->call, addr, &header, sizeof(header)))
		return 0;
	if (note_peer(use, direction, (uintptr_t)header.msg_name, header.msg_namelen))
		return -1;
	return direction == RRCTL_SENT ? 0 : receive_vector(use, (uintptr_t)header.msg_iov, size);
}

static int note_messages(const struct use *use, enum rrctl_direction direction)
{
	struct mmsghdr header;

	for (uint64_t i = 0; i < min_u64(use->call->result, UIO_MAXIOV); i++) {
		uint64_t addr = use->call->args[1] + i * sizeof(header);

		if (rrctl_call_written(use->call, addr, &header, sizeof(header)) &&
		    note_message(use, direction, addr, header.msg_len))
			return -1;
	}
	return 0;
}

static int note_recvfrom(const struct use *use)
{
	const struct rrctl_call *call = use->call;
	uint32_t size;

	use->channel->flows[RRCTL_RECEIVED].bytes += call->result;
	if (rrctl_call_written(call, call->args[5], &size, sizeof(size)) &&
	    note_peer(use, RRCTL_RECEIVED, call->args[4], size))
		return -1;
	return receive(use, call->args[1], min_u64(call->result, call->args[2]));
}

/* For a call that succeeded, of the descriptor in argument @arg. */
static int note_transfer(const struct use *use, unsigned int arg)
{
	const struct rrctl_call *call = use->call;
	struct rrctl_flow *flows = use->channel->flows;

	/* What is only peeked at comes again, and the queue of errors has what was sent. */
	if (receive_flags(call) & (MSG_PEEK | MSG_ERRQUEUE))
		return 0;
	switch (call->nr) {
	case SYS_read:
	case SYS_pread64:
	case SYS_mq_timedreceive:
		flows[RRCTL_RECEIVED].bytes += call->result;
		return receive(use, call->args[1], call->result);
	case SYS_vmsplice:
		if (!call->written.bytes.size) {
			flows[RRCTL_SENT].bytes += call->result;
			return 0;
		}
		__attribute__((__fallthrough__));
	case SYS_readv:
	case SYS_preadv:
	case SYS_preadv2:
		flows[RRCTL_RECEIVED].bytes += call->result;
		return receive_vector(use, call->args[1], call->result);
	case SYS_recvfrom:
		return note_recvfrom(use);
	case SYS_recvmsg:
		return note_message(use, RRCTL_RECEIVED, call->args[1], call->result);
	case SYS_recvmmsg:
		return note_messages(use, RRCTL_RECEIVED);
	case SYS_write:
	case SYS_pwrite64:
	case SYS_writev:
	case SYS_pwritev:
	case SYS_pwritev2:
		flows[RRCTL_SENT].bytes += call->result;
		return 0;
	case SYS_sendto:
		flows[RRCTL_SENT].bytes += call->result;
		return note_peer(use, RRCTL_SENT, call->args[4], call->args[5]);
	case SYS_sendmsg:
		return note_message(use, RRCTL_SENT, call->args[1], call->result);
	case SYS_sendmmsg:
		return note_messages(use, RRCTL_SENT);
	case SYS_sendfile:
		flows[arg ? RRCTL_RECEIVED : RRCTL_SENT].bytes += call->result;
		return 0;
	case SYS_splice:
	case SYS_tee:
	case SYS_copy_file_range:
		flows[arg ? RRCTL_SENT : RRCTL_RECEIVED].bytes += call->result;
		return 0;
	case SYS_mmap:
		use->channel->is_mapped = true;
		return 0;
	case SYS_listen:
		use->channel->is_listening = true;
		return 0;
	default:
		return 0;
	}
}

static int note_argument(struct rrctl_traffic *traffic, const struct rrctl_event *event,
			 unsigned int arg)
{
	const struct rrctl_call *call = event->call;
	struct rrctl_portrait *portrait = call->files[arg];
	struct use use = { traffic, call, NULL };
	int fd = call->args[arg];

	if (fd < 0 || (call->nr == SYS_mmap && (call->args[3] & MAP_ANONYMOUS)))
		return 0;
	if (call->nr == SYS_close || (arg && (call->nr == SYS_dup2 || call->nr == SYS_dup3))) {
		rrctl_table_remove(&traffic->by_fd, fd);
		return 0;
	}
	if (!portrait && rrctl_call_failed(call))
		return 0;
	if (portrait && (call->nr == SYS_connect || call->nr == SYS_bind || call->nr == SYS_listen))
		portrait = rrctl_walk_portrait(event->walk, fd) ?: portrait;
	use.channel = rrctl_traffic_channel(traffic, event, fd, portrait);
	if (!use.channel)
		return -1;
	use.channel->is_listening |= call->nr == SYS_accept || call->nr == SYS_accept4;
	/* Whom it tried to reach is of interest even if that failed. */
	if (call->nr == SYS_connect)
		return note_peer(&use, RRCTL_SENT, call->args[1], call->args[2]);
	return rrctl_call_succeeded(call) ? note_transfer(&use, arg) : 0;
}

int rrctl_traffic_meet(void *traffic, const struct rrctl_event *event)
{
	const struct rrctl_call *call = event->call;
	const struct rrctl_signature *signature;

	if (event->kind != RRCTL_EVENT_CALL)
		return 0;
	signature = rrctl_signature_of(call->nr);
	for (unsigned int i = 0; i < RRCTL_ARGUMENTS; i++) {
		if (signature->parameters[i].form == rrctl_show_fd &&
		    note_argument(traffic, event, i))
			return -1;
	}
	if (signature->result != rrctl_show_opened || !rrctl_call_succeeded(call))
		return 0;
	return rrctl_traffic_channel(traffic, event, call->result,
				     rrctl_walk_portrait(event->walk, call->result)) ?
		       0 :
		       -1;
}

int rrctl_traffic_read(struct rrctl_traffic *traffic, struct rrctl_recording *recording,
		       const struct rrctl_process *process)
{
	struct rrctl_walk walk __cleanup_walk = {
		.recording = recording,
		.process = process,
		.meet = rrctl_traffic_meet,
		.context = traffic,
		.error = traffic->error,
	};

	return rrctl_walk_all(&walk);
}
