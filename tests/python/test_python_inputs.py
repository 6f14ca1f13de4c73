"""Python's own datasets, rows and frames, as inputs and as what a transform returns."""

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import stook

ROWS = [{"id": n, "text": f"row {n}", "meta": {"even": n % 2 == 0}} for n in range(2500)]


def rows(data, **options):
    return pa.table(stook.scan(data, **options)).to_pylist()


def test_a_hugging_face_dataset_in_its_own_order(tmp_path):
    whole = datasets.Dataset.from_list(ROWS)
    picked = whole.shuffle(seed=1, keep_in_memory=True).select(range(100))
    assert rows(whole) == ROWS and rows(picked) == list(picked)
    assert rows(whole.with_format("numpy", columns=["id"]), limit=1) == [{"id": 0}]
    assert rows(whole.with_transform(lambda batch: {"n": batch["id"]}), limit=1) == [{"n": 0}]
    assert stook.pack(picked, tokenizer="bytes", output=tmp_path)["documents"] == 100
    with pytest.raises(stook.InvalidArgumentError, match="choose one of .'train'."):
        stook.scan(datasets.DatasetDict(train=whole))


def test_an_iterable_dataset():
    streamed = datasets.Dataset.from_list(ROWS).to_iterable_dataset(num_shards=3)
    assert rows(streamed) == ROWS
    assert rows(streamed.map(lambda row: {"n": -row["id"]}), columns="n") == [{"n": -n} for n in range(2500)]


def test_rows_and_batches_from_a_generator():
    table = pa.Table.from_pylist(ROWS)
    assert rows(row for row in ROWS) == rows(ROWS) == rows(iter(table.to_batches(700))) == ROWS
    assert rows(iter([table[:5], ROWS[5], pl.from_arrow(table[6:9]).to_arrow().cast(table.schema)])) == ROWS[:9]
    assert rows(iter([])) == []
    assert rows(stook.Dataset(row for row in ROWS * 2).dedup()) == ROWS
    assert rows([{"a": 1}, {"b": 0.5}]) == [{"a": 1, "b": None}, {"a": None, "b": 0.5}]


@pytest.mark.parametrize(
    ("late", "schema"), [({"n": 0.5}, "n float64"), ({"n": 1, "more": "x"}, "n int64, more string")]
)
def test_a_late_row_is_never_cut_to_fit(late, schema):
    def generate():
        yield from [{"n": 1}] * 1000
        yield late

    with pytest.raises(Exception, match=r"the rows from 1000 on have .* \(give schema\)"):
        rows(generate())
    assert rows(generate(), schema=schema)[-1] == late


@pytest.mark.parametrize(
    "function",
    [
        lambda batch: {"n": [len(text) for text in batch["text"].to_pylist()]},
        lambda batch: pa.table({"n": pa.array(map(len, batch["text"].to_pylist()), pa.int64())}),
        lambda batch: pd.DataFrame({"n": batch.to_pandas()["text"].str.len().astype("int64")}),
        lambda batch: pl.from_arrow(batch).select(n=pl.col("text").str.len_bytes()),
    ],
    ids=["dict", "table", "pandas", "polars"],
)
def test_what_a_transform_may_return(function):
    assert rows(stook.Dataset(ROWS).transform(function)) == [{"n": len(row["text"])} for row in ROWS]


def test_what_is_refused():
    with pytest.raises(Exception, match="not a list"):
        stook.Dataset(ROWS).transform(lambda batch: [])
    with pytest.raises(stook.InvalidArgumentError, match="dicts or batches, not a int"):
        stook.scan(range(3))
