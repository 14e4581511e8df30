// SPDX-License-Identifier: GPL-2.0
/*
 * take.c - decides how a page is taken, and which others with it. Any choice is correct; a good one
 * spares preemptions, which are what it costs to take a page from a running segment.
 *
 * A page stays with the lane that touched it, until it is in dispute. Then it becomes one of these:
 * - shared, if both sides only read it;
 * - roaming, as a buffer is. It is lent until the segment's end;
 * - hot, if that does not end the disputes, as with a mutex. All hot pages have one lock. See hot.c.
 */
#include "parallel/take.h"

#define SWEEP_GROWTH 3
/* A page turns hot after one dispute and this many more, for each time that it has in vain. */
#define STRIKES_PER_COOLING 4
#define STRIKES_MAX 15
#define COOLINGS_MAX 3
/* It settles down after one thread has come for it so many times in a row. */
#define REPEATS_MAX 15

typedef bool kinship(const struct rrctl_owner *owner, const struct rrctl_owner *other);

static bool has_same_key(const struct rrctl_owner *owner, const struct rrctl_owner *other)
{
	return READ_ONCE(other->key) == owner->key;
}

static bool is_also_read(const struct rrctl_owner *owner, const struct rrctl_owner *other)
{
	return other->key >= RRCTL_FIRST_LANE && other->by_read && other->roams == owner->roams;
}

static bool is_new(const struct rrctl_owner *owner, const struct rrctl_owner *other)
{
	return !other->key && !other->last && !other->roams;
}

static bool moves_with(const struct rrctl_owner *owner, const struct rrctl_owner *other)
{
	return other->key == owner->key && other->roams == owner->roams && !other->starts;
}

static unsigned long reach_forwards(const struct rrctl_owner *owner,
				    const struct rrctl_access *access, kinship *is_kin,
				    unsigned long most)
{
	unsigned long count = 1;

	most = min_t(u64, most, PFN_DOWN(access->bounds.end - access->addr));
	while (count < most && is_kin(owner, owner + count))
		count++;
	return access->addr + PFN_PHYS(count);
}

static struct rrctl_range reach_around(const struct rrctl_owner *owner,
				       const struct rrctl_access *access, kinship *is_kin)
{
	unsigned long count = 0, most = PFN_DOWN(access->addr - access->bounds.start);

	while (count < most && is_kin(owner, owner - count - 1))
		count++;
	return (struct rrctl_range){ access->addr - PFN_PHYS(count),
				     reach_forwards(owner, access, is_kin, PTRS_PER_PTE) };
}

/* The pages around it that have the same holder. */
struct rrctl_range rrctl_take_run(const struct rrctl_owner *owner,
				  const struct rrctl_access *access)
{
	return reach_around(owner, access, has_same_key);
}

/* For how many pages the lane has been sweeping up to this one. */
static unsigned long swept(const struct rrctl_owner *owner, const struct rrctl_access *access,
			   unsigned int lane)
{
	unsigned long count = 0, most = PFN_DOWN(access->addr - access->bounds.start);

	while (count < most && !(owner - count)->starts && (owner - count - 1)->key == lane)
		count++;
	return count;
}

/* Pages that nobody has touched go to a lane in proportion to what it has around them. */
static struct rrctl_range reach_into_new(const struct rrctl_owner *owner,
					 const struct rrctl_access *access, unsigned int lane)
{
	const struct rrctl_owner *first = owner - PFN_DOWN(access->addr - access->bounds.start);
	struct rrctl_range range = reach_around(owner, access, is_new);
	unsigned long own = 0, others = 0, reach;

	for (unsigned long i = 0; i < PFN_DOWN(access->bounds.end - access->bounds.start); i++) {
		own += first[i].key == lane;
		others += first[i].key && first[i].key != lane;
	}
	reach = PFN_PHYS(SWEEP_GROWTH * (own > others ? own - others : swept(owner, access, lane)));
	range.start = access->addr - min_t(u64, access->addr - range.start, reach);
	range.end = min_t(u64, range.end, access->addr + PAGE_SIZE + reach);
	return range;
}

static bool turns_hot(const struct rrctl_owner *owner, const struct rrctl_access *access)
{
	if (owner->key == RRCTL_KEY_HOT)
		return owner->repeats < REPEATS_MAX || owner->last != access->who;
	if (owner->key == RRCTL_KEY_SHARED && owner->coolings)
		return true;
	return access->is_disputed && !owner->guessed &&
	       owner->strikes > STRIKES_PER_COOLING * owner->coolings;
}

