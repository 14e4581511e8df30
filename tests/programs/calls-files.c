// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests on terminals, files and the block device in argv[1]; direct I/O and AIO in argv[2]. */
#include <asm/termbits.h>
#include <linux/aio_abi.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/random.h>
#include <sys/ioctl.h>

#include "calls-subject.h"

#define NR_CACHESTAT 451
#define FILE_SIZE 100
#define ROOM 256

#define ASK(fd, ...) ask(fd, (const unsigned int[]){ __VA_ARGS__, 0 })

static const char *device;
static aio_context_t context;

static void ask(int fd, const unsigned int *requests)
{
	for (; *requests; requests++) {
		void *answer = fresh(ROOM);

		CHECK(!ioctl(fd, *requests, answer) && !is_poisoned(answer, ROOM));
	}
}

static void use_terminal(void)
{
	int master = open("/dev/ptmx", O_RDWR | O_NOCTTY), slave;

	CHECK(!ioctl(master, TIOCSPTLCK, fresh_int(0)));
	slave = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	ASK(master, TIOCGPTN, TIOCGPKT, TIOCGPTLCK);
	ASK(slave, TCGETS, TCGETS2, TCGETA, TIOCGLCKTRMIOS, TIOCGWINSZ, TIOCGETD, TIOCGEXCL,
	    TIOCGDEV, TIOCGSOFTCAR, TIOCOUTQ, FIONREAD);
	CHECK(!ioctl(slave, TIOCEXCL) && !ioctl(slave, TCFLSH, TCIOFLUSH));
	CHECK(!close(slave) && !close(master));
}

static void use_devices(void)
{
	int random = open("/dev/urandom", O_RDONLY), block = open(device, O_RDONLY), ends[2];

	ASK(random, RNDGETENTCNT);
	ASK(block, BLKGETSIZE, BLKGETSIZE64, BLKSSZGET, BLKBSZGET, BLKPBSZGET, BLKROGET, BLKRAGET,
	    BLKSECTGET, BLKIOMIN, BLKIOOPT, BLKALIGNOFF, BLKROTATIONAL, BLKGETDISKSEQ);
	CHECK(!pipe(ends));
	FAILS(ioctl(ends[0], _IOR('z', 1, long), FRESH(long)), ENOTTY);
	CHECK(!close(random) && !close(block));
}

static void ask_about_file(int fd)
{
	struct fiemap *map = fresh(sizeof(*map) + 2 * sizeof(struct fiemap_extent));
	struct file_handle *handle = fresh(sizeof(*handle) + MAX_HANDLE_SZ);

	ASK(fd, FIGETBSZ, FIOQSIZE, FS_IOC_GETFLAGS, FS_IOC_FSGETXATTR, FS_IOC_GETVERSION,
	    FS_IOC_GETFSLABEL);
	FAILS(ioctl(fd, _IOR('z', 1, long), FRESH(long)), ENOTTY);
	CHECK(!ioctl(fd, FIBMAP, fresh_int(0)) && !fcntl(fd, F_GET_RW_HINT, FRESH(uint64_t)));
	*map = (struct fiemap){ .fm_length = FILE_SIZE, .fm_extent_count = 2 };
	CHECK(!ioctl(fd, FS_IOC_FIEMAP, map) && map->fm_mapped_extents == 1);

	handle->handle_bytes = 0;
	FAILS(name_to_handle_at(fd, "", handle, FRESH(int), AT_EMPTY_PATH), EOVERFLOW);
	CHECK(!name_to_handle_at(fd, "", handle, FRESH(int), AT_EMPTY_PATH));
	CHECK(!syscall(NR_CACHESTAT, fd, (uint64_t[2]){}, fresh(40), 0) || errno == ENOSYS);
}

static void read_asynchronously(int fd)
{
	struct iocb *plain = FRESH(struct iocb), *scattered = FRESH(struct iocb);
	struct io_event *events = fresh(4 * sizeof(*events));

	*plain = (struct iocb){ .aio_key = 5,
				.aio_lio_opcode = IOCB_CMD_PREAD,
				.aio_fildes = fd,
				.aio_buf = (uintptr_t)fresh(ROOM),
				.aio_nbytes = ROOM };
	*scattered = *plain;
	scattered->aio_lio_opcode = IOCB_CMD_PREADV;
	scattered->aio_buf = (uintptr_t)fresh_vector(4, 8);
	scattered->aio_nbytes = 3;
	CHECK(syscall(SYS_io_submit, context, 2, (struct iocb *[]){ plain, scattered }) == 2);
	print_digest(arena, arena_used);
	CHECK(syscall(SYS_io_getevents, context, 2, 4, events, NULL) == 2 && !plain->aio_key);
	CHECK(events[0].res == FILE_SIZE && events[1].res == 12 && is_poisoned(events + 2, 32));
}

/* The device stores a whole block, of which the file has only the start. */
static void read_directly(void)
{
	char *page = memset(map_pages(1), POISON, PAGE);
	int fd = open("data", O_RDONLY | O_DIRECT);

	CHECK(read(fd, page, PAGE) == FILE_SIZE && !is_poisoned(page + FILE_SIZE, 8));
	print_digest(page, PAGE);
	CHECK(!close(fd));
}

static void make_calls(void)
{
	int fd = open("data", O_RDWR | O_CREAT, 0600);
	char bytes[FILE_SIZE];

	CHECK(getrandom(bytes, FILE_SIZE, 0) == FILE_SIZE);
	CHECK(write(fd, bytes, FILE_SIZE) == FILE_SIZE && !fsync(fd));
	use_terminal();
	use_devices();
	ask_about_file(fd);
	read_asynchronously(fd);
	read_directly();
	CHECK(!close(fd));
}

int main(int argc, char **argv)
{
	CHECK(argc == 3 && !chdir(argv[2]) && !syscall(SYS_io_setup, 8, &context));
	device = argv[1];
	return alone_and_threaded(make_calls);
}
