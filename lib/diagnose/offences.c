// SPDX-License-Identifier: GPL-2.0-or-later
/* offences.c - makes findings of what the forward pass sees done to the heap. */
#include <inttypes.h>
#include <stdio.h>

#include "diagnose/pass.h"
#include "epoch/names.h"

#define MARK_PREFIX "heap-check: "
/* Each look at a new place goes through all blocks. */
#define PLACES_MAX 4096
#define BLOCK_KEY BIT(63)

/* The running thread is at @addr. */
int rrctl_pass_witness(struct rrctl_pass *pass, uint64_t addr, struct rrctl_deed *deed)
{
	*deed = (struct rrctl_deed){ .event = pass->event, .tid = pass->running->tid };
	return rrctl_calls_keep(&pass->running->calls, addr, &pass->depot, &deed->stack,
				pass->error);
}

int rrctl_pass_show(struct rrctl_pass *pass, struct rrctl_defect *finding, enum rrctl_role role,
		    struct rrctl_deed deed, const char *text)
{
	struct rrctl_sighting sighting __cleanup_sighting = { pass->symbols,
							      deed.tid,
							      deed.event,
							      {} };

	if (!deed.tid)
		return rrctl_defect_show(finding, role, NULL, pass->error,
					 "%s before the recording began", text);
	return rrctl_depot_list(&pass->depot, deed.stack, &sighting.addrs, pass->error) ?:
		       rrctl_defect_show(finding, role, &sighting, pass->error, "%s", text);
}

static int show_block(struct rrctl_pass *pass, struct rrctl_defect *finding,
		      const struct rrctl_block *block)
{
	finding->block = block->addr;
	finding->block_size = block->size;
	if (block->is_freed &&
	    rrctl_pass_show(pass, finding, RRCTL_ROLE_FREE, block->release, "freed"))
		return -1;
	return rrctl_pass_show(pass, finding, RRCTL_ROLE_ALLOCATION, block->allocation,
			       "allocated");
}

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static struct rrctl_name locate(const struct rrctl_block *block, uint64_t addr, bool is_exact)
{
	uint64_t offset = addr - block->addr, distance = offset;
	const char *relation = "inside";
	struct rrctl_name name;
	char size[48] = "";

	if (addr < block->addr) {
		distance = -offset;
		relation = "before";
	} else if (offset >= block->size && (block->size || is_exact)) {
		distance = offset - block->size;
		relation = "after";
	}
	if (block->size || is_exact)
		snprintf(size, sizeof(size), " of %s%" PRIu64 " byte%s", is_exact ? "" : "up to ",
			 block->size, plural(block->size));
	snprintf(name.text, sizeof(name.text), "%" PRIu64 " byte%s %s a %sblock%s", distance,
		 plural(distance), relation, block->is_freed ? "freed " : "", size);
	return name;
}

/* Returns 1 the first time, then 0; or -1. */
static int is_new(struct rrctl_pass *pass, uint64_t key)
{
	if (rrctl_table_get(&pass->reported, key))
		return 0;
	if (pass->reported.count >= PLACES_MAX) {
		pass->diagnosis->caveats |= RRCTL_CAVEAT_TOO_MANY;
		return 0;
	}
	return rrctl_table_add(&pass->reported, key, pass, pass->error) ?: 1;
}

/* As a thread ends, libc empties its cache of chunks, in a function that has no exported name. */
static int is_programs_doing(struct rrctl_pass *pass, uint32_t stack)
{
	struct rrctl_buffer addrs __cleanup_buffer = {};

	if (rrctl_depot_list(&pass->depot, stack, &addrs, pass->error))
		return -1;
	for (size_t i = 0; i < rrctl_buffer_count(&addrs, uint64_t); i++) {
		struct rrctl_symbol symbol;

		if (rrctl_symbols_find(pass->symbols, ((uint64_t *)addrs.data)[i], &symbol))
			return -1;
		if (!rrctl_is_libc(symbol.function->file))
			return 1;
	}
	return !stack;
}

/* One finding for each stack and each block is enough. Returns 1 if this is one, 0 or -1. */
static int is_news(struct rrctl_pass *pass, struct rrctl_deed deed, uint64_t addr, uint32_t base,
		   const struct rrctl_block **block)
{
	int news = is_new(pass, deed.stack);

	if (news > 0)
		news = is_programs_doing(pass, deed.stack);
	if (news <= 0)
		return news;
	*block = rrctl_heap_blame(&pass->heap, addr, base);
	if (*block)
		news = is_new(pass, BLOCK_KEY | (*block)->order);
	return news > 0 ? rrctl_defects_have_room(pass->diagnosis) : news;
}

