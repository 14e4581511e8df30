// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * decoder.c - cuts a stream into parts for the block decoder, at gaps and at PSBs.
 *
 * A lead-in is about code that may be gone, so it is not walked. All that the packets after it need
 * of it is the last address, and a few new packets that set that take its place.
 */
#include "trace/decoder.h"

#include "trace/encoder.h"

#define PART_MIN (64 * 1024)
/* Twice the longest period that a CPU can have. */
#define PART_MAX (128 << 20)
/* More than a PSB with its packets of status. */
#define STATUS_MAX 512

struct splitter {
	const struct rrctl_decoding *decoding;
	struct rrctl_error *error;
	struct rrctl_walker *walker;
	struct rrctl_buffer piece; /* the one at hand */
	enum rrctl_trace how;
	int more;
	uint64_t offset;	  /* of that */
	struct rrctl_buffer part; /* what comes before, and has yet to be decoded */
	size_t next_try;	  /* the size at which to look for a PSB in it */
};

static void splitter_deinit(struct splitter *splitter)
{
	free(splitter->walker);
	rrctl_buffer_deinit(&splitter->piece);
	rrctl_buffer_deinit(&splitter->part);
}

static void advance(struct splitter *splitter)
{
	const struct rrctl_decoding *decoding = splitter->decoding;

	splitter->offset += splitter->piece.size;
	splitter->piece.size = 0;
	splitter->more =
		decoding->read(decoding->source, &splitter->piece, &splitter->how, splitter->error);
}

static int append(void *context, const void *data, size_t size)
{
	struct splitter *splitter = context;

	return rrctl_buffer_append(&splitter->part, data, size, splitter->error);
}

static int read_lead_in(void *context, struct rrctl_buffer *bytes, enum rrctl_trace *how,
			struct rrctl_error *error)
{
	struct splitter *splitter = context;

	if (splitter->more <= 0 || splitter->how != RRCTL_TRACE_LEAD_IN)
		return splitter->more < 0 ? -1 : 0;
	*how = RRCTL_TRACE_LEAD_IN;
	if (rrctl_buffer_append(bytes, splitter->piece.data, splitter->piece.size, error))
		return -1;
	advance(splitter);
	return 1;
}

static int replace_lead_in(struct splitter *splitter)
{
	struct rrctl_encoder encoder __cleanup(rrctl_encoder_deinit) = {};
	struct rrctl_packets packets __cleanup(rrctl_packets_deinit);
	struct rrctl_packet packet;
	int more;

	rrctl_packets_init(&packets, &splitter->decoding->config, read_lead_in, splitter,
			   splitter->error);
	do {
		more = rrctl_packets_next(&packets, &packet);
	} while (more > 0);
	if (more || !packets.decoder)
		return more;
	if (rrctl_encoder_init(&encoder, append, splitter, false, splitter->error) ||
	    rrctl_encoder_resume(&encoder, &(struct rrctl_track){}, packets.last_addr) ||
	    rrctl_encoder_suspend(&encoder, packets.last_addr, false))
		return -1;
	return rrctl_encoder_flush(&encoder, false);
}

/* Decodes the first @size bytes, and keeps those from @kept on. */
static int decode_part(struct splitter *splitter, size_t size, size_t kept)
{
	struct rrctl_buffer *part = &splitter->part;

	if (size &&
	    rrctl_walker_run(splitter->walker, part->data, size, splitter->offset - part->size))
		return -1;
	rrctl_buffer_remove(part, 0, kept);
	splitter->next_try = PART_MIN;
	return 0;
}

static int decode_rest(struct splitter *splitter)
{
	return decode_part(splitter, splitter->part.size, splitter->part.size);
}

static int meet_gap(struct splitter *splitter, const char *cause)
{
	return decode_rest(splitter) ?:
		       rrctl_walker_lose_way(splitter->walker, splitter->offset, cause);
}

/* Finds a late PSB, and where its status ends. Returns false if that fails. */
static bool find_cut(const struct splitter *splitter, uint64_t *start, uint64_t *end)
{
	struct pt_config config = splitter->decoding->config;
	struct pt_packet_decoder *decoder;
	struct pt_packet packet = {};
	bool found;

	config.begin = splitter->part.data;
	config.end = splitter->part.data + splitter->part.size;
	decoder = pt_pkt_alloc_decoder(&config);
	do {
		found = pt_pkt_sync_backward(decoder) >= 0 &&
			pt_pkt_get_offset(decoder, start) >= 0;
	} while (found && *start > splitter->part.size - STATUS_MAX);
	while (found && packet.type != ppt_psbend)
		found = pt_pkt_next(decoder, &packet, sizeof(packet)) > 0;
	found = found && *start && pt_pkt_get_offset(decoder, end) >= 0;
	pt_pkt_free_decoder(decoder);
	return found;
}

/* Both parts get the PSB: the first decoder walks up to its address, where the second begins. */
static int shorten(struct splitter *splitter)
{
	uint64_t start, end;

	if (splitter->part.size < splitter->next_try)
		return 0;
	if (find_cut(splitter, &start, &end))
		return decode_part(splitter, end, start);
	splitter->next_try *= 2;
	return splitter->part.size < PART_MAX ? 0 : meet_gap(splitter, RRCTL_GAP_DAMAGE);
}

int rrctl_decode_stream(const struct rrctl_decoding *decoding, struct rrctl_error *error)
{
	struct splitter splitter __cleanup(splitter_deinit) = {
		.decoding = decoding,
		.error = error,
		.walker = rrctl_walker_create(decoding, error),
		.next_try = PART_MIN,
	};

	if (!splitter.walker)
		return -1;
	advance(&splitter);
	if (replace_lead_in(&splitter))
		return -1;
	for (; splitter.more > 0; advance(&splitter)) {
		if (splitter.how == RRCTL_TRACE_MORE ? shorten(&splitter) :
						       meet_gap(&splitter, RRCTL_GAP_LOST))
			return -1;
		if (append(&splitter, splitter.piece.data, splitter.piece.size))
			return -1;
	}
	return splitter.more ?: decode_rest(&splitter);
}
