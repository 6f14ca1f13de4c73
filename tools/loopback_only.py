"""Runs a command in a network namespace that has only loopback: loopback_only.py COMMAND...

A storage client without keys asks the cloud's metadata address for some. In here it cannot.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

INSIDE = "--inside"
SET_INTERFACE_FLAGS, UP_AND_RUNNING = 0x8914, 0x41


def main(command: list[str]) -> None:
    if command[0] == INSIDE:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP_AND_RUNNING))
        os.execvp(command[1], command[1:])
    if subprocess.run("unshare -rn true", shell=True).returncode:
        sys.exit(
            "This needs user namespaces (unshare -rn). On Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        )
    os.execvp("unshare", ["unshare", "-rn", sys.executable, __file__, INSIDE, *command])


if __name__ == "__main__":
    main(sys.argv[1:])
