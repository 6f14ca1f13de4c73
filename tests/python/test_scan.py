"""One schema over many files; columns, limits, row ids, batches and transforms."""

import ctypes
import datetime as dt
import random
import subprocess
import threading

import capi
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from layouts import sequences
from support import as_ids, command, fails, numbered, pack, rows, snapshot, stook, write, write_lines, write_parquet


def files(folder, *tables):
    for number, table in enumerate(tables):
        write_parquet(folder / f"{number}.parquet", pa.table(table))
    return folder


@pytest.fixture(params=["parquet", "jsonl", "arrow"])
def source(request, tmp_path):
    """`numbered(3000)` in three files of several blocks."""
    for number in range(3):
        table, path = numbered(1000, 1000 * number), tmp_path / f"in/{number}.{request.param}"
        write_lines(path, table)
        if request.param == "parquet":
            write_parquet(path, table, row_group_size=300)
        elif request.param == "arrow":
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table, 70)
    return tmp_path / "in"


def test_columns_join_by_name_and_types_widen(tmp_path):
    assert rows(files(tmp_path / "a", {"x": [1]}, {"y": ["b"], "x": [2]})) == [{"x": 1, "y": None}, {"x": 2, "y": "b"}]
    table = capi.read(files(tmp_path / "b", {"x": [None]}, {"x": pa.array([1], pa.int32())}, {"x": [1 << 40]}))
    assert table.equals(pa.table({"x": [None, 1, 1 << 40]}))
    nested = files(tmp_path / "c", {"m": [{"a": 1}]}, {"m": [{"b": "x", "a": 1.5}]})
    assert rows(nested) == [{"m": {"a": 1, "b": None}}, {"m": {"a": 1.5, "b": "x"}}]
    assert rows(nested, columns="m.b") == [{"m.b": None}, {"m.b": "x"}]
    message = fails("scan", files(tmp_path / "d", {"x": [1]}, {"x": ["2"]}))
    assert "0.parquet" in message and "1.parquet" in message
    assert rows(tmp_path / "d", schema="x string") == [{"x": "1"}, {"x": "2"}]


def test_metadata_and_extension_types_are_kept(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(24, dtype=np.float32).reshape(4, 2, 3))
    schema = pa.schema([pa.field("t", tensors.type), pa.field("n", pa.int8(), metadata={"unit": "m"})], {"owner": "us"})
    table = pa.table([tensors, pa.array(range(4), pa.int8())], schema)
    for options in [{}, {"columns": "t,n", "filter": "n >= 0"}]:
        ours = capi.read(files(tmp_path / "in", table, table), **options)
        assert ours.equals(pa.concat_tables([table, table]))
        assert ours.schema.metadata[b"owner"] == b"us" and ours.schema.field("n").metadata == {b"unit": b"m"}


def test_a_given_schema(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 7, "n": "3", "v": [1, 2], "extra": 1, "m": {"a": 1.0, "z": 0}}\n')
    table = capi.read(path, schema="id string, n:uint8, v=float32[2], m struct(a int16), absent date")
    assert table.to_pylist() == [{"id": "7", "n": 3, "v": [1, 2], "m": {"a": 1}, "absent": None}]
    assert table.schema.field("v").type == pa.list_(pa.float32(), 2)

    schema, exported, options = (
        pa.schema([pa.field("id", pa.float32(), False)], {"a": "b"}),
        capi.struct(),
        capi.options(),
    )
    schema._export_to_c(ctypes.addressof(exported))
    capi.call("options_set_schema", options, exported)
    dataset = capi.create("dataset", "dataset_open", (ctypes.c_char_p * 1)(bytes(path)), ctypes.c_size_t(1), options)
    assert capi.read(dataset).equals(pa.table([[7.0]], schema), check_metadata=True)

    assert "no type" in fails("scan", path, schema="id wibble", code=2)
    assert "spell them alike" in fails("scan", path, schema="ID int64", code=2)
    assert "300" in fails("scan", files(tmp_path / "b", {"x": [300]}), schema="x uint8")
    assert "fraction" in fails("scan", files(tmp_path / "c", {"x": [1.5]}), schema="x int64")


