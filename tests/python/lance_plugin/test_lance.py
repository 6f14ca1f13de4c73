"""Datasets that pylance wrote and reads, through the plugin."""

import os

import lance
import lance.torch.data
import manual
import numpy as np
import pyarrow as pa
import pytest
import s3_server
import stook
import stook.lance
import stook.torch
import torch
from support import fails, numbered, rows
from vectors import blobs, table_of

pytestmark = pytest.mark.filterwarnings("ignore")
TABLE = table_of(blobs(3000, 8), id=np.arange(3000), text=numbered(3000)["text"])


def scanned(data, **options):
    return pa.table(stook.scan(data, **options))


@pytest.fixture(params=[{}, {"enable_stable_row_ids": True}, {"data_storage_version": "2.0"}], ids=str)
def source(request, tmp_path):
    dataset = lance.write_dataset(TABLE, tmp_path / "data", max_rows_per_file=700, **request.param)
    dataset.tags.create("first", 1)
    dataset.delete("id % 7 = 3 OR (id >= 700 AND id < 1400)")
    dataset.update({"text": "'new'"}, "id = 5")
    return lance.dataset(dataset.uri)


def test_versions_deletions_and_row_ids(source):
    assert scanned(source.uri, with_row_id=True).to_pylist() == source.to_table(with_row_id=True).to_pylist()
    for revision in ("1", "first"):
        assert scanned(source.uri, revision=revision) == TABLE
    assert scanned(source.checkout_version(1)) == TABLE
    with pytest.raises(stook.NotFoundError, match="99"):
        scanned(source.uri, revision="99")
    report = stook.info(source)
    assert (report["format"], report["rows"]) == ("lance", source.count_rows()) and report["bytes"] > 0


@pytest.mark.parametrize("condition", ["id % 100 = 1", "id > 20", "id < 0", "text LIKE '%9 é%'", "_rowid < 9"])
def test_filters(source, condition):
    everything = source.to_table(with_row_id=True)
    assert (
        scanned(source, filter=condition, columns=["*", "_rowid"]).to_pylist()
        == scanned(everything, filter=condition).to_pylist()
    )


def test_rows_go_by_lances_ids(source):
    everything = source.to_table(with_row_id=True)
    some = everything.take([len(everything) - 1, 0, 900, 900])
    ids = some["_rowid"].to_pylist()
    assert pa.table(stook.take(source, ids))["id"] == some["id"]
    with pytest.raises(stook.InvalidArgumentError, match="no row 3:"):
        stook.take(source, [3])
    assert pa.table(stook.assign(source, model=stook.cluster(source, clusters=2)))["row_id"] == everything["_rowid"]
    scores = pa.table(stook.dedup(source, scores=True))
    assert scores["_rowid"] == everything["_rowid"] and set(scores["nearest_id"].drop_null()) < set(scores["_rowid"])
    [batch] = stook.load(source, lambda _: ids, batch_size=4, columns=["id"])
    assert np.from_dlpack(batch["id"]).tolist() == some["id"].to_pylist()


def test_a_plan_pins_the_version(source, tmp_path):
    stook.info(source.uri, output=(plan := tmp_path / "plan.json"), filter="id > 9")
    expected = source.to_table(filter="id > 9")
    source.delete("id < 2000")
    assert pa.concat_tables(scanned(plan, task=(task, 3)) for task in range(3)) == expected


