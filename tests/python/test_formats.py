"""Each format gives the rows that were saved, however people save them."""

import csv
import datetime as dt
import gzip
import io
import json
import os
import random

import capi
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from support import fails, numbered, rows, run, stook, write, write_lines, write_parquet

PEOPLE = [
    {"id": "007", "name": 'Zoë "Z", Jr', "note": "two\nlines", "score": 1.5, "n": -3},
    {"id": "12", "name": "a;b", "note": None, "score": 2.0, "n": None},
]


def as_csv(people, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(
        [people[0].keys(), *(row.values() for row in people)]
    )
    return text.getvalue()


def as_arrow(table, new=pa.ipc.new_file, chunk=100, **options):
    sink = io.BytesIO()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, chunk)
    return sink.getvalue()


LINES = "".join(json.dumps(row) + "\n" for row in PEOPLE)
SAVED = {
    "plain.csv": as_csv(PEOPLE),
    "crlf.csv": as_csv(PEOPLE, lineterminator="\r\n"),
    "old_mac.csv": as_csv(PEOPLE, lineterminator="\r\n").replace("\r\n", "\r"),
    "bom.CSV": "\ufeff" + as_csv(PEOPLE),
    "utf16.tsv": as_csv(PEOPLE, delimiter="\t").encode("utf-16"),
    "tabs.csv": as_csv(PEOPLE, delimiter="\t"),
    "semicolons.csv": as_csv(PEOPLE, delimiter=";"),
    "decimal_commas.csv": as_csv(PEOPLE, delimiter=";").replace("1.5", "1,5"),
    "hint.csv": "sep=|\n" + as_csv(PEOPLE, delimiter="|"),
    "title.csv": "Export of March\n" + as_csv(PEOPLE),
    "padded_title.csv": "Export;;;;\n;;;;\n" + as_csv(PEOPLE, delimiter=";"),
    "title_with_comma.csv": "Export, March\n\n" + as_csv(PEOPLE),
    "blank_lines.csv": "\n" + as_csv(PEOPLE, lineterminator="\n\n"),
    "no_last_newline.csv": as_csv(PEOPLE).rstrip(),
    "all_quoted.csv": as_csv(PEOPLE, quoting=csv.QUOTE_ALL).replace(',"",', ",,"),
    "spaces_only_line.csv": as_csv(PEOPLE, lineterminator="\n  \n"),
    "last_delimiter.csv": as_csv(PEOPLE, lineterminator="\r\n").replace("\r\n", ",\n"),
    "spaced.csv": 'id, name, note, score, n\n007, "Zoë ""Z"", Jr", "two\nlines", 1.5, -3\n12, a;b, , 2.0, \n',
    "packed.csv.gz": gzip.compress(as_csv(PEOPLE).encode()),
    "packed.tsv.ZST": zstandard.compress(as_csv(PEOPLE, delimiter="\t").encode()),
    "crlf.JSONL": "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "utf16.jsonl": LINES.encode("utf-16"),
    "array.json": json.dumps(PEOPLE, indent=2),
    "array.json.gz": gzip.compress(json.dumps(PEOPLE).encode()),
    "file.arrow": as_arrow(pa.Table.from_pylist(PEOPLE), chunk=1),
    "stream.arrow": as_arrow(pa.Table.from_pylist(PEOPLE), pa.ipc.new_stream, compression="zstd"),
    "packed.feather": as_arrow(pa.Table.from_pylist(PEOPLE), compression="lz4"),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name, tmp_path):
    path = write(tmp_path / name, SAVED[name])
    assert capi.read(path).to_pylist() == PEOPLE
    kind = {"format": "csv"} if "sv" in name.lower() else {}
    assert rows("-", process={"input": path.read_bytes()}, **kind) == PEOPLE


def test_standard_input(tmp_path):
    table = numbered(50_000)
    for path in [write_parquet(tmp_path / "a.parquet", table), write_lines(tmp_path / "a.jsonl", table)]:
        piped = {"input": path.read_bytes()}
        assert rows("-", process=piped, infer_bytes="1KiB") == table.to_pylist()
        assert json.loads(run("info", "-", "--json", process=piped).stdout)["rows"] == 50_000
    assert "format" in fails("scan", "-", code=2, process={"input": b"a,b\n1,2\n"})
    assert "line 2: not valid JSON" in fails("scan", "-", process={"input": b'{"a": 1}\n{"a": 2.5},\n'})
    assert "standard input: line 2" in fails("scan", "-", process={"input": b'{"a": 1}\n{"a": \n'})
    assert rows("-", process={"input": b""}) == []


