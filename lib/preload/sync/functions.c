// SPDX-License-Identifier: GPL-2.0-or-later
/* functions.c - the C library's functions that synchronise, or that take one of its own locks. */
#include <stdarg.h>

#include "preload/sync/gate.h"

/* Whatever their types, the arguments and the result of each are in these registers. */
typedef long function(long rdi, long rsi, long rdx, long rcx, long r8, long r9);

#define DEFINE_GATED(name)                                                          \
	function gated_##name __asm__(#name);                                       \
	long gated_##name(long rdi, long rsi, long rdx, long rcx, long r8, long r9) \
	{                                                                           \
		long result;                                                        \
                                                                                    \
		gate_enter();                                                       \
		result = NEXT(name, function *)(rdi, rsi, rdx, rcx, r8, r9);        \
		gate_leave();                                                       \
		return result;                                                      \
	}

/* clang-format off */
#define FUNCTIONS(each)									\
	each(pthread_mutex_lock) each(pthread_mutex_trylock) each(pthread_mutex_timedlock)	\
	each(pthread_mutex_clocklock) each(pthread_mutex_unlock) each(pthread_mutex_destroy)	\
	each(pthread_cond_wait) each(pthread_cond_timedwait) each(pthread_cond_clockwait)	\
	each(pthread_cond_signal) each(pthread_cond_broadcast) each(pthread_cond_destroy)	\
	each(pthread_rwlock_rdlock) each(pthread_rwlock_tryrdlock)			\
	each(pthread_rwlock_timedrdlock) each(pthread_rwlock_clockrdlock)		\
	each(pthread_rwlock_wrlock) each(pthread_rwlock_trywrlock)			\
	each(pthread_rwlock_timedwrlock) each(pthread_rwlock_clockwrlock)		\
	each(pthread_rwlock_unlock) each(pthread_spin_trylock) each(pthread_spin_unlock)	\
	each(pthread_barrier_wait) each(pthread_barrier_destroy) each(pthread_once)	\
	each(pthread_join) each(pthread_tryjoin_np) each(pthread_timedjoin_np)		\
	each(pthread_clockjoin_np) each(pthread_detach) each(pthread_cancel)		\
	each(pthread_kill) each(pthread_exit) each(pthread_getattr_np)			\
	each(pthread_key_create) each(pthread_key_delete)				\
	each(sem_wait) each(sem_trywait) each(sem_timedwait) each(sem_clockwait)	\
	each(sem_post) each(sem_getvalue)						\
	each(mtx_lock) each(mtx_trylock) each(mtx_timedlock) each(mtx_unlock)		\
	each(cnd_wait) each(cnd_timedwait) each(cnd_signal) each(cnd_broadcast)		\
	each(call_once) each(thrd_create) each(thrd_join) each(thrd_detach)		\
	each(fopen) each(fopen64) each(fdopen) each(fclose) each(fflush)		\
	each(fread) each(__fread_chk) each(fgets) each(__fgets_chk) each(fgetc)		\
	each(getc) each(getchar) each(getline) each(getdelim) each(__getdelim)		\
	each(fwrite) each(fputs) each(fputc) each(putc) each(putchar) each(puts)	\
	each(vprintf) each(vfprintf) each(__vprintf_chk) each(__vfprintf_chk) each(perror)	\
	each(vscanf) each(vfscanf) each(__isoc99_vscanf) each(__isoc99_vfscanf)		\
	each(fseek) each(fseeko) each(fseeko64) each(ftell) each(ftello) each(ftello64)	\
	each(fgetpos) each(fgetpos64) each(fsetpos) each(fsetpos64) each(rewind)	\
	each(ungetc) each(feof) each(ferror) each(clearerr) each(setvbuf) each(setbuf)	\
	each(freopen) each(freopen64) each(fmemopen) each(open_memstream) each(tmpfile)	\
	each(tmpfile64) each(popen) each(pclose)					\
	each(flockfile) each(ftrylockfile) each(funlockfile)				\
	each(rand) each(srand) each(random) each(srandom)				\
	each(localtime_r) each(gmtime_r) each(mktime) each(tzset)			\
	each(fork) each(exit) each(__cxa_atexit) each(__cxa_thread_atexit_impl)		\
	each(sched_getcpu)
/* clang-format on */

FUNCTIONS(DEFINE_GATED)

/* In place of @name, with the @parameters that come before its variable ones. */
#define DEFINE_VARIADIC(name, parameters, ...)      \
	int gated_##name parameters __asm__(#name); \
	int gated_##name parameters                 \
	{                                           \
		va_list list;                       \
		int result;                         \
                                                    \
		va_start(list, format);             \
		result = __VA_ARGS__;               \
		va_end(list);                       \
		return result;                      \
	}

DEFINE_VARIADIC(printf, (long format, ...), gated_vprintf(format, (long)list, 0, 0, 0, 0))
DEFINE_VARIADIC(fprintf, (long file, long format, ...),
		gated_vfprintf(file, format, (long)list, 0, 0, 0))
DEFINE_VARIADIC(__printf_chk, (long flag, long format, ...),
		gated___vprintf_chk(flag, format, (long)list, 0, 0, 0))
DEFINE_VARIADIC(__fprintf_chk, (long file, long flag, long format, ...),
		gated___vfprintf_chk(file, flag, format, (long)list, 0, 0))
DEFINE_VARIADIC(scanf, (long format, ...), gated_vscanf(format, (long)list, 0, 0, 0, 0))
DEFINE_VARIADIC(fscanf, (long file, long format, ...),
		gated_vfscanf(file, format, (long)list, 0, 0, 0))
DEFINE_VARIADIC(__isoc99_scanf, (long format, ...),
		gated___isoc99_vscanf(format, (long)list, 0, 0, 0, 0))
DEFINE_VARIADIC(__isoc99_fscanf, (long file, long format, ...),
		gated___isoc99_vfscanf(file, format, (long)list, 0, 0, 0))
