"""A dataset in a form that travels to other processes, so that they need no folder in common for it."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ._arrow import Report
from ._dataset import OPENING, Data, Dataset, Step
from ._jobs import info
from ._keywords import absolute
from .options import DatasetOptions

PLACES = ("output", "model", "tokenizer", "chat_template", "index", "against", "blocklist", "rejected")
HOOKS = ("progress", "cancel")


def is_row_wise(step: Step) -> bool:
    """Whether a task can run it on its own rows, without anybody having seen them all."""
    if step.options.get("rejected") or (step.name == "decontaminate" and step.options.get("scores")):
        return False
    return step.name in ("select", "clean", "classify", "decontaminate", "assign")


def for_other_nodes(options: Mapping[str, Any]) -> dict[str, Any]:
    """A worker has another working directory, and cannot call the driver's functions."""
    places = {key: _from_anywhere(options[key]) for key in PLACES if options.get(key) not in (None, "bytes")}
    return {key: value for key, value in options.items() if key not in HOOKS} | places | {"progress": False}


def _from_anywhere(place: Any) -> Any:
    if isinstance(place, list | tuple):
        return [absolute(own) for own in place]
    return absolute(place) if isinstance(place, str | os.PathLike) else place


@dataclass(frozen=True)
class Plan:
    options: Mapping[str, Any]
    """For opening it."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    report: Report = field(default_factory=dict)
    """Of the job that saved the files."""
    steps: tuple[Step, ...] = ()
    """They come after those in the files, and each process runs them on its own rows."""

    @classmethod
    def of(cls, data: Data, options: Mapping[str, Any], estimate: bool = False) -> Self:
        """Runs whatever steps `data` has. `options` are a job's, and those of an open dataset go before them."""
        opening: Any = {key: own for key, own in options.items() if key in DatasetOptions.__annotations__}
        given = {key: own for key, own in opening.items() if key not in OPENING and own is not None}
        if isinstance(data, Dataset):
            # Its steps take their seed from it, and never from the job.
            given |= {"seed": None, **data._common}
        plan = cls(for_other_nodes(given))
        return plan.saved_by(lambda output: info(data, **opening, estimate=estimate, output=output))

    def saved_by(self, job: Callable[[str], Report]) -> Self:
        """The plan that a job saves, to be opened as this one is."""
        with tempfile.TemporaryDirectory() as folder:
            report = job(f"{folder}/plan.json")
            # A plan with steps has its selections beside it.
            files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return replace(self, files=files, report=report, steps=())

    def then(self, step: Step) -> Self:
        return replace(self, steps=(*self.steps, Step(step.name, for_other_nodes(step.options))))

    def open(self) -> Dataset:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).write_bytes(content)
            dataset = Dataset(f"{folder}/plan.json", **self.options)
        for name, options in self.steps:
            dataset = dataset.then(name, **options)
        return dataset
