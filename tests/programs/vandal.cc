// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * vandal DEED SIZE SEQUEL: damages a block without crashing, and prints the finding that this calls for.
 * The sequel is what it does next.
 */
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>

static char *volatile block;
static char *volatile other;
static size_t size;

static void expect(const char *kind, const void *addr, const void *in, size_t bytes)
{
	dprintf(STDOUT_FILENO, "heap-check: %s addr=%p block=0x%zx size=%zu\n", kind, addr,
		(size_t)in, bytes);
}

static void __attribute__((__noipa__)) scribble(const char *kind, long offset)
{
	expect(kind, block + offset, block, size);
	((volatile char *)block)[offset] = 0; /* the culprit */
}

static void allocate(const std::string &way)
{
	if (way == "new")
		block = new char[size];
	else if (way == "aligned-new")
		block = new (std::align_val_t(256)) char[size = (size + 255) / 256 * 256];
	else if (way == "calloc")
		block = (char *)calloc(size, 1);
	else if (way == "shrunk")
		block = (char *)realloc(malloc(size + 3), size);
	else if (way == "grown")
		block = (char *)reallocarray(malloc(size - 3), size, 1);
	else
		block = (char *)malloc(size);
}

static void commit(const std::string &deed)
{
	allocate(deed);
	if (deed == "underflow") {
		scribble("underflow", -1);
	} else if (deed == "use-after-free") {
		free(block);
		scribble("use-after-free", size / 2 % 100);
	} else if (deed == "double-free") {
		expect("double-free", block, block, size);
		free(block);
		free(block);
	} else if (deed == "invalid-free") {
		other = block + 1;
		expect("invalid-free", other, block, size);
		free(other);
	} else if (deed == "foreign-free") {
		other = (char *)&size;
		expect("invalid-free", other, nullptr, 0);
		free(other);
	} else if (deed == "thread") {
		std::thread(scribble, "overflow", size).join();
	} else {
		scribble("overflow", size);
	}
}

static void idle(int naps)
{
	while (naps--)
		usleep(20000);
}

static void go_on(const std::string &sequel)
{
	if (sequel == "free") {
		free(block);
	} else if (sequel == "churn") {
		for (int i = 0; i < 1000; i++)
			free(other = (char *)malloc(size));
	} else if (sequel == "idle") {
		idle(40);
	} else if (sequel == "pause") {
		pause();
	} else if (sequel == "spin") {
		for (;;)
			other = block;
	} else if (sequel == "fork") {
		if (!fork())
			_exit(!(other = (char *)malloc(size)));
		wait(nullptr);
	} else if (sequel == "exec") {
		execl("/bin/sh", "sh", "-c", "exit 7", nullptr);
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	size = strtoul(argv[2], nullptr, 0);
	if (std::string(argv[3]) == "idle")
		idle(8);
	commit(argv[1]);
	go_on(argv[3]);
	_exit(7);
}
