/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_REPLAY_SPACE_H
#define RRCTL_REPLAY_SPACE_H

#include "replay/ranges.h"
#include "replay/tracee.h"

/* The flags of a mapping that matter in replay, where all memory is anonymous. */
#define RRCTL_SPAN_FLAGS (RRCTL_MAP_GROWSDOWN | RRCTL_MAP_OPAQUE)

/* A flag of a view: the tracee has its pages shared with another. */
#define RRCTL_VIEW_ALIASED 1

/* A breakpoint, and the byte that it hides. */
struct rrctl_site {
	uint64_t addr;
	uint8_t original;
};

/*
 * The recorded process's address space, as the tracee holds it. Its breakpoints are invisible.
 * Volatile code can have none, so the tracee cannot execute that: it is left to the translator.
 */
struct rrctl_space {
	struct rrctl_tracee *tracee;
	struct rrctl_error *error;
	struct rrctl_ranges mapped;
	struct rrctl_ranges views;	  /* the shared mappings among those, with their objects */
	struct rrctl_ranges unscanned;	  /* code that has changed since breakpoints were placed */
	struct rrctl_ranges untranslated; /* code that has changed since the translator looked */
	struct rrctl_buffer sites;	  /* in order */
	uint64_t code_version;		  /* is new after each change to code */
};

void rrctl_space_init(struct rrctl_space *space, struct rrctl_tracee *tracee);
void rrctl_space_deinit(struct rrctl_space *space);

int rrctl_space_map(struct rrctl_space *space, struct rrctl_span span);
int rrctl_space_unmap(struct rrctl_space *space, uint64_t start, uint64_t end);
int rrctl_space_protect(struct rrctl_space *space, uint64_t start, uint64_t end, uint32_t prot);
int rrctl_space_move(struct rrctl_space *space, uint64_t start, uint64_t end, uint64_t to);
int rrctl_space_grow_stack(struct rrctl_space *space, uint64_t addr);

size_t rrctl_space_accessible(struct rrctl_space *space, uint64_t addr, size_t size, uint32_t prot);
bool rrctl_space_is_volatile(struct rrctl_space *space, uint64_t start, uint64_t end);
bool rrctl_space_allows(struct rrctl_space *space, uint64_t addr, size_t size, uint32_t prot);
size_t rrctl_space_read(struct rrctl_space *space, uint64_t addr, void *data, size_t size);
size_t rrctl_space_write(struct rrctl_space *space, uint64_t addr, const void *data, size_t size);

int rrctl_space_add_site(struct rrctl_space *space, uint64_t addr, uint8_t original);
bool rrctl_space_has_site(const struct rrctl_space *space, uint64_t addr);

/* For aliases.c. */
int rrctl_space_call(struct rrctl_space *space, long number, const char *action,
		     const uint64_t args[6]);
int rrctl_space_forget_code(struct rrctl_space *space, uint64_t start, uint64_t end);
int rrctl_space_enforce(struct rrctl_space *space, uint64_t start, uint64_t end);

/* In aliases.c. */
bool rrctl_aliases_exist(struct rrctl_space *space, struct rrctl_span span);
int rrctl_aliases_join(struct rrctl_space *space, struct rrctl_span span);
int rrctl_aliases_move(struct rrctl_space *space, uint64_t start, uint64_t end, uint64_t shift);
uint64_t rrctl_aliases_next(const struct rrctl_space *space, uint64_t start, uint64_t end);

/* In touched.c. */
int rrctl_space_is_touched_only_in(struct rrctl_space *space, const struct rrctl_ranges *ranges);
int rrctl_space_next_touched(struct rrctl_space *space, uint64_t start, uint64_t end,
			     uint64_t *addr);

#endif /* RRCTL_REPLAY_SPACE_H */
