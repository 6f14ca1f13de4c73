"""`stook.torch` beside Lance's dataset, and `stook.ray` beside Ray's own reader."""

import sys
from pathlib import Path

import lance
import pyarrow.parquet as pq
from harness import BUILD, Table, peer, race


def torch(corpora: Path, work: Path, table: Table) -> None:
    if not (BUILD / "libstook_lance.so").exists():
        sys.exit("this benchmark needs the Lance plugin (make lance)")
    source = corpora / "embeddings"
    lance.write_dataset(pq.read_table(source), work / "a.lance")
    ways = {
        "LanceDataset": ("lance", work / "a.lance"),
        "Parquet": ("stook", source),
        "Lance": ("stook", work / "a.lance"),
    }
    runs = race({name: peer("load_batches.py", "torch", *own) for name, own in ways.items()}, is_self_timed=True)
    if len({run.printed.split()[0] for run in runs.values()}) > 1:
        sys.exit("the row counts differ")
    for name in ("Parquet", "Lance"):
        pair = {"stook": runs[name], "LanceDataset": runs["LanceDataset"]}
        table.compare(f"`stook.torch.Dataset` on `embeddings`, from {name}", pair, 2)


def ray(corpora: Path, _: Path, table: Table) -> None:
    for corpus in ("code", "embeddings"):
        commands = {name: peer("load_batches.py", "ray", name, corpora / corpus) for name in ("stook", "read_parquet")}
        table.compare_rows(f"Ray Data, `{corpus}`", commands, 1)
