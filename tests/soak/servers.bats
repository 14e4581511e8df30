#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Servers that are attached to in mid-load lose no request, and replay: running, and after death.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers

# under_load NAME SIGNAL LOAD: LOAD is a function that fails if a request does. The server is $pid.
under_load() {
	local load

	while [[ ! -e enough ]]; do "$3" >load.log 2>&1 || { cat load.log && exit 1; }; done 3>&- &
	load=$!
	started+=("$load")
	sleep 1
	attach --tree --epoch 1s
	await rrctl status --check "$pid"
	sleep 3
	export_ring
	: >enough
	wait "$load"
	replays "$1-running" output=any info='.events > 200 and .outcome.reason == "running"'

	kill "-$2" "$pid"
	until [[ $(state .state) == dead ]]; do :; done
	export_ring --last 3s
	replays "$1-$2" output=any info='.outcome.reason == "exit" and .outcome.exit_status != 0'
}

http_load() {
	local report

	report=$(wrk -t 1 -c 4 -d 1s --timeout 100s "http://127.0.0.1:$port/data") &&
		echo "$report" && [[ $report != *@(Non-2xx|Socket errors)* ]]
}

redis_load() {
	redis-benchmark -p "$port" -q -n 500 -c 4 -t incr
}

start_redis() {
	port=$1
	launch "${@:2}" redis-server --bind 127.0.0.1 --port "$port" --save ''
	await redis-cli -p "$port" ping
}

@test "redis, to SIGSEGV" {
	start_redis 6391
	under_load redis SEGV redis_load
}

@test "redis, to an OOM kill" {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/redis
	echo 64M >/sys/fs/cgroup/redis/memory.max
	start_redis 6392 sh -c 'echo $$ >/sys/fs/cgroup/redis/cgroup.procs && exec "$@"' sh
	attach --epoch 1s
	redis_load
	[[ $(redis-cli -p "$port" get counter:__rand_int__) == 500 ]]
	for key in {1..20}; do
		redis-cli -p "$port" setrange "$key" 8000000 x || break
	done
	until [[ $(state .state) == dead ]]; do :; done
	[[ $(state .oom_killed) == true ]]
	export_ring
	replays redis-oom output=any info='.outcome.signal == 9'
}

@test "nginx with two workers, to SIGKILL" {
	port=8082
	head -c 3000 /dev/urandom >data
	cat >nginx.conf <<-EOF
		daemon off; user root; worker_processes 2; pid $PWD/pid; events {}
		http { access_log off; server { listen 127.0.0.1:$port; root $PWD; } }
	EOF
	launch nginx -e stderr -c "$PWD/nginx.conf"
	await curl -fsS "http://127.0.0.1:$port/data"
	read -ra workers <"/proc/$pid/task/$pid/children" || true
	started+=("${workers[@]}")
	under_load nginx KILL http_load
}

@test "a Python server with threads, to SIGSEGV" {
	port=8083
	head -c 3000 /dev/urandom >data
	launch python3 -m http.server --bind 127.0.0.1 --protocol HTTP/1.1 "$port" 2>/dev/null
	await curl -fsS "http://127.0.0.1:$port/data"
	under_load python SEGV http_load
}

@test "a Java server, to SIGKILL" {
	port=8084
	cat >Server.java <<-'EOF'
		import com.sun.net.httpserver.HttpServer;
		import java.net.InetSocketAddress;
		import java.util.concurrent.Executors;

		public class Server {
			public static void main(String[] arguments) throws Exception {
				int port = Integer.parseInt(arguments[0]);
				HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 64);
				server.createContext("/", exchange -> {
					byte[] body = Long.toString(System.nanoTime()).getBytes();
					exchange.sendResponseHeaders(200, body.length);
					exchange.getResponseBody().write(body);
					exchange.close();
				});
				server.setExecutor(Executors.newFixedThreadPool(3));
				server.start();
			}
		}
	EOF
	javac -J-XX:TieredStopAtLevel=1 Server.java
	launch java -Xmx32m Server "$port"
	await curl -fsS "http://127.0.0.1:$port/data"
	under_load java KILL http_load
}

@test "PostgreSQL, to SIGKILL" {
	local bin=/usr/lib/postgresql/15/bin

	pgbench_load() {
		[[ $("$bin/pgbench" --client=2 --transactions=20) == *"processed: 40/40"* ]]
	}
	go_public
	export PGHOST=$PWD PGUSER=postgres PGDATABASE=postgres
	as postgres "$bin/initdb" --no-sync --no-locale --auth=trust data
	launch setpriv --reuid postgres --regid postgres --clear-groups "$bin/postgres" -D data \
		-k "$PWD" -c listen_addresses= -c shared_buffers=16MB -c max_connections=10
	await "$bin/pg_isready"
	"$bin/pgbench" --initialize --init-steps=dt
	"$bin/psql" -c 'insert into pgbench_branches values (1, 0);
		insert into pgbench_tellers select generate_series(1, 10), 1, 0;
		insert into pgbench_accounts select generate_series(1, 100000, 100), 1, 0'
	under_load postgres KILL pgbench_load
}
