"""`scan` and `info` beside Polars, DuckDB and pyarrow. Each program times itself, after its imports."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow.fs
import pyarrow.parquet as pq
import s3_server
from harness import BUILD, ROOT, Command, Table, peer, race

SCANS = {
    "`code`": ("code", ""),
    "`code` with `size > 50000`": ("code", "size > 50000"),
    "`embeddings`": ("embeddings", ""),
}
DELAY_SECONDS = 0.03


def build_consumer(work: Path) -> Path:
    flags = [
        "-O2",
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT}/include",
        f"-L{BUILD}",
        f"-Wl,-rpath,{BUILD}",
    ]
    subprocess.run(["c++", ROOT / "benches/read.cpp", *flags, "-lstook", "-o", work / "read"], check=True)
    return work / "read"


def compare(work: str, commands: dict[str, Command], table: Table) -> None:
    runs = race(commands, is_self_timed=True)
    if len(rows := {run.printed.split()[0] for run in runs.values()}) > 1:
        sys.exit(f"{work}: the row counts differ: {rows}")
    table.compare(work, runs, 1)


def local(corpora: Path, work: Path, table: Table) -> None:
    consumer = build_consumer(work)
    for name, (corpus, condition) in SCANS.items():
        peers = {
            other: peer("read_files.py", other, corpora / corpus, condition)
            for other in ["Polars", "DuckDB", "pyarrow"]
        }
        compare(f"scan {name}", {"stook": [consumer, "scan", corpora / corpus, condition], **peers}, table)


def remote(corpora: Path, work: Path, table: Table) -> None:
    consumer = build_consumer(work)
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
            compare(f"{name}, S3 + 30 ms", {"stook": [consumer, job, url, ""], **commands}, table)
