// SPDX-License-Identifier: GPL-2.0
/*
 * keys.c - puts protection keys straight into page tables, where the mappings know nothing of them.
 *
 * A key in an entry only caches what owners.c has. The kernel may drop it at any time, and so may
 * any task that is not meant to notice it.
 *
 * Locking: machine_lock guards the list of tagged address spaces, and is a leaf.
 */
#include "parallel/keys.h"

#include <asm/pkru.h>
#include <linux/pkeys.h>

#include "compat/symbols.h"

#define OF_MAPPING RRCTL_NR_KEYS
#define ALL_CLOSED 0x55555555U

static LIST_HEAD(machine);
static DEFINE_RAW_SPINLOCK(machine_lock);

struct tagging {
	unsigned int key;
	bool has_found; /* any page */
};

/* Entries of every level have their key in the same place. The CPU may be setting other bits. */
static void set_key(pte_t *entry, unsigned int key)
{
	pteval_t old = READ_ONCE(entry->pte), bits = (pteval_t)key << _PAGE_BIT_PKEY_BIT0;

	while ((old & _PAGE_PRESENT) && (old & _PAGE_PKEY_MASK) != bits &&
	       !try_cmpxchg(&entry->pte, &old, (old & ~_PAGE_PKEY_MASK) | bits))
		;
}

static __always_inline void tag_entry(struct mm_walk *walk, pte_t *entry)
{
	struct tagging *tagging = walk->private;

	tagging->has_found |= !!(pte_flags(ptep_get(entry)) & _PAGE_PRESENT);
	set_key(entry, tagging->key == OF_MAPPING ? vma_pkey(walk->vma) : tagging->key);
}

static int visit_pte(pte_t *entry, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	tag_entry(walk, entry);
	return 0;
}

static int visit_pmd(pmd_t *pmd, unsigned long addr, unsigned long end, struct mm_walk *walk)
{
	const struct tagging *tagging = walk->private;
	spinlock_t *lock = pmd_lock(walk->mm, pmd); /* of the entry, and then of its table */
	pmd_t entry = *pmd;
	bool is_huge = pmd_trans_huge(entry);
	bool fits = end - addr == PMD_SIZE || tagging->key == OF_MAPPING;
	pte_t *entries;

	if (is_huge && fits)
		tag_entry(walk, (pte_t *)pmd);
	spin_unlock(lock);
	/* The walk splits it, and goes on with visit_pte(). */
	if (is_huge && !fits)
		return 0;
	walk->action = ACTION_CONTINUE;
	if (is_huge || !pmd_present(entry) || pmd_bad(entry))
		return 0;
	if (!rrctl_pte_try_map_lock(entries, walk->mm, pmd, addr, lock)) {
		walk->action = ACTION_AGAIN;
		return 0;
	}
	for (unsigned int i = 0; i < PFN_DOWN(end - addr); i++)
		tag_entry(walk, &entries[i]);
	pte_unmap_unlock(entries, lock);
	cond_resched();
	return 0;
}

static const struct mm_walk_ops tag_ops = {
	.pmd_entry = visit_pmd,
	.pte_entry = visit_pte,
};

/* Returns whether any page was present. The caller holds the mmap lock, and sees to the TLBs. */
bool rrctl_keys_tag(struct mm_struct *mm, unsigned long start, unsigned long end, unsigned int key)
{
	struct tagging tagging = { .key = key };

	rrctl_import(walk_page_range)(mm, start, end, &tag_ops, &tagging);
	return tagging.has_found;
}

/* Likewise, back to the keys of the mappings. It may reach to the bounds of a huge page. */
void rrctl_keys_strip(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	rrctl_keys_tag(mm, start, end, OF_MAPPING);
}

void rrctl_keys_flush(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	rrctl_import(flush_tlb_mm_range)(mm, start, end, PAGE_SHIFT, false);
}

void rrctl_keys_begin(struct rrctl_tagged *tagged, struct mm_struct *mm)
{
	mmgrab(mm);
	raw_spin_lock_irq(&machine_lock);
	WRITE_ONCE(tagged->mm, mm);
	list_add(&tagged->in_machine, &machine);
	raw_spin_unlock_irq(&machine_lock);
}

