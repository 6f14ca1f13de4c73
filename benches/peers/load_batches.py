"""Prints the rows that a peer loads, and its seconds: load_batches.py PEER INPUT [SAMPLER]"""

import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np


def with_datasets(folder: str) -> Iterator[Any]:
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    yield
    stream = datasets.load_dataset("parquet", data_files=f"{folder}/*.parquet", split="train", streaming=True)
    for batch in stream.shuffle(seed=0, buffer_size=50_000).with_format("numpy").iter(256):
        yield batch["vector"]


def with_lance(folder: str, sampler: str) -> Iterator[Any]:
    import lance.sampler

    yield
    ranks = {} if sampler == "FullScanSampler" else {"rank": 0, "world_size": 1}
    for batch in getattr(lance.sampler, sampler)(**ranks)(lance.dataset(folder), batch_size=256):
        yield batch["vector"].values.to_numpy().reshape(len(batch), -1)


def with_numpy(path: str) -> Iterator[Any]:
    yield
    ids = np.asarray(np.memmap(path, np.uint16, "r"))
    rows = ids[: len(ids) // 2049 * 2049].reshape(-1, 2049)
    order = np.random.default_rng(0).permutation(len(rows))
    for start in range(0, len(rows), 32):
        yield rows[order[start : start + 32]].astype(np.int64)


def main(peer: str, *arguments: str) -> None:
    batches = globals()[f"with_{peer}"](*arguments)
    # The imports end at the first yield.
    next(batches)
    start = time.perf_counter()
    print(sum(map(len, batches)), time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
