// SPDX-License-Identifier: GPL-2.0-or-later
/* notes.c - what a core file says besides memory, in the order in which Linux says it. */
#include <sys/procfs.h>

#include "analysis/auxv.h"
#include "analysis/core.h"

#define USER_CS 0x33
#define USER_SS 0x2b
#define XCR0_OFFSET 464

static int append_padded(struct rrctl_buffer *notes, const void *data, size_t size,
			 struct rrctl_error *error)
{
	return rrctl_buffer_append(notes, data, size, error) ?:
		       rrctl_buffer_append(notes, "\0\0\0", -size % sizeof(Elf64_Word), error);
}

static int add_note(const struct rrctl_core *core, struct rrctl_buffer *notes, uint32_t type,
		    const void *body, size_t size)
{
	const char *owner = type == NT_X86_XSTATE ? "LINUX" : "CORE";
	Elf64_Nhdr head = { strlen(owner) + 1, size, type };

	return rrctl_buffer_append(notes, &head, sizeof(head), core->error)    ?:
		       append_padded(notes, owner, head.n_namesz, core->error) ?:
		       append_padded(notes, body, size, core->error);
}

static int add_status(const struct rrctl_core *core, struct rrctl_buffer *notes,
		      const struct rrctl_thread *thread)
{
	struct elf_prstatus status = { .pr_info.si_signo = core->sight->signal,
				       .pr_cursig = core->sight->signal,
				       .pr_pid = thread->tid,
				       .pr_fpvalid = true };
	struct user_regs_struct regs = {
		.orig_rax = -1,
		.rip = thread->regs[RRCTL_RIP],
		.cs = USER_CS,
		.eflags = thread->regs[RRCTL_RFLAGS],
		.rsp = thread->regs[RRCTL_RSP],
		.ss = USER_SS,
		.fs_base = thread->fs_base,
		.gs_base = thread->gs_base,
	};

	memcpy(&regs, thread->regs, (RRCTL_RDI + 1) * sizeof(*thread->regs));
	memcpy(status.pr_reg, &regs, sizeof(regs));
	return add_note(core, notes, NT_PRSTATUS, &status, sizeof(status));
}

/* gdb takes the offsets to be Intel's, and knows only these components. */
static struct rrctl_xsave_layout layout_for_readers(const struct rrctl_xsave_layout *recorded)
{
	static const uint32_t offsets[] = { [RRCTL_XSAVE_AVX] = 576,
					    [5] = 1088,
					    [6] = 1152,
					    [7] = 1664,
					    [RRCTL_XSAVE_PKRU] = 2688 };
	struct rrctl_xsave_layout layout = *recorded;

	layout.size = RRCTL_XSAVE_HEADER_END;
	for (size_t i = RRCTL_XSAVE_AVX; i < RRCTL_XSAVE_COMPONENTS; i++) {
		if (i >= ARRAY_SIZE(offsets) || !offsets[i] ||
		    offsets[i] + layout.sizes[i] > RRCTL_XSAVE_MAX)
			layout.components &= ~BIT(i);
		if (!(layout.components & BIT(i)))
			continue;
		layout.offsets[i] = offsets[i];
		layout.size = max_u64(layout.size, offsets[i] + layout.sizes[i]);
	}
	return layout;
}

static int add_vectors(const struct rrctl_core *core, struct rrctl_buffer *notes,
		       const struct rrctl_thread *thread)
{
	const struct rrctl_xsave_layout *recorded = core->sight->scene.layout;
	struct rrctl_xsave_layout layout = layout_for_readers(recorded);
	uint64_t image[RRCTL_XSAVE_MAX / sizeof(uint64_t)] = {};

	rrctl_xsave_reset(&layout, image);
	rrctl_xsave_convert(&layout, image, recorded, thread->xsave);
	image[XCR0_OFFSET / sizeof(*image)] = layout.components;
	return add_note(core, notes, NT_FPREGSET, image, RRCTL_XSAVE_LEGACY_SIZE) ?:
		       add_note(core, notes, NT_X86_XSTATE, image, layout.size);
}

