"""Work beyond one machine. The driver plans once, and each Ray task gets the plan and its part."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import pyarrow as pa
import ray
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata

import stook
from stook import options as keywords
from stook._dataset import OPENING
from stook._keywords import Text, absolute, progress_function
from stook._plan import Plan, for_other_nodes, is_row_wise

__all__ = ["Datasink", "Datasource", "assign", "dedup", "pack", "read", "scan"]

Inputs = Text | Sequence[Text] | stook.Dataset
RETRIES = 3
# What a job on Ray passes on to the tasks that prepare its chain.
MEANS = ("threads", "memory", "temp_dir", "storage", "on_error", "overwrite", "progress")


def _threads(options: Mapping[str, Any]) -> dict[str, int]:
    return {"threads": options.get("threads") or 1}


def _read(plan: "ray.ObjectRef[Plan]", task: tuple[int, int]) -> Iterator[Any]:
    own = ray.get(plan)
    for batch in stook.scan(own.open(), task=task, **own.options | _threads(own.options)):
        yield pa.table(pa.record_batch(batch))


class Datasource(ray.data.Datasource):  # type: ignore[misc]
    def __init__(self, data: Inputs, **options: Unpack[keywords.DatasetOptions]) -> None:
        super().__init__()
        self._plan = Plan.of(data, options, estimate=True)

    def get_name(self) -> str:
        return "Stook"

    def estimate_inmemory_data_size(self) -> int:
        return int(self._plan.report["memory_bytes"])

    def get_read_tasks(self, parallelism: int, *_: object, **__: object) -> list[Any]:
        dataset, plan = self._plan.open(), ray.put(self._plan)
        schema, row_bytes = (
            pa.schema(dataset.schema),
            self.estimate_inmemory_data_size() / max(1, self._plan.report["rows"]),
        )
        tasks = []
        for number, own in enumerate(pa.table(stook.tasks(dataset, parallelism)).to_pylist()):
            if own["rows"]:
                size = int(own["rows"] * row_bytes)
                metadata = BlockMetadata(
                    num_rows=own["rows"], size_bytes=size, input_files=own["files"], exec_stats=None
                )
                tasks.append(ray.data.ReadTask(partial(_read, plan, (number, parallelism)), metadata, schema))
        return tasks


def read(data: Inputs, **options: Unpack[keywords.DatasetOptions]) -> Any:
    """A Ray dataset."""
    return ray.data.read_datasource(Datasource(data, **options))


class Datasink(ray.data.Datasink):  # type: ignore[misc]
    """Writes a file for each of Ray's tasks. The folder is marked as unfinished until the last is there."""

    def __init__(self, output: Text, /, **options: Unpack[keywords.ScanOptions]) -> None:
        self._output, self._options = absolute(output).rstrip("/"), options
        self._access: Any = {"storage": options.get("storage"), "progress": False}
        if split := sorted({"partition_by", "file_size", "task"} & options.keys()):
            raise stook.InvalidArgumentError(f"the datasink has no option {split[0]} (stook.ray.scan has)")

    def on_write_start(self, *_: object, **__: object) -> None:
        overwrite = self._options.get("overwrite")
        if not overwrite and self._holds_data():
            raise stook.AlreadyExistsError(f"{self._output} holds data already (choose another folder, or overwrite)")
        stook.mark(self._output, overwrite=overwrite, **self._access)

    def _holds_data(self) -> bool:
        try:
            with contextlib.suppress(stook.InvalidDataError):
                stook.Dataset(self._output, **self._access)
        except stook.NotFoundError:
            return False
        return True

    def on_write_complete(self, *_: object, **__: object) -> None:
        # Without a block to write, Ray may never have called on_write_start.
        with contextlib.suppress(stook.NotFoundError):
            stook.mark(self._output, finished=True, **self._access)

    def write(self, blocks: Iterable[Any], ctx: Any) -> None:
        tables = [table for block in blocks if len(table := BlockAccessor.for_block(block).to_arrow())]
        if tables:
            kind, packing = self._options.get("output_format") or "parquet", self._options.get("compression") or ""
            ending = {"gzip": ".gz", "zstd": ".zst"}.get(packing, "") if kind in ("jsonl", "csv", "tsv") else ""
            options: Any = {**self._options, **_threads(self._options), "progress": False, "overwrite": True}
            rows = pa.concat_tables(tables, promote_options="permissive")
            stook.scan(rows, **options | {"output": f"{self._output}/part-{ctx.task_idx:06}.{kind}{ending}"})


