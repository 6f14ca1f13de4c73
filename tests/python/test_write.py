"""What `scan` writes, read back by pyarrow, DuckDB and Python."""

import csv
import datetime as dt
import decimal
import gzip
import json
import math
import os
import signal
import subprocess
import time

import capi
import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from support import command, fails, json_lines, numbered, rows, run, snapshot, stook, write, write_parquet

RICH = pa.table(
    {
        "text": ['a"b\\,\n\t\x01é', "", None],
        "kind": pa.array(["x", None, "x"]).dictionary_encode(),
        "real": pa.array([0.1, math.inf, None], pa.float32()),
        "day": [dt.date(2024, 1, 31), None, None],
        "cost": [decimal.Decimal("1.50"), None, None],
        "nested": [{"a": [1, None], "b": "c"}, None, {"a": [], "b": None}],
        "bytes": [b"\0\xff", None, None],
    },
    metadata={"owner": "us"},
)


@pytest.fixture
def source(tmp_path):
    table = numbered(30_000)
    return write_parquet(
        tmp_path / "in.parquet", table.append_column("k", pa.array([n % 3 for n in range(30_000)])), row_group_size=7000
    )


@pytest.mark.parametrize(
    ("name", "compression", "read"),
    [
        *[("a.parquet", codec, pq.read_table) for codec in [None, "none", "gzip", "zstd", "lz4", "brotli"]],
        *[("a.arrow", codec, lambda path: pa.ipc.open_file(path).read_all()) for codec in [None, "zstd", "lz4"]],
        ("a.arrows", None, lambda path: pa.ipc.open_stream(path).read_all()),
        *[(f"a.jsonl{ending}", None, pyarrow.json.read_json) for ending in ["", ".gz", ".zst"]],
        *[(f"a.csv{ending}", None, pyarrow.csv.read_csv) for ending in ["", ".gz", ".zst"]],
    ],
)
def test_each_format(name, compression, read, source, tmp_path):
    options = {"compression": compression} if compression else {}
    report = stook("scan", source, output=tmp_path / "new" / name, **options)
    assert (report["rows"], report["bytes"]) == (30_000, (tmp_path / "new" / name).stat().st_size)
    assert os.listdir(tmp_path / "new") == [name]
    assert read(tmp_path / "new" / name).equals(pq.read_table(source)) and capi.read(tmp_path / "new" / name).equals(
        pq.read_table(source)
    )
    piped = run("scan", source, output_format=name.split(".")[1], threads=5, memory="1MiB", **options).stdout
    assert name.count(".") > 1 or piped == (tmp_path / "new" / name).read_bytes()
    stook("scan", source, limit=0, output=tmp_path / name, **options)
    assert rows(tmp_path / name) == []


def test_types_in_each_format(tmp_path):
    def written(name):
        capi.scan(capi.from_arrow(RICH.to_reader(2)), output=tmp_path / name)
        return tmp_path / name

    assert pq.read_table(written("a.parquet")).to_pylist() == RICH.to_pylist()
    assert pq.read_schema(tmp_path / "a.parquet").metadata[b"owner"] == b"us"
    assert pa.ipc.open_file(written("a.arrow")).read_all().to_pylist() == RICH.to_pylist()
    lines = [json.loads(line) for line in written("a.jsonl").read_text().splitlines()]
    assert lines[0] == {**RICH.to_pylist()[0], "real": 0.1, "day": "2024-01-31", "cost": 1.5, "bytes": "00ff"}
    assert lines[1]["real"] == math.inf and lines[2]["text"] is None
    with written("a.tsv").open(newline="") as file:
        first = next(csv.DictReader(file, delimiter="\t"))
    assert first["text"] == RICH["text"][0].as_py() and json.loads(first["nested"]) == lines[0]["nested"]
    assert capi.read(written("a.csv"))["text"].equals(RICH["text"])


def test_json_of_mixed_types_stays_json(tmp_path):
    mixed = [{"v": 1}, {"v": "a"}, {"v": [True]}]
    assert rows(write(tmp_path / "a.json", json.dumps(mixed, indent=1))) == mixed


