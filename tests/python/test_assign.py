"""Assigning against brute force, and the hand-off to faiss and Lance."""

import shutil
import subprocess
import time

import capi
import faiss
import lance
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from capi import Failure, Model, assign, open_dataset
from support import ON_DEVICE, command, fails, parse_lines, run, snapshot, stook, write_parquet
from vectors import assert_exact, blobs, matrix_of, table_of

AWKWARD = {
    "plain": lambda rng, rows: rows,
    "offset": lambda rng, rows: rows + 1e5,
    "row scales": lambda rng, rows: rows * 10.0 ** rng.integers(-20, 18, (len(rows), 1)),
    "axis scales": lambda rng, rows: rows * 10.0 ** (np.arange(rows.shape[1]) % 9 - 4),
    "near ties": lambda rng, rows: np.sign(rows) * (1 + 1e-5 * rng.normal(size=rows.shape)),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
@pytest.mark.parametrize(("dim", "count", "parts"), [(1, 1, 1), (3, 65_536, 0), (33, 300, 3), (4096, 70, 2)])
def test_exact(kind, metric, dim, count, parts):
    if ON_DEVICE["device"] != "cpu" and (kind, metric) != ("near ties", "l2"):
        # The emulator is slow.
        dim, count = min(dim, 520), min(count, 3000)
    rng = np.random.default_rng(dim)
    rows, centroids, words = (AWKWARD[kind](rng, rng.normal(size=(n, dim))).astype("f4") for n in (37, count, 256))
    model = Model.new(centroids, np.split(words, parts, 1) if parts else None, metric=metric)
    result = assign(rows, model, residuals="whole")[0]
    np.testing.assert_allclose(matrix_of(result["residual"]), assert_exact(rows, model, result, metric), 1e-6, 1e-7)


def test_small_cases():
    def first(row, centroids, **options):
        found = assign(np.float32([row]), Model.new(centroids, **options))[0].to_pylist()[0]
        return found["partition"], found["distance"]

    assert first([100000.75], [[100000], [100001]]) == (1, 0.0625)
    assert first([1, 0], [[1, 0], [5, 5]], metric="dot") == (1, 5)
    assert first([0], [[2]] * 99 + [[1], [-1]] * 99) == (99, 1)


@pytest.mark.cpu_only
def test_more_products_than_an_int_counts():
    rows = (np.arange(33_000, dtype="f4") * 1.9)[:, None]
    result = assign(rows, Model.new(np.arange(65_536)[:, None]))[0]
    assert (result["partition"].to_numpy() == np.ceil(rows[:, 0].astype("f8") - 0.5)).all()


def test_ids_kept_columns_and_invalid_rows():
    table = pa.table({"v": [[1.0], None, [None], [np.inf], [9.0]], "id": [7, 8, 9, -1, 11], "tag": list("abcde")})
    model, options = Model.new([[0], [10]]), {"column": "v", "keep": ["tag", "id"]}
    result, report = assign(table, model, **options)
    assert [tuple(row.values()) for row in result.to_pylist()] == [(0, 0, 1, "a", 7), (4, 1, 1, "e", 11)]
    assert (report["rows"], report["invalid_rows"]) == (2, 3)
    assert assign(table, model, id_column="id", **options)[0]["row_id"].to_pylist() == [7, 11]
    with pytest.raises(Exception, match="row 1 of"):
        assign(table, model, invalid="fail", **options)
    with pytest.raises(Failure, match="of 2, and the model of 1"):
        assign(blobs(3, 2), model)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with `in`, and a model for each metric."""
    folder, rows = tmp_path_factory.mktemp("trained"), blobs(4000, 16, 60)
    write_parquet(folder / "in/a.parquet", table_of(rows, id=np.arange(4000)), row_group_size=100)
    for metric in ("l2", "cosine", "dot"):
        stook("cluster", folder / "in", clusters=12, subvectors=4, metric=metric, output=folder / metric)
    return folder, rows


@pytest.mark.parametrize("count", [20, 900])
def test_tasks_and_samples(count, trained, tmp_path):
    options = {"model": trained[0] / "l2", "filter": "id % 2 = 1", "samples": count}
    whole = parse_lines(run("assign", trained[0] / "in", **options).stdout)
    for task in range(3):
        stook("assign", trained[0] / "in", output=tmp_path, task=f"{task}/3", **options)
    assert capi.read(tmp_path)["row_id"].to_pylist() == [row["row_id"] for row in whole]
    assert len(whole) == count and all(row["row_id"] % 2 for row in whole) and whole[-1]["row_id"] > 3000


def test_resume_after_kill(trained, tmp_path):
    source, options = trained[0] / "in", {"model": trained[0] / "l2", "checkpoint_bytes": 1}
    stook("assign", source, output=tmp_path / "whole", **options)
    with subprocess.Popen(command("assign", source, output=tmp_path / "cut", **options)) as process:
        while not (tmp_path / "cut/part-00003.parquet").exists() and process.poll() is None:
            time.sleep(0.0005)
        process.kill()
    options |= {"output": tmp_path / "cut", "resume": True}
    assert "changed" in fails("assign", source, **options | {"model": trained[0] / "dot"}, code=2)
    for _ in range(2):
        report = stook("assign", source, **options)
        assert report["rows"] == 4000 and report["resumed_checkpoints"] >= 3
        assert snapshot(tmp_path / "cut") == snapshot(tmp_path / "whole")


@pytest.mark.parametrize(("residuals", "naming"), [("whole", "stook"), ("split", "stook"), ("split", "lance")])
def test_stored_residuals_encode_alike(residuals, naming, trained, tmp_path):
    source, model = trained[0] / "in", trained[0] / "cosine"
    stook("assign", source, model=model, residuals=residuals, naming=naming, output=tmp_path / "a")
    stook("assign", tmp_path / "a", model=model, from_residuals=True, naming=naming, output=tmp_path / "b")
    stored, encoded = capi.read(tmp_path / "a"), capi.read(tmp_path / "b")
    assert encoded.num_columns == 3 and encoded == stored.select(encoded.column_names)
    assert "another model" in fails("assign", tmp_path / "a", model=trained[0] / "l2", from_residuals=True)


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
@pytest.mark.parametrize("limit", [3, 4000])
def test_faiss_opens_the_index(metric, limit, trained, tmp_path):
    (folder, rows), options = trained, {"model": trained[0] / metric}
    for task in range(2):
        stook("assign", folder / "in", output=tmp_path / "codes", task=f"{task}/2", limit=limit, **options)
    stook("index", tmp_path / "codes", output=tmp_path / "a.faiss", **options)
    stook("index", tmp_path / "codes", output=tmp_path / "b.faiss", memory="40kB", **options)
    index = faiss.read_index(str(tmp_path / "a.faiss"))
    assert faiss.serialize_index(index).tobytes() == (tmp_path / "a.faiss").read_bytes()
    assert (tmp_path / "a.faiss").read_bytes() == (tmp_path / "b.faiss").read_bytes() and index.ntotal == limit

    rows = rows[:limit] / (np.linalg.norm(rows[:limit], axis=1, keepdims=True) if metric == "cosine" else 1)
    theirs = faiss.clone_index(index)
    theirs.reset()
    theirs.add(rows)
    assert (index.search(rows, 3)[1] == theirs.search(rows, 3)[1]).mean() > 0.99


def test_index_refuses_other_parts(trained, tmp_path):
    source, model = shutil.copytree(trained[0] / "in", tmp_path / "in"), trained[0] / "l2"
    stook("assign", source, model=model, output=tmp_path / "a.parquet")
    options = {"model": model, "output": tmp_path / "index"}
    assert "another model" in fails("index", tmp_path / "a.parquet", **options | {"model": trained[0] / "dot"})
    write_parquet(source / "a.parquet", pq.read_table(source)[:50])
    stook("assign", source, model=model, output=tmp_path / "b.parquet")
    assert "revisions" in fails("index", tmp_path / "a.parquet", tmp_path / "b.parquet", **options)
    assert not (tmp_path / "index").exists()


def test_lance_builds_its_index_from_ours(trained, tmp_path):
    folder, rows = trained
    dataset, model = lance.write_dataset(table_of(rows, id=np.arange(4000)), tmp_path / "data"), folder / "l2"
    stook("assign", folder / "in", model=model, naming="lance", output=tmp_path / "codes.arrow")
    buffers = lance.write_dataset(capi.read(open_dataset(tmp_path / "codes.arrow")), tmp_path / "buffers")
    dataset.create_index(
        "vector",
        "IVF_PQ",
        num_partitions=12,
        num_sub_vectors=4,
        ivf_centroids=np.load(model / "centroids.npy"),
        pq_codebook=np.load(model / "codebook.npy"),
        precomputed_shuffle_buffers=[
            file.path for fragment in buffers.get_fragments() for file in fragment.data_files()
        ],
        precomputed_shuffle_buffers_path=str(tmp_path / "buffers/data"),
    )
    found = [dataset.to_table(nearest={"column": "vector", "q": row, "k": 1})["id"][0].as_py() for row in rows[:50]]
    assert np.mean(np.array(found) == np.arange(50)) > 0.9
