"""Forks again and again while other threads use stook. Prints the children that hung or died."""

import os
import signal
import sys
import threading
import time

import stook

folder, rounds = sys.argv[1], int(sys.argv[2])
may_work = threading.Event()
shared = stook.Dataset(folder, threads=2)
shared_loader = stook.load(shared, batch_size=8, threads=2)


def open_files():
    stook.info(folder, threads=2)


def start_loader():
    with stook.load(shared, batch_size=8, threads=2) as loader:
        next(iter(loader))


def scan():
    for _ in stook.scan(shared, threads=2):
        pass


def iterate():
    for _ in shared_loader:
        pass


def repeat(work):
    while True:
        may_work.wait()
        work()


def in_child():
    signal.alarm(20)
    start_loader()
    for _ in range(2):
        try:
            next(iter(shared_loader), None)
        except stook.InvalidArgumentError as error:
            assert "fork" in str(error)
    shared_loader.close()


for work in [open_files, start_loader, scan, scan, iterate]:
    threading.Thread(target=repeat, args=[work], daemon=True).start()
for number in range(rounds):
    may_work.set()
    time.sleep(0.001 * (1 + number % 5))
    child = os.fork()
    if child == 0:
        try:
            in_child()
            os._exit(0)
        finally:
            os._exit(1)
    may_work.clear()
    status = os.waitpid(child, 0)[1]
    if status:
        print(f"child {number} ended with {os.waitstatus_to_exitcode(status)}", flush=True)
