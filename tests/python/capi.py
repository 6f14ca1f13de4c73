"""The C API through ctypes, with pyarrow on the other side of the Arrow interface."""

import ctypes as c
import json

import pyarrow as pa
from support import BUILD

lib = c.CDLL(str(BUILD / "libstook.so"))
lib.stook_options_new.restype = c.c_void_p
lib.stook_error_message.restype = lib.stook_report_json.restype = c.c_char_p


class Failure(Exception):
    pass


class Handle(c.c_void_p):
    def __init__(self, kind, value=None):
        super().__init__(value)
        self.free = getattr(lib, f"stook_{kind}_free")

    def __del__(self):
        self.free(self)


def call(name, *arguments):
    error = Handle("error")
    arguments = [a.encode() if isinstance(a, str) else a for a in arguments]
    if status := getattr(lib, f"stook_{name}")(*arguments, c.byref(error)):
        raise Failure(f"{status}: {lib.stook_error_message(error).decode()}")


def create(kind, name, *arguments):
    handle = Handle(kind)
    call(name, *arguments, c.byref(handle))
    return handle


def options(**values):
    handle = Handle("options", lib.stook_options_new())
    for key, value in values.items():
        for item in value if isinstance(value, list) else [value]:
            call("options_append" if isinstance(value, list) else "options_set", handle, key, str(item))
    return handle


def struct():
    """Room for any of Arrow's three structs."""
    return (c.c_int64 * 10)()


def report(handle):
    return json.loads(lib.stook_report_json(handle))


def open_dataset(*uris, **values):
    array = (c.c_char_p * len(uris))(*(str(uri).encode() for uri in uris))
    return create("dataset", "dataset_open", array, c.c_size_t(len(uris)), options(**values))


def from_arrow(reader, **values):
    stream = struct()
    reader._export_to_c(c.addressof(stream))
    return create("dataset", "dataset_from_arrow", stream, options(**values))


def schema(dataset):
    out = struct()
    call("dataset_schema", dataset, out)
    return pa.Schema._import_from_c(c.addressof(out))


def pack(dataset, **values):
    return report(create("report", "pack", dataset, None, options(**values)))


class Tokenizer:
    def __init__(self, uri):
        self.handle = create("tokenizer", "tokenizer_open", str(uri), None)

    def encode(self, texts, **values):
        texts = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
        return self._convert("tokenizer_encode", texts, options(**values))

    def decode(self, ids):
        return self._convert("tokenizer_decode", ids if isinstance(ids, pa.Array) else pa.array(ids))

    def _convert(self, name, values, *extra):
        array, kind, out, out_kind = struct(), struct(), struct(), struct()
        values._export_to_c(c.addressof(array), c.addressof(kind))
        try:
            call(name, self.handle, array, kind, *extra, out, out_kind)
        finally:
            pa.DataType._import_from_c(c.addressof(kind))
        return pa.Array._import_from_c(c.addressof(out), c.addressof(out_kind)).to_pylist()
