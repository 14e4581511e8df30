// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One process writes into another with process_vm_writev: once while that sleeps, and once while it
 * spins. They talk through the FIFOs "requests" and "replies". "both" forks into the two.
 */
#include <sys/uio.h>

#include "subject.h"

struct request {
	long pid;
	volatile uint64_t *word;
};

static void be_target(void)
{
	int requests = open("requests", O_WRONLY), replies = open("replies", O_RDONLY);
	struct request request = { getpid(), (uint64_t *)map_pages(1) };
	uint64_t spins = 0;
	char byte;

	CHECK(write(requests, &request, sizeof(request)) == sizeof(request));
	CHECK(read(replies, &byte, 1) == 1 && *request.word);
	printf("asleep: %lx\n", *request.word);

	request.word = (uint64_t *)map_pages(1);
	CHECK(write(requests, &request, sizeof(request)) == sizeof(request));
	while (!*request.word)
		spins++;
	CHECK(read(replies, &byte, 1) == 1);
	printf("after %lu spins: %lx\n", spins, *request.word);
	CHECK(!close(requests));
}

static void be_writer(void)
{
	int requests = open("requests", O_RDONLY), replies = open("replies", O_WRONLY);
	struct request request;

	while (read(requests, &request, sizeof(request)) == sizeof(request)) {
		uint64_t word = random_word() | 1;
		struct iovec here = { &word, sizeof(word) },
			     there = { (void *)request.word, sizeof(word) };

		pass_checkpoint();
		CHECK(process_vm_writev(request.pid, &here, 1, &there, 1, 0) == sizeof(word));
		CHECK(write(replies, "", 1) == 1);
	}
}

static void be_both(void)
{
	pid_t child = fork();

	if (!child) {
		be_target();
		return;
	}
	be_writer();
	await_success(child);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = { { "target", be_target },
					     { "writer", be_writer },
					     { "both", be_both },
					     {} };

	return run_mode(argc, argv, modes);
}
