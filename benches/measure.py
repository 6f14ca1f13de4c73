"""Runs a command, and prints on standard error: its CPU seconds, those of its first thread, the bytes that it wrote,
its seconds, and last its peak MiB.

A child's peak starts at its parent's size, so the parent has to be this small.
"""

import os
import sys
import time

BLOCK_BYTES = 512

start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ)
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
seconds = time.perf_counter() - start
# Until the child is reaped, this tells the nanoseconds that its first thread ran.
with open(f"/proc/{child}/task/{child}/schedstat") as file:
    calling_thread = int(file.read().split()[0]) / 1e9
_, status, usage = os.wait4(child, 0)
cpu, written = usage.ru_utime + usage.ru_stime, usage.ru_oublock * BLOCK_BYTES
print("", cpu, calling_thread, written, seconds, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status != 0)
