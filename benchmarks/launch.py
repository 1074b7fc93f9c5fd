"""Runs a command, then prints its seconds, peak resident bytes and bytes written on a last line of output.

A process inherits its parent's peak memory. Started from this small one, a command's peak is its own.
"""

import os
import sys
import time
from pathlib import Path

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - start
if sys.platform == "linux":
    # A child's counts become its parent's once it has ended. Unlike `ru_oublock`, this one covers folders in memory.
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    peak, written = usage.ru_maxrss * 1024, counts["wchar"]
else:
    peak, written = usage.ru_maxrss, usage.ru_oublock * 512
print(f"\n{seconds} {peak} {written}")
sys.exit(os.waitstatus_to_exitcode(status))