def test_the_torch_dataset_takes_an_open_one(source):
    options = {"columns": ["id"], "with_row_id": True, "rank": 1, "world_size": 2, "shard_granularity": "fragment"}
    ours = torch.cat([batch["id"] for batch in stook.torch.Dataset(source, 64, **options)])
    assert ours.tolist() == [row for own in source.get_fragments()[1::2] for row in own.to_table()["id"].to_pylist()]
    ours, theirs = (
        kind(source, 64, columns=["vector"]) for kind in (stook.torch.Dataset, lance.torch.data.LanceDataset)
    )
    torch.testing.assert_close(torch.cat(list(ours)), torch.cat(list(iter(theirs))))
    for start in ("fork", "spawn"):
        loader = torch.utils.data.DataLoader(ours, None, num_workers=2, multiprocessing_context=start, timeout=60)
        assert sum(map(len, loader)) == source.count_rows()


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_blobs(version, tmp_path):
    films = [bytes([n]) * (1 + n * 1000) for n in range(9)]
    if version == "2.2":
        table = pa.table([lance.blob_array(films)], schema=pa.schema([lance.blob_field("film")]))
    else:
        table = pa.table(
            [films], schema=pa.schema([pa.field("film", pa.large_binary(), metadata={"lance-encoding:blob": "true"})])
        )
    dataset = lance.write_dataset(
        table.append_column("n", [range(9)]), tmp_path / "a.lance", data_storage_version=version
    )
    dataset.delete("n = 1")
    assert scanned(dataset)["film"].to_pylist() == films[:1] + films[2:]
    [batch] = stook.torch.Dataset(dataset, 9, filter="n IN (2, 7)")
    assert [film.read() for film in batch["film"]] == [films[2], films[7]]


def test_odd_names_and_no_rows(tmp_path):
    table = pa.table({"Two Words": [1, 2], "a": [{"b": "x"}, None]}).replace_schema_metadata({"k": "v"})
    assert scanned(lance.write_dataset(table, tmp_path / "a")).equals(table, check_metadata=True)
    assert pa.table(stook.take(tmp_path / "a", [1])) == table[1:]
    assert scanned(lance.write_dataset(table[:0], tmp_path / "b")) == table[:0]
    assert "belongs to a Lance dataset" in fails("scan", tmp_path, code=2)


def test_writing(tmp_path):
    assert stook.scan(TABLE, output=(output := tmp_path / "a.lance")).report["rows"] == 3000
    with pytest.raises(stook.AlreadyExistsError, match="overwrite"):
        stook.scan(TABLE, output=output)
    with pytest.raises(stook.InvalidDataError, match="row 0"):
        stook.scan(TABLE, columns=["n=CAST(text AS INT)"], output=output, overwrite=True)
    assert lance.dataset(output).to_table() == TABLE
    assert stook.scan(TABLE[:5], output=output, overwrite=True).report["version"] == 2
    assert rows(output, columns="id") == [{"id": n} for n in range(5)]


def test_s3(tmp_path, monkeypatch):
    with s3_server.running(tmp_path) as server:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        stook.scan(TABLE, output=(url := f"s3://{s3_server.BUCKET}/a.lance"))
        assert scanned(url, filter="id < 9") == TABLE[:9]


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
def test_pylance_searches_our_index(metric, tmp_path):
    vectors = blobs(6000, 32, spread=1.0)
    dataset = lance.write_dataset(table_of(vectors, id=np.arange(6000)), tmp_path / "a.lance", max_rows_per_file=2500)
    dataset.delete("id % 10 = 0")
    arguments = stook.lance.index_arguments(dataset, tmp_path, clusters=8, subvectors=16, metric=metric)
    dataset.create_index(**arguments)
    [index] = dataset.stats.index_stats("vector_idx")["indices"]
    buffers = lance.dataset(tmp_path / "shuffle_buffers.lance").to_table()
    assert [own["size"] for own in index["partitions"]] == np.bincount(buffers["__ivf_part_id"]).tolist()

    def nearest(query, **options):
        own = {"column": "vector", "q": query, "k": 10, "metric": metric, "nprobes": 4, **options}
        return set(dataset.to_table(columns=["id"], nearest=own)["id"].to_pylist())

    assert np.mean([len(nearest(query) & nearest(query, use_index=False)) for query in vectors[:40]]) > 7


def test_the_manuals_examples(tmp_path):
    manual.prepare(tmp_path, b"")
    manual.run_page(manual.ROOT / "docs/lance.md", tmp_path)
    assert lance.dataset(tmp_path / "vectors.lance").has_index
