"""`scan` and `info` beside Polars, DuckDB and pyarrow. Each program times itself, after its imports."""

import os
from pathlib import Path

import pyarrow.fs
import pyarrow.parquet as pq
import s3_server
from harness import Table, compiled, peer

SCANS = {
    "`code`": ("code", "", 1),
    "`code` with `size > 50000`": ("code", "size > 50000", 1),
    "`embeddings`": ("embeddings", "", 1.5),
}
DELAY_SECONDS = 0.03


def local(corpora: Path, work: Path, table: Table) -> None:
    consumer = compiled("read.cpp", work)
    for name, (corpus, condition, target) in SCANS.items():
        peers = {
            other: peer("read_files.py", other, corpora / corpus, condition)
            for other in ["Polars", "DuckDB", "pyarrow"]
        }
        table.compare_rows(f"scan {name}", {"stook": [consumer, "scan", corpora / corpus, condition], **peers}, target)


def remote(corpora: Path, work: Path, table: Table) -> None:
    consumer = compiled("read.cpp", work)
    with s3_server.running(work) as s3:
        os.environ.update(s3.environment())
        pyarrow.fs.copy_files(str(corpora / "code"), f"{s3_server.BUCKET}/code", destination_filesystem=s3.files)
        prose = pq.read_table(corpora / "prose")
        for number in range(1000):
            part = prose.slice(number * 16, 16)
            pq.write_table(part, f"{s3_server.BUCKET}/many/{number:04}.parquet", filesystem=s3.files)
        s3.proxy.delay = DELAY_SECONDS
        for name, job, other, folder in [
            ("info on 1,000 files", "info", "pyarrow-info", "many"),
            ("scan `code`", "scan", "pyarrow", "code"),
        ]:
            url = f"s3://{s3_server.BUCKET}/{folder}"
            commands = {
                f"pyarrow ({threads} I/O threads)": peer("read_files.py", other, url, "", threads)
                for threads in (8, 64)
            }
            table.compare_rows(f"{name}, S3 + 30 ms", {"stook": [consumer, job, url, ""], **commands}, 1)