static struct rrctl_grant choose(const struct rrctl_owner *owner, const struct rrctl_access *access,
				 unsigned int lane)
{
	struct rrctl_grant grant = { { access->addr, access->addr + PAGE_SIZE }, lane };
	unsigned long behind = swept(owner, access, lane), most;

	if (access->is_constant || (!access->writes && owner->key == RRCTL_KEY_SHARED))
		return (struct rrctl_grant){ rrctl_take_run(owner, access), RRCTL_KEY_SHARED };
	if (access->is_disputed && !access->writes && is_also_read(owner, owner))
		return (struct rrctl_grant){ reach_around(owner, access, is_also_read),
					     RRCTL_KEY_SHARED };
	/* It may have been written only while the program started. */
	if (owner->key == RRCTL_KEY_HOT && !access->writes && owner->strikes == STRIKES_MAX &&
	    owner->coolings < COOLINGS_MAX)
		return (struct rrctl_grant){ grant.range, RRCTL_KEY_SHARED };
	if (turns_hot(owner, access))
		grant.key = RRCTL_KEY_HOT;
	if (grant.key == RRCTL_KEY_HOT || owner->key == RRCTL_KEY_HOT || access->is_near)
		return grant;
	if (access->is_huge && !owner->roams && !access->is_disputed)
		return (struct rrctl_grant){ rrctl_take_run(owner, access), lane };

	if (is_new(owner, owner))
		return (struct rrctl_grant){ reach_into_new(owner, access, lane), lane };

	grant.starts = !behind && owner->last != access->who;
	most = owner->roams ? PTRS_PER_PTE : SWEEP_GROWTH * behind;
	grant.range.end = reach_forwards(owner, access, moves_with, most);
	return grant;
}

/* For a thread whose lane is @lane. */
struct rrctl_grant rrctl_take_plan(const struct rrctl_owner *owner,
				   const struct rrctl_access *access, unsigned int lane)
{
	struct rrctl_grant grant = choose(owner, access, lane);

	owner -= PFN_DOWN(access->addr - grant.range.start);
	for (unsigned long i = 0; i < PFN_DOWN(grant.range.end - grant.range.start); i++)
		grant.rivals |= rrctl_owner_rivals(owner + i, grant.key != RRCTL_KEY_SHARED);
	if (grant.key == RRCTL_KEY_HOT)
		grant.rivals |= BIT(RRCTL_KEY_HOT);
	return grant;
}

static void learn(struct rrctl_owner *owner, const struct rrctl_access *access, unsigned int key,
		  bool is_guess)
{
	owner->repeats =
		owner->last == access->who ? min_t(u8, owner->repeats + 1, REPEATS_MAX) : 0;
	owner->last = access->who;
	if (key == RRCTL_KEY_HOT && owner->key == key)
		owner->strikes = access->writes ? 0 : min_t(u8, owner->strikes + 1, STRIKES_MAX);
	if (key == owner->key)
		return;
	if (owner->key == RRCTL_KEY_HOT)
		owner->coolings = min_t(u8, owner->coolings + 1, COOLINGS_MAX);
	if (key == RRCTL_KEY_HOT || owner->key == RRCTL_KEY_HOT)
		owner->strikes = 0;
	else if (access->is_disputed && !is_guess && !owner->guessed)
		owner->strikes = min_t(u8, owner->strikes + 1, STRIKES_MAX);
	owner->guessed = is_guess;
	if (key < RRCTL_FIRST_LANE)
		return;
	owner->by_read = !access->writes;
	if (access->is_disputed)
		owner->roams = true;
	else if (owner->repeats == REPEATS_MAX || owner->key == RRCTL_KEY_HOT)
		owner->roams = false;
}

/* No rival's segment is open. The caller holds the token and the mmap lock. */
void rrctl_take(struct rrctl_lanes *lanes, struct rrctl_owner *owner,
		const struct rrctl_access *access, const struct rrctl_grant *grant)
{
	const struct rrctl_range *range = &grant->range;
	bool revokes = false, lends = false;

	owner->starts |= grant->starts;
	owner -= PFN_DOWN(access->addr - range->start);
	for (unsigned long addr = range->start; addr < range->end; addr += PAGE_SIZE, owner++) {
		revokes |= owner->key && owner->key != grant->key;
		learn(owner, access, grant->key, addr != access->addr);
		lends |= owner->roams;
		WRITE_ONCE(owner->key, grant->key);
	}
	if (lends && grant->key >= RRCTL_FIRST_LANE)
		rrctl_lane_lend(&lanes->by_key[grant->key], range->start, range->end);
	rrctl_keys_tag(current->mm, range->start, range->end, grant->key);
	/* Also where the entry is gone, since reclaim puts its own flush off. */
	if (revokes)
		rrctl_keys_flush(current->mm, range->start, range->end);
}
