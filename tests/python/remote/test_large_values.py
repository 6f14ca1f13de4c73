"""Readers that take a file in their own order give the same rows from a store."""

import capi
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def test_long_pages(s3, key):
    rng = np.random.default_rng(0)
    table = pa.table({"id": range(240), "blob": [rng.bytes(120_000) for _ in range(240)]})
    pq.write_table(table, f"{key}/a.parquet", filesystem=s3.files, write_batch_size=120)
    assert capi.read(capi.open_dataset(f"s3://{key}/a.parquet", memory="1MiB")).equals(table)


def test_fortran_order(s3, key):
    values = np.random.default_rng(0).normal(size=(3000, 7))
    with s3.files.open_output_stream(f"{key}/a.npy") as file:
        np.save(file, np.asfortranarray(values))
    assert capi.read(f"s3://{key}/a.npy")["vector"].to_pylist() == values.tolist()
