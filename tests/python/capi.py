"""The C API through ctypes, with pyarrow on the other side of the Arrow interface."""

import ctypes as c
import itertools
import json

import numpy as np
import pyarrow as pa
from support import BUILD, ON_DEVICE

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


def dataset_of(source, **values):
    return source if isinstance(source, Handle) else open_dataset(source, **values)


def reader(name, *arguments):
    """A job's stream, and its report's handle."""
    stream, handle = struct(), Handle("report")
    call(name, *arguments, stream, c.byref(handle))
    return pa.RecordBatchReader._import_from_c(c.addressof(stream)), handle


def scan(source, **values):
    return reader("scan", dataset_of(source), options(**values))[0]


def read(source, **values):
    """All rows. The options are the dataset's."""
    table = scan(dataset_of(source, **values)).read_all()
    table.validate(full=True)
    return table


def take(source, ids, **values):
    array = (c.c_uint64 * len(ids))(*ids)
    return reader("take", dataset_of(source, **values), array, c.c_size_t(len(ids)), None)[0].read_all()


def info(source, **values):
    return report(create("report", "info", dataset_of(source), options(**values)))


def sample(source, **values):
    return report(create("report", "sample", dataset_of(source), None, options(**values)))


def tasks(source, count):
    stream = struct()
    call("tasks", dataset_of(source), count, None, stream)
    return pa.RecordBatchReader._import_from_c(c.addressof(stream)).read_all().to_pylist()


TRANSFORM = c.CFUNCTYPE(c.c_int32, *[c.c_void_p] * 5, c.POINTER(c.c_void_p))
lib.stook_error_new.restype = c.c_void_p
callbacks = []


def transform(source, function, result=None):
    def apply(_, batch, kind, out, out_kind, error):
        try:
            function(pa.RecordBatch._import_from_c(batch, given))._export_to_c(out, out_kind)
            return 0
        except Exception as failure:
            error[0] = lib.stook_error_new(10, repr(failure).encode())
            return 10

    dataset, exported = dataset_of(source), result and struct()
    given = schema(dataset)
    callbacks.append(TRANSFORM(apply))
    if result:
        result._export_to_c(c.addressof(exported))
    return create("dataset", "dataset_transform", dataset, callbacks[-1], None, None, exported)


def from_batches(table, **values):
    stream = struct()
    table.to_reader()._export_to_c(c.addressof(stream))
    return create("dataset", "dataset_from_batches", stream, options(**values))


def python_function(name, result, *arguments):
    return c.PYFUNCTYPE(result, *arguments)((name, c.pythonapi))


CAPSULE, USED_CAPSULE = b"dltensor_versioned", b"used_dltensor_versioned"
new_capsule = python_function("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
capsule_pointer = python_function("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
rename_capsule = python_function("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)


def from_dlpack(array, **values):
    capsule = array.__dlpack__(max_version=(1, 0))
    pointer = c.c_void_p(capsule_pointer(capsule, CAPSULE))
    rename_capsule(capsule, USED_CAPSULE)
    return create("dataset", "dataset_from_dlpack", pointer, options(**values))


class Exported(c.c_void_p):
    def __dlpack__(self, **_):
        return new_capsule(self, CAPSULE, None)


class Batch:
    def __init__(self, handle):
        self.handle = handle

    def arrow(self):
        array, kind = struct(), struct()
        call("batch_arrow", self.handle, array, kind)
        batch = pa.RecordBatch._import_from_c(c.addressof(array), c.addressof(kind))
        batch.validate(full=True)
        return batch

    def tensor(self, name):
        exported = Exported()
        call("batch_tensor", self.handle, name, c.byref(exported))
        return np.from_dlpack(exported)

    def fill(self, name, out):
        written = c.c_size_t()
        call("batch_fill", self.handle, name, c.c_void_p(out.ctypes.data), c.c_size_t(out.nbytes), c.byref(written))
        return written.value


SAMPLER = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_uint64, c.POINTER(c.c_void_p), c.POINTER(c.c_size_t), c.c_void_p)


class Loader:
    def __init__(self, source, state=None, sampler=None, **values):
        datasets = [dataset_of(own) for own in (source if isinstance(source, list) else [source])]
        handles = (c.c_void_p * len(datasets))(*(dataset.value for dataset in datasets))
        self.handle = create("loader", "loader_open", handles, c.c_size_t(len(datasets)), options(**values))

        def sample(_, epoch, ids, count, error):
            self.ids = np.array(sampler(epoch), np.uint64)
            ids[0], count[0] = self.ids.ctypes.data, len(self.ids)
            return 0

        if sampler:
            self.sampler = SAMPLER(sample)
            call("loader_set_sampler", self.handle, self.sampler, None, None)
        if state:
            call("loader_restore", self.handle, state)

    def __iter__(self):
        while (handle := create("batch", "loader_next", self.handle)).value:
            yield Batch(handle)

    def column(self, name="id", steps=None):
        """The column's values in each batch."""
        return [batch.arrow()[name].to_pylist() for batch in itertools.islice(self, steps)]

    def steps(self):
        count = c.c_uint64()
        call("loader_steps", self.handle, c.byref(count))
        return count.value

    def state(self):
        text = c.c_char_p()
        call("loader_state", self.handle, c.byref(text))
        return text.value.decode()

    def report(self):
        return report(create("report", "loader_report", self.handle))


class Model:
    def __init__(self, handle):
        self.handle = handle

    @staticmethod
    def new(centroids, codebook=None, **values):
        centroids, words = np.array(centroids, "f4"), np.array([] if codebook is None else codebook, "f4")
        pointers = [c.c_void_p(array.ctypes.data) for array in (centroids, words)]
        sizes = map(c.c_size_t, centroids.shape)
        return Model(
            create("model", "model_new", pointers[0], *sizes, pointers[1], c.c_size_t(len(words)), options(**values))
        )

    def __getattr__(self, name):
        exported = Exported()
        call("model_tensor", self.handle, name, c.byref(exported))
        return np.from_dlpack(exported)


def vectors(source):
    if isinstance(source, pa.Table):
        return from_batches(source)
    return from_dlpack(source) if isinstance(source, np.ndarray) else dataset_of(source)


def cluster(source, start=None, **values):
    model = Handle("model")
    done = create(
        "report", "cluster", vectors(source), start and start.handle, options(**ON_DEVICE | values), c.byref(model)
    )
    return Model(model), report(done)


def assign(source, model, **values):
    stream, done = reader("assign", vectors(source), model.handle, options(**ON_DEVICE | values))
    return stream.read_all(), report(done)
