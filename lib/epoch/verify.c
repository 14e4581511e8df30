// SPDX-License-Identifier: LGPL-2.1-or-later
/* verify.c - reads a whole recording, to learn whether it is what was written. */
#include <openssl/evp.h>

#include "epoch/checkpoint.h"
#include "epoch/files.h"
#include "epoch/log.h"
#include "epoch/summary.h"

static void cleanup_digest(EVP_MD_CTX **digest)
{
	EVP_MD_CTX_free(*digest);
}

static int compare_seal(struct rrctl_recording *recording, EVP_MD_CTX *digest,
			struct rrctl_error *error)
{
	unsigned char sha256[RRCTL_SHA256_SIZE];

	if (!EVP_DigestFinal_ex(digest, sha256, NULL))
		return rrctl_fail(error, "cannot compute SHA-256");
	if (memcmp(sha256, recording->sha256, sizeof(sha256)))
		return rrctl_fail(error, "%s is damaged: its contents do not match its seal",
				  recording->source.path);
	return 0;
}

/* Checks every chunk's checksums, and the seal if there is one. */
int rrctl_recording_check_bytes(struct rrctl_recording *recording,
				const struct rrctl_progress *progress, struct rrctl_error *error)
{
	EVP_MD_CTX *digest __cleanup(cleanup_digest) = EVP_MD_CTX_new();
	struct rrctl_source *source = &recording->source;
	struct rrctl_file_head file_head;
	struct rrctl_chunk_head head;

	if (pread(source->fd, &file_head, sizeof(file_head), 0) != sizeof(file_head))
		return rrctl_fail(error, "cannot read %s: %m", source->path);
	if (!digest || !EVP_DigestInit_ex(digest, EVP_sha256(), NULL) ||
	    !EVP_DigestUpdate(digest, &file_head, sizeof(file_head)))
		return rrctl_fail(error, "cannot compute SHA-256");

	for (uint64_t offset = sizeof(file_head);; offset = rrctl_chunk_end(offset, &head)) {
		int state = rrctl_source_probe(source, offset, &head, error);

		if (state == RRCTL_HEAD_CUT && !recording->sealed)
			return 0;
		if (state != RRCTL_HEAD_VALID)
			return state < 0 ? -1 : rrctl_source_damaged(source, offset, error);
		if (rrctl_source_stored(source, offset, &head, error))
			return -1;
		if (head.type == RRCTL_CHUNK_SEAL && rrctl_chunk_end(offset, &head) == source->size)
			return compare_seal(recording, digest, error);
		if (!EVP_DigestUpdate(digest, &head, sizeof(head)) ||
		    !EVP_DigestUpdate(digest, source->stored.data, source->stored.size))
			return rrctl_fail(error, "cannot compute SHA-256");
		rrctl_progress_report(progress, offset, source->size);
	}
}

/* The head of a chunk says how many pages it has, so none has to be unpacked. */
static int check_pages(struct rrctl_source *source, struct rrctl_runs runs,
		       struct rrctl_error *error)
{
	struct rrctl_chunk_head head = {};
	uint64_t offset = 0;

	for (size_t i = 0; i < runs.count; i++) {
		const struct rrctl_run *run = &runs.runs[i];
		int state = RRCTL_HEAD_VALID;

		if (!run->ref)
			continue;
		if (RRCTL_REF_CHUNK(run->ref) != offset) {
			offset = RRCTL_REF_CHUNK(run->ref);
			state = rrctl_source_probe(source, offset, &head, error);
		}
		if (state < 0)
			return -1;
		if (state != RRCTL_HEAD_VALID || head.type != RRCTL_CHUNK_PAGES ||
		    (RRCTL_REF_INDEX(run->ref) + run->pages) * RRCTL_PAGE_SIZE > head.size)
			return rrctl_source_malformed(source, offset, "reference to a page", error);
	}
	return 0;
}

static int check_files(struct rrctl_recording *recording, uint64_t offset,
		       struct rrctl_files *files, struct rrctl_error *error)
{
	const struct rrctl_mapped_file *list;

	if (rrctl_files_read(files, recording, offset, error))
		return -1;
	list = files->list.data;
	for (size_t i = 0; i < rrctl_buffer_count(&files->list, *list); i++) {
		if (check_pages(&recording->source, list[i].pages, error))
			return -1;
	}
	return 0;
}

static int check_checkpoint(struct rrctl_recording *recording, uint64_t offset,
			    const struct rrctl_files *files, struct rrctl_error *error)
{
	struct rrctl_checkpoint checkpoint __cleanup_checkpoint = {};

	if (rrctl_checkpoint_read(&checkpoint, recording, offset, error))
		return -1;
	for (size_t i = 0; i < checkpoint.nr_mappings; i++) {
		uint32_t file = checkpoint.mappings[i].file;

		if (file && !rrctl_files_find(files, file))
			return rrctl_source_malformed(&recording->source, offset,
						      "reference to a file", error);
	}
	return check_pages(&recording->source, checkpoint.pages, error);
}

static int check_log(struct rrctl_recording *recording, const struct rrctl_epoch_entry *entry,
		     struct rrctl_error *error)
{
	struct rrctl_log log __cleanup_log;
	const struct rrctl_record *record;
	uint64_t events = 0;
	int more;

	rrctl_log_init(&log, recording, entry);
	while ((more = rrctl_log_next(&log, &record, error)) > 0)
		events += record->type == RRCTL_LOG_POINT;
	if (!more && events != entry->info.events)
		return rrctl_source_malformed(&recording->source, entry->log, "number of events",
					      error);
	return more;
}

int rrctl_recording_verify(struct rrctl_recording *recording, const struct rrctl_progress *progress,
			   struct rrctl_error *error)
{
	size_t count = rrctl_recording_epoch_count(recording);
	struct rrctl_summary summary __cleanup_summary = {};
	struct rrctl_files files __cleanup_files = {};

	if (rrctl_recording_check_bytes(recording, progress, error))
		return -1;
	for (size_t i = 0; i < count; i++) {
		struct rrctl_epoch_entry entry;

		if (rrctl_recording_entry(recording, i, &entry, error) ||
		    check_files(recording, entry.files, &files, error) ||
		    check_checkpoint(recording, entry.start, &files, error) ||
		    (entry.end && check_checkpoint(recording, entry.end, &files, error)) ||
		    check_log(recording, &entry, error))
			return -1;
		rrctl_progress_report(progress, i + 1, count);
	}
	if (rrctl_summary_init(&summary, recording, NULL, error))
		return -1;
	return recording->sealed ? 0 : rrctl_source_incomplete(&recording->source, error);
}
