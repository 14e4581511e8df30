// SPDX-License-Identifier: GPL-2.0-or-later
/* packets.c - feeds libipt's packet decoder, which wants a whole stream in one buffer. */
#include "trace/packets.h"

#include <cpuid.h>

#define PSB_SIZE 16

/* What a step has come to. Failure is -1. */
enum {
	ENDED,
	GIVES,
	GOES_ON
};

/* With the errata of the CPU that made the recording. */
void rrctl_pt_configure(struct pt_config *config, const struct rrctl_cpu *cpu)
{
	uint32_t version = rrctl_cpu_cpuid(cpu, 0, 1, 0).eax, family = version >> 8 & 0xf;

	pt_config_init(config);
	if (rrctl_cpu_cpuid(cpu, 0, 0, 0).ebx != signature_INTEL_ebx)
		return;
	config->cpu = (struct pt_cpu){
		.vendor = pcv_intel,
		.family = family + (family == 0xf ? version >> 20 & 0xff : 0),
		.model = (version >> 4 & 0xf) |
			 (family == 6 || family == 0xf ? version >> 12 & 0xf0 : 0),
		.stepping = version & 0xf,
	};
	/* It fails for a model that libipt does not know, which has no known errata either. */
	pt_cpu_errata(&config->errata, &config->cpu);
}

void rrctl_packets_init(struct rrctl_packets *packets, const struct pt_config *config,
			rrctl_piece_reader *read, void *context, struct rrctl_error *error)
{
	*packets = (struct rrctl_packets){ *config, read, context, .error = error };
}

void rrctl_packets_deinit(struct rrctl_packets *packets)
{
	pt_pkt_free_decoder(TAKE(packets->decoder));
	rrctl_buffer_deinit(&packets->bytes);
}

/* Makes a decoder of what has not been read. libipt refuses to if that is nothing. */
static int renew(struct rrctl_packets *packets)
{
	pt_pkt_free_decoder(TAKE(packets->decoder));
	packets->config.begin = packets->bytes.data + packets->position;
	packets->config.end = packets->bytes.data + packets->bytes.size;
	packets->decoder = pt_pkt_alloc_decoder(&packets->config);
	return packets->decoder ? 0 : rrctl_fail_memory(packets->error);
}

/* One gap is told of once, whatever else goes wrong in it. Before the epoch it does not matter. */
static int tell_gap(struct rrctl_packets *packets, struct rrctl_packet *packet, const char *cause,
		    bool is_damage)
{
	if (packets->in_gap || packets->is_lead_in)
		return GOES_ON;
	packets->in_gap = true;
	*packet = (struct rrctl_packet){ .offset = packets->base + packets->position,
					 .gap = cause,
					 .is_damage = is_damage };
	return GIVES;
}

static int lose_way(struct rrctl_packets *packets, struct rrctl_packet *packet, const char *cause,
		    bool is_damage)
{
	pt_pkt_free_decoder(TAKE(packets->decoder));
	return tell_gap(packets, packet, cause, is_damage);
}

static int refill(struct rrctl_packets *packets, struct rrctl_packet *packet)
{
	enum rrctl_trace how;
	size_t left;
	int more;

	rrctl_buffer_remove(&packets->bytes, 0, packets->position);
	packets->base += packets->position;
	packets->position = 0;
	left = packets->bytes.size;
	more = packets->read(packets->context, &packets->bytes, &how, packets->error);
	if (more < 0)
		return -1;
	if (!more) {
		packets->has_ended = true;
		return is_all_zero(packets->bytes.data, left) ?
			       GOES_ON :
			       lose_way(packets, packet,
					packets->decoder ? "it is cut short" : RRCTL_GAP_NO_PSB,
					false);
	}
	packets->is_lead_in = how == RRCTL_TRACE_LEAD_IN && !packets->has_begun;
	packets->has_begun |= !packets->is_lead_in;
	if (how != RRCTL_TRACE_MORE && !packets->is_lead_in) {
		packets->position = left;
		return lose_way(packets, packet, RRCTL_GAP_LOST, false);
	}
	if (!packets->decoder || !packets->bytes.size)
		return GOES_ON;
	if (renew(packets))
		return -1;
	pt_pkt_sync_set(packets->decoder, 0);
	return GOES_ON;
}

static int seek(struct rrctl_packets *packets, struct rrctl_packet *packet)
{
	size_t left = packets->bytes.size - packets->position;
	uint64_t skipped;
	int state = GOES_ON;

	if (left < PSB_SIZE)
		return refill(packets, packet);
	if (renew(packets))
		return -1;
	if (pt_pkt_sync_forward(packets->decoder) < 0 ||
	    pt_pkt_get_offset(packets->decoder, &skipped) < 0) {
		pt_pkt_free_decoder(TAKE(packets->decoder));
		skipped = left - (PSB_SIZE - 1);
	}
	if (!is_all_zero(packets->bytes.data + packets->position, skipped))
		state = tell_gap(packets, packet, RRCTL_GAP_NO_PSB, false);
	packets->position += skipped;
	return state;
}

static uint64_t expand(uint64_t last, const struct pt_packet_ip *compressed)
{
	switch (compressed->ipc) {
	case pt_ipc_update_16:
		return (last & ~(BIT(16) - 1)) | compressed->ip;
	case pt_ipc_update_32:
		return (last & ~(BIT(32) - 1)) | compressed->ip;
	case pt_ipc_update_48:
		return (last & ~(BIT(48) - 1)) | compressed->ip;
	case pt_ipc_sext_48:
		return (int64_t)(compressed->ip << 16) >> 16;
	default:
		return compressed->ip;
	}
}

/* Where these errata apply, the packets around an overflow cannot be trusted. */
static int meet_overflow(struct rrctl_packets *packets, struct rrctl_packet *packet)
{
	const struct pt_errata *errata = &packets->config.errata;

	packets->last_addr = 0;
	if (errata->skd007 || errata->skd010 || errata->apl11 || errata->apl12)
		return lose_way(packets, packet, RRCTL_GAP_OVERFLOW, false);
	return tell_gap(packets, packet, RRCTL_GAP_OVERFLOW, false);
}

static int decode(struct rrctl_packets *packets, struct rrctl_packet *packet)
{
	int size = pt_pkt_next(packets->decoder, &packet->raw, sizeof(packet->raw));

	if (size == -pte_eos)
		return refill(packets, packet);
	if (size <= 0 || packet->raw.type == ppt_unknown) {
		size = lose_way(packets, packet, RRCTL_GAP_DAMAGE, true);
		packets->position++;
		return size;
	}
	packet->offset = packets->base + packets->position;
	packet->addr = 0;
	packet->is_lead_in = packets->is_lead_in;
	packet->gap = NULL;
	packets->position += size;
	packets->in_gap = false;
	switch (packet->raw.type) {
	case ppt_psb:
		packets->last_addr = 0;
		return GIVES;
	case ppt_ovf:
		return meet_overflow(packets, packet);
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		if (packet->raw.payload.ip.ipc != pt_ipc_suppressed) {
			packet->addr = expand(packets->last_addr, &packet->raw.payload.ip);
			packets->last_addr = packet->addr;
		}
		return GIVES;
	default:
		return GIVES;
	}
}

int rrctl_packets_next(struct rrctl_packets *packets, struct rrctl_packet *packet)
{
	int state = GOES_ON;

	while (state == GOES_ON && !packets->has_ended)
		state = packets->decoder ? decode(packets, packet) : seek(packets, packet);
	return state == GOES_ON ? ENDED : state;
}
