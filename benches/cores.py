"""How a job gains from a second core, and what it should gain from many."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Command, Table, race

LEAST_GAIN = 1.8
MANY = 64
LEAST_GAIN_OF_MANY = 32


def compare_cores(work: str, command: Callable[[Path], Command], table: Table) -> None:
    """`command` writes to the folder that it is given. That is in memory, so the disk is out of the figure."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        cores = {"one": "0", "two": "0,1"}
        commands = {name: ["taskset", "-c", cpus, *command(Path(memory, name))] for name, cpus in cores.items()}
        # A virtual machine's first touch of memory is slow, so a single run on one core would flatter the gain.
        one, two = race(commands, Path(memory), long_seconds=math.inf).values()
    gain = one.seconds / two.seconds
    figures = f"{two.seconds:.2f} s", f"one core {one.seconds:.2f} s", f"{gain:.2f}×"
    table.add(f"{work}, on two cores", *figures, f"{LEAST_GAIN}×", gain >= LEAST_GAIN)

    # Amdahl's law. All that the calling thread does counts as serial, though most of it runs beside the workers.
    serial = two.calling_thread_seconds / two.cpu_seconds
    estimate = 1 / (serial + (1 - serial) / MANY)
    figures = f"{serial:.2%} is serial", "", f"{estimate:.0f}× one core"
    table.add(
        f"the same on {MANY} cores, estimated", *figures, f"{LEAST_GAIN_OF_MANY}×", estimate >= LEAST_GAIN_OF_MANY
    )
