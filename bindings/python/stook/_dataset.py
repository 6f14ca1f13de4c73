"""Anything with rows."""

import ctypes as c
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, Unpack

from ._arrow import Array, Batches, HasSchema, HasStream, Schema, address_of, move, new_capsule, taken
from ._errors import InvalidArgumentError
from ._keywords import OpenTokenizer, Options, Text
from ._library import Handle, call, callback, create, glue, text
from ._model import Model
from ._objects import ROWS_AT_ONCE, as_batch, as_stream, as_table, is_from, of_hugging_face, of_rows
from ._steps import Steps
from ._tensor import HasTensor, take_tensor
from .options import DatasetOptions, TokenizerOptions

# The options that only opening takes. The others are common to all calls.
OPENING = DatasetOptions.__annotations__.keys() - TokenizerOptions.__annotations__.keys() | {"revision"}


class Step(NamedTuple):
    name: str
    options: Mapping[str, Any]


class Dataset(Steps):
    """Files, folders, globs, URLs or a plan; a dataset of Lance or `datasets`; Arrow data; a tensor; or an
    iterable of dicts or batches."""

    _comes_once = False

    _folders: tuple[tempfile.TemporaryDirectory[str], ...] = ()
    """They hold the models that its steps were handed."""

    _made_by: tuple["Dataset", Step] | None = None
    """Its last step, and what that reads. With `_common`, it lets another process add the step again."""

    _common: Mapping[str, Any] = {}
    """What it was opened with that reading it needs, and that a plan does not hold."""

    def __init__(self, data: "Source", **options: Unpack[DatasetOptions]) -> None:
        if type(data).__module__.startswith("lance.") and hasattr(data, "uri"):
            data, options = _lance_place(data, options)
        data = _as_arrow(data, options.get("schema"))
        own = Options(options)
        self._common = {key: value for key, value in options.items() if key in ("seed", "storage", "on_error")}
        arguments: tuple[object, ...]
        if isinstance(data, str | os.PathLike | list | tuple):
            uris = [text(uri) for uri in (data if isinstance(data, list | tuple) else [data])]
            self._comes_once = b"-" in uris
            name, arguments = "open", ((c.c_char_p * len(uris))(*uris), c.c_size_t(len(uris)))
        elif hasattr(data, "__arrow_c_stream__"):
            # What has a length is in memory, and so can be read many times.
            name = "from_batches" if hasattr(data, "__len__") else "from_arrow"
            self._comes_once = name == "from_arrow"
            capsule = taken(data.__arrow_c_stream__(), "arrow_array_stream")
            arguments = (address_of(capsule),)
        elif hasattr(data, "__dlpack__"):
            name, arguments = "from_dlpack", (take_tensor(data),)
        else:
            raise InvalidArgumentError(f"a {type(data).__name__} is no dataset (give paths, Arrow data or rows)")
        self._handle = create("dataset", f"dataset_{name}", *arguments, own, cancel=own.cancel)

    @property
    def schema(self) -> Schema:
        return Schema(lambda out: call("dataset_schema", self._handle, out))

    def then(self, step: str, **options: Any) -> Self:
        """This dataset, and then the step of this name. No row is read until a job needs it."""
        result = self._derived()
        for key, value in options.items():
            if isinstance(value, OpenTokenizer):
                raise InvalidArgumentError(f"option {key}: a step takes a tokenizer's path or name, not an open one")
            if isinstance(value, Model):
                folder = tempfile.TemporaryDirectory(prefix="stook-")
                result._folders += (folder,)
                options[key] = os.path.join(folder.name, "model")
                value.save(options[key])
        own = Options(options)
        result._handle = create("dataset", "dataset_then", self._handle, text(step), own, cancel=own.cancel)
        result._made_by = self, Step(step, options)
        return result

    def _derived(self) -> Self:
        result = type(self).__new__(type(self))
        result._folders = self._folders
        result._comes_once = self._comes_once
        result._common = self._common
        return result

    def transform(self, function: Callable[[Any], Any], schema: HasSchema | None = None) -> "Dataset":
        """This dataset with `function` applied to each batch, a `pyarrow.RecordBatch`, on the worker threads.

        It returns a batch, a table, a data frame or a dict of columns. Without `schema`, it is called here on an
        empty batch to find its columns, and on the first rows if that leaves a type open.
        """
        capsule = None if schema is None else schema.__arrow_c_schema__()
        given = None if capsule is None else address_of(capsule, "arrow_schema")
        result = self._derived()
        result._handle = create("dataset", "dataset_transform", self._handle, *_apply.bound(function), given)
        if schema is None and not self._comes_once and _has_open_type(result.schema):
            first = self._first_rows()
            if first is not None:
                return self.transform(function, as_table(as_batch(function(first))).schema)
        return result

    def _first_rows(self) -> Any:
        import pyarrow

        own = Options({"progress": False, "batch_size": ROWS_AT_ONCE})
        capsule = new_capsule("arrow_array_stream")
        report = create("report", "scan", self._handle, own, address_of(capsule), cancel=own.cancel)
        with pyarrow.RecordBatchReader.from_stream(Batches(capsule, report, own.cancel)) as batches:
            return next(iter(batches), None)


