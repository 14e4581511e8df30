# SPDX-License-Identifier: GPL-2.0-or-later
"""One CPU-bound thread: counts words in generated text, and prints a line per round."""
import sys

state = 1
for round_number in range(int(sys.argv[1])):
    counts = {}
    for _ in range(100_000):
        state = (state * 1103515245 + 12345) % 2**31
        word = f"w{state % 50_000}"
        counts[word] = counts.get(word, 0) + 1
    print(round_number, max(counts.values()), flush=True)