def test_a_title_is_never_passed_over_silently(tmp_path):
    path = write(tmp_path / "a.csv", SAVED["title.csv"])
    assert b"Export of March" in run("scan", path).stderr
    assert "line 2: 5 fields where the first row has 1" in fails("scan", path, skip_lines=0, delimiter=",")


def test_csv_types(tmp_path):
    path = write(
        tmp_path / "a.csv",
        'a,b,c,d,e,f,g\n1,1,true,2024-01-31,2024-01-31 10:00:00,"",99999999999999999999\n,2.5,FALSE,,2024-02-01,,+1\n',
    )
    assert capi.read(path).to_pydict() == {
        "a": [1, None],
        "b": [1.0, 2.5],
        "c": [True, False],
        "d": [dt.date(2024, 1, 31), None],
        "e": [dt.datetime(2024, 1, 31, 10), dt.datetime(2024, 2, 1)],
        "f": ["", None],
        "g": ["99999999999999999999", "+1"],
    }
    assert rows(write(tmp_path / "b.csv", "1,x\n2,y\n"), header=False, limit=1) == [{"column1": 1, "column2": "x"}]
    assert rows(write(tmp_path / "c.tsv", 'a\tb\n"x" y\t"\n'), quoted=False) == [{"a": '"x" y', "b": '"'}]


def test_an_id_stays_text_in_whichever_file_or_line_it_stands(tmp_path):
    write(tmp_path / "in/a.csv", "id\n12\n")
    write(tmp_path / "in/b.csv", "id\n007\n")
    assert rows(tmp_path / "in") == [{"id": "12"}, {"id": "007"}]
    late = write(tmp_path / "late.csv", "id\n" + "1\n" * 50_000 + "007\n")
    stook("scan", late, infer_bytes="4KiB", output=tmp_path / "late.parquet")
    assert pq.read_table(tmp_path / "late.parquet")["id"].to_pylist() == ["1"] * 50_000 + ["007"]
    assert rows(late, schema="id string")[-1] == {"id": "007"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,b\n1,2\n3,4\n5\n6,7\n", "line 4: 1 fields"),
        (b'a,b\n1,2\n3,"x\n', "line 3: a quoted field never ends"),
        (b'a,b\n"x\ny",2\n3,"x"y\n', "line 4: text follows a closing quote"),
        (b"a,b\n1,2\n\xe9,3\n", "line 3: not UTF-8"),
        (b"\xe9,b\n1,2\n", "not UTF-8"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 1000)[:-12], "truncated"),
    ],
)
def test_bad_csv_names_its_cause(content, cause, tmp_path):
    message = fails("scan", write(tmp_path / "bad.csv", content))
    assert "bad.csv" in message and cause in message


def test_bad_csv_rows_can_be_skipped(tmp_path):
    path = write(tmp_path / "a.csv", "a,b\n1,2\n3\nx,4\n5,6\n")
    report = stook(
        "scan", path, schema="a int32, b int32", on_error="skip", with_row_id=True, output=tmp_path / "out.jsonl"
    )
    assert report["skipped_rows"] == 2 and [row["_rowid"] for row in rows(tmp_path / "out.jsonl")] == [0, 3]


@pytest.mark.parametrize("seed", range(4))
def test_random_csv_equals_pythons_reader(seed, tmp_path):
    rng = random.Random(seed)
    cell = lambda: "x" + "".join(rng.choices(['"', ",", ";", "\n", "\r\n", "é", " ", "abc"], k=rng.randrange(8)))  # noqa: E731
    table = [{"a": cell(), "b": cell(), "c": cell()} for _ in range(20_000)]
    path = write(tmp_path / "a.csv", as_csv(table, delimiter=",;"[seed % 2], lineterminator="\r\n"))
    assert capi.scan(path, batch_bytes="64KiB").read_all().to_pylist() == table


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8", "i1", "<u8", ">i2", "?"])
def test_npy(dtype, tmp_path):
    values = (np.arange(6000) % 101).astype(dtype)
    for shape in [(6000,), (500, 12), (500, 3, 4), (0, 12)]:
        expected = values[: np.prod(shape)].reshape(shape)
        np.save(tmp_path / "a.npy", expected)
        column = capi.read(tmp_path / "a.npy").column(0)
        assert column.to_pylist() == (expected.reshape(-1, 12) if len(shape) > 1 else expected).tolist()
        assert len(shape) < 3 or column.type.shape == [3, 4]


