/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef RRCTL_TRACE_CODE_H
#define RRCTL_TRACE_CODE_H

#include <intel-pt.h>

#include "replay/ranges.h"
#include "symbols/symbols.h"

/* Further code is decoded slowly. */
#define RRCTL_SECTIONS_MAX 256

/*
 * The code that a process ran in one epoch, as far as that is known without replay. What it wrote
 * itself is as the closing checkpoint has it. Where two files were mapped in turn, there is none.
 */
struct rrctl_code {
	struct rrctl_recording *recording;
	struct rrctl_error *error;
	struct rrctl_files files;
	struct rrctl_checkpoint opening;
	struct rrctl_checkpoint closing; /* all zero if there is none */
	struct rrctl_ranges fixed;	 /* that came from files, and could not be written to */
	struct pt_image_section_cache *sections;
	struct pt_image *image;
	int fds[RRCTL_SECTIONS_MAX]; /* libipt refuses a file that grows, so each has its own */
	size_t nr_sections;
	bool lacks_section; /* at @wanted, so libipt has had to ask for each instruction */
	uint64_t wanted;
	bool met_written; /* code that is not fixed */
};

/* Leaves @symbols, unless NULL, with the same view. Needs rrctl_code_deinit() even if it fails. */
int rrctl_code_init(struct rrctl_code *code, struct rrctl_recording *recording,
		    const struct rrctl_epoch_entry *epoch, struct rrctl_symbols *symbols,
		    struct rrctl_error *error);
void rrctl_code_deinit(struct rrctl_code *code);

size_t rrctl_code_read(struct rrctl_code *code, uint64_t addr, void *data, size_t size);
int rrctl_code_add_section(struct rrctl_code *code);

#endif /* RRCTL_TRACE_CODE_H */
