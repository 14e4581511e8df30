#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Real programs that are too large for every run of the tests.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # helpers.bash and "run" set variables; scripts expand their own

load ../guest/helpers
load go

@test "make -j2 with gcc" {
	echo 'int one(void) { return 1; }' >one.c
	echo 'int two(void) { return 2; }' >two.c
	echo 'int one(void), two(void); int main(void) { return 40 * one() + two(); }' >main.c
	echo 'main: main.o one.o two.o' >Makefile
	record -- make -j2 CC=gcc CFLAGS=-O2
	run -42 ./main
	replays_whole make
}

@test "PostgreSQL under pgbench" {
	local bin=/usr/lib/postgresql/15/bin

	go_public
	export PGHOST=$PWD PGUSER=postgres PGDATABASE=postgres
	as postgres "$bin/initdb" --no-sync --no-locale --auth=trust data
	as postgres ./rrctl record -q -o recording -- "$bin/postgres" -D data -k "$PWD" \
		-c listen_addresses= -c shared_buffers=16MB -c max_connections=10 >"$out" 3>&- &
	started+=($!)
	await "$bin/pg_isready"
	"$bin/pgbench" --initialize --init-steps=dt
	# pgbench's own 100,000 accounts would take most of the time.
	"$bin/psql" -c 'insert into pgbench_branches values (1, 0);
		insert into pgbench_tellers select generate_series(1, 10), 1, 0;
		insert into pgbench_accounts select generate_series(1, 100000, 100), 1, 0'
	run -0 "$bin/pgbench" --client=3 --transactions=30
	[[ $output == *"processed: 90/90"* ]]
	[[ $("$bin/psql" -Atc 'select count(*), sum(delta) = (select bbalance from pgbench_branches)
		from pgbench_history') == "90|t" ]]
	as postgres "$bin/pg_ctl" stop -D data --timeout=600
	wait "${started[0]}"
	file=recording replays postgres says='database system is shut down'
	rm -r "$PWD"
}

@test "memcached with four threads" {
	record -- memcached -u root -l 127.0.0.1 -p 11299 -t 4 -m 16 -P "$PWD/pid" &
	started+=($!)
	await bash -c ': </dev/tcp/127.0.0.1/11299'
	python3 - <<-'EOF'
		import socket
		from concurrent.futures import ThreadPoolExecutor

		def connect():
		    stream = socket.create_connection(("127.0.0.1", 11299)).makefile("rw", newline="\r\n")
		    def ask(request):
		        print(request, file=stream, flush=True)
		        return stream.readline().strip()
		    return ask

		def work(client):
		    ask = connect()
		    for key in range(100):
		        assert ask(f"set {client}-{key} 0 0 5\nvalue") == "STORED"
		        yield int(ask("incr counter 1"))

		assert connect()("set counter 0 0 1\n0") == "STORED"
		counts = ThreadPoolExecutor(4).map(lambda client: list(work(client)), range(4))
		assert sorted(sum(counts, [])) == list(range(1, 401))
	EOF
	await test -s pid
	kill -TERM "$(<pid)"
	wait "${started[0]}"
	replays_whole memcached info='.threads > 4'
}

@test "Node: compiled code, a worker, timers and the thread pool" {
	cat >script.js <<-'EOF'
		const { Worker, isMainThread, parentPort } = require('worker_threads');

		function primes(limit) {
			let count = 0;
			for (let n = 2; n < limit; n++) {
				let d = 2;
				while (d * d <= n && n % d) d++;
				count += d * d > n;
			}
			return count;
		}

		if (isMainThread) {
			Promise.all([
				new Promise(resolve => new Worker(__filename).once('message', resolve)),
				require('timers/promises').setTimeout(10).then(() => primes(100000)),
				require('fs/promises').readFile('input', 'utf8'),
			]).then(results => console.log(`${results.join(' ')}\n${Math.random()} ${Date.now()}`));
		} else {
			parentPort.postMessage(primes(50000));
		}
	EOF
	printf read >input
	record -- node script.js
	[[ $(<"$out") == $'5133 9592 read\n'* ]]
	replays node info='.threads > 4'
}

@test "Java: compiled code, threads and garbage collection" {
	cat >Main.java <<-'EOF'
		import java.util.concurrent.atomic.AtomicLong;

		public class Main {
			static final AtomicLong total = new AtomicLong();
			static int unlocked;
			static volatile int[] garbage;

			public static void main(String[] arguments) throws InterruptedException {
				Thread[] threads = new Thread[3];

				for (int i = 0; i < threads.length; i++) {
					threads[i] = new Thread() {
						public void run() {
							for (int n = 0; n < 100000; n++) {
								garbage = new int[32];
								total.addAndGet(n);
								unlocked++;
							}
						}
					};
					threads[i].start();
				}
				for (Thread thread : threads)
					thread.join();
				System.out.println(total);
				System.out.println(unlocked);
				System.out.println(System.nanoTime());
			}
		}
	EOF
	javac -J-XX:TieredStopAtLevel=1 Main.java
	record -- java -Xmx32m Main
	[[ $(<"$out") == $'14999850000\n'* ]]
	replays java info='.threads > 4'
}

@test "Go: goroutines that only a signal can preempt" {
	go_build "$BATS_TEST_DIRNAME/spinners.go"
	record -- ./spinners
	grep -qE '^spins( [0-9]+){3}$' "$out"
	replays_whole go translate=yes
}
