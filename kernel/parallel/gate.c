// SPDX-License-Identifier: GPL-2.0
/*
 * gate.c - learns from a program whether a thread is synchronising, and so has to keep the token.
 * A program that lies about that spoils only its own replay.
 */
#include "parallel/gate.h"

#include <linux/uaccess.h>

#include "point.h"

/* After an exec or a rollback, the address may hold anything. */
static bool read_gate(struct rrctl_gate *copy, const struct rrctl_gate __user *gate)
{
	return gate && !copy_from_user(copy, gate, sizeof(*copy)) &&
	       copy->seal == RRCTL_GATE_SEAL((unsigned long)gate);
}

static bool set_must_call(struct rrctl_thread *thread, const struct rrctl_gate *copy, u32 value)
{
	u32 __user *word = &thread->runner.gate->must_call;

	if (copy->must_call == value)
		return true;
	if (put_user(value, word))
		return false;
	rrctl_log_memory(thread->process->log, word, sizeof(*word));
	return true;
}

/* Serves RRCTL_SELF_GATE. What counts is that the call is a point. */
long rrctl_gate_pass(struct rrctl_thread *thread, struct rrctl_gate __user *gate)
{
	struct rrctl_lanes *lanes = &thread->process->lanes;
	struct rrctl_gate copy;

	if (!read_gate(&copy, gate))
		return -EINVAL;
	thread->runner.gate = gate;
	if (!lanes->is_parallel || !lanes->is_keyless)
		return set_must_call(thread, &copy, false) ? 0 : -EFAULT;
	rrctl_governor_note_step(&lanes->governor, ktime_get_mono_fast_ns() - thread->resumed_ns);
	return 0;
}

/* Whether it may run on without the token. The process is parallel. */
bool rrctl_gate_lets_out(struct rrctl_thread *thread)
{
	struct rrctl_gate copy;

	return read_gate(&copy, thread->runner.gate) && set_must_call(thread, &copy, true) &&
	       !copy.depth;
}
