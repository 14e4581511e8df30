// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads one library after another from the same file, which it overwrites in place. */
#include <dlfcn.h>
#include <sys/sendfile.h>

#include "subject.h"

#define PLUGIN "./plugin.so"

static void use(const char *library, const char *name)
{
	int from = open(library, O_RDONLY), to = open(PLUGIN, O_WRONLY | O_CREAT | O_TRUNC, 0700);
	unsigned int (*function)(void);
	void *plugin;

	CHECK(sendfile(to, from, NULL, 1 << 30) > 0 && !close(from) && !close(to));
	plugin = dlopen(PLUGIN, RTLD_LAZY);
	CHECK(plugin);
	function = dlsym(plugin, name);
	CHECK(function);
	printf("%s at %p: %x\n", name, function, function());
	CHECK(!dlclose(plugin));
}

int main(void)
{
	for (int round = 0; round < 2; round++) {
		use("/usr/lib/x86_64-linux-gnu/libz.so.1", "zlibCompileFlags");
		use("/usr/lib/x86_64-linux-gnu/libxxhash.so.0", "XXH_versionNumber");
		pass_checkpoint();
	}
	return 0;
}
