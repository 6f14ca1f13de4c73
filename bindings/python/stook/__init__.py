"""The data path of a training run as one native library."""

from ._arrow import Array, Batches, Report, Schema
from ._dataset import Dataset
from ._errors import (
    AlreadyExistsError,
    CallbackError,
    CancelledError,
    Error,
    InternalError,
    InvalidArgumentError,
    InvalidDataError,
    IoError,
    NetworkError,
    NotFoundError,
    PermissionDeniedError,
    UnsupportedError,
)
from ._jobs import assign, cluster, dedup, index, info, load, mark, pack, sample, scan, show, stats, take, tasks, verify
from ._keywords import Cancel, Progress
from ._library import lib as _lib
from ._loader import Batch, Loader
from ._model import Model
from ._tensor import Tensor, vec_to_table
from ._tokenizer import Tokenizer

__version__: str = _lib.stook_version().decode()
__all__ = [
    "AlreadyExistsError",
    "Array",
    "Batch",
    "Batches",
    "CallbackError",
    "Cancel",
    "CancelledError",
    "Dataset",
    "Error",
    "InternalError",
    "InvalidArgumentError",
    "InvalidDataError",
    "IoError",
    "Loader",
    "Model",
    "NetworkError",
    "NotFoundError",
    "PermissionDeniedError",
    "Progress",
    "Report",
    "Schema",
    "Tensor",
    "Tokenizer",
    "UnsupportedError",
    "assign",
    "cluster",
    "dedup",
    "index",
    "info",
    "load",
    "mark",
    "pack",
    "sample",
    "scan",
    "show",
    "stats",
    "take",
    "tasks",
    "vec_to_table",
    "verify",
]
