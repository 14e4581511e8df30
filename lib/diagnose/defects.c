// SPDX-License-Identifier: GPL-2.0-or-later
/* defects.c - turns stacks into names and lines, which outlast the replay. */
#include "diagnose/defects.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

/* For damage that --heap-check has found, a crash and a hang. */
#define FINDINGS_RESERVED 3

const char *rrctl_defect_name(enum rrctl_defect_kind kind)
{
	static const char *const names[RRCTL_NR_DEFECT_KINDS] = {
		"heap-overflow", "heap-underflow", "use-after-free", "double-free",  "invalid-free",
		"smashed-stack", "stack-overflow", "null-pointer",   "wild-pointer", "crash",
		"deadlock",	 "spin",	   "hang",
	};

	return names[kind];
}

const char *rrctl_role_name(enum rrctl_role role)
{
	static const char *const names[RRCTL_NR_ROLES] = { "access", "free",	  "allocation",
							   "crash",  "detection", "copy",
							   "origin", "wait",	  "lock",
							   "loop" };

	return names[role];
}

bool rrctl_peek_space(void *space, uint64_t addr, uint64_t *word)
{
	return rrctl_space_read(space, addr, word, sizeof(*word)) == sizeof(*word);
}

const struct rrctl_thread *rrctl_scene_thread(const struct rrctl_scene *scene, uint64_t tid)
{
	for (size_t i = 0; i < scene->nr_threads; i++) {
		if (scene->threads[i].tid == tid)
			return &scene->threads[i];
	}
	return NULL;
}

void rrctl_sighting_deinit(struct rrctl_sighting *sighting)
{
	rrctl_buffer_deinit(&sighting->addrs);
}

int rrctl_sighting_unwind(struct rrctl_sighting *sighting, struct rrctl_space *space,
			  const __u64 *regs, struct rrctl_error *error)
{
	struct rrctl_buffer callers __cleanup_buffer = {};

	sighting->addrs.size = 0;
	if (rrctl_symbols_unwind(sighting->symbols, regs, rrctl_peek_space, space,
				 RRCTL_STACK_SHOWN + 1, &callers))
		return -1;
	for (size_t i = 0; i < rrctl_buffer_count(&callers, struct rrctl_caller); i++) {
		if (rrctl_buffer_append(&sighting->addrs,
					&((struct rrctl_caller *)callers.data)[i].addr,
					sizeof(uint64_t), error))
			return -1;
	}
	return 0;
}

int rrctl_sighting_find(const struct rrctl_sighting *sighting, const char *pattern)
{
	const uint64_t *addrs = sighting->addrs.data;

	for (size_t i = 0; i < rrctl_buffer_count(&sighting->addrs, uint64_t); i++) {
		struct rrctl_symbol symbol;

		if (rrctl_symbols_find(sighting->symbols, addrs[i], &symbol))
			return -1;
		if (!fnmatch(pattern, symbol.function->name, 0))
			return i + 1;
	}
	return 0;
}

static void exhibit_deinit(struct rrctl_exhibit *exhibit)
{
	struct rrctl_source_frame *frames = exhibit->frames.data;

	for (size_t i = 0; i < rrctl_buffer_count(&exhibit->frames, *frames); i++) {
		free(frames[i].function);
		free(frames[i].module);
		free(frames[i].file);
	}
	rrctl_buffer_deinit(&exhibit->frames);
}

void rrctl_defect_deinit(struct rrctl_defect *finding)
{
	for (size_t i = 0; i < rrctl_buffer_count(&finding->exhibits, struct rrctl_exhibit); i++)
		exhibit_deinit((struct rrctl_exhibit *)finding->exhibits.data + i);
	rrctl_buffer_deinit(&finding->exhibits);
}

void rrctl_defects_cut(struct rrctl_diagnosis *diagnosis, size_t count)
{
	while (diagnosis->nr_findings > count)
		rrctl_defect_deinit(&diagnosis->findings[--diagnosis->nr_findings]);
}

void rrctl_diagnosis_deinit(struct rrctl_diagnosis *diagnosis)
{
	rrctl_defects_cut(diagnosis, 0);
}

bool rrctl_defects_have_room(struct rrctl_diagnosis *diagnosis)
{
	if (diagnosis->nr_findings < RRCTL_DEFECTS_MAX - FINDINGS_RESERVED)
		return true;
	diagnosis->caveats |= RRCTL_CAVEAT_TOO_MANY;
	return false;
}

struct rrctl_defect *rrctl_defects_add(struct rrctl_diagnosis *diagnosis,
				       enum rrctl_defect_kind kind, const char *format, ...)
{
	struct rrctl_defect *finding;
	va_list arguments;

	rrctl_defects_cut(diagnosis, RRCTL_DEFECTS_MAX - 1);
	finding = &diagnosis->findings[diagnosis->nr_findings++];
	*finding = (struct rrctl_defect){ .kind = kind };
	va_start(arguments, format);
	vsnprintf(finding->summary, sizeof(finding->summary), format, arguments);
	va_end(arguments);
	return finding;
}

