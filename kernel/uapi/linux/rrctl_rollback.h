/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What RRCTL_CMD_ROLLBACK and RRCTL_CMD_BORROW report, and how a borrowed thread is driven. */
#ifndef _UAPI_LINUX_RRCTL_ROLLBACK_H
#define _UAPI_LINUX_RRCTL_ROLLBACK_H

#include <linux/rrctl_log.h>
#include <linux/types.h>

/**
 * enum rrctl_finding_kind - what a rollback cannot undo, or what keeps it from being done
 * @RRCTL_FOUND_SENT: amount bytes went to descriptor number, which was name
 * @RRCTL_FOUND_CONSUMED: likewise, came from one that does not give them twice
 * @RRCTL_FOUND_WRITTEN: likewise, went to a file. In these three, -1 stands for all the others.
 * @RRCTL_FOUND_CALL: system call number has changed something else
 * @RRCTL_FOUND_SIGNAL: signal number has been handled
 * @RRCTL_FOUND_MIDWAY: thread number is in call amount, which may be partly done
 * @RRCTL_FOUND_HUNG_UP: descriptor number, name, has been closed, and comes back without its peer
 * @RRCTL_FOUND_SHARED: the shared memory at address amount has changed, and stays as it is
 * @RRCTL_FOUND_UNSHARED: that at address amount comes back as a copy, which nobody else sees
 * @RRCTL_FOUND_FILE_CHANGED: the file name, which is mapped at address amount, has changed
 * @RRCTL_FOUND_GAP: the recording was paused, so there may be more
 * @RRCTL_FOUND_SHARED_FILE: another process shares the offset and flags of descriptor number, name,
 *	so those stay as they are
 * @RRCTL_OBSTACLE_FIRST: this and all higher ones cannot be allowed
 * @RRCTL_OBSTACLE_CONFINEMENT: credentials, namespaces, root, sandbox or dumpability have changed
 * @RRCTL_OBSTACLE_EXEC: it runs another program
 * @RRCTL_OBSTACLE_DESCRIPTOR: descriptor number, name, cannot be had again
 * @RRCTL_OBSTACLE_MAPPING: nor can the mapping at address amount
 * @RRCTL_OBSTACLE_THREAD: nor can thread number
 * @RRCTL_OBSTACLE_STOPPED: it is stopped or traced
 * @RRCTL_OBSTACLE_FEATURE: it uses name, which is tied to its address space
 * @RRCTL_OBSTACLE_MIDWAY: every thread is in a call that may be partly done
 */
enum rrctl_finding_kind {
	RRCTL_FOUND_SENT,
	RRCTL_FOUND_CONSUMED,
	RRCTL_FOUND_WRITTEN,
	RRCTL_FOUND_CALL,
	RRCTL_FOUND_SIGNAL,
	RRCTL_FOUND_MIDWAY,
	RRCTL_FOUND_HUNG_UP,
	RRCTL_FOUND_SHARED,
	RRCTL_FOUND_UNSHARED,
	RRCTL_FOUND_FILE_CHANGED,
	RRCTL_FOUND_GAP,
	RRCTL_FOUND_SHARED_FILE,
	RRCTL_OBSTACLE_FIRST = 256,
	RRCTL_OBSTACLE_CONFINEMENT = RRCTL_OBSTACLE_FIRST,
	RRCTL_OBSTACLE_EXEC,
	RRCTL_OBSTACLE_DESCRIPTOR,
	RRCTL_OBSTACLE_MAPPING,
	RRCTL_OBSTACLE_THREAD,
	RRCTL_OBSTACLE_STOPPED,
	RRCTL_OBSTACLE_FEATURE,
	RRCTL_OBSTACLE_MIDWAY,
};

#define RRCTL_FINDINGS_MAX 128
#define RRCTL_FINDING_NAME_SIZE 232

/**
 * struct rrctl_finding - one entry of RRCTL_A_FINDINGS
 * @kind: &enum rrctl_finding_kind
 * @number: by kind. Threads are numbered as the process sees them.
 * @amount: by kind
 * @others: how many more of this kind there was no room for
 * @name: by kind; padded with NULs
 */
struct rrctl_finding {
	__u32 kind;
	__s32 number;
	__u64 amount;
	__u64 others;
	char name[RRCTL_FINDING_NAME_SIZE];
};

#define RRCTL_LOANS_MAX 32

/**
 * enum rrctl_drive_action - what a borrowed thread is to do
 * @RRCTL_DRIVE_RUN: run from the given registers until it stops, for about 0.1 s at most. It
 *	completes no system call and gets no signal.
 * @RRCTL_DRIVE_STEP: likewise, for one instruction
 * @RRCTL_DRIVE_CALL: make the call in the registers, and put its result in rax: munmap, mprotect,
 *	mremap or mmap. A descriptor is the caller's, and has to be a memfd.
 * @RRCTL_DRIVE_BREAK: have a hardware breakpoint at addr, or none if that is 0
 * @RRCTL_DRIVE_GET_XSAVE: copy its XSAVE image to addr, which has room for size bytes; sets size
 * @RRCTL_DRIVE_SET_XSAVE: load the image of size bytes at addr
 */
enum rrctl_drive_action {
	RRCTL_DRIVE_RUN,
	RRCTL_DRIVE_STEP,
	RRCTL_DRIVE_CALL,
	RRCTL_DRIVE_BREAK,
	RRCTL_DRIVE_GET_XSAVE,
	RRCTL_DRIVE_SET_XSAVE,
};

enum rrctl_drive_stop {
	RRCTL_DRIVE_INTERRUPTED,
	RRCTL_DRIVE_AT_CALL, /* rax is its number, and rip is past the instruction */
	RRCTL_DRIVE_AT_TRAP,
	RRCTL_DRIVE_AT_BREAKPOINT,
};

/**
 * struct rrctl_drive - the argument of RRCTL_IOC_DRIVE
 * @action: &enum rrctl_drive_action
 * @stop: out, after RUN and STEP: &enum rrctl_drive_stop
 * @trap: out: the CPU's exception vector
 * @traps_cpuid: out: 1 if CPUID faults, as RDTSC does
 * @addr: by action; out, a page fault's address
 * @size: by action
 * @cpu_ns: out: the thread's CPU time so far
 * @regs: in and out, by &enum rrctl_reg
 * @fs_base: in and out
 * @gs_base: in and out
 */
struct rrctl_drive {
	__u32 action;
	__u32 stop;
	__u32 trap;
	__u32 traps_cpuid;
	__u64 addr;
	__u64 size;
	__u64 cpu_ns;
	__u64 regs[RRCTL_NR_REGS];
	__u64 fs_base;
	__u64 gs_base;
};

#endif /* _UAPI_LINUX_RRCTL_ROLLBACK_H */
