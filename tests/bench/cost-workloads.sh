# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2016,SC2034,SC2154 # awk, and what the sourcing scripts share
# What tests/bench/cost measures.

workloads=(unrecorded-{dd,processes,hand-overs} python3 sqlite3 xz-single pbzip2 pigz xz phases contended
	racer nginx redis redis-pipelined postgres make dd
	{calls,hand-overs}-{2,20,200,cluttered} clocks-2)
programs=$top/build/tests/programs
postgres=$(find /usr/lib/postgresql/*/bin -name initdb -printf '%h\n' 2>/dev/null | tail -n 1) || true
port=${PORT:-18471}
# PostgreSQL refuses to be root.
unprivileged=()
((EUID)) || unprivileged=(setpriv --reuid 65534 --regid 65534 --clear-groups)

# describe NAME sets:
#   size         units of work, for a few seconds under emulation
#   run          a function, with its arguments but for the last, which is the size
#   modes        those to alternate; the first is the base of the ratios
#   trace_share  strace does this many times less work
#   icount       whether a guest should count instructions
#   unit         what the time of a part of the run is divided by, if there is such a time
describe() {
	local threaded=(native parallel sync serial default attached strace rr)

	modes=(native default attached strace rr) trace_share=1 icount=false unit=''
	case $1 in
	unrecorded-*)
		describe "${1#*-}"
		modes=(unloaded native) size=$((size / 4)) icount=true
		;;
	python3) size=10 run=(plain "${compute[@]::2}") icount=true ;;
	sqlite3) size=3000000 run=(run_query) icount=true ;;
	xz-single) size=4 run=(compress xz -T1 -2) icount=true ;;
	pbzip2) size=8 run=(compress pbzip2 -p2) modes=("${threaded[@]}") ;;
	pigz) size=20 run=(compress pigz -p2) modes=("${threaded[@]}") ;;
	xz) size=8 run=(compress xz -T2 -1 --block-size=1MiB) modes=("${threaded[@]}") ;;
	phases) size=2000 run=(plain "$programs/phases") modes=("${threaded[@]}") trace_share=4 ;;
	contended) size=3000000 run=(plain "$programs/contended") modes=("${threaded[@]}") ;;
	racer) size=150000000 run=(plain "$programs/racer") modes=(serial default native) ;;
	nginx) size=4 run=(serve nginx) trace_share=2 unit=request ;;
	redis) size=15000 run=(serve redis 1) trace_share=10 unit=request ;;
	redis-pipelined) size=100000 run=(serve redis 16) trace_share=10 unit=request ;;
	postgres) size=400 run=(serve postgres) trace_share=4 unit=transaction ;;
	make) size=12 run=(run_make) trace_share=3 ;;
	dd) size=$copy_blocks run=(run_copy) trace_share=100 ;;
	processes) size=2000 run=(plain sh -c 'for i in $(seq "$0"); do /bin/true; done') trace_share=10 ;;
	hand-overs) describe hand-overs-2 ;;
	calls-* | clocks-* | hand-overs-*)
		size=400000 run=(run_crowd "${1%-*}" "${1##*-}" 90) unit=${1%s-*}
		[[ $1 != *-cluttered ]] || run=(run_crowd "${1%-*}" 2 900)
		[[ $1 != hand-overs-* ]] || size=100000
		modes=(native default) icount=true
		;;
	*) echo "bench: there is no workload '$1'; there are: ${workloads[*]}" >&2 && exit 2 ;;
	esac
}

# Each of these runs its subject under "${wrapper[@]}". It prints the elapsed and the CPU time, the units
# of work that were done, and for some the time of the part of the run that did them.

plain() {
	local times

	times=$(seconds "${wrapper[@]}" "$@")
	echo "$times ${*: -1}"
}

sized() {
	local times

	times=$(seconds "${wrapper[@]}" "${@:2}")
	echo "$times $1"
}

run_query() {
	sized "$1" "${query[@]/9000000/$1}"
}

run_copy() {
	sized "$1" "${copy[@]}" "count=$1"
}

# compress COMMAND... MEGABYTES
compress() {
	local megabytes=${*: -1}

	if [[ ! -e input-$megabytes ]]; then
		while cat /usr/bin/python3; do :; done | head -c "${megabytes}M" >"input-$megabytes" || true
	fi
	sized "$megabytes" "${@:1:$#-1}" -c "input-$megabytes"
}

run_make() {
	local number

	rm -rf project && mkdir project
	for ((number = 0; number < $1; number++)); do
		printf '#include <string.h>\nint sum%d(const char *text) { %s }\n' "$number" \
			'int sum = 0; for (size_t i = 0; i < strlen(text); i++) sum += text[i]; return sum;' \
			>"project/$number.c"
	done
	printf 'all.so: $(patsubst %%.c,%%.o,$(wildcard *.c))\n\tgcc -shared -o $@ $^\n' >project/Makefile
	MAKEFLAGS='' sized "$1" make -C project -j2 CC=gcc CFLAGS=-O2
}

run_crowd() {
	local times

	times=$(seconds sh -c 'exec "$@" >part' - "${wrapper[@]}" "$programs/crowd" "$@")
	echo "$times $4 $(<part)"
}

# serve SERVER [ARGUMENT] SIZE: only the server is wrapped, and only its CPU time and the wrapper's count.
# The elapsed time is from the start of the load until both have ended.
serve() {
	local server=$1 job start loaded units
	local -a command
	shift

	"configure_$server"
	rm -f pid
	seconds "${wrapper[@]}" sh -c 'echo $$ >pid && exec "$@" 2>log' - "${command[@]}" >lifetime &
	job=$!
	trap '[[ ! -s pid ]] || kill "$(<pid)"' EXIT
	until "greet_$server" >/dev/null 2>&1; do
		kill -0 "$job" || { cat log >&2 && exit 1; }
		sleep 0.2
	done
	start=$EPOCHREALTIME
	units=$("load_$server" "$@")
	loaded=$EPOCHREALTIME
	kill "$(<pid)"
	trap - EXIT
	wait "$job"
	awk "{ print $EPOCHREALTIME - $start, \$2, $units, $loaded - $start }" lifetime
}

configure_nginx() {
	head -c 3000 /usr/bin/python3 >page
	cat >nginx.conf <<-EOF
		daemon off; worker_processes 1; pid $PWD/nginx.pid; events {}
		http {
			$(printf '%s_temp_path temporary; ' client_body proxy fastcgi uwsgi scgi)
			access_log off; sendfile on; tcp_nopush on;
			server { listen 127.0.0.1:$port; root $PWD; }
		}
	EOF
	command=(nginx -e stderr -p "$PWD" -c nginx.conf)
}

greet_nginx() {
	curl -fsS --noproxy '*' "http://127.0.0.1:$port/page"
}

load_nginx() {
	wrk --threads 1 --connections 16 --duration "$1" "http://127.0.0.1:$port/page" |
		awk '/Non-2xx|Socket errors/ { print >"/dev/stderr"; exit 1 } /requests in/ { print $1 }'
}

configure_redis() {
	command=(redis-server --bind 127.0.0.1 --port "$port" --save '')
}

greet_redis() {
	redis-cli -p "$port" ping
}

# load_redis DEPTH REQUESTS
load_redis() {
	redis-benchmark -p "$port" -c 16 -P "$1" -n "$2" -r 10000 -t set,get -q >/dev/null
	echo $((2 * $2))
}

# Leaves a database in postgres.tar, which would take minutes under emulation.
prepare_postgres() (
	local folder=$PWD work

	work=$(mktemp -d)
	trap 'rm -r "$work"' EXIT
	cd "$work" && chmod 777 .
	"${unprivileged[@]}" "$postgres/initdb" --no-sync --no-locale --auth=trust -U postgres --wal-segsize=1 data
	printf '%s\n' "listen_addresses = ''" 'shared_buffers = 32MB' 'max_connections = 10' \
		'min_wal_size = 2MB' >>data/postgresql.conf
	"${unprivileged[@]}" "$postgres/pg_ctl" start -D data -o "-k $work" -l log
	"$postgres/pgbench" -h "$work" -U postgres --initialize postgres 2>log.pgbench || cat log.pgbench >&2
	"${unprivileged[@]}" "$postgres/pg_ctl" stop -D data
	tar -cf "$folder/postgres.tar" --exclude=data/base/{1,4} data
)

configure_postgres() {
	[[ -e postgres.tar ]] || cp "$results/postgres.tar" .
	rm -rf data && tar -xf postgres.tar
	command=("${unprivileged[@]}" "$postgres/postgres" -D data -k "$PWD/data")
}

greet_postgres() {
	"$postgres/pg_isready" -h "$PWD/data" -U postgres
}

load_postgres() {
	"$postgres/pgbench" -h "$PWD/data" -U postgres --no-vacuum --client 2 --transactions "$1" postgres >/dev/null
	echo $((2 * $1))
}
