/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RRCTL_CPU_H
#define RRCTL_CPU_H

#include <linux/ptrace.h>
#include <linux/rrctl.h>

#define RRCTL_MOVES_MAX 8
#define RRCTL_RED_ZONE_BYTES 128

struct rrctl_log;
struct rrctl_thread;

struct rrctl_move {
	u32 cpu;
	bool between_points;
	u64 regs[RRCTL_NR_REGS];
};

/* The thread's own. The scheduler adds moves, so those need preemption disabled. */
struct rrctl_cpu {
	bool armed;
	bool own_tsc_trap; /* what the program has asked for itself */
	bool own_cpuid_trap;
	u32 logged; /* the CPU that the log has it on; under the token */
	u32 actual;
	unsigned int nr_moves;
	struct rrctl_move moves[RRCTL_MOVES_MAX];
};

static __always_inline u64 rrctl_cpu_reg(const struct pt_regs *regs, enum rrctl_reg reg)
{
	BUILD_BUG_ON(offsetof(struct pt_regs, di) != RRCTL_RDI * sizeof(u64));
	switch (reg) {
	case RRCTL_RIP:
		return regs->ip;
	case RRCTL_RFLAGS:
		return regs->flags;
	case RRCTL_RSP:
		return regs->sp;
	default:
		return ((const unsigned long *)regs)[reg];
	}
}

static inline void rrctl_cpu_get_regs(u64 *out, const struct pt_regs *regs)
{
	for (unsigned int i = 0; i < RRCTL_NR_REGS; i++)
		out[i] = rrctl_cpu_reg(regs, i);
}

/* For user mode, whatever @in says. */
static inline void rrctl_cpu_set_regs(struct pt_regs *regs, const u64 *in)
{
	const unsigned long user_flags = X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF |
					 X86_EFLAGS_ZF | X86_EFLAGS_SF | X86_EFLAGS_TF |
					 X86_EFLAGS_DF | X86_EFLAGS_OF | X86_EFLAGS_RF |
					 X86_EFLAGS_AC | X86_EFLAGS_ID;

	for (unsigned int i = 0; i <= RRCTL_RDI; i++)
		((unsigned long *)regs)[i] = in[i];
	regs->orig_ax = -1;
	regs->ip = in[RRCTL_RIP];
	regs->cs = __USER_CS;
	regs->flags = (in[RRCTL_RFLAGS] & user_flags) | X86_EFLAGS_IF | X86_EFLAGS_FIXED;
	regs->sp = in[RRCTL_RSP];
	regs->ss = __USER_DS;
}

int rrctl_cpu_init(void);
void rrctl_cpu_save_extended(void);
size_t rrctl_cpu_xsave_max(void);
size_t rrctl_cpu_xsave_size(const struct task_struct *task);
size_t rrctl_cpu_get_state(struct rrctl_thread *thread, struct rrctl_thread_state *state,
			   size_t room);
int rrctl_cpu_load_xsave(const void *image);
int rrctl_cpu_load_bases(u64 fs_base, u64 gs_base);
void rrctl_cpu_load_extended(const struct rrctl_thread_state *state);
void rrctl_cpu_log_extended_as(struct rrctl_log *log, struct task_struct *task, u8 type, u8 detail);

static inline void rrctl_cpu_log_extended(struct rrctl_log *log, struct task_struct *task)
{
	rrctl_cpu_log_extended_as(log, task, RRCTL_LOG_EXTENDED, 0);
}

/* In migration.c. */
void rrctl_cpu_note_migration(struct rrctl_thread *thread, int cpu);
void rrctl_cpu_log_migrations(struct rrctl_thread *thread);

/* In trap.c. */
void rrctl_cpu_arm(struct rrctl_thread *thread);
void rrctl_cpu_disarm(struct rrctl_thread *thread);
void rrctl_cpu_disarm_child(struct rrctl_thread *parent, struct task_struct *child);

#endif /* RRCTL_CPU_H */
