// SPDX-License-Identifier: GPL-2.0-or-later
/* Planted failures that only some input brings about. tests/harness/failures.sh has such input. */
#include <assert.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "subject.h"

#define __noinline __attribute__((__noinline__, __noclone__))

static unsigned char input[65536];

static size_t read_input(void)
{
	size_t size = 0;
	ssize_t got;

	while ((got = read(0, input + size, sizeof(input) - 1 - size)) > 0)
		size += got;
	return size;
}

/* A name that is too long runs over the pointer behind it. */
static void overflow(void)
{
	static struct {
		char name[16];
		long *visits;
	} user;
	static long visits;
	char line[128];

	while (fgets(line, sizeof(line), stdin)) {
		char *volatile name = user.name;

		user.visits = &visits;
		if (strncmp(line, "USER ", 5))
			continue;
		for (size_t i = 5; line[i] != '\n'; i++)
			*name++ = line[i];
		++*user.visits;
	}
}

struct note {
	void (*show)(const struct note *note);
	char text[24];
};

static void show_note(const struct note *note)
{
	puts(note->text[0] ? "a note" : "nothing");
}

/* Deleting a note leaves its slot as it was. */
static void stale(void)
{
	struct note *volatile notes[4] = {};
	size_t size = read_input();

	for (size_t i = 0; i + 1 < size; i += 2) {
		unsigned int slot = input[i + 1] - '0';

		if (slot >= 4)
			continue;
		if (input[i] == 'n') {
			notes[slot] = calloc(1, sizeof(struct note));
			notes[slot]->show = show_note;
		} else if (input[i] == 'd') {
			free(notes[slot]);
		} else if (input[i] == 's' && notes[slot]) {
			notes[slot]->show(notes[slot]);
		}
	}
}

/* A withdrawal is checked, but not its fee. */
static void assertion(void)
{
	char *next = (char *)input;
	long balance = 0;

	read_input();
	while (*next) {
		long amount = strtol(next, &next, 10);

		if (balance + amount >= 0)
			balance += amount - (amount < 0 ? 3 : 0);
		assert(balance >= 0);
		next += !!*next;
	}
}

static void division(void)
{
	int start, end, distance;

	/* NOLINTNEXTLINE(cert-err34-c) */
	while (scanf("%d-%d:%d\n", &start, &end, &distance) == 3) {
		if (start > 100 && end >= start)
			printf("%s\n", distance / (end - start) > 50 ? "fast" : "slow");
	}
}

static int gate[2];
static long *volatile current_job;
static volatile bool has_looked, has_cancelled;

static void *cancel_job(void *unused)
{
	char byte;

	CHECK(read(gate[0], &byte, 1) == 1);
	while (!has_looked)
		continue;
	if (input[2] == '!')
		current_job = NULL;
	has_cancelled = true;
	return unused;
}

/* The job is looked at and then used, without a lock. Each thread spins until it is preempted. */
static void race(void)
{
	static long job;
	pthread_t thread;

	CHECK(!pipe(gate));
	thread = start_thread(cancel_job, NULL);
	read_input();
	current_job = input[1] == 'J' ? &job : NULL;
	CHECK(write(gate[1], "", 1) == 1);
	if (current_job) {
		has_looked = true;
		while (!has_cancelled)
			continue;
		++*current_job;
	}
	has_looked = true;
	pthread_join(thread, NULL);
}

static __noinline bool is_leap(unsigned int year)
{
	return !(year % 4) && (year % 100 || !(year % 400));
}

/* The quick way forgets the centuries. */
static void wrong(void)
{
	unsigned int year = 0, slow = 0, quick;

	read_input();
	for (size_t i = 0; input[i] >= '0' && input[i] <= '9'; i++)
		year = year * 10 + input[i] - '0';
	CHECK(year > 2000 && year < 3000);
	for (unsigned int past = 2001; past <= year; past++)
		slow += 365 + is_leap(past);
	quick = (year - 2000) * 365 + (year - 2000) / 4;
	printf("%u days\n", quick);
	exit(quick != slow);
}

