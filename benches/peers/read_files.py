"""Prints the rows that a peer reads, and its seconds: read_files.py PEER FOLDER FILTER [IO_THREADS]"""

import os
import sys
import time
from collections.abc import Callable


def with_polars(folder: str, condition: str) -> Callable[[], int]:
    import polars

    def read() -> int:
        frame = polars.scan_parquet(f"{folder}/**/*.parquet")
        frame = frame.filter(polars.sql_expr(condition)) if condition else frame
        rows: list[int] = []
        # Its fastest way: `collect` is slower, since it holds every row.
        frame.sink_batches(lambda batch: rows.append(len(batch)))
        return sum(rows)

    return read


def with_duckdb(folder: str, condition: str) -> Callable[[], int]:
    import duckdb
    import pyarrow

    def read() -> int:
        rows = duckdb.sql(f"FROM '{folder}/**/*.parquet' WHERE {condition or 'true'}")
        return sum(len(batch) for batch in pyarrow.RecordBatchReader.from_stream(rows))

    return read


def with_pyarrow(folder: str, condition: str, is_info: bool = False) -> Callable[[], int]:
    import pyarrow.dataset
    import pyarrow.fs

    pyarrow.set_io_thread_count(int(sys.argv[4]) if len(sys.argv) > 4 else pyarrow.io_thread_count())
    is_remote = folder.startswith("s3://")
    files = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"]) if is_remote else None
    passes = pyarrow.dataset.field(condition.split()[0]) > int(condition.split()[2]) if condition else None

    def read() -> int:
        dataset = pyarrow.dataset.dataset(folder.removeprefix("s3://"), filesystem=files)
        if is_info:
            return int(dataset.count_rows(fragment_readahead=pyarrow.io_thread_count()))
        return sum(len(batch) for batch in dataset.to_batches(filter=passes))

    return read


def main(peer: str, folder: str, condition: str) -> None:
    peers = {"Polars": with_polars, "DuckDB": with_duckdb}
    read = peers[peer](folder, condition) if peer in peers else with_pyarrow(folder, condition, peer == "pyarrow-info")
    start = time.perf_counter()
    print(read(), time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:4])
