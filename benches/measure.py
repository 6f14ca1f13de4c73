"""Runs a command, and prints its seconds and peak MiB on standard error.

A child's peak starts at its parent's size, so the parent has to be this small.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status != 0)
