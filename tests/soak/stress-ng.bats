#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# stress-ng's stressors behave as they do unrecorded, and replay.
# shellcheck disable=SC2154 # suite.bash sets variables

load suite

outcome() {
	sed -nE 's/^stress-ng: (fail|error):.*/\1/p; s/.*\] (\w+ run completed).*/\1/p
		s/.*(skipped|skipping|not implemented).*/skipped/p' "$1" | sort -u
}

# stressor NAME OPERATIONS [OPTIONS]
stressor() {
	local command=(stress-ng "--$1" 1 "--$1-ops" "$2" "${@:3}" --verify --metrics-brief)

	plainly "${command[@]}"
	[[ $plain != *skipped* ]] || skip "it skips itself here"
	[[ $plain == $'successful run completed\nstatus 0' ]] || skip "it fails here unrecorded"
	recorded_alike stress-ng 80 "$1" "${command[@]}"
}

@test "stress-ng access" { stressor access 20; }
@test "stress-ng affinity" { stressor affinity 20; }
@test "stress-ng aio" { stressor aio 32; }
@test "stress-ng alarm" { stressor alarm 4; }
@test "stress-ng bad-altstack" { stressor bad-altstack 4; }
@test "stress-ng brk" { stressor brk 200; }
@test "stress-ng chroot" { stressor chroot 8; }
@test "stress-ng clock" { stressor clock 20; }
@test "stress-ng clone" { stressor clone 8 --clone-max 4; }
@test "stress-ng close" { stressor close 50; }
@test "stress-ng context" { stressor context 4; }
@test "stress-ng copy-file" { stressor copy-file 4; }
@test "stress-ng cpu" { stressor cpu 4 --cpu-method fft; }
@test "stress-ng daemon" { stressor daemon 8; }
@test "stress-ng dekker" { stressor dekker 10; }
@test "stress-ng dnotify" { stressor dnotify 4; }
@test "stress-ng dup" { stressor dup 2; }
@test "stress-ng dynlib" { stressor dynlib 2; }
@test "stress-ng epoll" { stressor epoll 50; }
@test "stress-ng eventfd" { stressor eventfd 100; }
@test "stress-ng exit-group" { stressor exit-group 4; }
@test "stress-ng fallocate" { stressor fallocate 2 --fallocate-bytes 1M; }
@test "stress-ng fault" { stressor fault 50; }
@test "stress-ng fcntl" { stressor fcntl 10; }
@test "stress-ng fifo" { stressor fifo 200; }
@test "stress-ng flock" { stressor flock 50; }
@test "stress-ng fork" { stressor fork 20; }
@test "stress-ng futex" { stressor futex 50; }
@test "stress-ng get" { stressor get 10; }
@test "stress-ng getrandom" { stressor getrandom 20; }
@test "stress-ng hdd" { stressor hdd 32 --hdd-bytes 1M; }
@test "stress-ng hrtimers" { stressor hrtimers 100; }
@test "stress-ng icache" { stressor icache 2; }
@test "stress-ng inotify" { stressor inotify 1; }
@test "stress-ng io-uring" { stressor io-uring 32; }
@test "stress-ng itimer" { stressor itimer 10; }
@test "stress-ng kcmp" { stressor kcmp 20; }
@test "stress-ng kill" { stressor kill 50; }
@test "stress-ng lease" { stressor lease 20; }
@test "stress-ng lockf" { stressor lockf 50; }
@test "stress-ng malloc" { stressor malloc 200 --malloc-bytes 4K; }
@test "stress-ng membarrier" { stressor membarrier 2; }
@test "stress-ng memfd" { stressor memfd 2 --memfd-bytes 2M --memfd-fds 8; }
@test "stress-ng mlock" { stressor mlock 50; }
@test "stress-ng mmap" { stressor mmap 1 --mmap-bytes 1M; }
@test "stress-ng mprotect" { stressor mprotect 100; }
@test "stress-ng mq" { stressor mq 100; }
@test "stress-ng mremap" { stressor mremap 1 --mremap-bytes 1M; }
@test "stress-ng msg" { stressor msg 100; }
@test "stress-ng msync" { stressor msync 10 --msync-bytes 1M; }
@test "stress-ng mutex" { stressor mutex 50; }
@test "stress-ng nanosleep" { stressor nanosleep 50; }
@test "stress-ng open" { stressor open 50; }
@test "stress-ng pidfd" { stressor pidfd 10; }
@test "stress-ng pipe" { stressor pipe 200; }
@test "stress-ng pkey" { stressor pkey 50; }
@test "stress-ng poll" { stressor poll 20; }
@test "stress-ng prctl" { stressor prctl 2; }
@test "stress-ng pthread" { stressor pthread 32 --pthread-max 8; }
@test "stress-ng ptrace" { stressor ptrace 50; }
@test "stress-ng pty" { stressor pty 1 --pty-max 8; }
@test "stress-ng regs" { stressor regs 2; }
@test "stress-ng rlimit" { stressor rlimit 10; }
@test "stress-ng seal" { stressor seal 20; }
@test "stress-ng seccomp" { stressor seccomp 8; }
@test "stress-ng sem-sysv" { stressor sem-sysv 50; }
@test "stress-ng sendfile" { stressor sendfile 10 --sendfile-size 64K; }
@test "stress-ng session" { stressor session 8; }
@test "stress-ng shm" { stressor shm 2 --shm-bytes 1M --shm-objs 4; }
@test "stress-ng shm-sysv" { stressor shm-sysv 2 --shm-sysv-bytes 1M --shm-sysv-segs 4; }
@test "stress-ng sigabrt" { stressor sigabrt 10; }
@test "stress-ng sigchld" { stressor sigchld 20; }
@test "stress-ng sigfd" { stressor sigfd 100; }
@test "stress-ng sigfpe" { stressor sigfpe 100; }
@test "stress-ng signal" { stressor signal 100; }
@test "stress-ng signest" { stressor signest 50; }
@test "stress-ng sigpending" { stressor sigpending 100; }
@test "stress-ng sigpipe" { stressor sigpipe 20; }
@test "stress-ng sigq" { stressor sigq 100; }
@test "stress-ng sigrt" { stressor sigrt 50; }
@test "stress-ng sigsegv" { stressor sigsegv 100; }
@test "stress-ng sigsuspend" { stressor sigsuspend 50; }
@test "stress-ng sigtrap" { stressor sigtrap 100; }
@test "stress-ng sleep" { stressor sleep 10 --sleep-max 4; }
@test "stress-ng sock" { stressor sock 2; }
@test "stress-ng sockfd" { stressor sockfd 50; }
@test "stress-ng splice" { stressor splice 50; }
@test "stress-ng switch" { stressor switch 100; }
@test "stress-ng tee" { stressor tee 20; }
@test "stress-ng timer" { stressor timer 100 --timer-freq 1000; }
@test "stress-ng timerfd" { stressor timerfd 100 --timerfd-freq 1000; }
@test "stress-ng udp" { stressor udp 100; }
@test "stress-ng usersyscall" { stressor usersyscall 50; }
@test "stress-ng vfork" { stressor vfork 20; }
@test "stress-ng vm" { stressor vm 16 --vm-bytes 1M; }
@test "stress-ng vm-rw" { stressor vm-rw 4 --vm-rw-bytes 1M; }
@test "stress-ng vm-segv" { stressor vm-segv 4; }
@test "stress-ng vm-splice" { stressor vm-splice 50; }
@test "stress-ng wait" { stressor wait 20; }
@test "stress-ng zombie" { stressor zombie 16; }
