# SPDX-License-Identifier: GPL-2.0-or-later
"""One thread interprets while another compresses, which it does without the interpreter's lock."""
import threading
import zlib


def compress(data):
    for _ in range(3):
        print(len(zlib.compress(data, 6)))


with open("/usr/bin/perl", "rb") as file:
    thread = threading.Thread(target=compress, args=(file.read(),))
thread.start()
counts = {}
for number in range(2_000_000):
    word = f"w{number * number % 5003}"
    counts[word] = counts.get(word, 0) + 1
thread.join()
print(len(counts))
