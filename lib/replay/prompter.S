/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * prompter.S - answers system calls inside the tracee, from a script. It is copied to the annex.
 *
 * Translated code jumps here with rcx as SYSCALL would leave it, and r11 at its own SYSCALL. If the
 * registers and the bytes sent are those of the next cue, this does what the cue says and goes on
 * behind that instruction. Otherwise it changes nothing and goes on at it, so the replayer judges.
 *
 * The program can write to the frame, but none of its code runs while that is in use. All that
 * lasts from call to call is the cue's offset, in the base of GS, which is out of its reach.
 */
#include "replay/cue.h"

#define AT(offset) [rip + .Lstart + offset]

/* As in enum rrctl_reg. */
#define SAVED_R11 (6 * 8)
#define SAVED_RAX (10 * 8)
#define SAVED_RFLAGS (16 * 8)
#define SAVED_RSP (17 * 8)
#define ONWARD (18 * 8)

#define SYSCALL_SIZE 2

	.intel_syntax noprefix
	.section .rodata
	.balign 64

/* XXH64's round. r12 and r13 hold its first two primes. */
.macro	round sum, input
	imul	\input, r13
	add	\sum, \input
	rol	\sum, 31
	imul	\sum, r12
.endm

.macro	scramble value
	imul	\value, r13
	rol	\value, 31
	imul	\value, r12
.endm

	.globl	rrctl_prompter, rrctl_prompter_end
	.hidden	rrctl_prompter, rrctl_prompter_end
rrctl_prompter:
.Lstart:
	mov	AT(RRCTL_PROMPTER_FRAME + ONWARD), r11
	mov	AT(RRCTL_PROMPTER_FRAME + SAVED_RSP), rsp
	lea	rsp, AT(RRCTL_PROMPTER_FRAME + SAVED_RSP)
	pushfq
	.irp	reg, rcx, rdi, rsi, rdx, rcx, rax, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
	push	\reg
	.endr

	cmp	qword ptr AT(RRCTL_PROMPTER_ARMED), 0
	je	.Lleave
	rdgsbase rbx
	lea	rax, AT(RRCTL_PROMPTER_SCRIPT)
	add	rbx, rax
	cmp	qword ptr [rbx + RRCTL_CUE_SIZE], 0
	je	.Lleave

	/* A call copies the flags to r11. No cue has the direction or alignment flag. */
	mov	rax, [rsp + SAVED_RFLAGS]
	mov	rdx, rax
	xor	rax, [rbx + RRCTL_CUE_REGS + SAVED_RFLAGS]
	xor	rdx, [rbx + RRCTL_CUE_REGS + SAVED_R11]
	or	rdx, rax
	and	rdx, AT(RRCTL_PROMPTER_FLAGS)
	.irp	index, 0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 17
	mov	rax, [rsp + 8 * \index]
	xor	rax, [rbx + RRCTL_CUE_REGS + 8 * \index]
	or	rdx, rax
	.endr
	jnz	.Lleave

	lea	rbp, [rbx + RRCTL_CUE_BYTES]
	mov	r15, [rbx + RRCTL_CUE_CHECKS]
.Lcheck:
	sub	r15, 1
	jc	.Lagreed
	mov	rsi, [rbp + RRCTL_CUE_PART_ADDR]
	mov	rcx, [rbp + RRCTL_CUE_PART_SIZE]
	call	.Lhash
	cmp	rax, [rbp + RRCTL_CUE_CHECK_HASH]
	jne	.Lleave
	mov	rax, [rbp + RRCTL_CUE_CHECK_COPY]
	test	rax, rax
	js	1f
	lea	rdi, AT(RRCTL_PROMPTER_OUTBOX)
	add	rdi, rax
	mov	rsi, [rbp + RRCTL_CUE_PART_ADDR]
	mov	rcx, [rbp + RRCTL_CUE_PART_SIZE]
	rep movsb
1:	add	rbp, RRCTL_CUE_CHECK_BYTES
	jmp	.Lcheck

.Lagreed:
	mov	r15, [rbx + RRCTL_CUE_SIZE]
	rdgsbase rax
	add	rax, r15
	wrgsbase rax
	add	r15, rbx
