// SPDX-License-Identifier: GPL-2.0-or-later
/* inventory.c - what takes more than the epochs' entries to learn: build IDs, and marks. */
#include "inventory.h"

#include <gelf.h>
#include <stdio.h>

#include "epoch/files.h"
#include "epoch/log.h"
#include "report.h"

#define BUILD_ID_MAX 64
#define MARKS_MAX 100000

/* Linkers put the note in the first page, so that core dumps have it. */
static bool find_build_id(Elf *elf, char *hex)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *notes = segment.p_type != PT_NOTE ?
					  NULL :
					  elf_getdata_rawchunk(
						  elf, segment.p_offset, segment.p_filesz,
						  segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
		size_t next = 0, name, id;
		GElf_Nhdr note;

		while (notes && (next = gelf_getnote(notes, next, &note, &name, &id))) {
			if (note.n_type != NT_GNU_BUILD_ID ||
			    note.n_namesz != sizeof(ELF_NOTE_GNU) ||
			    memcmp(notes->d_buf + name, ELF_NOTE_GNU, note.n_namesz) ||
			    !note.n_descsz || note.n_descsz > BUILD_ID_MAX)
				continue;
			for (size_t j = 0; j < note.n_descsz; j++)
				snprintf(hex + 2 * j, 3, "%02x",
					 ((const uint8_t *)notes->d_buf)[id + j]);
			return true;
		}
	}
	return false;
}

/* @seen has a key for each first page, and for each pair of path and ID. */
static int add_file(json_t *list, json_t *seen, struct rrctl_recording *recording,
		    const struct rrctl_mapped_file *file, struct rrctl_error *error)
{
	const struct rrctl_run *first = rrctl_runs_from(file->pages, 0);
	uint64_t page[RRCTL_PAGE_SIZE / sizeof(uint64_t)];
	char hex[2 * BUILD_ID_MAX + 1], key[24];
	const void *stored;
	Elf *elf;

	if (!first || first->start || !first->ref)
		return 0;
	snprintf(key, sizeof(key), "@%lx", first->ref);
	if (json_object_get(seen, key))
		return 0;
	json_object_set_new(seen, key, json_true());
	stored = rrctl_recording_pages(recording, first->ref, 1, error);
	if (!stored)
		return -1;
	elf = elf_memory(memcpy(page, stored, sizeof(page)), sizeof(page));
	if (elf && find_build_id(elf, hex) && !json_object_get(seen, hex)) {
		json_object_set_new(seen, hex, json_true());
		json_array_append_new(list, json_pack("{s:o,s:s}", "path", json_text(file->path),
						      "build_id", hex));
	}
	elf_end(elf);
	return 0;
}

static int read_entry(struct rrctl_recording *recording, const struct rrctl_summary *summary,
		      size_t index, struct rrctl_epoch_entry *entry, struct rrctl_error *error)
{
	size_t first = summary->only ? summary->only->first_epoch : 0;

	return rrctl_recording_entry(recording, first + index, entry, error);
}

json_t *inventory_build_ids(struct rrctl_recording *recording, const struct rrctl_summary *summary,
			    struct rrctl_error *error)
{
	json_auto_t *list = json_array(), *seen = json_object();
	struct rrctl_files files __cleanup_files = {};
	struct rrctl_epoch_entry entry;

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < summary->epochs; i++) {
		const struct rrctl_mapped_file *file;
		char key[24];

		if (read_entry(recording, summary, i, &entry, error))
			return NULL;
		snprintf(key, sizeof(key), "#%lx", entry.files);
		if (json_object_get(seen, key))
			continue;
		json_object_set_new(seen, key, json_true());
		if (rrctl_files_read(&files, recording, entry.files, error))
			return NULL;
		file = files.list.data;
		for (size_t j = 0; j < rrctl_buffer_count(&files.list, *file); j++) {
			if (add_file(list, seen, recording, &file[j], error))
				return NULL;
		}
	}
	return json_incref(list);
}

static int add_marks(json_t *list, struct rrctl_recording *recording,
		     const struct rrctl_epoch_entry *entry, struct rrctl_error *error)
{
	uint64_t event = entry->info.first_event - 1;
	const struct rrctl_record *record;
	struct rrctl_log log __cleanup_log;
	int more;

	rrctl_log_init(&log, recording, entry);
	while ((more = rrctl_log_next(&log, &record, error)) > 0) {
		char label[RRCTL_LABEL_MAX + 1] = "";

		event += record->type == RRCTL_LOG_POINT;
		if (record->type != RRCTL_LOG_MARK || json_array_size(list) == MARKS_MAX)
			continue;
		memcpy(label, rrctl_record_body(record), rrctl_record_body_size(record));
		json_array_append_new(
			list, json_pack("{s:o,s:I,s:I,s:I,s:b}", "label", json_text(label), "pid",
					(json_int_t)entry->info.pid, "epoch",
					(json_int_t)entry->info.number, "event", (json_int_t)event,
					"requests_export", record->detail));
	}
	return more;
}

json_t *inventory_marks(struct rrctl_recording *recording, const struct rrctl_summary *summary,
			struct rrctl_error *error)
{
	json_auto_t *list = json_array();
	struct rrctl_epoch_entry entry;

	for (size_t i = 0; i < summary->epochs && json_array_size(list) < MARKS_MAX; i++) {
		if (read_entry(recording, summary, i, &entry, error) ||
		    (entry.info.marks && add_marks(list, recording, &entry, error)))
			return NULL;
	}
	return json_incref(list);
}