def _has_open_type(schema: Schema) -> bool:
    """An empty Python list has no type."""
    import pyarrow

    return any(pyarrow.types.is_null(own) for own in pyarrow.schema(schema).types)


def _as_arrow(data: Any, schema: Any) -> Any:
    """Paths, Arrow data and tensors stay as they are."""
    if is_from(data, "datasets"):
        data = of_hugging_face(data)
    is_list = isinstance(data, list | tuple)
    if is_list and all(isinstance(item, str | bytes | os.PathLike) for item in data):
        return data
    is_known = any(hasattr(data, name) for name in ("__arrow_c_stream__", "__dlpack__"))
    if is_known or isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        return data
    import pyarrow

    given = None if schema is None else pyarrow.schema(Dataset(pyarrow.table({}), schema=schema).schema)
    if is_list and all(isinstance(item, Mapping) for item in data):
        return of_rows(data, given)
    return as_stream(data, given).read_all() if is_list else as_stream(data, given)


def _lance_place(dataset: Any, options: Any) -> tuple[str, Any]:
    """An open Lance dataset is opened again, at its version."""
    own = {"format": "lance", "revision": str(dataset.version), "storage": getattr(dataset, "_storage_options", None)}
    return dataset.uri, own | {key: value for key, value in options.items() if value is not None}


@callback("glue_transform", c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
def _apply(function: Callable[[Any], Any], rows: int, schema: int, out: int, out_schema: int) -> None:
    import pyarrow

    batch = Array()
    glue.glue_borrow_schema(c.c_void_p(schema), address_of(batch._schema))
    move(c.c_void_p(rows), address_of(batch._array), "arrow_array")
    new_schema, new_rows = as_batch(function(pyarrow.record_batch(batch))).__arrow_c_array__()
    move(address_of(new_schema, "arrow_schema"), c.c_void_p(out_schema), "arrow_schema")
    move(address_of(new_rows, "arrow_array"), c.c_void_p(out), "arrow_array")
    glue.glue_gate_array(c.c_void_p(out))


Source = Text | Sequence[Text] | HasStream | HasTensor | Iterable[Any]
Data = Dataset | Source


def opened(data: Data, keywords: Mapping[str, Any], kept: Sequence[str] = ()) -> tuple[Handle, Options]:
    """A job's dataset, and its own options. Those that are `kept` are the job's, though a dataset has them too."""
    opening = OPENING - set(kept)
    own = Options({key: value for key, value in keywords.items() if key not in opening})
    keywords = {key: value for key, value in keywords.items() if key not in kept}
    if not isinstance(data, Dataset):
        data = Dataset(data, **{key: keywords[key] for key in keywords.keys() & DatasetOptions.__annotations__.keys()})
    elif late := [key for key in OPENING if keywords.get(key) is not None]:
        raise InvalidArgumentError(f"option {late[0]} goes to Dataset(...), and this one is open already")
    return data._handle, own