/* @bad is the first byte that it should not have touched. */
int rrctl_pass_report_access(struct rrctl_pass *pass, const struct rrctl_access *access,
			     uint64_t bad)
{
	enum rrctl_defect_kind kind = RRCTL_FOUND_OVERFLOW;
	const struct rrctl_block *block;
	struct rrctl_defect *finding;
	struct rrctl_deed deed;
	int news;

	if (rrctl_pass_witness(pass, access->place, &deed))
		return -1;
	news = is_news(pass, deed, bad, access->base, &block);
	if (news <= 0 || !block)
		return news < 0 ? -1 : 0;
	if (block->is_freed)
		kind = RRCTL_FOUND_USE_AFTER_FREE;
	else if (bad < block->addr)
		kind = RRCTL_FOUND_UNDERFLOW;
	finding = rrctl_defects_add(pass->diagnosis, kind, "a %s of %" PRIu64 " byte%s reaches %s",
				    access->writes ? "write" : "read", access->size,
				    plural(access->size),
				    locate(block, bad, block->allocation.tid).text);
	finding->has_addr = true;
	finding->addr = bad;
	return rrctl_pass_show(pass, finding, RRCTL_ROLE_ACCESS, deed, access->writes ? "written" : "read") ?:
		       show_block(pass, finding, block);
}

int rrctl_pass_report_free(struct rrctl_pass *pass, uint64_t addr, enum rrctl_release verdict,
			   struct rrctl_deed deed)
{
	bool is_again = verdict == RRCTL_RELEASE_AGAIN;
	const struct rrctl_block *block;
	struct rrctl_defect *finding;
	int news = is_news(pass, deed, addr, addr, &block);

	if (news <= 0)
		return news;
	if (is_again) {
		block = rrctl_table_get(&pass->heap.blocks, addr);
		finding = rrctl_defects_add(pass->diagnosis, RRCTL_FOUND_DOUBLE_FREE,
					    "the block at %#" PRIx64 " is freed again", addr);
	} else {
		finding =
			rrctl_defects_add(pass->diagnosis, RRCTL_FOUND_INVALID_FREE,
					  "%#" PRIx64 " is freed, which is %s", addr,
					  block ? locate(block, addr, block->allocation.tid).text :
						  "not from the allocator");
	}
	finding->has_addr = true;
	finding->addr = addr;
	if (rrctl_pass_show(pass, finding, RRCTL_ROLE_ACCESS, deed,
			    is_again ? "freed again" : "passed to the allocator"))
		return -1;
	return block ? show_block(pass, finding, block) : 0;
}

static bool parse_field(const char **text, const char *name, uint64_t *value)
{
	char *end;

	if (strncmp(*text, name, strlen(name)))
		return false;
	*value = strtoull(*text + strlen(name), &end, 0);
	*text = end;
	return true;
}

static bool parse_mark(const char *text, struct rrctl_defect *finding)
{
	static const char *const kinds[] = { "overflow", "underflow", "use-after-free",
					     "double-free", "invalid-free" };

	if (strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX)))
		return false;
	text += strlen(MARK_PREFIX);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strncmp(text, kinds[i], strlen(kinds[i])))
			continue;
		text += strlen(kinds[i]);
		finding->kind = RRCTL_FOUND_OVERFLOW + i;
		finding->has_addr = true;
		return parse_field(&text, " addr=", &finding->addr) &&
		       parse_field(&text, " block=", &finding->block) &&
		       parse_field(&text, " size=", &finding->block_size);
	}
	return false;
}

/* Keeps what is known by now about the first damage that --heap-check has found. */
int rrctl_pass_meet_mark(struct rrctl_pass *pass, const char *label, size_t size)
{
	struct rrctl_damage *damage = &pass->damage;
	struct rrctl_defect *finding = &damage->finding;
	const struct rrctl_block *known;
	struct rrctl_block block = {};

	if (damage->label[0] || size >= sizeof(damage->label) || memchr(label, 0, size))
		return 0;
	memcpy(damage->label, label, size);
	damage->label[size] = '\0';
	if (!parse_mark(damage->label, finding)) {
		damage->label[0] = '\0';
		return 0;
	}
	if (!finding->block) {
		snprintf(finding->summary, sizeof(finding->summary),
			 "--heap-check found it at %#" PRIx64, finding->addr);
		return 0;
	}
	known = rrctl_table_get(&pass->heap.blocks, finding->block);
	block = known ? *known : block;
	block.addr = finding->block;
	block.size = finding->block_size;
	block.is_freed = finding->kind == RRCTL_FOUND_USE_AFTER_FREE ||
			 finding->kind == RRCTL_FOUND_DOUBLE_FREE;
	snprintf(finding->summary, sizeof(finding->summary), "--heap-check found it %s",
		 locate(&block, finding->addr, true).text);
	return show_block(pass, finding, &block);
}
