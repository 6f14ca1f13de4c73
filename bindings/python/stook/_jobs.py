"""The jobs. Each takes a dataset, or what `Dataset` takes and then its options too."""

import ctypes as c
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from . import options as keywords
from ._arrow import Batches, Report, address_of, new_capsule, report_of
from ._dataset import Data, opened
from ._errors import InvalidArgumentError
from ._keywords import Options, Text
from ._library import Handle, call, create, text
from ._loader import Loader, Sampler
from ._model import Model
from ._tokenizer import Tokenizer


def _report(name: str, data: Data, options: Mapping[str, Any], *before: object, after: Sequence[object] = ()) -> Report:
    dataset, own = opened(data, options)
    return report_of(create("report", name, dataset, *before, own, *after, cancel=own.cancel))


def _batches(name: str, data: Data, options: Mapping[str, Any], *before: object) -> Batches:
    (dataset, own), capsule = opened(data, options), new_capsule("arrow_array_stream")
    report = create("report", name, dataset, *before, own, address_of(capsule), cancel=own.cancel)
    return Batches(capsule, report, own.cancel)


def _split(options: Mapping[str, Any], key: str) -> tuple[Mapping[str, Any], Handle | None]:
    """An option that names a tokenizer or a model may also hold an open one."""
    given = options.get(key)
    if not isinstance(given, Tokenizer | Model):
        return options, None
    if isinstance(given, Tokenizer) != (key == "tokenizer"):
        raise InvalidArgumentError(f"option {key} does not take a {type(given).__name__}")
    return {**options, key: None}, given._handle


def info(data: Data, **options: Unpack[keywords.InfoOptions]) -> Report:
    """The schema and the size. With `output`, saves the plan."""
    return _report("info", data, options)


def tasks(data: Data, count: int, **options: Unpack[keywords.TasksOptions]) -> Batches:
    """The `rows`, `bytes` and `files` of each of `count` tasks."""
    if not 0 <= count < 2**32:
        raise InvalidArgumentError(f"there cannot be {count} tasks")
    (dataset, own), capsule = opened(data, options), new_capsule("arrow_array_stream")
    call("tasks", dataset, c.c_uint32(count), own, address_of(capsule), cancel=own.cancel)
    return Batches(capsule, Handle("report"), own.cancel)


def scan(data: Data, **options: Unpack[keywords.ScanOptions]) -> Batches:
    """The rows in file order. With `output` they are written there, and only the report is left."""
    return _batches("scan", data, options)


def take(data: Data, row_ids: Iterable[int], **options: Unpack[keywords.TakeOptions]) -> Batches:
    """The rows with these ids, in that order. -1, which faiss gives for no result, is a row of nulls."""
    ids = array("Q", (2**64 - 1 if own == -1 else own for own in row_ids))
    return _batches("take", data, options, c.c_void_p(ids.buffer_info()[0]), c.c_size_t(len(ids)))


def stats(data: Data, **options: Unpack[keywords.StatsOptions]) -> Report:
    """Counts and quantiles, for the whole and for each value of `group_by`."""
    others, tokenizer = _split(options, "tokenizer")
    dataset, own = opened(data, others, kept=["columns"])
    return report_of(create("report", "stats", dataset, tokenizer, own, cancel=own.cancel))


def sample(data: Data, **options: Unpack[keywords.SampleOptions]) -> Report:
    """Writes nested subsets."""
    return _report("sample", data, *_split(options, "tokenizer"))


def pack(data: Data, **options: Unpack[keywords.PackOptions]) -> Report:
    """Tokenizes documents into shards."""
    return _report("pack", data, *_split(options, "tokenizer"))


def verify(uri: Text, **options: Unpack[keywords.VerifyOptions]) -> Report:
    """Checks a pack against its manifest."""
    own = Options(options)
    return report_of(create("report", "verify", text(uri), own, cancel=own.cancel))


def show(uri: Text, **options: Unpack[keywords.ShowOptions]) -> Report:
    """Decodes documents of a pack into the report's `samples`."""
    own = Options(options)
    return report_of(create("report", "show", text(uri), own, cancel=own.cancel))


def mark(uri: Text, **options: Unpack[keywords.MarkOptions]) -> Report:
    """Marks a folder as unfinished while others write its parts. `finished=True` takes the mark away."""
    own = Options(options)
    return report_of(create("report", "mark", text(uri), own, cancel=own.cancel))


def load(
    data: Data | Sequence[Data],
    sampler: Sampler | None = None,
    *,
    group: Any = None,
    **options: Unpack[keywords.LoadOptions],
) -> Loader:
    """One rank's batches."""
    return Loader(data, sampler, group=group, **options)


def cluster(data: Data, **options: Unpack[keywords.ClusterOptions]) -> Model:
    """Trains centroids, and with `subvectors` a codebook."""
    model = Handle("model")
    return Model._of(model, _report("cluster", data, *_split(options, "init"), after=[c.byref(model)]))


def assign(data: Data, **options: Unpack[keywords.AssignOptions]) -> Batches:
    """Each valid row's partition, distance and code, delivered as by `scan`."""
    return _batches("assign", data, *_split(options, "model"))


def index(codes: Data, **options: Unpack[keywords.IndexOptions]) -> Report:
    """Writes what `assign` gave as a faiss `IndexIVFPQ`."""
    return _report("index", codes, *_split(options, "model"))


def dedup(data: Data, **options: Unpack[keywords.DedupOptions]) -> Batches:
    """The rows that are no duplicates, or with `scores` every row and its score, delivered as by `scan`."""
    return _batches("dedup", data, *_split(options, "model"))
