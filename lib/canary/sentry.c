// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sentry.c - gathers the findings of each epoch: the marks that the allocator has left, and the damage
 * in the closing checkpoint. That gets a mark too, so readers of the file need not tell them apart.
 */
#include "canary/sentry.h"

#include "canary/sweep.h"
#include "epoch/log.h"

/* After this much of its life, a program that has no heap of ours will not get one. */
#define STARTING_NS (3 * NS_PER_SECOND)

/* The program that a process runs. */
struct program {
	uint64_t start_ns;
	uint64_t swept_id; /* its last checkpoint, if that has been swept */
	bool is_settled;   /* it has our heap, or the user has been told that it has not */
};

static void tell_unchecked(struct rrctl_sentry *sentry, uint32_t pid, const char *why)
{
	if (sentry->pass != RRCTL_PASS_SECOND)
		sentry->unchecked(sentry->context, pid, why);
}

static void read_mark(struct rrctl_sentry *sentry, struct program *program, uint32_t pid,
		      const struct rrctl_record *record)
{
	size_t prefix = strlen(RRCTL_UNCHECKED_PREFIX);
	char label[RRCTL_LABEL_MAX + 1] = "";
	struct rrctl_damage damage;

	memcpy(label, rrctl_record_body(record),
	       min_u64(rrctl_record_body_size(record), RRCTL_LABEL_MAX));
	if (rrctl_damage_parse(label, &damage)) {
		rrctl_damages_add(&sentry->marked, &damage);
	} else if (!strncmp(label, RRCTL_UNCHECKED_PREFIX, prefix)) {
		program->is_settled = true;
		tell_unchecked(sentry, pid, label + prefix);
	}
}

static int read_marks(struct rrctl_sentry *sentry, struct program *program,
		      struct rrctl_saver *saver)
{
	struct rrctl_read request = { .part = RRCTL_PART_LOG, .item = RRCTL_ITEM_BLOCK };
	const struct rrctl_record *record;
	ssize_t size;

	for (; (size = rrctl_saver_read(saver, request)) > 0; request.index++) {
		for (ssize_t at = 0; at < size; at += ALIGN_UP(record->size, RRCTL_RECORD_ALIGN)) {
			record = saver->scratch + at;
			if (record->type == RRCTL_LOG_MARK)
				read_mark(sentry, program, saver->current.pid, record);
		}
	}
	return size;
}

/* A child is born with its parent's damage, whose write is in the parent's past and not in its own. */
static int drop_inherited(struct rrctl_saver *saver, struct rrctl_damages *damages)
{
	struct rrctl_damages known = {};
	struct rrctl_sweep sweep = { saver, RRCTL_PART_START, .damages = &known };
	size_t kept = 0;

	if (rrctl_sweep_run(&sweep))
		return -1;
	for (size_t i = 0; i < damages->count; i++) {
		if (rrctl_damages_add(&known, &damages->list[i]))
			damages->list[kept++] = damages->list[i];
	}
	damages->count = kept;
	return 0;
}

static int sweep_closing(struct rrctl_sentry *sentry, struct program *program,
			 struct rrctl_saver *saver)
{
	const struct rrctl_epoch_info *info = &saver->current;
	struct rrctl_damages damages = {};
	struct rrctl_sweep sweep = { saver, RRCTL_PART_END, program->swept_id,
				     .damages = &damages };
	bool is_newborn = info->number == 1 && info->process > 1;
	char label[RRCTL_DAMAGE_LABEL_SIZE];

	if (is_newborn)
		sweep.base_id = info->start_id;
	if (rrctl_sweep_run(&sweep) ||
	    (is_newborn && damages.count && drop_inherited(saver, &damages)))
		return -1;
	for (size_t i = 0; i < damages.count; i++) {
		if (!rrctl_damages_add(&sentry->marked, &damages.list[i]) ||
		    sentry->pass == RRCTL_PASS_SCOUTING)
			continue;
		rrctl_damage_label(&damages.list[i], label);
		if (rrctl_saver_add_mark(saver, label))
			return -1;
	}