def test_damaged_and_odd_binary_files(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "cut.npy", np.ones((30, 2)))
    write(tmp_path / "cut.npy", (tmp_path / "cut.npy").read_bytes()[:-1])
    write(tmp_path / "cut.arrow", as_arrow(numbered(500))[:-20])
    write(tmp_path / "cut.arrows", as_arrow(numbered(500), pa.ipc.new_stream)[:-200])
    for name, cause in {
        "objects.npy": "dtype",
        "cut.npy": "truncated",
        "cut.arrow": "truncated",
        "cut.arrows": "",
    }.items():
        message = fails("scan", tmp_path / name)
        assert name in message and cause in message


def test_json_cases(tmp_path):
    report = stook("scan", write(tmp_path / "a.jsonl", '{"text": "a\\ud800b"}\n'), output=tmp_path / "out.jsonl")
    assert report["repaired_rows"] == 1 and rows(tmp_path / "out.jsonl") == [{"text": "a\ufffdb"}]
    long = [{"text": "x" * (1 << 20) if n % 100 == 7 else "y"} for n in range(500)]
    assert rows(write_lines(tmp_path / "long.jsonl", pa.Table.from_pylist(long))) == long
    for first in ['{"a": 1}\n', '{"a": 1, "late": null}\n']:
        path = write(tmp_path / "late.jsonl", first * 199_999 + '{"a": 1, "late": "here"}\n')
        assert capi.read(path)["late"][-1].as_py() == "here"
        stook("scan", path, infer_bytes="64KiB", output=tmp_path / "late.parquet", overwrite=True)
        assert pq.read_table(tmp_path / "late.parquet")["late"].to_pylist() == [None] * 199_999 + ["here"]
    for name, packed in {
        "a.jsonl.gz": gzip.compress(LINES.encode() * 99),
        "a.jsonl.zst": zstandard.compress(LINES.encode() * 99),
    }.items():
        assert "truncated" in fails("scan", write(tmp_path / name, packed[:-5]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i4", "u8", "i1"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_dictionary": False, "data_page_version": "2.0", "compression": "zstd"},
        {"dictionary_pagesize_limit": 2000, "write_page_index": True},
    ],
)
def test_parquet_vectors(dtype, settings, tmp_path):
    values = np.random.default_rng(1).integers(0, 2000, 3000 * 7).astype(dtype)
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(values), 7)
    holed = pa.FixedSizeListArray.from_arrays(pa.array(values, mask=values == 5), 7)
    table = pa.table({"vector": vectors, "id": range(3000), "holed": holed})
    path = write_parquet(
        tmp_path / "a.parquet", table, row_group_size=1700, data_page_size=1000, write_batch_size=100, **settings
    )
    assert capi.read(path).equals(pq.read_table(path))
    ids = [n for n in range(3000) if n % 400 < 30 or n % 701 == 0]
    assert capi.read(path, filter="id % 400 < 30 OR id % 701 = 0").equals(pq.read_table(path).take(ids))
    assert capi.take(path, [2999, 3], columns="vector")["vector"].to_pylist() == vectors.take([2999, 3]).to_pylist()


def test_large_strings_come_in_bounded_batches(tmp_path):
    one = pa.array(["x" * (1 << 20)])
    repeated = pa.DictionaryArray.from_arrays(pa.array([0] * 2049, pa.int32()), one)
    for name, column in {"text": repeated, "nested": pa.StructArray.from_arrays([repeated], ["text"])}.items():
        pq.write_table(pa.table({name: column}), tmp_path / "a.parquet", store_schema=False)
        sizes = [(batch.num_rows, batch.nbytes) for batch in capi.scan(tmp_path / "a.parquet")]
        assert sum(count for count, _ in sizes) == 2049 and max(size for _, size in sizes) < 8 << 20


def test_lance_without_its_plugin(tmp_path):
    (tmp_path / "data/_versions").mkdir(parents=True)
    process = {"env": os.environ | {"STOOK_LANCE_PLUGIN": str(tmp_path / "missing.so")}}
    assert "make lance" in fails("scan", tmp_path / "data", process=process)
    assert "make lance" in fails("scan", write(tmp_path / "a.txt", "a"), output=tmp_path / "a.lance", process=process)