/* An option's length counts its own head, unless it is 0. */
static void endless(void)
{
	const volatile unsigned char *option = input;
	size_t size = read_input();

	while (option + 2 <= input + size && option[0] == 'o')
		option += option[1];
}

/* The last of the primes is one past the table. */
static void lengthy(void)
{
	static bool is_composite[1 << 22];
	unsigned long limit = 0, count = 0, *counts = (unsigned long *)map_pages(2);

	read_input();
	limit = strtoul((char *)input, NULL, 10) << 16;
	CHECK(limit <= sizeof(is_composite) && !mprotect((char *)counts + PAGE, PAGE, PROT_NONE));
	for (unsigned long rounds = 0; rounds << 16 < limit; rounds++) {
		for (unsigned long number = rounds << 16 ?: 2; number < (rounds + 1) << 16;
		     number++) {
			if (is_composite[number])
				continue;
			for (unsigned long multiple = 2 * number; multiple < sizeof(is_composite);
			     multiple += number)
				is_composite[multiple] = true;
			counts[count++ / 256]++;
		}
	}
}

/* It passes a password on, and never looks at it. */
static void relay(void)
{
	char *copy = malloc(32);

	CHECK(read_input() > 37 && !memcmp(input, "PASS ", 5));
	memcpy(copy, input + 5, 32);
	CHECK(write(1, copy, 32) == 32);
	if (input[37] == '!' && !strcmp(getenv("RELAY_MODE") ?: "", "strict"))
		abort();
}

/* The index is at the end of the file, and points to a record that the header has too. */
static void archive(void)
{
	uint32_t offset, kind;
	char magic[8];
	int fd = open("archive", O_RDONLY);

	CHECK(read(fd, magic, sizeof(magic)) == sizeof(magic) && !memcmp(magic, "ARCH", 4));
	CHECK(lseek(fd, -4, SEEK_END) > 0 && read(fd, &offset, 4) == 4 && offset == 4);
	CHECK(pread(fd, &kind, 4, offset) == 4);
	if (kind / 256 == 0x0a0b0c && magic[4] == 'z')
		abort();
}

static void on_alarm(int signal, siginfo_t *info, void *context)
{
	(void)context;
	input[0] += signal == info->si_signo;
}

