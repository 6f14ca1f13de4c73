"""Anything with rows."""

import ctypes as c
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, Unpack

from ._arrow import Array, HasArray, HasSchema, HasStream, Schema, address_of, move, taken
from ._errors import InvalidArgumentError
from ._keywords import OpenTokenizer, Options, Text
from ._library import Handle, call, callback, create, glue, text
from ._model import Model
from ._steps import Steps
from ._tensor import HasTensor, take_tensor
from .options import DatasetOptions, TokenizerOptions

# The options that only opening takes. The others are common to all calls.
OPENING = DatasetOptions.__annotations__.keys() - TokenizerOptions.__annotations__.keys() | {"revision"}


class Dataset(Steps):
    """Files, folders, globs, URLs or a plan; an open Lance dataset; Arrow data; or a tensor. Nothing is copied."""

    _folders: tuple[tempfile.TemporaryDirectory[str], ...] = ()
    """They hold the models that its steps were handed."""

    def __init__(
        self, data: "Text | Sequence[Text] | HasStream | HasTensor", **options: Unpack[DatasetOptions]
    ) -> None:
        if type(data).__module__.startswith("lance.") and hasattr(data, "uri"):
            data, options = _lance_place(data, options)
        own = Options(options)
        arguments: tuple[object, ...]
        if isinstance(data, str | os.PathLike | list | tuple):
            uris = [text(uri) for uri in (data if isinstance(data, list | tuple) else [data])]
            name, arguments = "open", ((c.c_char_p * len(uris))(*uris), c.c_size_t(len(uris)))
        elif hasattr(data, "__arrow_c_stream__"):
            # What has a length is in memory, and so can be read many times.
            name = "from_batches" if hasattr(data, "__len__") else "from_arrow"
            capsule = taken(data.__arrow_c_stream__(), "arrow_array_stream")
            arguments = (address_of(capsule),)
        elif hasattr(data, "__dlpack__"):
            name, arguments = "from_dlpack", (take_tensor(data),)
        else:
            raise InvalidArgumentError(f"a {type(data).__name__} is no dataset (give paths, Arrow data or a tensor)")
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
        return result

    def _derived(self) -> Self:
        result = type(self).__new__(type(self))
        result._folders = self._folders
        return result

    def transform(self, function: Callable[[Any], HasArray], schema: HasSchema | None = None) -> "Dataset":
        """This dataset with `function` applied to each batch, a `pyarrow.RecordBatch`, on the worker threads.

        Without `schema`, it is called here on an empty batch to find its columns.
        """
        capsule = None if schema is None else schema.__arrow_c_schema__()
        given = None if capsule is None else address_of(capsule, "arrow_schema")
        result = self._derived()
        result._handle = create("dataset", "dataset_transform", self._handle, *_apply.bound(function), given)
        return result


def _lance_place(dataset: Any, options: Any) -> tuple[str, Any]:
    """An open Lance dataset is opened again, at its version."""
    own = {"format": "lance", "revision": str(dataset.version), "storage": getattr(dataset, "_storage_options", None)}
    return dataset.uri, own | {key: value for key, value in options.items() if value is not None}


@callback("glue_transform", c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p)
def _apply(function: Callable[[Any], HasArray], rows: int, schema: int, out: int, out_schema: int) -> None:
    import pyarrow

    batch = Array()
    glue.glue_borrow_schema(c.c_void_p(schema), address_of(batch._schema))
    move(c.c_void_p(rows), address_of(batch._array), "arrow_array")
    new_schema, new_rows = function(pyarrow.record_batch(batch)).__arrow_c_array__()
    move(address_of(new_schema, "arrow_schema"), c.c_void_p(out_schema), "arrow_schema")
    move(address_of(new_rows, "arrow_array"), c.c_void_p(out), "arrow_array")
    glue.glue_gate_array(c.c_void_p(out))


Data = Dataset | Text | Sequence[Text] | HasStream | HasTensor


def opened(data: Data, keywords: Mapping[str, Any]) -> tuple[Handle, Options]:
    """A job's dataset, and its own options."""
    own = Options({key: value for key, value in keywords.items() if key not in OPENING})
    if not isinstance(data, Dataset):
        data = Dataset(data, **{key: keywords[key] for key in keywords.keys() & DatasetOptions.__annotations__.keys()})
    elif late := [key for key in OPENING if keywords.get(key) is not None]:
        raise InvalidArgumentError(f"option {late[0]} goes to Dataset(...), and this one is open already")
    return data._handle, own
