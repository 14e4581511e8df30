// SPDX-License-Identifier: GPL-2.0
/*
 * portrait.c - logs what a descriptor refers to, when an epoch first uses it.
 * A socket's fields are read directly: getname() would wait for its lock, and run BPF programs.
 */
#include "syscall/portrait.h"

#include <linux/fs_struct.h>
#include <linux/ipv6.h>
#include <net/af_unix.h>
#include <net/inet_sock.h>

#include "compat/fs.h"
#include "log.h"

#define ROOM (sizeof(struct rrctl_descriptor) + PATH_MAX)

static void *end_of(struct rrctl_descriptor *about)
{
	return (void *)(about + 1) + about->name_size + about->local_size + about->peer_size;
}

static u16 put(struct rrctl_descriptor *about, const void *data, size_t size)
{
	memcpy(end_of(about), data, size);
	return size;
}

static u16 put_inet(struct rrctl_descriptor *about, const struct sock *sk, bool is_peer)
{
	__be16 port = is_peer ? READ_ONCE(sk->sk_dport) : READ_ONCE(inet_sk(sk)->inet_sport);
	struct sockaddr_in four = { .sin_family = AF_INET, .sin_port = port };

	if (!port)
		return 0;
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6) {
		struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_port = port };

		six.sin6_addr = is_peer ? sk->sk_v6_daddr : sk->sk_v6_rcv_saddr;
		return put(about, &six, sizeof(six));
	}
#endif
	four.sin_addr.s_addr = is_peer ? READ_ONCE(sk->sk_daddr) : READ_ONCE(sk->sk_rcv_saddr);
	return put(about, &four, sizeof(four));
}

static u16 put_unix(struct rrctl_descriptor *about, struct sock *sk)
{
	/* Pairs with the release by bind. It then stays for as long as the socket. */
	const struct unix_address *address = smp_load_acquire(&unix_sk(sk)->addr);

	return address ? put(about, address->name, address->len) : 0;
}

/* Returns false while its other end has yet to be accepted. */
static bool portray_unix(struct rrctl_descriptor *about, struct sock *sk)
{
	struct sock *peer;

	about->local_size = put_unix(about, sk);
	unix_state_lock(sk);
	peer = unix_sk(sk)->peer;
	if (peer)
		sock_hold(peer);
	unix_state_unlock(sk);
	if (!peer)
		return true;
	about->peer_inode = sock_i_ino(peer);
	about->peer_size = put_unix(about, peer);
	sock_put(peer);
	return about->peer_inode;
}

/* Returns false if the next call may give it an address. */
static bool portray_socket(struct rrctl_descriptor *about, struct sock *sk)
{
	const char *protocol = sk->sk_prot_creator->name;

	about->name_size = put(about, protocol, strlen(protocol));
	if (sk->sk_family == AF_UNIX)
		return portray_unix(about, sk);
	if (sk->sk_family != AF_INET && sk->sk_family != AF_INET6)
		return true;
	about->local_size = put_inet(about, sk, false);
	about->peer_size = put_inet(about, sk, true);
	return about->local_size;
}

static void portray_inode(struct rrctl_descriptor *about, const struct inode *inode)
{
	*about = (struct rrctl_descriptor){
		.inode = inode->i_ino,
		.device = new_encode_dev(inode->i_sb->s_dev),
		.rdev = new_encode_dev(inode->i_rdev),
		.mode = inode->i_mode,
	};
}

static void portray_path(struct rrctl_descriptor *about, const struct path *path)
{
	const char *name = d_path(path, end_of(about), PATH_MAX);

	if (IS_ERR(name))
		return;
	about->name_size = strlen(name);
	memmove(about + 1, name, about->name_size);
}

static void portray_directory(struct rrctl_descriptor *about)
{
	struct path path;

	get_fs_pwd(current->fs, &path);
	portray_inode(about, d_inode(path.dentry));
	portray_path(about, &path);
	path_put(&path);
}

/* Returns the size of the record's body. */
static size_t portray(struct rrctl_descriptor *about, int fd, bool *lasts)
{
	struct socket *socket;
	struct file *file;

	*lasts = true;
	if (fd == AT_FDCWD) {
		portray_directory(about);
		return end_of(about) - (void *)about;
	}
	file = fget_raw(fd);
	if (!file) {
		*lasts = false;
		return 0;
	}
	socket = sock_from_file(file);
	portray_inode(about, file_inode(file));
	if (socket && socket->sk)
		*lasts = portray_socket(about, socket->sk);
	else
		portray_path(about, &file->f_path);
	fput(file);
	return end_of(about) - (void *)about;
}

void rrctl_portrait_log(struct rrctl_portraits *portraits, struct rrctl_log *log, int fd,
			bool is_after)
{
	struct rrctl_descriptor *about;
	bool lasts;

	if (fd < 0 && fd != AT_FDCWD)
		return;
	/* A child between vfork and exec has descriptors of its own. */
	if (portraits->table != current->files) {
		portraits->table = current->files;
		bitmap_zero(portraits->valid, RRCTL_PORTRAITS_MAX);
	}
	about = rrctl_log_reserve(log, ROOM);
	if (!about)
		return;
	rrctl_log_commit(log, RRCTL_LOG_DESCRIPTOR, is_after, fd, portray(about, fd, &lasts));
	if (rrctl_portrait_bit(fd) < RRCTL_PORTRAITS_MAX)
		__assign_bit(rrctl_portrait_bit(fd), portraits->valid, lasts);
}
