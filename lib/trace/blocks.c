// SPDX-License-Identifier: GPL-2.0-or-later
/* blocks.c - runs libipt's block decoder, and makes a branch of each block's end. */
#include "replay/decode.h"
#include "trace/decoder.h"

#define BATCH 1024
#define KNOWN_ENDS (1 << 17)
#define BLOCKS_AHEAD 64
#define STEPS_PER_PACKET_MAX (1 << 12)
#define NO_BRANCH RRCTL_NR_BRANCH_KINDS

/* An instruction that ends a block. libipt does not tell its length, nor always its kind. */
struct end {
	uint64_t addr;
	int32_t distance;
	uint8_t kind;
	uint8_t length;
};

struct rrctl_walker {
	const struct rrctl_decoding *decoding;
	struct rrctl_error *error;
	struct pt_block_decoder *decoder;
	uint64_t offset; /* of its bytes, in the stream */
	bool in_gap;
	bool failed;

	uint32_t count;
	uint64_t next;	/* the instruction that is expected after the kernel, or 0 */
	bool is_open;	/* the entry after the batch is a branch that lacks its outcome */
	bool has_moved; /* it has been in the kernel, or a gap */
	size_t size;
	struct rrctl_branch batch[BATCH + BLOCKS_AHEAD + 2];
	struct end ends[KNOWN_ENDS];
};

/* To be given to free(). */
struct rrctl_walker *rrctl_walker_create(const struct rrctl_decoding *decoding,
					 struct rrctl_error *error)
{
	struct rrctl_walker *walker = calloc(1, sizeof(*walker));

