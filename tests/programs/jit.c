// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes code and runs it, over and over, while another thread makes it give way. */
#include "subject.h"

#define TURNS 6
#define CONSTANT_AT 4
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

typedef uint32_t function(uint32_t);

/* nop; mov %edi, %eax; add $CONSTANT, %eax; ret. The constant is aligned, so patches are whole. */
static const uint8_t adder[] = { 0x90, 0x89, 0xf8, 0x05, 0, 0, 0, 0, 0xc3 };
/* mov %edi, 1(%rip); mov $PATCHED, %eax; ret */
static const uint8_t self_patcher[] = { 0x89, 0x3d, 1, 0, 0, 0, 0xb8, 0, 0, 0, 0, 0xc3 };

static volatile int turns;
static volatile uint32_t *volatile constant;

static void *take_turns(void *unused)
{
	for (; turns < TURNS; turns++) {
		usleep(1000);
		if (constant)
			*constant = random_word();
	}
	return unused;
}

static void run_in_turns(const char *name, uint32_t (*step)(uint32_t))
{
	uint32_t value = 1;
	pthread_t other;

	turns = 0;
	other = start_thread(take_turns, NULL);
	while (turns < TURNS)
		value = step(value);
	CHECK(!pthread_join(other, NULL));
	printf("%s: %x\n", name, value);
}

static char *written, *executed;

static uint32_t call(uint32_t value)
{
	return ((function *)executed)(value);
}

/* Some work between patches, as in any real compiler. */
static uint32_t stir(uint32_t value)
{
	for (int i = 0; i < 20000; i++)
		value = value * 1664525 + 1013904223;
	return value;
}

static uint32_t patch_and_call(uint32_t value)
{
	*(volatile uint32_t *)(written + CONSTANT_AT) = value;
	CHECK(call(7) == value + 7);
	return stir(value);
}

static uint32_t let_it_patch_itself(uint32_t value)
{
	CHECK(call(value) == value);
	return stir(value);
}

static uint32_t unprotect_patch_and_call(uint32_t value)
{
	CHECK(!mprotect(written, PAGE, PROT_READ | PROT_WRITE));
	*(volatile uint32_t *)(written + CONSTANT_AT) = value;
	CHECK(!mprotect(written, PAGE, PROT_READ | PROT_EXEC) && call(7) == value + 7);
	return stir(value);
}

static void in_one_mapping(void)
{
	written = executed = map_pages(1);
	CHECK(!mprotect(written, PAGE, RWX));
	memcpy(written, self_patcher, sizeof(self_patcher));
	run_in_turns("patches its next instruction", let_it_patch_itself);
	memcpy(written, adder, sizeof(adder));
	run_in_turns("patched by its caller", patch_and_call);
	constant = (uint32_t *)(written + CONSTANT_AT);
	run_in_turns("patched by another thread", call);
	constant = NULL;
	run_in_turns("never writable and executable", unprotect_patch_and_call);
}

static void in_two_mappings(void)
{
	int fd = memfd_create("code", 0);

	CHECK(!ftruncate(fd, PAGE));
	written = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	executed = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	CHECK(written != MAP_FAILED && executed != MAP_FAILED);
	memcpy(written, adder, sizeof(adder));
	run_in_turns("patched through an alias", patch_and_call);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "direct", in_one_mapping },
					     { "aliased", in_two_mappings },
					     {} };

	return run_mode(argc, argv, modes);
}