def test_partition_by(tmp_path):
    keys = ["a/b", "..", "é =%", "", None, "__HIVE_DEFAULT_PARTITION__", *(f"key{n}" for n in range(100))]
    table = numbered(5000).append_column("k", pa.array([keys[n % len(keys)] for n in range(5000)]))
    source = write_parquet(tmp_path / "in.parquet", table, row_group_size=100)
    assert stook("scan", source, output=tmp_path / "out", partition_by="k")["files"] == len(keys)
    assert capi.read(tmp_path / "out").sort_by("id").equals(table)
    theirs = pyarrow.dataset.dataset(tmp_path / "out", partitioning="hive").to_table().sort_by("id")
    assert theirs["k"].to_pylist()[:5] == keys[:5] and theirs["id"].equals(table["id"])
    assert duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/out/*/*.parquet' WHERE k = 'a/b'").fetchall() == [(48,)]
    for wrong in ["nope", "id,text,k", "k,k"]:
        assert "partition_by" in fails("scan", source, output=tmp_path / "other", partition_by=wrong, code=2)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_file_size(kind, source, tmp_path):
    stook("scan", source, output=tmp_path / "out", output_format=kind, file_size="100KB")
    sizes = [path.stat().st_size for path in sorted(tmp_path.glob("out/part-*"))]
    assert len(sizes) > 2 and all(70_000 < size < 115_000 for size in sizes[:-1])
    assert capi.read(tmp_path / "out").equals(pq.read_table(source))


def test_existing_output(source, tmp_path):
    out = tmp_path / "out"
    stook("scan", source, output=out, partition_by="k")
    write(out / "notes.txt", "mine")
    before = snapshot(out)
    assert "overwrite" in fails("scan", source, output=out) and snapshot(out) == before
    stook("scan", source, output=out, overwrite=True, output_format="jsonl", compression="gzip")
    assert sorted(os.listdir(out)) == ["_manifest.scan.json", "notes.txt", "part-00000.jsonl.gz"]
    assert len(gzip.decompress((out / "part-00000.jsonl.gz").read_bytes()).splitlines()) == 30_000
    for input, output in [(source, source), (out, out), (out, out / "a.csv"), (f"{out}/*.gz", out)]:
        assert "land on the input" in fails("scan", input, output=output, overwrite=True, code=2)
    assert "overwrite" in fails("scan", out, output=source)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"output": "a.xyz"}, "output_format"),
        ({"output": "a.csv", "output_format": "parquet"}, "another format"),
        ({"output": "a.csv", "compression": "snappy"}, "takes"),
        ({"output": "a.parquet.gz"}, "does not end in"),
        ({"partition_by": "k"}, "needs the option output"),
    ],
)
def test_wrong_options(options, cause, source, tmp_path):
    assert cause in fails("scan", source, code=2, process={"cwd": tmp_path}, **options)
    assert os.listdir(tmp_path) == ["in.parquet"]


def test_tasks_write_one_dataset(source, tmp_path):
    out = tmp_path / "out"
    for index in range(7):
        assert index == 0 or "have not run" in fails("scan", out)
        stook("scan", source, output=out, task=f"{index}/7")
    before = snapshot(out)
    stook("scan", source, output=out, task="1/7")
    assert snapshot(out) == before and capi.read(out).equals(pq.read_table(source))
    assert "overwrite" in fails("scan", source, output=out, task="1/7", limit=5)
    stook("scan", source, output=out, task="1/7", limit=5, overwrite=True)
    assert "unlike" in fails("scan", out)
    assert "overwrite" in fails("scan", source, output=out, task="0/2")
    for index in range(2):
        stook("scan", source, output=out, task=f"{index}/2", overwrite=True)
    assert capi.read(out).equals(pq.read_table(source))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_job_leaves_no_dataset(stop, source, tmp_path):
    out = tmp_path / "out"
    words = command("scan", "-", output=out, file_size="100KB", output_format="jsonl", infer_bytes="1KiB")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write(json_lines(["x" * 1000] * 20_000))
        while not list(out.glob("part-*")):
            assert process.poll() is None
            time.sleep(0.01)
        assert "another job" in fails("scan", source, output=out, overwrite=True)
        process.send_signal(stop)
        process.wait(10)
    assert "was stopped" in fails("scan", out)
    assert all(path.read_bytes().endswith(b'x"}\n') for path in out.glob("part-*"))
    stook("scan", source, output=out, overwrite=True)
    assert sorted(os.listdir(out)) == ["_manifest.scan.json", "part-00000.parquet"]
