// SPDX-License-Identifier: GPL-2.0-or-later
/* exhibit.c - gives gdb a path for a mapped file: this machine's own, or that of a copy. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "gdb/session.h"

#define NAME_SIZE 128
#define FILES_MAX 4096
#define SCRIPTS "/usr/share/gdb/auto-load"
#define SCRIPT_SUFFIX "-gdb.py"

static bool is_plain(char letter)
{
	return isascii(letter) && (isalnum(letter) || strchr("+-._", letter));
}

/* Whether it says only what it seems to, to a terminal and in XML. */
static bool is_presentable(const char *path)
{
	for (const unsigned char *next = (const void *)path; *next; next++) {
		if (*next < ' ' || *next >= 0x7f || strchr("<>&'\"$`\\", *next))
			return false;
	}
	return path[0] == '/' && !strstr(path, "/../");
}

static int copy_file(int from, const char *path, struct rrctl_error *error)
{
	int to __cleanup_close = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	off_t offset = 0;
	ssize_t sent = to < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(to, from, &offset, INT32_MAX);
	return sent ? rrctl_fail(error, "cannot write %s: %m", path) : 0;
}

/* gdb looks for a file's script beside it, and trusts it by where the link leads. */
static void link_script(const char *recorded, const char *copy)
{
	char script[PATH_MAX], link[PATH_MAX];

	if (is_presentable(recorded) &&
	    snprintf(script, sizeof(script), SCRIPTS "%s" SCRIPT_SUFFIX, recorded) < PATH_MAX &&
	    snprintf(link, sizeof(link), "%s" SCRIPT_SUFFIX, copy) < PATH_MAX &&
	    !access(script, R_OK))
		(void)!symlink(script, link);
}

/* Each is alone in a folder, so that none can pass for another's script or debug file. */
static char *make_copy(struct rrctl_server *server, const struct rrctl_origin *origin)
{
	char name[NAME_SIZE], *path __cleanup_free = NULL, *slash;

	snprintf(name, sizeof(name), "%s", *basename(origin->path) ? basename(origin->path) : "_");
	for (char *letter = name; *letter; letter++) {
		if (!is_plain(*letter) || (letter == name && *letter == '.'))
			*letter = '_';
	}
	if (asprintf(&path, "%s/%zu/%s", server->options.folder, server->paths.count, name) < 0) {
		path = NULL;
		rrctl_error_set(server->error, RRCTL_FAILED, "out of memory");
		return NULL;
	}
	slash = strrchr(path, '/');
	*slash = '\0';
	mkdir(path, 0700);
	*slash = '/';
	if (copy_file(origin->fd, path, server->error))
		return NULL;
	link_script(origin->path, path);
	return TAKE(path);
}

/* Of the ELF file that is mapped at @addr; NULL if there is none. It lasts. */
int rrctl_exhibit(struct rrctl_server *server, uint64_t addr, const char **path)
{
	struct rrctl_origin origin;
	char *made;

	if (rrctl_symbols_origin(server->view.symbols, addr, &origin))
		return -1;
	*path = rrctl_table_get(&server->paths, origin.image);
	if (*path || !origin.image || server->paths.count == FILES_MAX)
		return 0;
	made = origin.is_local && is_presentable(origin.path) ? strdup(origin.path) :
								make_copy(server, &origin);
	if (!made || rrctl_table_add(&server->paths, origin.image, made, server->error)) {
		free(made);
		return -1;
	}
	*path = made;
	return 0;
}
