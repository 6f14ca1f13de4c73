"""Loads the C API, and calls it. ctypes releases the GIL for each call."""

import atexit
import ctypes as c
import os
import signal
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _errors as errors

_FOLDER = Path(os.environ.get("STOOK_LIBRARY_DIR") or Path(__file__).parent)
lib = c.CDLL(str(_FOLDER / "libstook.so.1"))
glue = c.PyDLL(str(_FOLDER / "libstook_glue.so"))

for _name in ("options_new", "cancel_new", "error_new"):
    getattr(lib, f"stook_{_name}").restype = c.c_void_p
for _name in ("version", "error_message", "report_json", "model_metric"):
    getattr(lib, f"stook_{_name}").restype = c.c_char_p
lib.stook_batch_rows.restype = lib.stook_batch_step.restype = c.c_uint64

# By status, from 1.
ERRORS: list[type[errors.Error]] = [
    errors.InvalidArgumentError,
    errors.NotFoundError,
    errors.PermissionDeniedError,
    errors.AlreadyExistsError,
    errors.InvalidDataError,
    errors.IoError,
    errors.NetworkError,
    errors.UnsupportedError,
    errors.CancelledError,
    errors.CallbackError,
    errors.InternalError,
]
_CALLBACK = ERRORS.index(errors.CallbackError) + 1
_last_failure: deque[BaseException] = deque(maxlen=1)
# What has threads that may call into Python, which they must not do while it shuts down.
_working: set[weakref.ref[Any]] = set()
atexit.register(lambda: [own.close() for link in list(_working) if (own := link())])
_new_handle = c.PYFUNCTYPE(c.py_object, c.c_void_p)(("glue_new_handle", glue))
pointer_of = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))


def close_at_exit(own: Any) -> None:
    _working.add(weakref.ref(own, _working.discard))


class Handle(c.c_void_p):
    """It lies in a capsule, which frees it."""

    _capsule: object
    _free: Any

    def __new__(cls, kind: str, address: int | None = None) -> "Handle":
        free = getattr(lib, f"stook_{kind}_free")
        self = cls.from_address(pointer_of(capsule := _new_handle(free), b"handle"))
        self._capsule, self._free = capsule, free
        return self

    def __init__(self, kind: str, address: int | None = None) -> None:
        super().__init__(address)

    def close(self) -> None:
        address, self.value = self.value, None
        self._free(c.c_void_p(address))

    def __reduce__(self) -> Any:
        raise TypeError("a stook handle cannot be pickled (open it in the other process)")


def text(value: str | os.PathLike[str]) -> bytes:
    if "\0" in (spelled := os.fspath(value)):
        raise errors.InvalidArgumentError(f"a name or value holds a NUL: {spelled!r}")
    return spelled.encode(errors="surrogateescape")


def takes_interrupts() -> bool:
    """A program with a handler of its own decides for itself what Ctrl-C stops."""
    is_main = threading.current_thread() is threading.main_thread()
    return is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def failure(kind: type[errors.Error], message: str) -> BaseException:
    error = kind(message)
    if kind is errors.CallbackError and _last_failure:
        error.__cause__ = cause = _last_failure.pop()
        return error if isinstance(cause, Exception) else cause
    return error


def call(name: str, *arguments: object, cancel: Handle | None = None) -> None:
    """Ctrl-C triggers `cancel`."""
    error, is_watched = c.c_void_p(), cancel is not None and takes_interrupts()
    status = glue_call(getattr(lib, f"stook_{name}"), (*arguments, c.byref(error)), cancel if is_watched else None)
    if status:
        owner = Handle("error", error.value)
        raise failure(ERRORS[min(status, len(ERRORS)) - 1], lib.stook_error_message(owner).decode())


def glue_call(function: Callable[..., int], arguments: tuple[object, ...], cancel: Handle | None) -> int:
    is_watched = cancel is not None and glue.glue_watch(cancel)
    try:
        return function(*arguments)
    finally:
        if is_watched:
            glue.glue_unwatch()


def create(kind: str, name: str, *arguments: object, cancel: Handle | None = None) -> Handle:
    handle = Handle(kind)
    call(name, *arguments, c.byref(handle), cancel=cancel)
    return handle


def kept(value: object) -> tuple[c.py_object, object]:
    """A callback's `user_data` and `release`."""
    c.pythonapi.Py_IncRef(own := c.py_object(value))
    return own, glue.glue_drop_object


def callback(*types: Any, has_error: bool = True) -> Callable[[Callable[..., None]], Any]:
    """Makes a C function whose first argument is the kept object, and which lets no exception out."""

    def wrap(work: Callable[..., None]) -> Any:
        def shielded(*arguments: Any) -> int:
            try:
                work(*arguments[: len(types) + 1])
                return 0
            except BaseException as error:
                _last_failure.append(error)
                if has_error:
                    arguments[-1][0] = lib.stook_error_new(_CALLBACK, repr(error).encode(errors="replace"))
                return _CALLBACK

        return c.CFUNCTYPE(c.c_int32, c.py_object, *types, *[c.POINTER(c.c_void_p)] * has_error)(shielded)

    return wrap


def is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()