/* Whoever takes the mmap lock from now on has to see that it must not tag. */
void rrctl_keys_end(struct rrctl_tagged *tagged)
{
	struct mm_struct *mm = tagged->mm;

	if (mmget_not_zero(mm)) {
		mmap_write_lock(mm);
		mmap_write_downgrade(mm);
		rrctl_keys_strip(mm, 0, TASK_SIZE_MAX);
		rrctl_keys_flush(mm, 0, -1UL);
		mmap_read_unlock(mm);
		mmput(mm);
	}
	raw_spin_lock_irq(&machine_lock);
	list_del(&tagged->in_machine);
	WRITE_ONCE(tagged->mm, NULL);
	raw_spin_unlock_irq(&machine_lock);
	mmdrop(mm);
}

/* As in fast GUP, no table is freed while interrupts are off. Returns NULL if it has no table. */
static pte_t *find_entry(unsigned long addr, unsigned int *level)
{
	pgd_t *pgd = pgd_offset(current->mm, addr);
	p4d_t *p4d;
	pud_t pud;
	pmd_t *pmd, entry;

	lockdep_assert_irqs_disabled();
	if (pgd_none(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, addr);
	if (!p4d_present(READ_ONCE(*p4d)))
		return NULL;
	*level = PG_LEVEL_1G;
	pud = READ_ONCE(*pud_offset(p4d, addr));
	if (!pud_present(pud) || pud_leaf(pud))
		return pud_present(pud) ? (pte_t *)pud_offset(p4d, addr) : NULL;
	pmd = pmd_offset(&pud, addr);
	entry = READ_ONCE(*pmd);
	*level = pmd_leaf(entry) ? PG_LEVEL_2M : PG_LEVEL_4K;
	if (!(pmd_flags(entry) & _PAGE_PRESENT))
		return NULL;
	return pmd_leaf(entry) ? (pte_t *)pmd : pte_offset_kernel(&entry, addr);
}

/* In the current address space, and only a moment ago. */
bool rrctl_keys_is_huge(unsigned long addr)
{
	unsigned int level;
	bool is_huge;

	local_irq_disable();
	is_huge = find_entry(addr, &level) && level == PG_LEVEL_2M;
	local_irq_enable();
	return is_huge;
}

static bool is_ours(const struct mm_struct *mm, unsigned int key)
{
	const struct rrctl_tagged *tagged;

	lockdep_assert_held(&machine_lock);
	list_for_each_entry(tagged, &machine, in_machine) {
		if (tagged->mm == mm)
			return !(READ_ONCE(mm->context.pkey_allocation_map) & BIT(key));
	}
	return false;
}

/*
 * The current task has met a closed key, in any context but an NMI. Returns whether it should try
 * again: because that was ours, and is gone now.
 */
bool rrctl_keys_heal(unsigned long addr, bool writes)
{
	unsigned int level, key;
	unsigned long flags;
	bool is_open = true;
	pte_t *entry;

	raw_spin_lock_irqsave(&machine_lock, flags);
	entry = find_entry(addr, &level);
	if (entry && (pte_flags(ptep_get(entry)) & _PAGE_PRESENT)) {
		key = pte_flags_pkey(pte_flags(ptep_get(entry)));
		is_open = __pkru_allows_pkey(key, writes);
		if (!is_open && is_ours(current->mm, key)) {
			set_key(entry, RRCTL_KEY_NONE);
			is_open = true;
		}
	}
	raw_spin_unlock_irqrestore(&machine_lock, flags);
	return is_open;
}

/* The PKRU of a segment that holds @keys. */
u32 rrctl_keys_rights(unsigned long keys)
{
	u32 rights = ALL_CLOSED;
	unsigned int key;

	for_each_set_bit(key, &keys, RRCTL_NR_KEYS)
		rights &= ~(PKRU_AD_BIT << (PKRU_BITS_PER_PKEY * key));

	return rights ^ (PKRU_AD_BIT | PKRU_WD_BIT) << (PKRU_BITS_PER_PKEY * RRCTL_KEY_SHARED);
}
