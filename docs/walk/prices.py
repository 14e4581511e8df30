# SPDX-License-Identifier: GPL-2.0-or-later
"""Answers each line of its input, the name of a fruit, with a price from a mapped table."""
import mmap
import sys

slots = {"apple": 0, "pear": 1}
table = mmap.mmap(-1, 4096)
table[:2] = bytes([30, 45])


def rebuild(name: str) -> None:
    global table
    slots[name] = len(slots)
    old, table = table, mmap.mmap(-1, 4096)
    table[:] = old[:]
    old.close()


class Fruit:
    def __init__(self, name: str) -> None:
        self.name = name

    def __index__(self) -> int:
        if self.name not in slots:
            rebuild(self.name)
        return slots[self.name]


for line in sys.stdin:
    print(table[Fruit(line.strip())], flush=True)