	if (!walker) {
		rrctl_error_set(error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	walker->decoding = decoding;
	walker->error = error;
	walker->has_moved = true;
	return walker;
}

static uint64_t position_of(const struct rrctl_walker *walker)
{
	uint64_t position = 0;

	pt_blk_get_offset(walker->decoder, &position);
	return position;
}

static void flush(struct rrctl_walker *walker)
{
	const struct rrctl_decoding *decoding = walker->decoding;

	if (walker->size && !walker->failed)
		walker->failed = decoding->branches(decoding->context, walker->batch, walker->size);
	if (walker->is_open)
		walker->batch[0] = walker->batch[walker->size];
	walker->size = 0;
}

int rrctl_walker_lose_way(struct rrctl_walker *walker, uint64_t offset, const char *cause)
{
	struct rrctl_packet gap = { .offset = offset, .gap = cause };

	flush(walker);
	if (!walker->in_gap && !walker->failed)
		walker->failed = walker->decoding->gap(walker->decoding->context, &gap);
	walker->next = 0;
	walker->in_gap = true;
	walker->is_open = false;
	walker->has_moved = true;
	return -walker->failed;
}

/* The next instruction has turned out to be at @addr. An if would be as hard to predict as it. */
static inline void settle(struct rrctl_branch *branch, uint64_t addr)
{
	branch->to ^= (branch->to ^ addr) & -(uint64_t)rrctl_branch_is_indirect(branch);
	branch->taken = branch->to == addr;
}

static void close_branch(struct rrctl_walker *walker, uint64_t addr)
{
	settle(&walker->batch[walker->size], addr);
	walker->size += walker->is_open;
	walker->is_open = false;
}

static void come_back(struct rrctl_walker *walker, uint64_t addr)
{
	walker->has_moved = false;
	walker->in_gap = false;
	if (addr == walker->next)
		return;
	walker->batch[walker->size] = (struct rrctl_branch){ .from = walker->next,
							     .count = walker->count,
							     .kind = RRCTL_BRANCH_INDIRECT_JUMP };
	walker->is_open = true;
}

static void learn_end(struct rrctl_walker *walker, struct end *end, uint64_t addr)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	size_t size = rrctl_code_read(walker->decoding->code, addr, bytes, sizeof(bytes));
	struct rrctl_instruction instruction;
	const ZydisDecodedInstruction *info = &instruction.info;

	*end = (struct end){ .addr = addr, .kind = NO_BRANCH };
	if (!rrctl_decode(&instruction, bytes, size))
		return;
	end->length = info->length;
	if (rrctl_is_near_branch(info)) {
		end->kind = rrctl_branch_kind_of(info);
		end->distance = info->raw.imm[0].value.s;
	}
}

/* There is at least one, and the batch has room. */
static void add_blocks(struct rrctl_walker *walker, const struct pt_block *block, size_t count)
{
	struct rrctl_branch *branch = &walker->batch[walker->size];
	uint32_t instructions = walker->count;
	const struct pt_block *last = block + count;
	bool is_open;

	if (walker->has_moved)
		come_back(walker, block->ip);
	for (is_open = walker->is_open; block < last; block++) {
		uint64_t addr = block->end_ip;
		struct end *end = &walker->ends[(addr / 2 + addr / KNOWN_ENDS) % KNOWN_ENDS];

		if (end->addr != addr)
			learn_end(walker, end, addr);
		settle(branch, block->ip);
		branch += is_open;
		instructions += block->ninsn;
		is_open = end->kind != NO_BRANCH;
		branch->from = addr;
		branch->to = addr + end->length + end->distance;
		branch->count = instructions;
		branch->kind = end->kind;
		branch->length = end->length;
	}
	walker->size = branch - walker->batch;
	walker->is_open = is_open;
	walker->count = instructions;
	walker->next = branch->from + branch->length;
}

static void leave_at(struct rrctl_walker *walker, uint64_t addr)
{
	close_branch(walker, addr);
	if (!walker->has_moved)
		walker->next = addr;
	walker->has_moved = true;
}

static int take_event(struct rrctl_walker *walker)
{
	struct pt_event event;
	int status = pt_blk_event(walker->decoder, &event, sizeof(event));

	if (status < 0)
		return status;
	if (event.type == ptev_async_disabled)
		leave_at(walker, event.variant.async_disabled.at);
	if (event.type == ptev_async_branch)
		leave_at(walker, event.variant.async_branch.from);
	if (event.type == ptev_disabled && !event.ip_suppressed)
		leave_at(walker, event.variant.disabled.ip);
	if (event.type == ptev_disabled) {
		walker->is_open = false;
		walker->has_moved = true;
	}
	if (event.type == ptev_overflow)
		rrctl_walker_lose_way(walker, walker->offset + position_of(walker),
				      RRCTL_GAP_OVERFLOW);
	return status;
}

/* Up to an event. libipt first runs on by itself, so that the lookups of many ends can overlap. */
static int take_blocks(struct rrctl_walker *walker)
{
	struct rrctl_code *code = walker->decoding->code;
	struct pt_block blocks[BLOCKS_AHEAD];
	size_t count = 0, tries = 0;
	int status;

	do {
		status = pt_blk_next(walker->decoder, &blocks[count], sizeof(*blocks));
		if ((status >= 0 || status == -pte_eos) && blocks[count].ninsn)
			count++;
	} while (!status && ++tries < BLOCKS_AHEAD && !code->lacks_section);
	if (walker->size >= BATCH)
		flush(walker);
	if (count)
		add_blocks(walker, blocks, count);
	if (code->lacks_section && !walker->failed)
		walker->failed = rrctl_code_add_section(code);
	return status;
}

/* Returns the libipt error that ends it, which may be the end of the stream. */
static int walk(struct rrctl_walker *walker, int status)
{
	uint64_t position = UINT64_MAX;

	for (uint64_t steps = 1; status >= 0 && !walker->failed; steps++) {
		/* Damage can lead into an endless loop, which needs no packets. */
		if (!(steps % STEPS_PER_PACKET_MAX)) {
			if (position == position_of(walker))
				return -pte_bad_query;
			position = position_of(walker);
		}
		if (status & pts_event_pending)
			status = take_event(walker);
		else
			status = status & pts_eos ? -pte_eos : take_blocks(walker);
	}
	return status;
}

static const char *cause_of(int status)
{
	if (status == -pte_nomap)
		return "the recording lacks the code";
	if (status == -pte_bad_opc || status == -pte_bad_packet)
		return RRCTL_GAP_DAMAGE;
	return "it does not fit the code";
}

int rrctl_walker_run(struct rrctl_walker *walker, uint8_t *bytes, size_t size, uint64_t offset)
{
	struct pt_config config = walker->decoding->config;
	uint64_t sync = size, last_sync = UINT64_MAX;
	int status;

	config.begin = bytes;
	config.end = bytes + size;
	config.flags.variant.block.end_on_call = true;
	config.flags.variant.block.end_on_jump = true;
	walker->decoder = pt_blk_alloc_decoder(&config);
	if (!walker->decoder)
		return rrctl_fail_memory(walker->error);
	pt_blk_set_image(walker->decoder, walker->decoding->code->image);
	walker->offset = offset;

	status = pt_blk_sync_forward(walker->decoder);
	pt_blk_get_sync_offset(walker->decoder, &sync);
	if (!is_all_zero(bytes, sync))
		rrctl_walker_lose_way(walker, offset, RRCTL_GAP_NO_PSB);
	while ((status = walk(walker, status)) != -pte_eos && !walker->failed &&
	       sync != last_sync) {
		rrctl_walker_lose_way(walker, offset + position_of(walker), cause_of(status));
		last_sync = sync;
		status = pt_blk_sync_forward(walker->decoder);
		pt_blk_get_sync_offset(walker->decoder, &sync);
	}
	flush(walker);
	pt_blk_free_decoder(TAKE(walker->decoder));
	return -walker->failed;
}
