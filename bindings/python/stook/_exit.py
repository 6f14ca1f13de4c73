"""Keeps the library's threads out of Python from the moment that it begins to finalize."""

import atexit
import ctypes as c
import sys
import threading
import weakref
from typing import Any

from ._library import glue, glue_without_gil, lib

# How long a callback that is under way may take to return, and then to answer an exception.
_PATIENCE_MS = 2000
_loaders: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def close_at_exit(loader: object) -> None:
    _loaders[id(loader)] = loader


def close_loader(handle: object) -> None:
    # Later than that, it could wait for a thread that never returns.
    if not glue.glue_is_shut():
        lib.stook_loader_close(handle)


def _interrupt_callbacks() -> None:
    """Raises `SystemExit` in the threads that Python did not start."""
    known = {thread.ident for thread in threading.enumerate() if not thread.name.startswith("Dummy-")}
    for ident in sys._current_frames().keys() - known - {threading.get_ident()}:
        c.pythonapi.PyThreadState_SetAsyncExc(c.c_ulong(ident), c.py_object(SystemExit))


class _LastExitFunction:
    """`atexit` drops its functions once all have run, so the program's own can still use stook."""

    has_run = False

    def __call__(self) -> None:
        self.has_run = True

    def __del__(self) -> None:
        # A child of `multiprocessing` drops them as it starts.
        if not self.has_run:
            return
        if not glue_without_gil.glue_shut_gate(_PATIENCE_MS):
            _interrupt_callbacks()
            glue_without_gil.glue_shut_gate(_PATIENCE_MS)
            return
        for link in _loaders.valuerefs():
            if (handle := link()) is not None:
                lib.stook_loader_close(handle)


atexit.register(_LastExitFunction())
