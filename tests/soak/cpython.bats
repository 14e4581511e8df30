#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Modules of CPython's tests behave as they do unrecorded, and replay. Of the large ones, only the
# named parts run: not those that take minutes under emulation, or that expect a fast machine.
# shellcheck disable=SC2154 # suite.bash sets variables

load suite

outcome() {
	sed -nE 's/^(Ran [0-9]+ tests?) in .*/\1/p; /^(OK|FAILED|FAIL:|ERROR:)/p' "$1"
}

# module NAME [PART]...
module() {
	local command=(python3 -m unittest -v "test.test_$1") part

	for part in "${@:2}"; do
		command+=(-k "$part")
	done
	plainly "${command[@]}"
	[[ $plain == "Ran "[1-9]* ]]
	recorded_alike cpython 30 "$1" "${command[@]}"
}

@test "CPython threading" {
	module threading .LockTests.test_{acquire_contended,different_thread,try_acquire_contended} \
		.CRLockTests.test_{reacquire,different_thread} InterruptMainTests ExceptHookTests \
		TimerTests test_various_ops test_enumerate_after_join test_is_alive_after_fork \
		test_main_thread_after_fork_from_nonmain_thread
}

@test "CPython signal" {
	module signal PosixTests.test_{getsignal,keyboard_interrupt_exit_code} WakeupFDTests \
		RaiseSignalTest PidfdSignalTest test_itimer_real test_pthread_kill test_sigpending \
		test_sigwaitinfo test_signum
}

@test "CPython subprocess" {
	module subprocess .ContextManagerTests.test_{pipe,communicate_stdin} test_restore_signals \
		POSIXProcessTestCase.test_{shell_string,terminate,exception_cwd,start_new_session} \
		test_pipe_cloexec_real_tools test_select_unbuffered
}

@test "CPython os" {
	module os EnvironTests EventfdTests ExtendedAttributeTests FileTests ForkTests GetRandomTests \
		LinkTests MemfdCreateTests StatAttributeTests TestInvalidFD TestScandir UtimeTests
}

@test "CPython posix" { module posix PosixTester TestPosixDirFd PosixGroupsTester; }
@test "CPython mmap" { module mmap; }
@test "CPython select" { module select; }
@test "CPython epoll" { module epoll; }
@test "CPython fcntl" { module fcntl; }
@test "CPython pty" { module pty; }
@test "CPython openpty" { module openpty; }
@test "CPython resource" { module resource; }
@test "CPython thread" { module thread; }
@test "CPython threading_local" { module threading_local; }
@test "CPython threadedtempfile" { module threadedtempfile; }
@test "CPython popen" { module popen; }
@test "CPython pipes" { module pipes; }
@test "CPython socketserver" { module socketserver; }
@test "CPython fileio" { module fileio; }
@test "CPython file" { module file; }
@test "CPython fileinput" { module fileinput; }
@test "CPython filecmp" { module filecmp; }
@test "CPython genericpath" { module genericpath; }
@test "CPython stat" { module stat; }
@test "CPython glob" { module glob; }
@test "CPython pwd" { module pwd; }
@test "CPython grp" { module grp; }
@test "CPython secrets" { module secrets; }
@test "CPython syslog" { module syslog; }
@test "CPython dbm_dumb" { module dbm_dumb; }
@test "CPython linecache" { module linecache; }
@test "CPython univnewlines" { module univnewlines; }
@test "CPython errno" { module errno; }
@test "CPython binascii" { module binascii; }
@test "CPython bisect" { module bisect; }
@test "CPython contextlib" { module contextlib; }
