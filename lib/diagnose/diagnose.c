// SPDX-License-Identifier: GPL-2.0-or-later
/* diagnose.c - runs the forward pass, and then searches backwards from what that has left. */
#include "diagnose/trail.h"

#include <inttypes.h>
#include <stdio.h>

#define HOLDS_SHOWN 8
#define REPAIRS_MAX 4

static bool is_known(const struct rrctl_pass *pass)
{
	const struct rrctl_defect *damage = &pass->damage.finding;

	for (size_t i = 0; i < pass->diagnosis->nr_findings; i++) {
		const struct rrctl_defect *finding = &pass->diagnosis->findings[i];

		if (finding->kind == damage->kind && finding->addr == damage->addr)
			return true;
	}
	return false;
}

/* Returns 1 if the checker is at work, perhaps in a string function; 0 or -1. */
static int is_checkers(struct rrctl_trail *trail)
{
	struct rrctl_sighting sighting __cleanup_sighting = {};

	if (rrctl_trail_sight(trail, &sighting))
		return -1;
	for (size_t i = 0; i < rrctl_buffer_count(&sighting.addrs, uint64_t); i++) {
		struct rrctl_symbol symbol;

		if (rrctl_symbols_find(sighting.symbols, ((uint64_t *)sighting.addrs.data)[i],
				       &symbol))
			return -1;
		if (!rrctl_is_libc(symbol.function->file))
			return rrctl_is_heap_checker(symbol.function->file);
	}
	return 0;
}

/* By the time of its mark, the checker may have laid the canary anew. */
static int find_damaging_write(struct rrctl_trail *trail, uint64_t addr)
{
	for (size_t i = 0; i < REPAIRS_MAX; i++) {
		int found = rrctl_trail_find_write(
			trail, (struct rrctl_watch){ addr, 1, RRCTL_WATCH_CHANGE });
		int is_repair = found > 0 ? is_checkers(trail) : 0;

		if (is_repair <= 0)
			return is_repair ?: found;
	}
	return 0;
}

static int blame_write(struct rrctl_trail *trail, struct rrctl_defect *finding)
{
	int found = find_damaging_write(trail, finding->addr);

	if (found < 0)
		return -1;
	if (!found)
		return rrctl_defect_show(finding, RRCTL_ROLE_ACCESS, NULL, trail->pass->error,
					 "written before the recording began");
	if (rrctl_trail_show(trail, finding, RRCTL_ROLE_ACCESS, "written"))
		return -1;
	rrctl_defect_blame_last(finding);
	return 0;
}

static int explain_damage(struct rrctl_pass *pass)
{
	const struct rrctl_when mark = { .kind = RRCTL_WHEN_MARK, .label = pass->damage.label };
	struct rrctl_trail trail __cleanup_trail = { .pass = pass };
	struct rrctl_defect *finding;

	if (is_known(pass))
		return 0;
	if (rrctl_trail_begin(&trail, mark))
		return -1;
	finding = rrctl_defects_add(pass->diagnosis, RRCTL_FOUND_CRASH, "damage");
	*finding = pass->damage.finding;
	pass->damage.finding.exhibits = (struct rrctl_buffer){};
	if (rrctl_trail_show(&trail, finding, RRCTL_ROLE_DETECTION, "noticed"))
		return -1;
	if (finding->kind != RRCTL_FOUND_DOUBLE_FREE && finding->kind != RRCTL_FOUND_INVALID_FREE)
		return blame_write(&trail, finding);
	rrctl_defect_blame_last(finding);
	return 0;
}

/* A lock was taken where its owner was last written. */
static int explain_holds(struct rrctl_pass *pass, struct rrctl_defect *finding)
{
	size_t count = min_u64(rrctl_buffer_count(&pass->holds, struct rrctl_hold), HOLDS_SHOWN);
	struct rrctl_trail trail __cleanup_trail = { .pass = pass };
	const struct rrctl_hold *holds = pass->holds.data;
	const struct rrctl_when last = { .kind = RRCTL_WHEN_END };
	struct rrctl_instant end;

	if (rrctl_trail_begin(&trail, last))
		return -1;
	end = trail.view.instant;
	for (size_t i = 0; i < count; i++) {
		/* The higher bits may be flags. */
		struct rrctl_watch owner = { holds[i].addr, sizeof(uint16_t), RRCTL_WATCH_CHANGE };
		int found = rrctl_trail_seek(&trail, end) ?: rrctl_trail_find_write(&trail, owner);
		char text[128];

		snprintf(text, sizeof(text), "the lock at %#" PRIx64 " was taken%s", holds[i].lock,
			 found ? "" : " before the recording began");
		if (found < 0 || (found ? rrctl_trail_show(&trail, finding, RRCTL_ROLE_LOCK, text) :
					  rrctl_defect_show(finding, RRCTL_ROLE_LOCK, NULL,
							    pass->error, "%s", text)))
			return -1;
	}
	return 0;
}

static int search_backwards(struct rrctl_pass *pass)
{
	struct rrctl_diagnosis *diagnosis = pass->diagnosis;

	if (pass->holds.size &&
	    explain_holds(pass, &diagnosis->findings[diagnosis->nr_findings - 1]))
		return -1;
	if (pass->damage.label[0] && explain_damage(pass))
		return -1;
	return rrctl_pass_has_crashed(pass) ? rrctl_explain_crash(pass) : 0;
}

int rrctl_diagnose(struct rrctl_recording *recording, const struct rrctl_diagnose_options *options,
		   struct rrctl_diagnosis *diagnosis, struct rrctl_error *error)
{
	struct rrctl_pass pass __cleanup(rrctl_pass_deinit) = { .recording = recording,
								.options = options,
								.diagnosis = diagnosis,
								.error = error };
	size_t count;
	int failed;

	if (rrctl_pass_run(&pass))
		return -1;
	if (diagnosis->caveats & RRCTL_CAVEAT_DIVERGED)
		return 0;
	/* The searches need the room more. */
	rrctl_heap_clear(&pass.heap);
	count = diagnosis->nr_findings;
	failed = search_backwards(&pass);
	if (!(diagnosis->caveats & RRCTL_CAVEAT_DIVERGED))
		return failed;
	rrctl_defects_cut(diagnosis, count);
	return failed && error->status != RRCTL_DIVERGED ? -1 : 0;
}
