"""Jobs stay within `memory`, and input that needs more is refused before that much is taken."""

import json
import sys

import capi
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from support import fails, run, write, write_parquet

MIB = 1 << 20
# A child's peak starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:]).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
sys.exit(code)
"""
# The program itself, and its buffers for writing.
BASE = 40


def peak(*words, code=0, **options):
    """In MiB, with the messages."""
    options = {"memory": "256MiB", "threads": 2, **options}
    done = run(*words, process={"launcher": [sys.executable, "-S", "-c", MEASURE]}, **options)
    assert done.returncode == code, done.stderr.decode()
    return int(done.stdout.split()[-1]), done.stderr.decode()


def prose(size):
    rng = np.random.default_rng(0)
    words = [bytes(rng.integers(97, 123, 2 + n % 7, dtype="u1")).decode() for n in range(500)] + ["\n", '"', "\\"] * 9
    page = " ".join(rng.choice(words, 200_000))
    return (page * (size // len(page) + 1))[:size]


@pytest.mark.parametrize(
    "options",
    [
        {"schema": "z float32[2000000000]"},
        {"schema": "z float32[99999999999]"},
        {"schema": "z float32[50000][50000]"},
        {"schema": "z struct(a bool[2000000000])[]"},
        {"schema": "z struct(a float32[10000000], b float32[10000000])"},
        {"schema": ", ".join(f"z{n} float32[10000000]" for n in range(99))},
        {"columns": "z=CAST(NULL AS float32[2000000000])"},
        {"filter": "TRY_CAST(text AS int8[60000][60000]) IS NULL"},
    ],
    ids=lambda options: str(options)[:50],
)
def test_huge_types_are_refused(options, tmp_path):
    taken, message = peak("scan", write(tmp_path / "a.jsonl", '{"text": "a"}\n'), code=2, **options)
    assert taken < BASE and f"option {next(iter(options))}" in message and "64 MiB" in message


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    "options",
    [
        {"schema": "text string, z float32[65536]"},
        {"columns": "text, z=TRY_CAST(text AS float32[65536])"},
        {"columns": "text, z=CAST(NULL AS float32[65536])"},
    ],
)
def test_null_lists_of_a_fixed_size_come_in_small_batches(name, options, tmp_path):
    texts = ["a"] * 2000
    contents = {"a.csv": "\n".join(["text", *texts]), "a.jsonl": '{"text": "a"}\n' * len(texts)}
    path = write(tmp_path / name, contents[name]) if name in contents else write_parquet(tmp_path / name, texts)
    assert peak("scan", path, output=tmp_path / "out.jsonl", **options)[0] < 256
    assert (tmp_path / "out.jsonl").read_text() == '{"text":"a","z":null}\n' * len(texts)


@pytest.mark.parametrize(
    ("ending", "start", "options"),
    [
        ("csv", b'text\n"', {}),
        ("jsonl", b'{"text": "', {}),
        ("json", b'[{"text": "', {}),
        ("txt", b"", {}),
        ("txt", b"", {"format": "lines"}),
    ],
)
def test_endless_records_are_refused(ending, start, options, tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.{ending}.zst", zstandard.compress(start) + zstandard.compress(b"a" * 16 * MIB) * 70)
    taken, message = peak("scan", tmp_path / f"a.{ending}.zst", code=1, **options)
    assert taken < 256 and f"a.{ending}.zst" in message and "raise memory" in message
    # The threads take turns.
    assert peak("scan", tmp_path, code=1, **options)[0] < 256 + BASE


def test_a_record_that_needs_more_memory_is_never_skipped(tmp_path):
    path = write(tmp_path / "a.txt.zst", zstandard.compress(b"a" * 70 * MIB))
    assert "raise memory" in fails("scan", path, memory="1MiB", on_error="skip")


def test_parquet_of_long_documents(tmp_path):
    text = prose(2 * MIB)
    table = pa.table({"text": [f"{n} {text[n * 999 :][:400_000]}" for n in range(1100)]})
    path = write_parquet(tmp_path / "a.parquet", table)
    assert peak("scan", path, output=tmp_path / "out.parquet")[0] < 256
    assert pq.read_table(tmp_path / "out.parquet").equals(table)


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_dictionary", [True, False])
def test_long_pages_give_the_same_rows(compression, version, has_dictionary, tmp_path):
    text = prose(MIB) if compression != "gzip" else "ab" * MIB
    texts = [None if n % 7 == 3 else f"{n % 90}é" + text[n % 90 :][: n % 90 * 2500] for n in range(150)]
    lists = [texts[n : n + n % 3] if n % 11 else None for n in range(150)]
    schema = pa.schema({"id": pa.int64(), "text": pa.string(), "list": pa.list_(pa.string())})
    schema = schema.append(pa.field("bytes", pa.binary(), nullable=False))
    table = pa.table([range(150), texts, lists, [text or "" for text in texts]], schema=schema)
    style = {"data_page_version": version, "use_dictionary": has_dictionary, "write_batch_size": 75}
    path = write_parquet(tmp_path / "a.parquet", table, compression=compression, write_page_checksum=True, **style)
    assert capi.read(capi.open_dataset(path, memory="1MiB")).equals(table)
    ids = [2, 3, 40, 41, 149]
    assert capi.read(capi.open_dataset(path, memory="1MiB", filter=f"id IN {tuple(ids)}")).equals(table.take(ids))
    assert capi.take(capi.open_dataset(path, memory="1MiB"), [120]).equals(table.take([120]))


@pytest.mark.parametrize("has_dictionary", [True, False])
def test_long_pages_are_checked(has_dictionary, tmp_path):
    style = {"compression": "none", "write_page_checksum": True, "use_dictionary": has_dictionary}
    path = write_parquet(tmp_path / "a.parquet", [f"{n} " + "a" * MIB for n in range(6)], **style)
    write(path, path.read_bytes().replace(b"5 aaa", b"5 aba"))
    assert "checksum" in fails("scan", path, memory="1MiB", output=tmp_path / "out.arrow")


def test_many_row_groups(tmp_path):
    count = 100_000
    table = pa.table({"id": range(count), **{name: [f"{name} {n}" for n in range(count)] for name in "abc"}})
    path = write_parquet(tmp_path / "a.parquet", table, row_group_size=1)
    assert peak("scan", path, filter="id >= 10000", output=tmp_path / "out.parquet")[0] < 400
    assert pq.read_table(tmp_path / "out.parquet").equals(table[10_000:])


SIZE = 200


@pytest.fixture(scope="module")
def long_text(tmp_path_factory):
    return write(tmp_path_factory.mktemp("long") / "a.txt", prose(SIZE * MIB))


@pytest.mark.parametrize("ending", ["arrow", "csv", "jsonl", "parquet"])
def test_one_long_text_is_held_twice(ending, long_text, tmp_path):
    # Snappy asks for a sixth more room than the text has.
    most = 2 * SIZE + BASE + (SIZE // 6 if ending == "parquet" else 0)
    path = tmp_path / f"a.{ending}"
    assert peak("scan", long_text, columns="text", output=path)[0] < most
    if ending == "jsonl":
        assert json.loads(path.read_text()) == {"text": long_text.read_text()}
    assert peak("scan", path, output=tmp_path / "back.arrow")[0] < most
    back = pq.read_table(path) if ending == "parquet" else pa.ipc.open_file(tmp_path / "back.arrow").read_all()
    assert back["text"].to_pylist() == [long_text.read_text()]


def test_packing_one_long_text(long_text, tmp_path):
    ids = 2 * SIZE
    assert peak("pack", long_text, tokenizer="bytes", output=tmp_path)[0] < 2 * SIZE + ids


def test_ten_thousand_columns_that_some_files_lack(tmp_path):
    values = pa.array(range(100))
    for file in range(3):
        write_parquet(tmp_path / f"in/{file}.parquet", pa.table({f"c{n}": values for n in range(10_000) if n != file}))
    assert peak("scan", tmp_path / "in", output=tmp_path / "out.parquet")[0] < 256 + BASE
    table = pq.read_table(tmp_path / "out.parquet", columns=["c1", "c9999"])
    assert table["c1"].to_pylist() == [*range(100), *[None] * 100, *range(100)]
    assert table["c9999"].to_pylist() == [*range(100)] * 3
