/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Before the kernel touches a process's memory, the segments that have the right to it are closed.
 * None opens again while the caller keeps the token.
 */
#ifndef RRCTL_PARALLEL_CLAIMS_H
#define RRCTL_PARALLEL_CLAIMS_H

#include "thread.h"

void __rrctl_claim_buffers(struct rrctl_call *call, long result, bool has_returned);
bool rrctl_claim_bytes(struct rrctl_thread *thread, const void __user *addr, size_t size);
void rrctl_claim_mappings(struct rrctl_thread *thread, struct rrctl_range range);

static __always_inline bool rrctl_call_has_to_claim(const struct rrctl_call *call)
{
	const struct rrctl_lanes *lanes = &call->thread->process->lanes;

	return unlikely(READ_ONCE(lanes->open)) && !lanes->is_keyless &&
	       (call->nr_buffers || call->sends);
}

/* The caller holds the token, as do these afterwards if they can. All that the call may touch. */
static __always_inline void rrctl_claim_buffers(struct rrctl_call *call)
{
	if (rrctl_call_has_to_claim(call))
		__rrctl_claim_buffers(call, 0, false);
}

/* As much as it has. */
static __always_inline void rrctl_claim_results(struct rrctl_call *call, long result)
{
	if (rrctl_call_has_to_claim(call))
		__rrctl_claim_buffers(call, result, true);
}

#endif /* RRCTL_PARALLEL_CLAIMS_H */
