// SPDX-License-Identifier: GPL-2.0-or-later
/* System V's IPC, the newer futex calls, and keys. */
#include <linux/futex.h>
#include <linux/keyctl.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "calls-subject.h"

#define NR_SEMAPHORES 300
#define NR_FUTEX_WAKE 454
#define NR_FUTEX_WAIT 455

struct message {
	long type;
	char text[32];
};

static int queue;
static uint32_t word;

static void send_text(void)
{
	CHECK(!msgsnd(queue, &(struct message){ 7, "message" }, 7, 0));
}

static void send_nothing(void)
{
	CHECK(!msgsnd(queue, &(struct message){ 8, "" }, 0, 0));
}

static void use_messages(void)
{
	struct message *full = FRESH(struct message), *empty = FRESH(struct message);

	queue = msgget(IPC_PRIVATE, 0600);
	provide(SYS_msgrcv, send_text);
	CHECK(msgrcv(queue, full, sizeof(full->text), 0, 0) == 7 && full->type == 7);
	CHECK(!memcmp(full->text, "message", 7) && is_poisoned(full->text + 7, 8));
	provide(SYS_msgrcv, send_nothing);
	CHECK(!msgrcv(queue, empty, 0, 0, 0) && empty->type == 8);
	FAILS(msgrcv(queue, empty, 0, 0, IPC_NOWAIT), ENOMSG);
	CHECK(!msgctl(queue, IPC_STAT, FRESH(struct msqid_ds)));
	CHECK(msgctl(0, MSG_INFO, fresh(sizeof(struct msginfo))) >= 0);
	CHECK(!msgctl(queue, IPC_RMID, NULL));
}

static void use_semaphores(void)
{
	unsigned short *values = fresh(NR_SEMAPHORES * sizeof(*values));
	int set = semget(IPC_PRIVATE, NR_SEMAPHORES, 0600);

	CHECK(!semctl(set, NR_SEMAPHORES - 1, SETVAL, 9));
	CHECK(!semctl(set, 0, GETALL, values) && values[NR_SEMAPHORES - 1] == 9);
	CHECK(!semctl(set, 0, IPC_STAT, FRESH(struct semid_ds)));
	CHECK(semctl(0, 0, SEM_INFO, FRESH(struct seminfo)) >= 0);
	CHECK(!semctl(set, 0, IPC_RMID));
}

static void use_segments(void)
{
	int segment = shmget(IPC_PRIVATE, PAGE, 0600);

	CHECK(!shmctl(segment, IPC_STAT, FRESH(struct shmid_ds)));
	CHECK(shmctl(0, IPC_INFO, fresh(sizeof(struct shminfo))) >= 0);
	CHECK(shmctl(0, SHM_INFO, fresh(sizeof(struct shm_info))) >= 0);
	CHECK(!shmctl(segment, IPC_RMID, NULL));
}

static void wake_word(void)
{
	word++;
	CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == threaded);
}

static void use_futexes(void)
{
	struct futex_waitv waiter = { word, (uintptr_t)&word, FUTEX_32 | FUTEX_PRIVATE_FLAG, 0 };

	provide(SYS_futex_waitv, wake_word);
	CHECK(!syscall(SYS_futex_waitv, &waiter, 1, 0, NULL, 0) || (!threaded && errno == EAGAIN));
	if (syscall(NR_FUTEX_WAKE, &word, ~0U, 1, waiter.flags) < 0) {
		CHECK(errno == ENOSYS);
		return;
	}
	provide(NR_FUTEX_WAIT, wake_word);
	CHECK(!syscall(NR_FUTEX_WAIT, &word, waiter.val + 1, ~0U, waiter.flags, NULL, 0) ||
	      (!threaded && errno == EAGAIN));
}

static void use_keys(void)
{
	long key = syscall(SYS_add_key, "user", "name", "payload", 7, KEY_SPEC_THREAD_KEYRING);
	char *payload = fresh(16), *cramped = fresh(4);

	CHECK(syscall(SYS_keyctl, KEYCTL_READ, key, payload, 16) == 7);
	CHECK(!memcmp(payload, "payload", 7) && is_poisoned(payload + 7, 9));
	CHECK(syscall(SYS_keyctl, KEYCTL_DESCRIBE, key, cramped, 4) > 4 && is_poisoned(cramped, 4));
	CHECK(syscall(SYS_keyctl, KEYCTL_DESCRIBE, key, fresh(100), 100) > 4);
	CHECK(syscall(SYS_keyctl, KEYCTL_CAPABILITIES, fresh(40), 40) > 0);
	CHECK(!syscall(SYS_keyctl, KEYCTL_UNLINK, key, KEY_SPEC_THREAD_KEYRING));
}

static void make_calls(void)
{
	use_messages();
	use_semaphores();
	use_segments();
	use_futexes();
	use_keys();
}

int main(void)
{
	return alone_and_threaded(make_calls);
}
