#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""against-strace.py EVENTS PREFIX: compares "rrctl dump --all --json" with "strace -ff -yy -o PREFIX".

Every thread must have made the same calls, and each line must be the same text, but for the
differences that docs/forensics.md lists. Prints how many lines were equal, and how many differed so.
"""
import collections
import json
import re
import sys

STRING = r'"(?:[^"\\]|\\.)*"(?:\.\.\.)?'
NUMBER = r"(?:0x[0-9a-f]+|NULL|-?\d+)"

# The arguments that dump shows as a number or an address, and strace as more.
UNDECODED = {
    "arch_prctl": [0, 1], "capget": [0, 1], "capset": [0, 1], "fstatfs": [1], "getgroups": [1],
    "getrusage": [1], "ioctl": [2], "prctl": [1], "rt_sigtimedwait": [1], "sched_getaffinity": [2],
    "sched_setaffinity": [2], "setgroups": [1], "shmget": [2], "shmctl": [1, 2], "statfs": [1],
    "sysinfo": [0], "times": [0], "utimensat": [2], "wait4": [3], "waitid": [2, 4],
}

# What only one of the two says: (pattern, replacement), for both.
ASIDES = [
    (r" /\* (?!\d+ (?:entries|vars?) ).*? \*/", ""),
    (r"^(ioctl.*, )\w+ or ", r"\1"),
    (r'^(prctl\(PR_SET_NAME, ".{15}")\.\.\.', r"\1"),
    (r"(?<=\d\]) => \[\d+\]", ""),
    (r"^rt_sigreturn\(.*?\) += ", "rt_sigreturn() = "),
    (r"^restart_syscall\(.*?\) += ", "restart_syscall() = "),
    (r"(= \? ERESTART\w+) .*", r"\1"),
    (r"(FUTEX_WAKE_OP\w*, .*), [^,]*\)", r"\1)"),
    (r"cmsg_data=\[(\d+)<[^>]*>+\]", r"cmsg_data=[\1]"),
    (r"<NETLINK:\[[^]]*\]>", "<NETLINK>"),
    (r"(<anon_inode:\[\w+\])[^>]*>", r"\1>"),
    (r"^(--- \w+ \{si_signo=\w+, si_code=\w+)(?!, si_addr).*", r"\1"),
]


def unpadded(line):
    call, equals, result = line.rpartition(" = ")
    return call.rstrip(" ") + equals + result


def plain(line):
    line = unpadded(line)
    for pattern, replacement in ASIDES:
        line = re.sub(pattern, replacement, line)
    return line


def pattern_of(event):
    """A regular expression for what strace may say instead."""
    call, arguments = event["call"], event["arguments"]
    loose = UNDECODED.get(call, [])
    parts = []
    for i, argument in enumerate(arguments):
        if i in loose and re.fullmatch(NUMBER + "(, " + NUMBER + ")*", argument):
            parts.append("(?:, )?.*")
        elif "<NETLINK:" in arguments[0] and re.search(STRING, argument):
            parts.append(", .*")
        else:
            parts.append(re.escape((", " if i else "") + plain(argument)))
    return re.escape(call + "(") + "".join(parts) + re.escape(plain(") = " + event["result_text"]))


def is_abridged(event, line):
    # A connection can be accepted between strace's look at it and the module's.
    for inode in re.findall(r"<UNIX-STREAM:\[(\d+)\]>", event["text"]):
        line = re.sub(rf"(<UNIX-STREAM:\[{inode})->\d+", r"\1", line)
    return plain(event["text"]) == line or ("call" in event and re.fullmatch(pattern_of(event), line))


def without_ignored(lines, events):
    """Only a tracer gets to see a signal that the process ignores."""
    kept = []
    for line in lines:
        is_signal = len(kept) < len(events) and events[len(kept)]["kind"] == "signal"
        if is_signal or not re.match(r"--- SIG(CHLD|URG|WINCH|PIPE) ", line):
            kept.append(line)
    return kept


def compare(events, lines, tally):
    for event, line in zip(events, lines):
        if event["text"] == unpadded(line):
            tally["equal"] += 1
        elif is_abridged(event, plain(line)):
            tally["abridged"] += 1
        else:
            tally["different"] += 1
            print(f"dump:   {event['text']}\nstrace: {line}")


def main(path, prefix):
    threads = collections.defaultdict(list)
    tally = collections.Counter(equal=0, abridged=0, different=0)
    with open(path) as file:
        for event in json.load(file):
            if event["kind"] in ("call", "signal"):
                threads[event["thread"]].append(event)
    for number, (thread, events) in enumerate(threads.items()):
        with open(f"{prefix}.{thread}") as file:
            lines = [line.rstrip("\n") for line in file if not line.startswith("+++")]
        # The recording begins after the first exec.
        if not number:
            lines = lines[1 + next(i for i, l in enumerate(lines) if re.match(r"execve.* = 0$", l)):]
        lines = without_ignored(lines, events)
        if len(lines) != len(events):
            tally["different"] += 1
            print(f"thread {thread}: dump has {len(events)} events, and strace {len(lines)}")
        compare(events, lines, tally)
    print(", ".join(f"{count} {word}" for word, count in tally.items()))
    return tally["different"] > 0 or not tally["equal"]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
