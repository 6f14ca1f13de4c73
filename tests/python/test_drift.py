"""A valid file never fails, or loses rows, for what comes late in it."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stook as library
from support import as_ids, fails, pack, rows, run, stook, write

EARLY = {"infer_bytes": "4KiB"}
LATE = {
    "key": ({"late": "here"}, "late = 'here'"),
    "nested key": ({"meta": {"url": "u", "late": 1}}, "meta.late = 1"),
    "fraction": ({"score": 0.5}, "score > 0"),
    "string": ({"score": "high"}, "score = 'high'"),
}


def drifting(path, late, count=20_000, width=40):
    values = [{"text": f"{n} ".ljust(width, "x"), "score": 0, "meta": {"url": "u"}} for n in range(count)]
    values[-1] |= late
    content = "".join(json.dumps(value) + "\n" for value in values).encode()
    write(path, gzip.compress(content, 1) if path.suffix == ".gz" else content)
    return values


def without_nulls(row):
    return {key: without_nulls(own) if isinstance(own, dict) else own for key, own in row.items() if own is not None}


@pytest.mark.parametrize("kind", ["key", "nested key", "fraction"])
def test_a_change_after_18_mb_on_the_defaults(kind, tmp_path):
    late, condition = LATE[kind]
    source = tmp_path / "a.jsonl"
    values = drifting(source, late, count=4500, width=4000)
    for job in ["scan", "dedup"]:
        done = run(job, source, output=tmp_path / f"{job}.parquet")
        assert done.returncode == 0 and b"line 4500" in done.stderr and b"starting again" in done.stderr
        assert [without_nulls(row) for row in pq.read_table(tmp_path / f"{job}.parquet").to_pylist()] == values
    assert pack(source, tmp_path / "pack", filter=condition)["documents"] == 1


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
@pytest.mark.parametrize("kind", LATE)
def test_jobs_that_have_written_already(kind, name, tmp_path):
    late, condition = LATE[kind]
    source = tmp_path / name
    values = drifting(source, late, count=8000, width=500)
    assert [without_nulls(row) for row in rows(source, **EARLY)] == values
    stook("scan", source, output=tmp_path / "parts", file_size="200KB", output_format="arrow", **EARLY)
    assert [without_nulls(row) for row in rows(tmp_path / "parts", columns="*")] == values
    assert [without_nulls(row) for row in rows(source, filter=condition, columns="*", **EARLY)] == values[-1:]
    if kind != "string":
        pack(source, tmp_path / "pack", filter=f"score = 0 OR {condition}", shard_tokens=100_000, **EARLY)
        assert stook("verify", tmp_path / "pack")["documents"] == len(values)


def test_starting_again_replaces_no_output_of_another_run(tmp_path):
    drifting(tmp_path / "a.jsonl", {"late": 1})
    stook("scan", tmp_path / "a.jsonl", output=tmp_path / "out", limit=1)
    assert "exists" in fails("scan", tmp_path / "a.jsonl", output=tmp_path / "out", **EARLY)
    assert len(rows(tmp_path / "out")) == 1


def test_skipping_keeps_valid_rows(tmp_path):
    for number in range(64):
        late = {"late": 1} if number == 63 else {}
        drifting(tmp_path / f"in/{number:02}.jsonl", late, count=301, width=1000 if late else 10)
    with open(tmp_path / "in/00.jsonl", "a") as file:
        file.write('{"other": 1, broken\n')
    report = stook("scan", tmp_path / "in", on_error="skip", output=tmp_path / "out.parquet")
    assert (report["rows"], report["skipped_rows"]) == (64 * 301, 1)
    assert pq.read_table(tmp_path / "out.parquet")["late"].to_pylist()[-2:] == [None, 1]
    report = stook("info", tmp_path / "in", on_error="skip")
    assert (report["rows"], report["skipped_rows"]) == (64 * 301, 1)
    assert [column["name"] for column in report["schema"]] == ["text", "score", "meta", "late"]


@pytest.mark.parametrize("on_error", ["fail", "skip"])
def test_a_stream_names_the_option_that_cures_it(on_error, tmp_path):
    source = tmp_path / "a.jsonl"
    values = drifting(source, {"late": 1}, count=8000, width=500)
    with pytest.raises(Exception, match=r"line 8000.*infer_bytes=1000TB"):
        pa.table(library.scan(library.Dataset(str(source), **EARLY), on_error=on_error))
    assert pa.table(library.scan(library.Dataset(str(source), infer_bytes="1000TB"))).num_rows == len(values)
    assert "infer_bytes=1000TB" in fails("scan", source, output_format="csv", on_error=on_error, **EARLY)
    piped = {"input": source.read_bytes()}
    assert "infer_bytes=1000TB" in fails("scan", "-", process=piped, on_error=on_error, **EARLY)
    assert len(rows("-", process=piped, infer_bytes="1000TB")) == len(values)


def test_a_dataset_keeps_what_a_job_has_learned(tmp_path):
    drifting(tmp_path / "a.jsonl", {"late": 1})
    dataset = library.Dataset(str(tmp_path / "a.jsonl"), **EARLY)
    assert pa.table(library.dedup(dataset))["late"].to_pylist()[-2:] == [None, 1]
    assert pa.table(library.scan(dataset)).column_names == ["text", "score", "meta", "late"]


def test_a_text_column_that_starts_late(tmp_path):
    source = write(tmp_path / "a.jsonl", '{"n": 1}\n' * 20_000 + '{"text": "a"}\n')
    pack(source, tmp_path / "pack", **EARLY)
    assert [row["tokens"] for row in rows(tmp_path / "pack")] == as_ids("a")
    assert 'no column "txt"' in fails("scan", source, columns="txt", code=2, **EARLY)


@pytest.mark.parametrize(
    ("early", "late", "wanted"),
    [("0", "0.5", [0, 0.5]), ("7", "007", ["7", "007"]), ("0.5", str(2**53 + 1), ["0.5", str(2**53 + 1)])],
)
def test_a_late_csv_cell(early, late, wanted, tmp_path):
    source = write(tmp_path / "a.csv", "a,b\n" + f"{early},x\n" * 20_000 + f"{late},x\n")
    stook("scan", source, output=tmp_path / "a.parquet", **EARLY)
    assert pq.read_table(tmp_path / "a.parquet")["a"].to_pylist()[-2:] == wanted
    write(tmp_path / "apart/1.csv", f"a,b\n{early},x\n")
    write(tmp_path / "apart/2.csv", f"a,b\n{late},x\n")
    assert [row["a"] for row in rows(tmp_path / "apart")] == wanted