/* gdb prints these names as they are. */
static char plain(char letter)
{
	return !letter || (letter >= ' ' && letter <= '~') ? letter : '?';
}

static int add_identity(const struct rrctl_core *core, struct rrctl_buffer *notes)
{
	struct elf_prpsinfo identity = { .pr_sname = 'R', .pr_pid = core->process->pid };
	size_t size = min_u64(core->arguments->size, sizeof(identity.pr_psargs));
	const char *arguments = core->arguments->data;

	for (size_t i = 0; i + 1 < sizeof(identity.pr_fname); i++)
		identity.pr_fname[i] = plain(core->process->name[i]);
	for (size_t i = 0; i + 1 < size; i++)
		identity.pr_psargs[i] = plain(arguments[i]) ?: ' ';
	return add_note(core, notes, NT_PRPSINFO, &identity, sizeof(identity));
}

static int add_signal(const struct rrctl_core *core, struct rrctl_buffer *notes)
{
	const struct rrctl_sight *sight = core->sight;
	siginfo_t info = { .si_signo = sight->signal, .si_code = sight->about_signal.code };

	info.si_addr = (void *)(uintptr_t)sight->about_signal.addr;
	return add_note(core, notes, NT_SIGINFO, &info, sizeof(info));
}

static int add_auxv(const struct rrctl_core *core, struct rrctl_buffer *notes)
{
	struct rrctl_auxv auxv;

	if (rrctl_auxv_find(&auxv, core->sight->scene.space))
		return -1;
	if (!auxv.count)
		return 0;
	return add_note(core, notes, NT_AUXV, auxv.entries, auxv.count * sizeof(*auxv.entries));
}

/* A count and a unit; a start, an end and an offset for each mapping; and then their paths. */
static int add_files(const struct rrctl_core *core, struct rrctl_buffer *notes)
{
	const struct rrctl_sight *sight = core->sight;
	struct rrctl_buffer paths __cleanup_buffer = {};
	struct rrctl_buffer body __cleanup_buffer = {};
	uint64_t head[] = { 0, RRCTL_PAGE_SIZE };
	struct rrctl_origin origin;
	struct rrctl_span span;

	rrctl_for_each_span(span, &sight->scene.space->mapped, 0, RRCTL_ADDRESS_END) {
		uint64_t entry[3];

		if (rrctl_symbols_origin(sight->symbols, span.start, &origin))
			return -1;
		span.end = min_u64(span.end, origin.end);
		if (!origin.image || origin.path[0] != '/')
			continue;
		entry[0] = span.start;
		entry[1] = span.end;
		entry[2] = (origin.offset + span.start - origin.start) / RRCTL_PAGE_SIZE;
		if (rrctl_buffer_append(&body, entry, sizeof(entry), core->error) ||
		    rrctl_buffer_append(&paths, origin.path, strlen(origin.path) + 1, core->error))
			return -1;
		head[0]++;
	}
	return rrctl_buffer_insert(&body, 0, head, sizeof(head), core->error)	       ?:
		       rrctl_buffer_append(&body, paths.data, paths.size, core->error) ?:
		       add_note(core, notes, NT_FILE, body.data, body.size);
}

/* Readers take the first thread for the current one. */
int rrctl_core_notes(const struct rrctl_core *core, struct rrctl_buffer *notes)
{
	const struct rrctl_scene *scene = &core->sight->scene;
	const struct rrctl_thread *first = scene->threads, *end = first + scene->nr_threads;

	if (!scene->nr_threads)
		return rrctl_fail(core->error, "the process has no thread at that moment");
	for (const struct rrctl_thread *thread = first; thread < end; thread++) {
		if (thread->tid == scene->tid)
			first = thread;
	}
	if (add_status(core, notes, first) || add_identity(core, notes) ||
	    add_signal(core, notes) || add_auxv(core, notes) || add_files(core, notes) ||
	    add_vectors(core, notes, first))
		return -1;
	for (const struct rrctl_thread *thread = scene->threads; thread < end; thread++) {
		if (thread != first &&
		    (add_status(core, notes, thread) || add_vectors(core, notes, thread)))
			return -1;
	}
	return 0;
}