static bool is_runtime(const char *module, const char *file)
{
	return rrctl_is_libc(module) || rrctl_is_loader(module) ||
	       rrctl_is_allocator_library(module) || !fnmatch("libstdc++.so*", module, 0) ||
	       !fnmatch("libgcc_s.so*", module, 0) || (file && !fnmatch("/usr/include/*", file, 0));
}

static int add_frame(struct rrctl_exhibit *exhibit, struct rrctl_source_frame frame,
		     const char *function, const char *module, struct rrctl_line line,
		     struct rrctl_error *error)
{
	struct rrctl_source_frame *added;

	if (rrctl_buffer_append(&exhibit->frames, &frame, sizeof(frame), error))
		return -1;
	added = exhibit->frames.data + exhibit->frames.size - sizeof(frame);
	added->function = strdup(function);
	added->module = strdup(module);
	added->file = line.file ? strdup(line.file) : NULL;
	added->line = line.file ? line.number : 0;
	added->is_runtime |= is_runtime(module, line.file);
	if (!added->function || !added->module || (line.file && !added->file))
		return rrctl_fail_memory(error);
	return 0;
}

static int add_frames(struct rrctl_exhibit *exhibit, struct rrctl_routines *routines, uint64_t addr)
{
	struct rrctl_source_frame frame = { .addr = addr, .is_inlined = true };
	const struct rrctl_inlines *inlines = rrctl_symbols_inlines(routines->symbols, addr);
	const struct rrctl_routine *routine;
	struct rrctl_symbol symbol, first;
	struct rrctl_line line;

	if (!inlines || rrctl_symbols_find(routines->symbols, addr, &symbol) ||
	    rrctl_symbols_find(routines->symbols, symbol.start, &first) ||
	    rrctl_symbols_line(routines->symbols, addr, &line) ||
	    rrctl_routines_find(routines, &symbol, &routine))
		return -1;
	/* Code of unknown bounds is named after the very address. */
	frame.offset = first.function == symbol.function ? addr - symbol.start : 0;
	frame.is_runtime = routine || symbol.function->is_stub;
	for (size_t i = inlines->count; i--; line = inlines->frames[i].call) {
		if (add_frame(exhibit, frame, inlines->frames[i].function->name,
			      symbol.function->file, line, routines->error))
			return -1;
	}
	frame.is_inlined = false;
	return add_frame(exhibit, frame, routine ? routine->name : symbol.function->name,
			 symbol.function->file, line, routines->error);
}

static int add_stack(struct rrctl_exhibit *exhibit, const struct rrctl_sighting *sighting,
		     struct rrctl_error *error)
{
	struct rrctl_routines routines __cleanup(
		rrctl_routines_forget) = { .symbols = sighting->symbols, .error = error };
	size_t count = rrctl_buffer_count(&sighting->addrs, uint64_t);

	exhibit->tid = sighting->tid;
	exhibit->event = sighting->event;
	exhibit->is_cut = count > RRCTL_STACK_SHOWN;
	for (size_t i = 0; i < min_u64(count, RRCTL_STACK_SHOWN); i++) {
		if (add_frames(exhibit, &routines, ((uint64_t *)sighting->addrs.data)[i]))
			return -1;
	}
	return 0;
}

static struct rrctl_exhibit *last_exhibit(struct rrctl_defect *finding)
{
	return finding->exhibits.data + finding->exhibits.size - sizeof(struct rrctl_exhibit);
}

int rrctl_defect_show(struct rrctl_defect *finding, enum rrctl_role role,
		      const struct rrctl_sighting *sighting, struct rrctl_error *error,
		      const char *format, ...)
{
	struct rrctl_exhibit exhibit = { .role = role };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(exhibit.text, sizeof(exhibit.text), format, arguments);
	va_end(arguments);
	if (rrctl_buffer_append(&finding->exhibits, &exhibit, sizeof(exhibit), error))
		return -1;
	return sighting ? add_stack(last_exhibit(finding), sighting, error) : 0;
}

void rrctl_defect_blame_last(struct rrctl_defect *finding)
{
	struct rrctl_exhibit last = *last_exhibit(finding), *first = finding->exhibits.data;

	memmove(first + 1, first, finding->exhibits.size - sizeof(last));
	*first = last;
}

const struct rrctl_source_frame *rrctl_exhibit_place(const struct rrctl_exhibit *exhibit)
{
	const struct rrctl_source_frame *frames = exhibit->frames.data;

	for (size_t i = 0; i < rrctl_buffer_count(&exhibit->frames, *frames); i++) {
		if (!frames[i].is_runtime)
			return &frames[i];
	}
	return frames;
}

void rrctl_defect_merge_last(struct rrctl_defect *finding)
{
	struct rrctl_exhibit *last = last_exhibit(finding);
	const struct rrctl_source_frame *a, *b = rrctl_exhibit_place(last);

	if (last == finding->exhibits.data || last[-1].role != RRCTL_ROLE_COPY)
		return;
	a = rrctl_exhibit_place(last - 1);
	if (!a || !b || a->line != b->line || strcmp(a->function, b->function))
		return;
	exhibit_deinit(last - 1);
	last[-1] = *last;
	finding->exhibits.size -= sizeof(*last);
}
