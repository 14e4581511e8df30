// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace/encoder.h"

#define PSB_PERIOD 4096
#define PACKET_MAX 16
#define SHORT_TNT_BITS 6

int rrctl_encoder_init(struct rrctl_encoder *encoder, rrctl_packet_writer *write, void *context,
		       bool has_times, struct rrctl_error *error)
{
	struct pt_config config = { .size = sizeof(config),
				    .begin = encoder->bytes,
				    .end = encoder->bytes + sizeof(encoder->bytes) };

	*encoder = (struct rrctl_encoder){ write, context, error, .has_times = has_times,
					   .unsynced = PSB_PERIOD };
	encoder->encoder = pt_alloc_encoder(&config);
	return encoder->encoder ? 0 : rrctl_fail_memory(error);
}

void rrctl_encoder_deinit(struct rrctl_encoder *encoder)
{
	pt_free_encoder(TAKE(encoder->encoder));
}

struct rrctl_sink rrctl_encoder_sink(struct rrctl_encoder *encoder)
{
	return (struct rrctl_sink){ .resume = rrctl_encoder_resume,
				    .branch = rrctl_encoder_branch,
				    .suspend = rrctl_encoder_suspend,
				    .context = encoder };
}

int rrctl_encoder_flush(struct rrctl_encoder *encoder, bool restarts)
{
	if (encoder->size && !encoder->failed)
		encoder->failed = encoder->write(encoder->context, encoder->bytes, encoder->size);
	encoder->size = 0;
	pt_enc_sync_set(encoder->encoder, 0);
	if (restarts)
		encoder->unsynced = PSB_PERIOD;
	return -encoder->failed;
}

static void put(struct rrctl_encoder *encoder, const struct pt_packet *packet)
{
	int size;

	if (sizeof(encoder->bytes) - encoder->size < PACKET_MAX)
		rrctl_encoder_flush(encoder, false);
	size = pt_enc_next(encoder->encoder, packet);
	if (size < 0) {
		encoder->failed = rrctl_fail(encoder->error, "cannot encode Intel PT: %s",
					     pt_errstr(pt_errcode(size)));
		return;
	}
	encoder->size += size;
	encoder->unsynced += size;
}

static void put_bits(struct rrctl_encoder *encoder)
{
	if (encoder->bits.bit_size)
		put(encoder,
		    &(struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = encoder->bits });
	encoder->bits = (struct pt_packet_tnt){};
}

static void put_address(struct rrctl_encoder *encoder, enum pt_packet_type type, uint64_t addr)
{
	struct pt_packet packet = { .type = type, .payload.ip = { pt_ipc_full, addr } };
	uint64_t changed = addr ^ encoder->last_addr;

	if (changed < BIT(32))
		packet.payload.ip.ipc = changed < BIT(16) ? pt_ipc_update_16 : pt_ipc_update_32;
	else if (addr < BIT(47))
		packet.payload.ip.ipc = pt_ipc_sext_48;
	put_bits(encoder);
	put(encoder, &packet);
	encoder->last_addr = addr;
}

static void put_time(struct rrctl_encoder *encoder)
{
	if (encoder->has_times)
		put(encoder,
		    &(struct pt_packet){ .type = ppt_tsc, .payload.tsc.tsc = encoder->ns });
}

static void put_mode(struct rrctl_encoder *encoder)
{
	put(encoder, &(struct pt_packet){ .type = ppt_mode,
					  .payload.mode = { pt_mol_exec, .bits.exec.csl = 1 } });
}

/* @addr is the next instruction, or 0 between stretches. */
static void put_sync(struct rrctl_encoder *encoder, uint64_t addr)
{
	put_bits(encoder);
	encoder->unsynced = 0;
	encoder->last_addr = 0;
	put(encoder, &(struct pt_packet){ .type = ppt_psb });
	put_time(encoder);
	if (addr) {
		put_mode(encoder);
		put_address(encoder, ppt_fup, addr);
	}
	put(encoder, &(struct pt_packet){ .type = ppt_psbend });
}

int rrctl_encoder_resume(void *context, const struct rrctl_track *track, uint64_t addr)
{
	struct rrctl_encoder *encoder = context;

	/* To perf, 0 is no time at all. */
	encoder->ns = track->ns + 1;
	if (encoder->unsynced >= PSB_PERIOD) {
		put_sync(encoder, 0);
		put_mode(encoder);
	} else {
		put_time(encoder);
	}
	put_address(encoder, ppt_tip_pge, addr);
	return -encoder->failed;
}

int rrctl_encoder_branch(void *context, const struct rrctl_branch *branch, bool is_last)
{
	struct rrctl_encoder *encoder = context;

	if (rrctl_branch_is_indirect(branch)) {
		put_address(encoder, is_last ? ppt_tip_pgd : ppt_tip, branch->to);
	} else if (is_last) {
		/* Without a packet of its own to stop at, a decoder is stopped just before it. */
		return rrctl_encoder_suspend(encoder, branch->from, false);
	} else if (branch->kind == RRCTL_BRANCH_CONDITIONAL) {
		encoder->bits.payload = encoder->bits.payload << 1 | !!branch->taken;
		if (++encoder->bits.bit_size < SHORT_TNT_BITS)
			return 0;
		put_bits(encoder);
	}
	if (encoder->unsynced >= PSB_PERIOD && !is_last)
		put_sync(encoder, rrctl_branch_next(branch));
	return -encoder->failed;
}

int rrctl_encoder_suspend(void *context, uint64_t addr, bool by_instruction)
{
	struct rrctl_encoder *encoder = context;

	if (!by_instruction)
		put_address(encoder, ppt_fup, addr);
	put_bits(encoder);
	put(encoder, &(struct pt_packet){ .type = ppt_tip_pgd });
	return -encoder->failed;
}