def test_hive_partitions(tmp_path):
    def keys(*folders):
        root = tmp_path / str(len(list(tmp_path.iterdir())))
        for folder in folders:
            write_parquet(root / folder / "a.parquet", ["x"])
        return capi.read(root)["k"].to_pylist()

    assert keys("k=01", "k=1") == ["01", "1"]
    assert keys("k=a%2Fb", "k=a+b", "k=__HIVE_DEFAULT_PARTITION__") == [None, "a/b", "a+b"]
    assert keys("k=-1", "k=10", "other") == [-1, 10, None]
    assert keys("j=1/k=2024-01-31") == [dt.date(2024, 1, 31)]
    assert keys("k=1.0", "k=1.00") == ["1.0", "1.00"]
    assert [row["k"] for row in rows(*sorted(tmp_path.glob("0/*/*.parquet")))] == ["01", "1"]
    assert rows(tmp_path / "0/k=1") == [{"text": "x"}]
    assert rows(tmp_path / "2", filter="k = 99") == []


def test_markers_and_empty_files(tmp_path):
    for name in ["_SUCCESS", ".part.crc", "_temporary/0/x.parquet", "README.md"]:
        write(tmp_path / name, "junk")
    pq.ParquetWriter(tmp_path / "empty.parquet", numbered(0).schema).close()
    report = stook("info", tmp_path)
    assert (report["files"], report["rows"], report["memory_bytes"], rows(tmp_path)) == (1, 0, 0, [])
    assert rows(files(tmp_path, numbered(2))) == numbered(2).to_pylist()


def test_columns(tmp_path):
    path = write_parquet(
        tmp_path / "a.parquet", pa.table({"Id": [1], "a b": ["x"], "m": [{"s": {"t": 2}, "u": 3}], "d.e": [4]})
    )
    chosen = rows(path, columns="id, a b, m.s.t, d.e, sum=m['u'] + id, concat(\"a b\", ',', id), big=id >= 1")
    assert chosen == [
        {"Id": 1, "a b": "x", "m.s.t": 2, "d.e": 4, "sum": 4, "concat(\"a b\", ',', id)": "x,1", "big": True}
    ]
    assert list(rows(path, columns="n=1,*", with_row_id=True)[0]) == ["n", "Id", "a b", "m", "d.e", "_rowid"]
    assert "twice" in fails("scan", path, columns="id,Id", code=2)
    assert 'no field "x"' in fails("scan", path, columns="m.x", code=2)


def test_limit_and_row_ids(source):
    expected = [{**row, "_rowid": row["id"]} for row in numbered(3000).to_pylist() if row["id"] % 7 == 3]
    for limit in [0, 1, 200, 10**6]:
        assert rows(source, filter="id % 7 = 3", limit=limit, with_row_id=True) == expected[:limit]
        assert stook("info", source, filter="id % 7 = 3", limit=limit)["rows"] == len(expected[:limit])
    assert rows(source, filter="_rowid = 2500", columns="id") == [{"id": 2500}]


def test_a_limit_stops_before_later_damage(tmp_path):
    write_lines(tmp_path / "a.jsonl", numbered(5))
    write(tmp_path / "b.jsonl", '{"id": 1}\nbroken\n')
    assert rows(tmp_path, limit=5) == numbered(5).to_pylist()


def test_take(source):
    ids = [*random.Random(1).choices(range(3000), k=200), 0, 2999, 0]
    assert capi.take(source, ids).equals(numbered(3000).take(ids))
    assert capi.take(source, []).num_rows == 0
    assert capi.take(source, [14, 7], filter="id % 7 = 0", limit=3, columns="id")["id"].to_pylist() == [14, 7]
    for id in [3000, 8, 21]:
        with pytest.raises(capi.Failure, match=f"no row {id}"):
            capi.take(source, [id], filter="id % 7 = 0", limit=3)


