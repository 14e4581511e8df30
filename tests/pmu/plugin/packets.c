// SPDX-License-Identifier: GPL-2.0-or-later
/* packets.c - writes what an Intel CPU would, into the ring that the driver has set up. */
#include "packets.h"

#define PAGE_BYTES 4096
#define PSB_PERIOD 2048
#define OUTCOMES_MAX 6
#define BLOCKS_LOST 50

bool tracer_init(struct tracer *tracer, struct board_cpu *registers, uint8_t *memory)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = tracer->encoded;
	config.end = tracer->encoded + sizeof(tracer->encoded);
	tracer->registers = registers;
	tracer->memory = memory;
	tracer->encoder = pt_alloc_encoder(&config);
	return tracer->encoder;
}

static void put(struct tracer *tracer, struct pt_packet packet)
{
	struct board_cpu *registers = tracer->registers;
	const uint64_t *table = (const uint64_t *)(tracer->memory + registers->pt_table);
	int size;

	if (tracer->blocks_to_lose)
		return;
	pt_enc_sync_set(tracer->encoder, 0);
	size = pt_enc_next(tracer->encoder, &packet);
	if (size < 0)
		abort();
	for (int i = 0; i < size; i++) {
		uint64_t offset = registers->pt_offset;

		tracer->memory[table[offset / PAGE_BYTES] + offset % PAGE_BYTES] =
			tracer->encoded[i];
		registers->pt_offset = (offset + 1) & (registers->pt_size - 1);
	}
	registers->pt_until_psb -= min_u64(size, registers->pt_until_psb);
}

static void flush_outcomes(struct tracer *tracer)
{
	if (tracer->outcomes.bit_size)
		put(tracer,
		    (struct pt_packet){ .type = ppt_tnt_8, .payload.tnt = tracer->outcomes });
	tracer->outcomes = (struct pt_packet_tnt){};
}

static void put_plain(struct tracer *tracer, enum pt_packet_type type)
{
	flush_outcomes(tracer);
	put(tracer, (struct pt_packet){ .type = type });
}

static void put_ip(struct tracer *tracer, enum pt_packet_type type, uint64_t ip)
{
	uint64_t changed = ip ^ tracer->last_ip;
	struct pt_packet_ip payload = { pt_ipc_sext_48, ip };

	if (tracer->last_ip && changed <= UINT16_MAX)
		payload = (struct pt_packet_ip){ pt_ipc_update_16, (uint16_t)ip };
	else if (tracer->last_ip && changed <= UINT32_MAX)
		payload = (struct pt_packet_ip){ pt_ipc_update_32, (uint32_t)ip };
	flush_outcomes(tracer);
	put(tracer, (struct pt_packet){ .type = type, .payload.ip = payload });
	tracer->last_ip = ip;
}

static void put_mode(struct tracer *tracer)
{
	put(tracer, (struct pt_packet){ .type = ppt_mode,
					.payload.mode = { pt_mol_exec, { .exec.csl = 1 } } });
}

/* @ip is 0 in the kernel. */
static void synchronise_if_due(struct tracer *tracer, uint64_t ip)
{
	if (tracer->registers->pt_until_psb || tracer->blocks_to_lose)
		return;
	put_plain(tracer, ppt_psb);
	tracer->last_ip = 0;
	put_mode(tracer);
	if (ip)
		put_ip(tracer, ppt_fup, ip);
	put_plain(tracer, ppt_psbend);
	tracer->registers->pt_until_psb = PSB_PERIOD;
}

static void end_overflow(struct tracer *tracer)
{
	tracer->outcomes = (struct pt_packet_tnt){};
	tracer->blocks_to_lose = 0;
	tracer->last_ip = 0;
	put_plain(tracer, ppt_ovf);
}

/* The CPU may have run another task's trace meanwhile, so it cannot go by its last address. */
void tracer_enter_user(struct tracer *tracer, uint64_t ip)
{
	synchronise_if_due(tracer, 0);
	tracer->last_ip = 0;
	put_ip(tracer, ppt_tip_pge, ip);
}

/* @interrupted_ip is 0 after an instruction that enters the kernel by itself. */
void tracer_leave_user(struct tracer *tracer, uint64_t interrupted_ip)
{
	if (tracer->blocks_to_lose) {
		end_overflow(tracer);
		return;
	}
	if (interrupted_ip)
		put_ip(tracer, ppt_fup, interrupted_ip);
	put_plain(tracer, ppt_tip_pgd);
}

void tracer_note_outcome(struct tracer *tracer, bool is_taken)
{
	tracer->outcomes.payload = tracer->outcomes.payload << 1 | is_taken;
	if (++tracer->outcomes.bit_size == OUTCOMES_MAX)
		flush_outcomes(tracer);
}

void tracer_note_target(struct tracer *tracer, uint64_t ip)
{
	put_ip(tracer, ppt_tip, ip);
}

/* The block at @ip is about to run. */
void tracer_note_block(struct tracer *tracer, uint64_t ip, uint64_t overflow_period)
{
	if (tracer->blocks_to_lose == 1) {
		end_overflow(tracer);
		put_ip(tracer, ppt_fup, ip);
	} else if (tracer->blocks_to_lose) {
		tracer->blocks_to_lose--;
	} else if (overflow_period && !(++tracer->blocks % overflow_period)) {
		flush_outcomes(tracer);
		tracer->blocks_to_lose = BLOCKS_LOST;
	}
	synchronise_if_due(tracer, ip);
}
