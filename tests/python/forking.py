"""Forks again and again while other threads use stook. Prints the children that hung or died."""

import os
import signal
import sys
import threading
import time

import stook

BURST = 10
folder = sys.argv[1]
rounds = int(sys.argv[2])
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
    with stook.load(shared, lambda _: [0], threads=1) as loader:
        assert len(list(loader)) == 1
    try:
        next(iter(shared_loader), None)
    except stook.InvalidArgumentError as error:
        assert "fork" in str(error)
    shared_loader.close()


def fork():
    child = os.fork()
    if child == 0:
        try:
            in_child()
            os._exit(0)
        finally:
            os._exit(1)
    return child


for work in [open_files, start_loader, scan, scan, iterate]:
    threading.Thread(target=repeat, args=[work], daemon=True).start()
for _ in range(rounds // BURST):
    may_work.set()
    children = []
    for _ in range(BURST):
        time.sleep(0.001)
        children.append(fork())
    # The children get the cores.
    may_work.clear()
    for child in children:
        if status := os.waitpid(child, 0)[1]:
            print(f"a child ended with {os.waitstatus_to_exitcode(status)}", flush=True)
