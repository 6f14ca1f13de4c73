"""The Python package."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import duckdb
import lance.vector
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import stook
from support import numbered, write_parquet
from vectors import blobs


@pytest.fixture
def source(tmp_path):
    return write_parquet(tmp_path / "in/a.parquet", numbered(100), row_group_size=30)


def test_arrow_goes_both_ways_without_a_copy(source):
    table = numbered(100)
    for given in [
        source,
        [source],
        table,
        table.to_reader(),
        pl.from_arrow(table),
        table.to_pandas(),
        duckdb.from_arrow(table),
    ]:
        rows = stook.scan(given, filter="id < 3", columns={"twice": "2 * id"})
        assert pa.table(rows).to_pydict() == {"twice": [0, 2, 4]} and rows.report["rows"] == 3
    batches = stook.scan(source)  # noqa: F841
    assert duckdb.sql("SELECT sum(id) FROM batches").fetchall() == [(4950,)]
    assert pl.DataFrame(stook.scan(source)).shape == pd.DataFrame.from_arrow(stook.scan(source)).shape == (100, 2)
    [batch] = map(pa.record_batch, stook.scan(table))
    assert batch["id"].buffers()[1].address == table["id"].chunk(0).buffers()[1].address
    assert pa.schema(stook.Dataset(source, schema=(own := pa.schema({"id": pa.int8()}))).schema) == own


def test_tensors_go_both_ways_and_are_let_go():
    matrix = blobs(10, 3)
    watched, batch = weakref.ref(matrix), next(iter(stook.load(matrix, batch_size=4)))
    assert np.shares_memory(np.from_dlpack(batch["vector"]), matrix) and (len(batch), batch.step) == (4, 0)
    assert batch.fill("vector", out := np.zeros((4, 3), "f4")) == 48 and (out == matrix[:4]).all()

    class Older:
        def __init__(self, tensor):
            self.__dlpack__ = lambda: tensor.__dlpack__()

    assert stook.info(Older(batch["vector"]))["rows"] == 4
    batch["vector"].__dlpack__()
    del matrix, batch
    assert watched() is None


def test_a_tokenizer_takes_plain_values():
    tokenizer = stook.Tokenizer("bytes")
    assert tokenizer.encode("hi") == [104, 105] and tokenizer.encode(["h", ""]) == [[104], []]
    assert tokenizer.encode([]) == [] and tokenizer.decode([]) == ""
    assert tokenizer.decode([104, 105]) == tokenizer.decode(np.array([104, 105])) == "hi"
    assert tokenizer.decode([[104], []]) == ["h", ""] and tokenizer.decode(np.array([[104], [105]])) == ["h", "i"]
    assert pa.array(tokenizer.encode(pa.chunked_array([["h"], ["i"]]))).to_pylist() == [[104], [105]]


def test_tensors_act_as_arrays():
    rows = np.arange(12, dtype="f4").reshape(4, 3)
    with stook.load(rows, batch_size=2) as loader:
        batch = next(iter(loader))
        assert loader.schema.names == ["vector"]
    tensor = batch["vector"]
    assert (
        tensor.shape == (2, 3) and np.asarray(tensor).tolist() == np.from_dlpack(tensor).tolist() == rows[:2].tolist()
    )
    np.array(tensor)[:] = 7
    assert rows[0, 0] == 0 and np.asarray(tensor, "i8").dtype == "i8"
    with pytest.raises(stook.Error, match="input_ids"):
        batch["input_ids"]
    with pytest.raises(stook.InvalidArgumentError):
        next(iter(loader))
    with stook.scan(rows) as batches:
        pass
    with pytest.raises(stook.InvalidArgumentError, match="closed"):
        list(batches)


def test_every_job(source, tmp_path):
    tokenizer = stook.Tokenizer("bytes")
    assert pa.array(tokenizer.decode(tokenizer.encode(pa.array(["é"])))).to_pylist() == ["é"]
    assert (tokenizer.vocab_size, tokenizer.token_id("<|endoftext|>")) == (257, 256)
    assert stook.pack(source, tokenizer=tokenizer, output=tmp_path / "p", task=(0, 1))["documents"] == 100
    assert stook.verify(tmp_path / "p")["documents"] == 100 and stook.show(tmp_path / "p")["samples"]
    assert stook.sample(source, by="rows", ratios=[0.5], output=tmp_path / "s")["rows"] == 50
    assert pa.table(stook.take(source, [7, 2]))["id"].to_pylist() == [7, 2]
    assert sum(pa.table(stook.tasks(source, 3))["rows"].to_pylist()) == 100

    loader = stook.load([source, source], weights=[1, 1], samples=6, batch_size=2)
    next(iter(loader))
    other = stook.load([source, source], weights=[1, 1], samples=6, batch_size=4)
    other.restore(loader.state())
    assert other.steps() == 1 and [np.from_dlpack(batch["id"]).tolist() for batch in other] == [[1, 1, 2, 2]]
    assert [pa.record_batch(batch)["id"][0].as_py() for batch in stook.load(source, lambda _: range(9, 7, -1))] == [
        9,
        8,
    ]

    model = stook.cluster(rows := blobs(400, 4), clusters=3, subvectors=2, metric="cosine")
    stook.Model(np.from_dlpack(model.centroids), np.from_dlpack(model.codebook), metric=model.metric).save(
        tmp_path / "m"
    )
    codes = stook.assign(rows, model=stook.Model.open(tmp_path / "m"))
    assert stook.index(codes, model=model, output=tmp_path / "index")["rows"] == model.report["rows"] == 400


def test_errors(source, tmp_path):
    for kind, work in [
        (FileNotFoundError, lambda: stook.info(tmp_path / "none")),
        (FileExistsError, lambda: stook.scan(numbered(1), output=source)),
        (stook.InvalidArgumentError, lambda: stook.scan(source, batch_sise=1)),
        (stook.InvalidArgumentError, lambda: stook.scan(stook.Dataset(source), limit=1)),
        (stook.InvalidArgumentError, lambda: stook.scan(7)),
        (stook.InvalidDataError, lambda: list(stook.scan(source, schema="text int64"))),
    ]:
        with pytest.raises(kind):
            work()
    with pytest.raises(stook.CallbackError) as failure:
        list(stook.scan(stook.Dataset(source).transform(lambda batch: batch[: 1 // (len(batch) - 30)])))
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


def test_transforms_progress_and_warnings(source, capsys, caplog):
    ids = stook.Dataset(source).transform(lambda batch: batch.select(["id"]))
    seen = []
    assert pa.table(stook.scan(ids, progress=seen.append)) == numbered(100).select(["id"])
    assert seen[-1].stage == "scan" and seen[-1].done == seen[-1].total
    stook.info([source, source], progress=True)
    assert "open" in capsys.readouterr().err and "more than once" in caplog.text
    # Its workers wait for the GIL while pyarrow, holding it, lets the stream go.
    reader = pa.RecordBatchReader.from_stream(stook.scan(ids.transform(lambda batch: (time.sleep(0.02), batch)[1])))
    del reader
    gc.collect()


@pytest.mark.parametrize("way", ["job", "stream", "loader"])
def test_ctrl_c(way, tmp_path):
    table = pa.Table.from_batches(numbered(1).to_batches() * 2000)
    slow = stook.Dataset(table).transform(lambda batch: (time.sleep(0.01), batch)[1])
    loader = stook.load(slow)
    work = {
        "job": lambda: stook.scan(slow, output=tmp_path / "a.arrow"),
        "stream": lambda: pa.table(stook.scan(slow)),
        "loader": lambda: list(loader),
    }
    # The timer runs only because the GIL is free.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        try:
            work[way]()
        finally:
            time.sleep(0.01)
    assert not list(tmp_path.iterdir()) and loader.steps() > 0 and len(next(iter(loader))) == 1


def test_exit_with_work_under_way(source):
    program = (
        f"import stook; d = stook.Dataset({str(source)!r}).transform(lambda b: b); a = stook.load(d); next(iter(a))"
    )
    done = subprocess.run([sys.executable, "-c", program + "; b = stook.scan(d)"], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"a": [1, 2], "b": np.ones(2)}, {}),
        ({7: [1]}, {"names": ["key", "v"]}),
        ([[1, 2], [3, 4]], {"names": "v", "ndim": 2}),
        (np.ones((3, 4)), {"ndim": 2, "check_ndim": False}),
    ],
)
def test_vec_to_table_is_lances(data, options):
    assert stook.vec_to_table(data, **options) == lance.vector.vec_to_table(data, **options)
    with pytest.raises(ValueError, match="not 5"):
        stook.vec_to_table(data, ndim=5)