def _run_task(job: Callable[..., Any], plan: Plan, task: tuple[int, int], options: Mapping[str, Any]) -> stook.Report:
    done = job(plan.open(), task=task, **options)
    return dict(getattr(done, "report", done))


def _run(job: Callable[..., Any], data: Inputs, tasks: int | None, options: Mapping[str, Any]) -> list[stook.Report]:
    _need(options, "output")
    return _run_tasks(job, ray.put(_prepare(data, tasks, options)), tasks, options)


def _prepare(data: Inputs, tasks: int | None, options: Mapping[str, Any]) -> Plan:
    """Leaves to the tasks all that they can do of a chain. The driver runs the rest."""
    if not isinstance(data, stook.Dataset) or not data._made_by:
        return Plan.of(data, options)
    before, step = data._made_by
    plan = _prepare(before, tasks, options)
    if is_row_wise(step):
        return plan.then(step)
    if step.name == "dedup" and step.options.get("index"):
        means = {key: value for key, value in options.items() if key in MEANS}
        own = {**data._common, **means, **step.options}
        return plan.saved_by(lambda output: _dedup(plan, tasks, own | {"output": output}))
    return Plan.of(plan.open().then(step.name, **step.options), options)


def _need(options: Mapping[str, Any], key: str) -> None:
    if not options.get(key):
        raise stook.InvalidArgumentError(f"a job on Ray needs the option {key}, at a place that every node reaches")


def _run_tasks(
    job: Callable[..., Any], plan: "ray.ObjectRef[Plan]", tasks: int | None, options: Mapping[str, Any]
) -> list[stook.Report]:
    tell = progress_function(options.get("progress"))
    own = for_other_nodes({key: value for key, value in options.items() if key not in OPENING}) | _threads(options)
    count = tasks or max(1, int(ray.cluster_resources()["CPU"]) // own["threads"])
    gpus = int(str(options.get("device")).startswith("cuda"))
    remote = ray.remote(
        num_cpus=own["threads"], num_gpus=gpus, max_retries=RETRIES, retry_exceptions=[stook.NetworkError]
    )
    function = remote(_run_task)
    pending = results = [function.remote(job, plan, (number, count), own) for number in range(count)]
    try:
        while pending:
            done, pending = ray.wait(pending)
            ray.get(done)
            if tell:
                tell(stook.Progress(options.get("stage", job.__name__), "tasks", count - len(pending), count, None))
    finally:
        for task in pending:
            ray.cancel(task)
    return list(ray.get(results))


def scan(data: Inputs, tasks: int | None = None, **options: Unpack[keywords.ScanOptions]) -> list[stook.Report]:
    """Each task's report. There is a task for each `threads` CPUs, unless `tasks` says."""
    return _run(stook.scan, data, tasks, options)


def pack(data: Inputs, tasks: int | None = None, **options: Unpack[keywords.PackOptions]) -> list[stook.Report]:
    """As `scan`. Every node must reach the tokenizer."""
    return _run(stook.pack, data, tasks, options)


def assign(data: Inputs, tasks: int | None = None, **options: Unpack[keywords.AssignOptions]) -> list[stook.Report]:
    """As `scan`. Every node must reach the model's folder."""
    return _run(stook.assign, data, tasks, options)


def dedup(data: Inputs, tasks: int | None = None, **options: Unpack[keywords.DedupOptions]) -> stook.Report:
    """Finds equal or near texts, and saves the rows that stay as the plan `output`, which any job reads.

    The tasks sign and then match, in the folder `index`, and the driver joins their pairs.
    """
    _need(options, "index")
    if not str(options.get("output")).lower().endswith(".json"):
        raise stook.InvalidArgumentError("dedup on Ray needs the option output, a .json file for the plan")
    return _dedup(_prepare(data, tasks, options), tasks, options)


def _dedup(plan: Plan, tasks: int | None, options: Mapping[str, Any]) -> stook.Report:
    shared = ray.put(plan)
    for_tasks = {key: value for key, value in options.items() if key not in ("output", "report")}
    for stage in ("sign", "match"):
        _run_tasks(stook.dedup, shared, tasks, for_tasks | {"stage": stage})
    for_join: Any = {key: value for key, value in options.items() if key not in OPENING}
    return dict(stook.dedup(plan.open(), **for_join | {"stage": "join"}).report)
