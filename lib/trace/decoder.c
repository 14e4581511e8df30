// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * decoder.c - cuts a stream at its gaps, and maps each part from a file for the block decoder.
 *
 * A lead-in is about code that may be gone, so it is not walked. All that the packets after it need
 * of it is the last address, and a few new packets that set that take its place.
 */
#include "trace/decoder.h"

#include <sys/mman.h>

#include "trace/encoder.h"
#include "util/io.h"

struct splitter {
	const struct rrctl_decoding *decoding;
	struct rrctl_error *error;
	struct rrctl_walker *walker;
	struct rrctl_buffer piece; /* the one at hand */
	enum rrctl_trace how;
	int more;
	uint64_t offset; /* of that */
	int fd;
	size_t size; /* of the part in the file */
};

static void splitter_deinit(struct splitter *splitter)
{
	free(splitter->walker);
	rrctl_buffer_deinit(&splitter->piece);
	cleanup_close(&splitter->fd);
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

	splitter->size += size;
	if (rrctl_write_all(splitter->fd, data, size))
		return rrctl_fail(splitter->error, "cannot write a temporary file: %m");
	return 0;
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

static int decode_part(struct splitter *splitter)
{
	size_t size = splitter->size;
	void *mapped;
	int failed;

	if (!size)
		return 0;
	mapped = mmap(NULL, size, PROT_READ, MAP_SHARED, splitter->fd, 0);
	if (mapped == MAP_FAILED || lseek(splitter->fd, 0, SEEK_SET))
		return rrctl_fail(splitter->error, "cannot read a temporary file: %m");
	splitter->size = 0;
	failed = rrctl_walker_run(splitter->walker, mapped, size, splitter->offset - size);
	munmap(mapped, size);
	return failed;
}

int rrctl_decode_stream(const struct rrctl_decoding *decoding, struct rrctl_error *error)
{
	struct splitter splitter __cleanup(splitter_deinit) = {
		.decoding = decoding,
		.error = error,
		.walker = rrctl_walker_create(decoding, error),
		.fd = rrctl_open_temporary(error),
	};

	if (!splitter.walker || splitter.fd < 0)
		return -1;
	advance(&splitter);
	if (replace_lead_in(&splitter))
		return -1;
	for (; splitter.more > 0; advance(&splitter)) {
		if (splitter.how != RRCTL_TRACE_MORE &&
		    (decode_part(&splitter) ||
		     rrctl_walker_lose_way(splitter.walker, splitter.offset, RRCTL_GAP_LOST)))
			return -1;
		if (append(&splitter, splitter.piece.data, splitter.piece.size))
			return -1;
	}
	return splitter.more ?: decode_part(&splitter);
}
