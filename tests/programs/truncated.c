// SPDX-License-Identifier: GPL-2.0-or-later
/* Cuts a file short under its mappings, which loses even the pages that it had copied. */
#include <setjmp.h>

#include "subject.h"

#define KEPT (PAGE + 8)

static sigjmp_buf recovery;

static void on_fault(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info, (void)context;
	siglongjmp(recovery, 1);
}

static bool is_gone(const volatile char *byte)
{
	if (sigsetjmp(recovery, 1))
		return true;
	(void)*byte;
	return false;
}

static void cut_under(const char *path, int flags)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	char *text = memset(map_pages(4), 'a' + random_word() % 26, 4 * PAGE);
	volatile char *view;

	CHECK(write(fd, text, 4 * PAGE) == 4 * PAGE);
	view = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);
	CHECK(view != MAP_FAILED && view[KEPT] == *text && view[2 * PAGE] == *text);
	view[3 * PAGE] = '!';
	pass_checkpoint();

	CHECK(!ftruncate(fd, KEPT) && view[KEPT - 1] == *text && !view[KEPT]);
	CHECK(is_gone(view + 2 * PAGE) && is_gone(view + 3 * PAGE));
	pass_checkpoint();
	CHECK(!truncate(path, 4 * PAGE) && !view[2 * PAGE] && !view[3 * PAGE]);
	printf("%s kept %c\n", path, view[0]);
	CHECK(!close(open(path, O_WRONLY | O_TRUNC)) && is_gone(view));
}

int main(void)
{
	handle(SIGBUS, on_fault, 0);
	cut_under("private", MAP_PRIVATE);
	cut_under("shared", MAP_SHARED);
	return 0;
}
