"""A shard of some megabytes is written by a thread of its own, while the next one fills."""

import random
import shlex
import subprocess

import pytest
import stook
from support import command, pack, snapshot, write_parquet

SHARD_TOKENS = 3_000_000


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    rng = random.Random(1)
    texts = [rng.randbytes(rng.choice([1, 50, 2000, 100_000])).hex() for _ in range(200)]
    return write_parquet(tmp_path_factory.mktemp("large") / "a.parquet", texts, row_group_size=20)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"layout": "llmc", "holdout": 0.4},
        {"layout": "litgpt", "tail": "pad"},
        {"layout": "raw", "repeat": 1.5},
        {"shuffle": True, "memory": "8MiB"},
        {"packing": "best_fit", "seq_len": 1000},
    ],
    ids=str,
)
def test_the_bytes_are_those_of_one_thread(options, source, tmp_path):
    for threads in (1, 3):
        report = pack(source, tmp_path / str(threads), shard_tokens=SHARD_TOKENS, threads=threads, **options)
    assert snapshot(tmp_path / "1") == snapshot(tmp_path / "3")
    assert report["tokens"] > SHARD_TOKENS and stook.verify(tmp_path / "3/tokens")["tokens"] == report["tokens"]


@pytest.mark.parametrize("megabytes", [5, 11])
def test_a_disk_that_fills_under_that_thread(megabytes, source, tmp_path):
    words = command("pack", source, tokenizer="bytes", output="out", shard_tokens=SHARD_TOKENS, threads=3)
    script = f"mkdir out; mount -t tmpfs -o size={megabytes}m none out; {shlex.join(words)}; echo $?; cp -r out left"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.stdout == b"1\n" and b"No space left" in done.stderr and b"out/" in done.stderr, done.stderr
    pack(source, tmp_path / "left", shard_tokens=SHARD_TOKENS, resume=True)
    pack(source, tmp_path / "whole", shard_tokens=SHARD_TOKENS)
    assert snapshot(tmp_path / "left") == snapshot(tmp_path / "whole")