	program->is_settled |= sweep.has_heap;
	if (!program->is_settled && (info->end == RRCTL_END_EXIT || info->end == RRCTL_END_CRASH ||
				     info->end_ns - program->start_ns > STARTING_NS)) {
		program->is_settled = true;
		tell_unchecked(
			sentry, info->pid,
			"it is linked statically, has lost LD_PRELOAD, or was forked by an unchecked program");
	}
	return 0;
}

static void forget(struct rrctl_sentry *sentry, uint32_t process)
{
	struct program *program = rrctl_table_get(&sentry->processes, process);

	if (program)
		rrctl_table_remove(&sentry->processes, process);
	free(program);
}

static int inspect_farewell(struct rrctl_sentry *sentry, struct rrctl_saver *saver)
{
	struct rrctl_read request = { .part = RRCTL_PART_LOG, .item = RRCTL_ITEM_PROCESS };
	const struct rrctl_process_info *about = saver->scratch;

	forget(sentry, saver->current.process);
	if (rrctl_saver_read(saver, request) < 0)
		return -1;
	if (about->stop == RRCTL_STOP_PRIVILEGE)
		tell_unchecked(sentry, about->pid,
			       "it has gained privilege, as a setuid program does");
	return 0;
}

static struct program *get_program(struct rrctl_sentry *sentry, struct rrctl_saver *saver)
{
	struct program *program = rrctl_table_get(&sentry->processes, saver->current.process);

	if (program)
		return program;
	program = malloc(sizeof(*program));
	if (!program) {
		rrctl_error_set(saver->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	*program = (struct program){ .start_ns = saver->current.start_ns };
	if (!rrctl_table_add(&sentry->processes, saver->current.process, program, saver->error))
		return program;
	free(program);
	return NULL;
}

static int inspect_epoch(struct rrctl_sentry *sentry, struct rrctl_saver *saver)
{
	const struct rrctl_epoch_info *info = &saver->current;
	struct program *program = get_program(sentry, saver);

	if (!program || (info->marks && read_marks(sentry, program, saver)) ||
	    (info->end_id && sweep_closing(sentry, program, saver)))
		return -1;
	program->swept_id = info->end_id;
	if (info->end == RRCTL_END_EXEC)
		forget(sentry, info->process);
	return 0;
}

static int inspect(struct rrctl_inspector *inspector, struct rrctl_saver *saver,
		   enum rrctl_pass pass)
{
	struct rrctl_sentry *sentry = (struct rrctl_sentry *)inspector;
	size_t known;
	int failed;

	if (pass != sentry->pass) {
		rrctl_sentry_deinit(sentry);
		sentry->marked.count = 0;
		sentry->pass = pass;
	}
	known = sentry->marked.count;
	failed = saver->current.number ? inspect_epoch(sentry, saver) :
					 inspect_farewell(sentry, saver);
	for (size_t i = known; i < sentry->marked.count; i++) {
		if (rrctl_damages_add(&sentry->told, &sentry->marked.list[i]))
			sentry->found(sentry->context, saver->current.pid, &sentry->marked.list[i]);
	}
	/* The module has given the checkpoint up, and drops its epoch. That must not end the rest. */
	if (failed && pass == RRCTL_PASS_SCOUTING && saver->is_stale) {
		forget(sentry, saver->current.process);
		failed = 0;
	}
	return failed ? -1 : sentry->marked.count > known;
}

void rrctl_sentry_init(struct rrctl_sentry *sentry)
{
	*sentry = (struct rrctl_sentry){ .inspector.inspect = inspect };
}

void rrctl_sentry_deinit(struct rrctl_sentry *sentry)
{
	rrctl_table_deinit(&sentry->processes, free);
	sentry->processes = (struct rrctl_table){};
}
