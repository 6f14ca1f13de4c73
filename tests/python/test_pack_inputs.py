"""The inputs that `pack` reads, and what it says about bad ones."""

import gzip
import json
import random

import capi
import pyarrow as pa
import pytest
import zstandard
from layouts import sequences
from support import as_ids, json_lines, pack, pack_fails, write, write_parquet


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


SAVED = {
    "a.jsonl": lambda data: data,
    "A.JSONL": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n").rstrip(),
    "utf16.jsonl": lambda data: data.decode().encode("utf-16"),
    "a.jsonl.gz": lambda data: gzip.compress(data[:5000]) + gzip.compress(data[5000:]),
    "a.json.zst": lambda data: zstandard.compress(data[:5000]) + zstandard.compress(data[5000:]),
    "misnamed.jsonl": gzip.compress,
    "array.json": lambda data: json.dumps([json.loads(line) for line in data.splitlines()], indent=2).encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_json_as_people_save_it(name, documents, tmp_path, out):
    texts = [*documents, "long " * 300_000, 'a "]}, \\', *documents[:50]]
    pack(write(tmp_path / name, SAVED[name](json_lines(texts))), out)
    assert sequences(out) == as_ids(texts)


def test_lines_of_any_length_are_read_once_whatever_the_block_boundaries(tmp_path):
    rng = random.Random(4)
    for round in range(25):
        texts = ["x" * rng.choice([1, 2, 3, 500, 4083, 4084, 9000]) for _ in range(rng.randint(1, 40))]
        if round % 2:
            texts = ["x" * (4096 // 2 ** rng.randint(0, 3) - 13)] * 8 * round
        pack(write(tmp_path / "in.jsonl", json_lines(texts)), tmp_path / f"{round}")
        assert sequences(tmp_path / f"{round}") == as_ids(texts)


@pytest.mark.parametrize(("name", "compress"), [("a.jsonl.gz", gzip.compress), ("a.jsonl.zst", zstandard.compress)])
def test_truncated_compression_is_an_error(name, compress, documents, tmp_path, out):
    whole = compress(json_lines(documents))
    for length in [len(whole) - 1, len(whole) // 2, 6]:
        message = pack_fails(write(tmp_path / name, whole[:length]), out)
        assert name in message and "truncated" in message


def test_a_bad_line_is_named_or_skipped(documents, tmp_path, out):
    bad = b'{"text": "cut\n{"text": [5]}\n[1]\n{"text": "\xff"}\n'
    source = write(tmp_path / "a.jsonl", json_lines(documents) + b"\n" + bad + json_lines(["end"]))
    assert "a.jsonl: line 3002: not valid JSON" in pack_fails(source, out)
    report = pack(source, out, on_error="skip")
    assert [skip["error"].split(":")[0] for skip in report["skipped"]] == [f"line {n}" for n in range(3002, 3006)]
    assert report["skipped_rows"] == 4 and sequences(out) == as_ids([*documents, "end"])


def test_what_python_writes_and_json_forbids(tmp_path, out):
    rows = [{"text": "a\ud800b\\ud800 😀", "score": float("nan")}, {"text": "NaN", "score": float("-inf")}]
    report = pack(write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows))), out)
    assert sequences(out) == as_ids(["a\ufffdb\\ud800 😀", "NaN"]) and report["repaired_rows"] == 1


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
def test_parquet_codecs(compression, page_version, documents, tmp_path, out):
    options = {
        "compression": compression,
        "data_page_version": page_version,
        "data_page_size": 5000,
        "dictionary_pagesize_limit": 20_000,
    }
    pack(write_parquet(tmp_path / "a.parquet", documents, **options), out)
    assert sequences(out) == as_ids(documents)


@pytest.mark.parametrize(
    "kind", [pa.large_string(), pa.string_view(), pa.binary(), pa.dictionary(pa.int32(), pa.string())]
)
def test_text_columns_of_any_type(kind, tmp_path, out):
    pack(
        write_parquet(tmp_path / "a.parquet", pa.table({"n": [1, 2], "Content": pa.array(["a", "é"]).cast(kind)})), out
    )
    assert sequences(out) == as_ids("aé")


def test_a_missing_column_names_the_file_and_the_others(tmp_path, out):
    write_parquet(tmp_path / "in/1.parquet", ["a"])
    write_parquet(tmp_path / "in/2.parquet", pa.table({"path": ["p"], "size": [1], "body": ["b"]}))
    assert '2.parquet: no column "text"; its string columns are "path" and "body"' in pack_fails(tmp_path / "in", out)
    assert "not text" in pack_fails(tmp_path / "in/2.parquet", out, column="size")
    assert 'no column "nope"' in pack_fails(tmp_path / "in", out, column="nope", on_error="skip")
    assert not out.exists()
    assert pack(tmp_path / "in", out, on_error="skip")["skipped_files"] == 1


def test_an_unreadable_file_among_good_ones(documents, tmp_path, out):
    whole = write_parquet(tmp_path / "in/1.parquet", documents, write_page_checksum=True).read_bytes()
    write_parquet(tmp_path / "in/3.parquet", ["last"])
    for damaged in [whole[:-9], b"", whole[:500] + bytes(100) + whole[600:]]:
        write(tmp_path / "in/2.parquet", damaged)
        assert "2.parquet" in pack_fails(tmp_path / "in", out, overwrite=True)
        report = pack(tmp_path / "in", out, on_error="skip", overwrite=True)
        assert [skip["file"] for skip in report["skipped"]] == [str(tmp_path / "in/2.parquet")]
        assert sequences(out) == as_ids([*documents, "last"])


def test_damaged_parquet_is_an_error_and_never_a_crash(documents, tmp_path):
    whole, rng = write_parquet(tmp_path / "a.parquet", documents[:60]).read_bytes(), random.Random(5)
    failures = 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        try:
            capi.pack(
                capi.open_dataset(write(tmp_path / "a.parquet", bytes(damaged))),
                tokenizer="bytes",
                output=tmp_path / "out",
                overwrite=True,
            )
        except capi.Failure as failure:
            assert "a.parquet" in str(failure)
            failures += 1
    assert failures > 30


def test_folders_globs_and_selection(tmp_path):
    for name in ["b/2", "a/1", "b/10", "_temporary/0", ".hidden/0"]:
        write_parquet(tmp_path / f"in/{name}.parquet", [name])
    for name in ["README.md", "_SUCCESS", ".part.crc", "a/dataset_info.json"]:
        write(tmp_path / "in" / name, "{}")

    def read(source, **options):
        pack(tmp_path / source, tmp_path / "out", overwrite=True, **options)
        return [bytes(ids[:-1]).decode() for ids in sequences(tmp_path / "out")]

    assert read("in") == read("in/**/*.parquet") == read("in/*") == ["a/1", "b/10", "b/2"]
    assert read("in/b/?.parquet") == ["b/2"]
    assert read("in", include="in/b/", file_fraction=0.99) == ["b/10"]
    assert "no files" in pack_fails(tmp_path / "in/*.csv", tmp_path / "none")
    assert "include" in pack_fails(tmp_path / "in", tmp_path / "none", include="nope", code=2)
    write(tmp_path / "in/more.jsonl", json_lines(["json"]))
    assert "format" in pack_fails(tmp_path / "in", tmp_path / "none", code=2)
    assert read("in", format="jsonl") == ["json"]


def test_a_text_file_is_a_document(tmp_path, out):
    files = {
        "__init__.py": "a\r\nb\n",
        "b.txt": "\ufeffé",
        "c.txt.gz": gzip.compress(b"zipped"),
        "d/Makefile": "all:",
        "e.txt": "",
        "package.json": "{}",
    }
    for name, content in files.items():
        write(tmp_path / "in" / name, content)
    pack(tmp_path / "in", out, format="text")
    assert sequences(out) == as_ids(["a\r\nb\n", "é", "zipped", "all:", "{}"])
    assert "latin.txt: line 2 is not UTF-8" in pack_fails(
        write(tmp_path / "latin.txt", b"a\n\xe9"), out, overwrite=True
    )


def test_a_callers_stream(documents, out):
    table = pa.table({"n": range(len(documents)), "text": documents})
    dataset = capi.from_arrow(table.slice(5).to_reader(700))
    assert capi.schema(dataset) == table.schema
    with pytest.raises(capi.Failure, match="needs files"):
        capi.pack(dataset, tokenizer="bytes", output=out, resume=True)
    capi.pack(dataset, tokenizer="bytes", output=out)
    assert sequences(out) == as_ids(documents[5:])
    with pytest.raises(capi.Failure, match="read before"):
        capi.pack(dataset, tokenizer="bytes", output=out, prefix="again")


def test_a_failing_or_invalid_stream_is_never_skipped(out):
    def failing():
        yield pa.record_batch({"text": ["a"]})
        raise OSError("lost the source")

    not_utf8 = pa.record_batch({"text": pa.array([b"\xff"]).view(pa.string())})
    for batches, says in [(failing(), "lost the source"), ([not_utf8], "invalid Arrow data")]:
        dataset = capi.from_arrow(pa.RecordBatchReader.from_batches(not_utf8.schema, batches))
        with pytest.raises(capi.Failure, match=says):
            capi.pack(dataset, tokenizer="bytes", output=out, on_error="skip")
