"""`partition_by` stays within `memory`, however many rows there are."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support import stook

# A child's peak starts at its parent's size, so a small process starts the job. It notes the peak in KiB.
PEAK = """
import pathlib, resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
pathlib.Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""


def test_ten_million_rows(tmp_path):
    schema = pa.schema({"id": pa.int64(), "text": pa.string(), "k": pa.int64()})
    texts = pa.repeat("a row of some forty bytes, as titles are", 500_000)
    with pq.ParquetWriter(tmp_path / "in.parquet", schema) as writer:
        for start in range(0, 10_000_000, len(texts)):
            ids = np.arange(start, start + len(texts))
            writer.write(pa.table([ids, texts, ids % 50], schema))
    measured = {"launcher": [sys.executable, "-c", PEAK, tmp_path / "peak"]}
    options = {"partition_by": "k", "memory": "256MiB", "threads": 2, "process": measured}
    assert stook("scan", tmp_path / "in.parquet", output=tmp_path / "out", **options)["rows"] == 10_000_000
    assert int((tmp_path / "peak").read_text()) < 400 << 10
