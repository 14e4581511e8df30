// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/io.h"

#include <errno.h>

/* Reads less than @size only at the end of the file. */
ssize_t rrctl_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t step = pread(fd, data + done, size - done, offset + done);

		if (step < 0 && errno == EINTR)
			continue;
		if (step < 0)
			return -1;
		if (!step)
			break;
		done += step;
	}
	return done;
}

int rrctl_write_all(int fd, const void *data, size_t size)
{
	while (size) {
		ssize_t step = write(fd, data, size);

		if (step < 0 && errno == EINTR)
			continue;
		if (step < 0)
			return -1;
		data += step;
		size -= step;
	}
	return 0;
}
