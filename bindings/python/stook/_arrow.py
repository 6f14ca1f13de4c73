"""Rows in and out by Arrow's PyCapsule interface, which pyarrow, Polars, DuckDB and pandas speak."""

import ctypes as c
import errno
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Protocol, Self

from . import _errors as errors
from ._library import ERRORS, Handle, checked, failure, glue, lib, pointer_of, takes_interrupts

Report = dict[str, Any]
# What a stream fails with, for each status.
_ERRNOS = "EINVAL ENOENT EACCES EEXIST EBADMSG EIO ENETDOWN ENOSYS ECANCELED ECONNABORTED ENOTRECOVERABLE"
_ERRORS = {getattr(errno, name): kind for name, kind in zip(_ERRNOS.split(), ERRORS, strict=True)}
_GONE = "these batches were closed or handed on (run the job again)"
# The words of each struct, and which of them is `release`.
_LAYOUTS = {"arrow_schema": (9, 7), "arrow_array": (10, 8), "arrow_array_stream": (5, 3)}
_name_of = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))
_NEW = {kind: c.PYFUNCTYPE(c.py_object)((f"glue_new_{kind}", glue)) for kind in _LAYOUTS}


class HasSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class HasArray(Protocol):
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...


class HasStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class _Stream(c.Structure):
    _fields_ = [
        ("get_schema", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)),
        ("get_next", c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_void_p)),
        ("get_last_error", c.CFUNCTYPE(c.c_char_p, c.c_void_p)),
    ]


class _Schema(c.Structure):
    """An `ArrowSchema`, as far as its children."""


_Schema._fields_ = [
    ("format", c.c_char_p),
    ("name", c.c_char_p),
    ("metadata", c.c_void_p),
    ("flags", c.c_int64),
    ("n_children", c.c_int64),
    ("children", c.POINTER(c.POINTER(_Schema))),
]


class Closing(ABC):
    """Leaving a `with` block closes it."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def capsule_name(capsule: object) -> bytes:
    return bytes(_name_of(capsule))


def address_of(capsule: object, kind: str | None = None) -> c.c_void_p:
    """Another library's capsule is checked to be of its `kind`."""
    return c.c_void_p(pointer_of(capsule, kind.encode() if kind else _name_of(capsule)))


def new_capsule(kind: str) -> object:
    return _NEW[kind]()


def _release_of(address: c.c_void_p, kind: str) -> c.c_void_p:
    return c.c_void_p.from_address((address.value or 0) + 8 * _LAYOUTS[kind][1])


def move(source: c.c_void_p, target: c.c_void_p, kind: str) -> None:
    c.memmove(target, source, 8 * _LAYOUTS[kind][0])
    _release_of(source, kind).value = None


def taken(capsule: object, kind: str) -> object:
    """Another library's array or stream in a capsule of ours, safe to use while Python exits."""
    own = new_capsule(kind)
    move(address_of(capsule, kind), address_of(own), kind)
    gate = glue.glue_gate_array if kind == "arrow_array" else glue.glue_gate_stream
    gate(address_of(own))
    return own


class Schema:
    """For `pyarrow.schema(...)` and its like."""

    def __init__(self, export: Callable[[c.c_void_p], object]) -> None:
        self._export = export

    @property
    def names(self) -> list[str]:
        capsule = self.__arrow_c_schema__()
        own = _Schema.from_address(address_of(capsule).value or 0)
        return [own.children[place].contents.name.decode() for place in range(own.n_children)]

    def __arrow_c_schema__(self) -> object:
        self._export(address_of(capsule := new_capsule("arrow_schema")))
        return capsule


class Array:
    """For one call of `pyarrow.record_batch(...)`, `pyarrow.array(...)` or their like, which takes its memory over."""

    def __init__(self, schema: object = None) -> None:
        self._schema = schema or new_capsule("arrow_schema")
        self._array = new_capsule("arrow_array")
        self._unused = [(self._schema, self._array)]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        try:
            return self._unused.pop()
        except IndexError:
            raise errors.InvalidArgumentError("this array was handed on before") from None

    def __len__(self) -> int:
        return c.c_int64.from_address(address_of(self._array).value or 0).value


class Batches(Closing):
    """A job's rows. Iterate over it, or hand it to `pyarrow.table`, `polars.DataFrame` or DuckDB."""

    def __init__(self, capsule: object, report: Handle, cancel: Handle) -> None:
        self._report = checked(report, "report")
        self._capsule: object | None = capsule
        stream = address_of(capsule, "arrow_array_stream")
        glue.glue_first_view(stream, checked(cancel, "cancel"), c.py_object(cancel), takes_interrupts())

    @property
    def report(self) -> Report:
        """Empty until the rows have ended."""
        return report_of(self._report)

    @property
    def schema(self) -> Schema:
        return Schema(lambda out: self._ask("get_schema", out))

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        own = self._live()
        view = new_capsule("arrow_array_stream")
        if not glue.glue_another_view(address_of(own), address_of(view)):
            raise errors.InvalidArgumentError(_GONE)
        return view

    def __iter__(self) -> Iterator[Array]:
        while True:
            batch = Array(self.__arrow_c_schema__())
            self._ask("get_next", address := address_of(batch._array))
            if not _release_of(address, "arrow_array").value:
                return
            yield batch

    def close(self) -> None:
        """Stops the work, once any read on another thread is back."""
        self._capsule = None

    def _live(self) -> object:
        """Whoever holds the result keeps the stream from being released."""
        capsule = self._capsule
        if capsule is None:
            raise errors.InvalidArgumentError(_GONE)
        return capsule

    def _ask(self, name: str, out: c.c_void_p) -> None:
        capsule = self._live()
        try:
            address = address_of(capsule)
            stream = _Stream.from_address(address.value or 0)
            code = getattr(stream, name)(address, out)
            message = stream.get_last_error(address).decode() if code else ""
        finally:
            # A traceback must not keep the work going after `close`.
            del capsule
        if code:
            raise failure(_ERRORS.get(code, errors.IoError), message)


def report_of(handle: Handle) -> Report:
    return dict(json.loads(lib.stook_report_json(handle) or "{}"))
