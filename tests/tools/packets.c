// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * packets STREAM [PERF.DATA]: lists the packets that rrctl reads from a file of Intel PT, as
 * "perf script -D" names them. PERF.DATA gets the same bytes, for perf to list.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "trace/packets.h"
#include "trace/perfdata.h"
#include "util/io.h"

#define STREAM_MAX (1 << 20)
/* So that packets of every kind get cut in two. */
#define PIECE_BYTES 13

static uint8_t stream[STREAM_MAX];
static size_t size, done;

static int read_piece(void *unused, struct rrctl_buffer *bytes, enum rrctl_trace *how,
		      struct rrctl_error *error)
{
	size_t part = min_u64(size - done, PIECE_BYTES);

	(void)unused;
	*how = RRCTL_TRACE_MORE;
	done += part;
	return rrctl_buffer_append(bytes, stream + done - part, part, error) ?: part > 0;
}

static void print(const struct rrctl_packet *packet)
{
	static const char *const names[] = {
		[ppt_psb] = "PSB",   [ppt_psbend] = "PSBEND",	[ppt_fup] = "FUP",
		[ppt_tip] = "TIP",   [ppt_tip_pge] = "TIP.PGE", [ppt_tip_pgd] = "TIP.PGD",
		[ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",	[ppt_mode] = "MODE",
		[ppt_pip] = "PIP",   [ppt_cbr] = "CBR",		[ppt_tsc] = "TSC",
		[ppt_tma] = "TMA",   [ppt_mtc] = "MTC",
	};
	const struct pt_packet_tnt *bits = &packet->raw.payload.tnt;
	enum pt_packet_type type = packet->raw.type;

	if (packet->gap) {
		printf("%08" PRIx64 " gap: %s\n", packet->offset, packet->gap);
		return;
	}
	if (type == ppt_pad)
		return;
	printf("%08" PRIx64 " %s", packet->offset,
	       (type < ARRAY_SIZE(names) ? names[type] : NULL) ?: "?");
	if (packet->addr)
		printf(" %#" PRIx64, packet->addr);
	if (type == ppt_tnt_8 || type == ppt_tnt_64) {
		putchar(' ');
		for (int i = bits->bit_size; i--;)
			putchar(bits->payload >> i & 1 ? 'T' : 'N');
	}
	putchar('\n');
}

static int wrap(const char *path, struct rrctl_error *error)
{
	int fd __cleanup_close = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct rrctl_perfdata file __cleanup(rrctl_perfdata_deinit) = { fd, path, 1,
									.error = error };

	return rrctl_perfdata_begin(&file) ||
	       rrctl_perfdata_packets(&file, &(struct rrctl_perf_thread){ .tid = 1 }, stream, size,
				      1) ||
	       rrctl_perfdata_finish(&file);
}

int main(int argc, char **argv)
{
	struct pt_config config = { .size = sizeof(config) };
	struct rrctl_packets packets;
	struct rrctl_packet packet;
	struct rrctl_error error;
	int more;

	if (argc < 2 || argc > 3)
		errx(2, "usage: packets STREAM [PERF.DATA]");
	size = rrctl_read_at(open(argv[1], O_RDONLY | O_CLOEXEC), stream, sizeof(stream), 0);
	if (size >= sizeof(stream))
		errx(1, "cannot read all of %s", argv[1]);
	rrctl_packets_init(&packets, &config, read_piece, NULL, &error);
	while ((more = rrctl_packets_next(&packets, &packet)) > 0)
		print(&packet);
	if (more || (argc == 3 && wrap(argv[2], &error)))
		errx(1, "%s", error.message);
	return 0;
}