def test_batches_by_rows_and_by_bytes(source):
    batches = list(capi.scan(capi.open_dataset(source, filter="id % 3 > 0"), batch_size=128))
    assert [batch.num_rows for batch in batches] == [128] * 15 + [80]
    assert all(column.offset == 0 for batch in batches for column in batch.columns)
    batches = list(capi.scan(source, batch_bytes=5000))
    assert pa.Table.from_batches(batches).equals(numbered(3000))
    assert all(4800 < batch.nbytes <= 5000 for batch in batches[:-1])
    assert [batch.num_rows for batch in capi.scan(capi.open_dataset(source, limit=3), batch_bytes=1)] == [1, 1, 1]


def test_a_streams_report_and_error(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"a": 1}\n{"a": "\\u0000" broken\n{"a": 3}\n')
    stream, report = capi.reader("scan", capi.open_dataset(path, on_error="skip"), None)
    assert capi.report(report) == {}
    assert stream.read_all().num_rows == capi.report(report)["rows"] == 2 and capi.report(report)["skipped_rows"] == 1
    stream = capi.scan(path)
    for _ in range(2):
        with pytest.raises(OSError, match="a.jsonl: line 2"):
            stream.read_all()


def test_a_transform_runs_on_the_workers(source, tmp_path):
    threads, sizes = set(), []

    def shout(batch):
        threads.add(threading.get_ident())
        sizes.append(batch.num_rows)
        return pa.record_batch({"text": pc.utf8_upper(batch.filter(pc.greater(batch["id"], 9))["text"])})

    dataset = capi.transform(capi.open_dataset(source, limit=2500), shout)
    assert sizes == [0] and threads == {threading.get_ident()}
    threads.clear()
    expected = [text.upper() for text in numbered(2490, 10)["text"].to_pylist()]
    assert capi.read(dataset)["text"].to_pylist() == expected and threading.get_ident() not in threads
    capi.pack(dataset, tokenizer="bytes", output=tmp_path / "out")
    assert sequences(tmp_path / "out") == as_ids(expected)
    with pytest.raises(capi.Failure, match="row ids"):
        capi.pack(dataset, tokenizer="bytes", output=tmp_path / "held", holdout=0.5)


def test_a_transforms_schema_and_failures(source):
    def first(batch):
        return pa.record_batch({"first": [batch["id"][0].as_py()]})

    with pytest.raises(capi.Failure, match="empty batch.*IndexError"):
        capi.transform(source, first)
    given = pa.schema({"first": pa.int16()})
    table = capi.read(capi.transform(source, first, given))
    assert table.schema == given and table["first"][0].as_py() == 0
    with pytest.raises(OSError, match="has the columns"):
        capi.read(capi.transform(source, lambda batch: batch, given))
    with pytest.raises(OSError, match="ZeroDivisionError"):
        capi.read(capi.transform(capi.open_dataset(source, on_error="skip"), lambda _: 1 / 0, given))


def test_a_callers_stream_takes_the_same_options():
    dataset = capi.from_arrow(numbered(100).to_reader(7), filter="id >= 50", columns="id", limit=2, with_row_id=True)
    assert capi.read(dataset).to_pylist() == [{"id": 50, "_rowid": 50}, {"id": 51, "_rowid": 51}]
    with pytest.raises(pa.ArrowInvalid, match="one job"):
        capi.read(dataset)
    assert capi.info(capi.from_arrow(numbered(100).to_reader(7)))["rows"] == 100


def test_pack_takes_dataset_options(source, tmp_path):
    options = {"filter": "id % 2 = 0", "columns": "text=upper(text)", "limit": 700}
    pack(source, tmp_path / "out", **options)
    assert sequences(tmp_path / "out") == as_ids([text.upper() for text in numbered(1400)["text"].to_pylist()[::2]])
    before = snapshot(tmp_path / "out")
    assert "dataset options" in fails(
        "pack", source, tokenizer="bytes", output=tmp_path / "out", resume=True, **{**options, "limit": 9}
    )
    assert snapshot(tmp_path / "out") == before


def test_a_closed_pipe_ends_quietly(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", numbered(100_000))
    with subprocess.Popen(command("scan", path), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
