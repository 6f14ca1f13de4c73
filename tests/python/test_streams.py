"""Files that are read from start to end: their compressions, their lines, and their byte order."""

import bz2
import gzip
import io
import lzma
import random
import struct

import capi
import datasets
import pyarrow as pa
import pytest
import zstandard
from support import fails, json_lines, numbered, parse_lines, rows, run, stook, write, write_parquet

TEXTS = [f"text {n} é" for n in range(2000)]
ROWS = [{"text": text} for text in TEXTS]
CODECS = {"xz": lzma, "bz2": bz2}


@pytest.mark.parametrize("ending", CODECS)
def test_xz_and_bzip2(ending, tmp_path):
    compress = CODECS[ending].compress
    streams = compress(json_lines(TEXTS[:700])) + compress(b"") + compress(json_lines(TEXTS[700:]))
    assert rows(write(tmp_path / f"in/a.jsonl.{ending}", streams)) == rows(tmp_path / "in") == ROWS
    assert rows("-", process={"input": streams}) == ROWS
    assert rows(write(tmp_path / f"a.csv.{ending}", compress("\n".join(["text", *TEXTS]).encode()))) == ROWS
    assert rows(write(tmp_path / f"a.txt.{ending}", compress(b"one")), columns="text") == [{"text": "one"}]
    assert "truncated" in fails("scan", write(tmp_path / f"cut.jsonl.{ending}", streams[:-9]))


def test_text_that_starts_like_bzip2(tmp_path):
    assert rows(write(tmp_path / "a.txt", "BZh9 is a word"), columns="text") == [{"text": "BZh9 is a word"}]


@pytest.mark.parametrize(("ending", "name"), [("xz", "xz"), ("bz2", "bzip2")])
def test_writing_xz_and_bzip2(ending, name, tmp_path):
    table = numbered(25_000)
    source = write_parquet(tmp_path / "a.parquet", table)
    stook("scan", source, output=(path := tmp_path / f"a.jsonl.{ending}"))
    assert parse_lines(CODECS[ending].decompress(path.read_bytes())) == table.to_pylist()
    stook("scan", source, output=tmp_path / "out", output_format="csv", compression=name, limit=9)
    assert rows(next((tmp_path / "out").glob(f"*.csv.{ending}"))) == table[:9].to_pylist()
    assert "compression" in fails("scan", source, output=tmp_path / f"a.parquet.{ending}", code=2)


@pytest.mark.parametrize("name", ["posts_2020-01.zst", "posts", "posts.2020-01.zst", "posts.log"])
def test_json_lines_under_any_name(name, tmp_path):
    content = zstandard.compress(json_lines(TEXTS)) if name.endswith("zst") else json_lines(TEXTS)
    assert rows(write(tmp_path / "in" / name, content)) == ROWS
    done = run("scan", tmp_path / "in")
    assert parse_lines(done.stdout) == ROWS if name.endswith("zst") else b"format" in done.stderr


def test_documents_stay_documents(tmp_path):
    for name, text in {"a.ipynb": '{"cells": []}\n', "a.c": "{\n}\n", "README": "[a link](b)\n"}.items():
        assert rows(write(tmp_path / name, text), columns="text") == [{"text": text}]
    assert b"format" in run("scan", write(tmp_path / "table.gz", gzip.compress(b"a,b\n1,2\n"))).stderr


@pytest.mark.parametrize("ends", [["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
def test_lines_are_those_of_datasets(ends, tmp_path):
    rng = random.Random(len(ends))
    line = lambda: rng.choice(["", " ", "é\u2028\f", '"', "word " * rng.choice([1, 9, 3000])])  # noqa: E731
    text = "".join(line() + rng.choice(ends) for _ in range(1500)) + rng.choice(["", "last"])
    path = write(tmp_path / "a.txt", text)
    expected = list(datasets.Dataset.from_text(str(path), cache_dir=str(tmp_path / "cache")))
    assert rows(path, format="lines") == expected
    assert [row for task in range(3) for row in rows(path, format="lines", task=f"{task}/3")] == expected
    assert rows("-", format="lines", process={"input": gzip.compress(text.encode())}) == expected
    assert capi.take(capi.open_dataset(path, format="lines"), [1400, 2]).to_pylist() == [expected[1400], expected[2]]


def test_a_line_that_is_not_utf8(tmp_path):
    path = write(tmp_path / "a.txt", b"good\n" * 9000 + b"\xe9\nlast\n")
    assert "line 9001 is not UTF-8" in fails("scan", path, format="lines")
    found = rows(path, format="lines", on_error="skip", with_row_id=True)
    assert len(found) == 9001 and found[-1] == {"text": "last", "_rowid": 9001}


def test_the_subsampling_script_takes_a_line_for_a_row(tmp_path):
    path = write(tmp_path / "a.txt", "".join(text + "\n" for text in TEXTS[:10]))
    (subset,) = stook("sample", name="text", data_files=path, ratios=0.5, output=tmp_path / "out")["subsets"]
    found = rows(subset["path"])
    assert len(found) == 5 and all(row in ROWS for row in found)


def test_big_endian_arrow_is_refused(tmp_path):
    with pa.ipc.new_stream(sink := io.BytesIO(), pa.schema({"n": pa.int32()})) as writer:
        writer.write(pa.table({"n": pa.array([1 << 24], pa.int32())}))
    stream = bytearray(sink.getvalue())
    number = lambda kind, at: struct.unpack_from(kind, stream, at)[0]  # noqa: E731
    slot = lambda table, field: table - number("<i", table) + 4 + 2 * field  # noqa: E731
    message = 8 + number("<I", 8)
    header = message + number("<H", slot(message, 2))
    schema = header + number("<I", header)
    # The schema's first field is its byte order. This points it at a 1, which stands for big-endian.
    struct.pack_into("<H", stream, slot(schema, 0), stream.index(b"\1\0\0\0", schema) - schema)
    assert pa.ipc.open_stream(bytes(stream)).read_all()["n"].to_pylist() == [1]
    assert "big-endian" in fails("scan", write(tmp_path / "a.arrows", bytes(stream)))
