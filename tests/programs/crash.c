// SPDX-License-Identifier: GPL-2.0-or-later
/* Serves random requests until one meets a session that has expired: a different one each time. */
#include "subject.h"

#define SESSIONS 64

struct session {
	unsigned int requests;
};

static struct session *sessions[SESSIONS];

int main(void)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (unsigned int i = 0; i < SESSIONS; i++)
		sessions[i] = calloc(1, sizeof(*sessions[i]));

	for (unsigned int request = 1;; request++) {
		unsigned int id = random_word() % SESSIONS;

		printf("request %u: session %u\n", request, id);
		if (++sessions[id]->requests == 1) {
			free(sessions[id]);
			sessions[id] = NULL;
		}
	}
}