/* It takes a message from a socket, a signal, the time and a random number. */
static void chance(void)
{
	struct timespec now;
	char message[8];
	int ends[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	if (!fork())
		_exit(write(ends[1], "late", 4) != 4);
	CHECK(recv(ends[0], message, 2, MSG_PEEK) == 2 && message[0] == 'l');
	CHECK(recv(ends[0], message, sizeof(message), 0) == 4 && message[3] == 'e');
	handle(SIGALRM, on_alarm, 0);
	set_alarm(1000, 0);
	while (!*(volatile unsigned char *)input)
		continue;
	do
		clock_gettime(CLOCK_MONOTONIC, &now);
	while (now.tv_nsec / 1000 % 4 != 3 || random_word() % 5 != 2);
	abort();
}

struct account {
	long balance;
	struct account *next;
};

static struct account *accounts, *payer, *payee;

static __noinline struct account *find_account(unsigned int age)
{
	struct account *account = accounts;

	while (age-- && account->next)
		account = account->next;
	return account;
}

/* Money appears if the two are one. */
static __noinline void transfer(volatile struct account *from, volatile struct account *to,
				long amount)
{
	long before_from = from->balance, before_to = to->balance;

	if (before_from < amount)
		return;
	from->balance = before_from - amount;
	to->balance = before_to + amount;
	if (from->balance + to->balance != before_from + before_to)
		abort();
}

/* A server. Each request has four bytes: a letter, a number of two digits, and a newline. */
static void bank(void)
{
	char request[4];

	while (read(0, request, sizeof(request)) == sizeof(request)) {
		unsigned int number = (request[1] - '0') * 10 + request[2] - '0';
		struct account *account;

		if (request[0] == 'o') {
			account = malloc(sizeof(*account));
			*account = (struct account){ number, accounts };
			accounts = account;
		} else if (request[0] == 'f') {
			payer = find_account(number);
		} else if (request[0] == 't') {
			payee = find_account(number);
		} else if (request[0] == 'm') {
			transfer(payer, payee, number);
		}
		CHECK(write(1, "ok\n", 3) == 3);
	}
}

/* The next three are too much for a solver. This shuffles by its input, and trips over the result. */
static void shuffle(void)
{
	size_t size = read_input();
	unsigned char deck[256], at = 0, sum = 0;

	for (size_t i = 0; i < sizeof(deck); i++)
		deck[i] = i;
	for (size_t i = 0; i < size; i++) {
		unsigned char card = deck[i];

		at = at * 5 + card + (input[i] & 0x1f);
		deck[i] = deck[at];
		deck[at] = card;
	}
	for (size_t i = 0; i < 128; i++) {
		if (deck[i] & 1)
			sum += getppid() > 0;
	}
	if (sum)
		abort();
}

/* A name whose hash is the one that marks a free entry. */
static void sentinel(void)
{
	size_t size = read_input();
	uint64_t hash = 1;

	for (size_t i = 0; i < size; i++) {
		hash = (hash ^ input[i]) * 0xff51afd7ed558ccdULL;
		hash ^= hash >> 29;
	}
	if (hash == 0x66ef685506a99773ULL)
		abort();
}

static __noinline uint64_t area_of(uint32_t width, uint32_t height)
{
	return (uint64_t)width * height;
}

/* One area is special, and it is the product of two large primes. */
static void area(void)
{
	uint32_t sides[2];

	CHECK(read(0, sides, sizeof(sides)) == sizeof(sides));
	if (area_of(sides[0], sides[1]) == 2147483659ULL * 4275878569ULL)
		abort();
}

/* Likewise, but for several that a solver can just manage, each by itself. */
static void areas(void)
{
	static const uint64_t products[] = { 40009ULL * 57347, 49157ULL * 61441, 36871ULL * 53267,
					     45061ULL * 65003 };
	uint32_t sides[2];

	for (size_t i = 0; i < sizeof(products) / sizeof(*products); i++) {
		CHECK(read(0, sides, sizeof(sides)) == sizeof(sides));
		CHECK(area_of(sides[0] & 0xffff, sides[1] & 0xffff) == products[i]);
	}
	abort();
}

/* No branch leads to its exit status. */
static void verdict(void)
{
	read_input();
	exit((input[1] == 'Q') & (input[2] == 'Z'));
}

/* It waits with a secret where its events are to go, and has another beside what it polls for. */
static void idle(void)
{
	struct epoll_event events[8];
	struct pollfd unused[8];
	int epoll = epoll_create1(0);

	read_input();
	memcpy(events, input, sizeof(events));
	for (size_t i = 0; i < 8; i++) {
		unused[i].fd = -1;
		memcpy(&unused[i].events, input, sizeof(short));
	}
	CHECK(!poll(unused, 8, 0));
	while (epoll_wait(epoll, events, 8, 300) <= 0)
		continue;
}

/* Each CPU has its own estimate, so nothing can say what this gives. */
static void estimate(void)
{
	float value = (float)read_input();

	__asm__("rcpss %0, %0" : "+x"(value));
	exit(value > 0);
}

static void meddler(void)
{
	meddle();
	abort();
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "overflow", overflow }, { "stale", stale },	    { "assertion", assertion },
		{ "division", division }, { "race", race },	    { "wrong", wrong },
		{ "endless", endless },	  { "lengthy", lengthy },   { "relay", relay },
		{ "archive", archive },	  { "chance", chance },	    { "bank", bank },
		{ "shuffle", shuffle },	  { "sentinel", sentinel }, { "area", area },
		{ "areas", areas },	  { "estimate", estimate }, { "verdict", verdict },
		{ "idle", idle },	  { "meddler", meddler },   {},
	};

	return run_mode(argc > 2 ? 2 : argc, argv, modes);
}
