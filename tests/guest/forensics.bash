# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2154 # helpers.bash sets variables
# What the tests of dump and io share.

# traced NAME COMMAND...: records it under strace, into NAME.rrctl in the folder above.
traced() {
	strace -ff -yy -o "../$1.strace" rrctl record --quiet -o "../$1.rrctl" -- "${@:2}" \
		>"../$1.out" 3>&-
}

# agrees NAME: dump says what strace said.
agrees() {
	rrctl dump --all --json "../$1.rrctl" >"../$1.json"
	python3 -S "$BATS_TEST_DIRNAME/../tools/against-strace.py" "../$1.json" "../$1.strace"
}

# agrees_on COMMAND...
agrees_on() {
	traced subject "$@"
	agrees subject
}

# configure_nginx PORT [DIRECTIVE]: to serve this folder.
configure_nginx() {
	cat >nginx.conf <<-EOF
		daemon off; master_process off; pid $PWD/pid; events {}
		http { access_log off; ${2-} server { listen 127.0.0.1:$1; root $PWD; } }
	EOF
}
