# SPDX-License-Identifier: GPL-2.0-or-later
"""Times commands inside gdb. Each function prints one line of figures."""
import statistics
import time

import gdb


def timed(command):
    start = time.monotonic()
    gdb.execute(command, to_string=True)
    return time.monotonic() - start


def time_return(function, word):
    gdb.execute(f"break {function}")
    gdb.execute(f"watch -l *(int *)&{word}")
    seconds = timed("reverse-continue")
    assert gdb.selected_frame().name() == function
    print("figures", seconds)


def time_steps():
    times = {"reverse-stepi": [], "reverse-step": []}
    for moment in "crash", "53s", "11s", "37s", "24s":
        gdb.execute(f"goto {moment}")
        for _ in range(10):
            times["reverse-stepi"].append(timed("reverse-stepi"))
            if gdb.selected_frame().find_sal().symtab:
                times["reverse-step"].append(timed("reverse-step"))
    print("figures", *(f"{statistics.median(some or [0])} {max(some, default=0)}" for some in times.values()))


def time_record_full():
    instructions = 50_000
    for command in "break work if count > 1000", "run", "delete", "record full":
        gdb.execute(command)
    forwards = timed(f"stepi {instructions}")
    step = statistics.median(timed("reverse-stepi") for _ in range(50))
    print("figures", instructions / forwards, instructions / timed("reverse-continue"), step)