.Lstore:
	cmp	rbp, r15
	jae	.Lanswer
	mov	rdi, [rbp + RRCTL_CUE_PART_ADDR]
	mov	rcx, [rbp + RRCTL_CUE_PART_SIZE]
	lea	rsi, [rbp + RRCTL_CUE_STORE_BYTES]
	rep movsb
	lea	rbp, [rsi + 7]
	and	rbp, -8
	jmp	.Lstore

.Lanswer:
	mov	rax, [rbx + RRCTL_CUE_RESULT]
	mov	[rsp + SAVED_RAX], rax
	mov	rax, [rbx + RRCTL_CUE_REGS + SAVED_R11]
	mov	[rsp + SAVED_R11], rax
	mov	rax, [rbx + RRCTL_CUE_REGS + SAVED_RFLAGS]
	mov	[rsp + SAVED_RFLAGS], rax
	add	qword ptr [rsp + ONWARD], SYSCALL_SIZE
.Lleave:
	.irp	reg, r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, rcx
	pop	\reg
	.endr
	popfq
	mov	rsp, [rsp]
	jmp	AT(RRCTL_PROMPTER_FRAME + ONWARD)

/* Sets rax to the XXH64 of rcx bytes at rsi. Keeps rbx, rbp and r15. */
.Lhash:
	mov	r12, [rip + .Lprime1]
	mov	r13, [rip + .Lprime2]
	mov	r14, rcx
	mov	rax, [rip + .Lprime5]
	cmp	rcx, 32
	jb	.Lrest
	lea	r8, [r12 + r13]
	mov	r9, r13
	xor	r10d, r10d
	mov	r11, r12
	neg	r11
1:	.irp	lane, r8, r9, r10, r11
	mov	rdx, [rsi]
	add	rsi, 8
	round	\lane, rdx
	.endr
	sub	rcx, 32
	cmp	rcx, 32
	jae	1b
	mov	rax, r8
	rol	rax, 1
	mov	rdx, r9
	rol	rdx, 7
	add	rax, rdx
	mov	rdx, r10
	rol	rdx, 12
	add	rax, rdx
	mov	rdx, r11
	rol	rdx, 18
	add	rax, rdx
	.irp	lane, r8, r9, r10, r11
	scramble \lane
	xor	rax, \lane
	imul	rax, r12
	add	rax, [rip + .Lprime4]
	.endr
.Lrest:
	add	rax, r14
1:	cmp	rcx, 8
	jb	2f
	mov	rdx, [rsi]
	scramble rdx
	xor	rax, rdx
	rol	rax, 27
	imul	rax, r12
	add	rax, [rip + .Lprime4]
	add	rsi, 8
	sub	rcx, 8
	jmp	1b
2:	cmp	rcx, 4
	jb	3f
	mov	edx, [rsi]
	imul	rdx, r12
	xor	rax, rdx
	rol	rax, 23
	imul	rax, r13
	add	rax, [rip + .Lprime3]
	add	rsi, 4
	sub	rcx, 4
3:	jrcxz	4f
	movzx	edx, byte ptr [rsi]
	imul	rdx, [rip + .Lprime5]
	xor	rax, rdx
	rol	rax, 11
	imul	rax, r12
	inc	rsi
	dec	rcx
	jmp	3b
4:	mov	rdx, rax
	shr	rdx, 33
	xor	rax, rdx
	imul	rax, r13
	mov	rdx, rax
	shr	rdx, 29
	xor	rax, rdx
	imul	rax, [rip + .Lprime3]
	mov	rdx, rax
	shr	rdx, 32
	xor	rax, rdx
	ret

	.balign	8
.Lprime1: .quad	0x9e3779b185ebca87
.Lprime2: .quad	0xc2b2ae3d27d4eb4f
.Lprime3: .quad	0x165667b19e3779f9
.Lprime4: .quad	0x85ebca77c2b2ae63
.Lprime5: .quad	0x27d4eb2f165667c5
rrctl_prompter_end:

	.section .note.GNU-stack, "", @progbits
