"""One rank's batches for a training loop."""

import ctypes as c
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Unpack

from ._arrow import Array, Closing, Report, Schema, address_of, report_of
from ._dataset import Data, opened
from ._exit import close_at_exit, close_loader
from ._library import Handle, call, callback, checked, create, lib, text
from ._tensor import Tensor
from .options import LoadOptions

Sampler = Callable[[int], Iterable[int]]


class Batch:
    """One step's rows. `batch["name"]` is a tensor, and `pyarrow.record_batch(batch)` has all columns."""

    # Else Python would try `batch[0]`, `batch[1]` and so on.
    __iter__ = None

    def __init__(self, handle: Handle) -> None:
        self._handle = checked(handle, "batch")

    @property
    def step(self) -> int:
        return int(lib.stook_batch_step(self._handle))

    def __len__(self) -> int:
        return int(lib.stook_batch_rows(self._handle))

    def __getitem__(self, name: str) -> Tensor:
        return Tensor("batch_tensor", self._handle, name)

    def fill(self, name: str, buffer: Any) -> int:
        """Writes that tensor to the start of a writable buffer, such as a numpy array. Returns its bytes."""
        room, written = memoryview(buffer).cast("B"), c.c_size_t()
        start = (c.c_char * len(room)).from_buffer(room)
        call("batch_fill", self._handle, text(name), start, c.c_size_t(len(room)), c.byref(written))
        return written.value

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        out = Array()
        call("batch_arrow", self._handle, address_of(out._array), address_of(out._schema))
        return out.__arrow_c_array__()


@callback("glue_sample", c.c_uint64, c.POINTER(c.c_void_p), c.POINTER(c.c_size_t))
def _sample(own: list[Any], epoch: int, row_ids: Any, count: Any) -> None:
    own[1] = array("Q", own[0](epoch))
    row_ids[0], count[0] = own[1].buffer_info()


class Loader(Closing):
    """Iterating goes to the end of an epoch. Calls from several threads take turns."""

    def __init__(
        self, data: Data | Sequence[Data], sampler: Sampler | None = None, **options: Unpack[LoadOptions]
    ) -> None:
        """With `weights`, `data` is a list of datasets. `sampler` gives an epoch's row ids, for all ranks together."""
        sources: Any = data if options.get("weights") and isinstance(data, list | tuple) else [data]
        handles, all_options = zip(*(opened(source, options) for source in sources), strict=True)
        datasets, self._cancel = (c.c_void_p * len(handles))(*handles), all_options[0].cancel
        self._handle = create(
            "loader", "loader_open", datasets, c.c_size_t(len(handles)), all_options[0], cancel=self._cancel
        )
        close_at_exit(self._handle)
        if sampler is not None:
            call("loader_set_sampler", self._handle, *_sample.bound([sampler, None]))

    def __iter__(self) -> Iterator[Batch]:
        while (handle := create("batch", "loader_next", self._handle, cancel=self._cancel)).value:
            yield Batch(handle)

    def steps(self) -> int:
        """The batches that this rank has left in the epoch."""
        call("loader_steps", self._handle, c.byref(count := c.c_uint64()))
        return count.value

    def state(self) -> str:
        """Small JSON, the same on every rank."""
        handle = self._handle
        state = c.c_char_p()
        call("loader_state", handle, c.byref(state))
        return (state.value or b"").decode()

    def restore(self, state: str) -> None:
        call("loader_restore", self._handle, text(state))

    def set_epoch(self, epoch: int) -> None:
        call("loader_set_epoch", self._handle, c.c_uint64(epoch))

    @property
    def schema(self) -> Schema:
        return Schema(lambda out: call("loader_schema", self._handle, out))

    @property
    def report(self) -> Report:
        return report_of(create("report", "loader_report", self._handle))

    def close(self) -> None:
        """Stops the work. An iteration on another thread raises."""
        close_loader(self._handle)
