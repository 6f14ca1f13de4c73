"""Vectors, however they are stored."""

import capi
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import fails, parse_lines, rows, run, stook, write, write_parquet

POINTS = np.random.default_rng(0).normal(size=(60, 5)).astype("f4")


@pytest.mark.parametrize("text", ["[0.5, 2]", "[0.5,2.0]", "[ 5.0e-01\n  2. ]", "{0.5,2}", "(0.5, 2)", "0.5, 2"])
def test_vectors_as_text(text, tmp_path):
    expected = [{"vector": [0.5, 2.0]}, {"vector": None}]
    table = write(tmp_path / "a.csv", f'id,vector\n1,"{text}"\n2,\n')
    for path in [table, write_parquet(tmp_path / "a.parquet", [text, None], "vector")]:
        assert rows(path, schema="vector float32[2]") == expected
        assert rows(path, columns="vector=CAST(vector AS float32[2])") == expected
        assert rows(path, columns="vector=vector::double[]") == expected


@pytest.mark.parametrize("text", ["[1, 2, 3]", "[1]", "[1, x]", "[1, 2", "[1 ... 2]"])
def test_text_that_is_no_such_vector(text, tmp_path):
    path = write(tmp_path / "a.csv", f'id,v\n1,"[1, 2]"\n2,"{text}"\n')
    assert "line 3" in fails("scan", path, schema="v float32[2]")
    assert text in fails("scan", path, columns="v=CAST(v AS float32[2])")
    assert rows(path, columns="v=TRY_CAST(v AS float32[2])") == [{"v": [1, 2]}, {"v": None}]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("[[1, 2], [3, NULL]]", "int[2][]"),
        ("[[1], []]", "bigint[][2]"),
        ('["a, b", "c"]', "varchar[]"),
        ("['a', 'b]']", "varchar[]"),
        ("[one two, three]", "varchar[]"),
        ("[]", "boolean[]"),
    ],
)
def test_lists_as_duckdb_casts_them(text, kind, tmp_path):
    expected = duckdb.sql(f"SELECT CAST(? AS {kind}) AS v", params=[text]).to_arrow_table().to_pylist()
    assert rows(write_parquet(tmp_path / "a.parquet", [text]), columns=f"v=CAST(text AS {kind})") == expected


def test_lists_come_back_from_csv(tmp_path):
    table = pa.table({"tags": [['a "b"', "c,\n", None], []], "vector": [[0.1, 1e-30], None]})
    stook("scan", write_parquet(tmp_path / "a.parquet", table), output=tmp_path / "a.csv")
    assert rows(tmp_path / "a.csv", schema="tags string[], vector double[]") == table.to_pylist()
    options = {"clusters": 1, "output": tmp_path / "model"}
    assert "::float32[]" in fails("cluster", tmp_path / "a.csv", code=2, **options)
    assert stook("cluster", tmp_path / "a.csv", columns="vector=vector::float32[]", **options)["dimension"] == 2


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "i1", "?"])
@pytest.mark.parametrize("shape", [(3000, 7), (500, 3, 4), (2, 5, 2, 3)])
def test_fortran_order(dtype, shape, tmp_path):
    values = np.random.default_rng(1).integers(0, 100, shape).astype(dtype)
    np.save(tmp_path / "a.npy", np.asfortranarray(values))
    assert capi.read(tmp_path / "a.npy").column(0).to_pylist() == values.reshape(shape[0], -1).tolist()


def as_files(folder):
    folder.mkdir()
    for number, point in enumerate(POINTS):
        np.save(folder / f"{number:02}.npy", point)


STORES = {
    "headerless.csv": lambda path: np.savetxt(path, POINTS, delimiter=","),
    "pandas.csv": lambda path: pd.DataFrame(POINTS).to_csv(path, index=False),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(POINTS)),
    "folder": as_files,
}


@pytest.mark.parametrize("name", STORES)
def test_cluster_and_assign(name, tmp_path):
    np.save(tmp_path / "plain.npy", POINTS)
    STORES[name](tmp_path / name)
    results = []
    for source in [tmp_path / "plain.npy", tmp_path / name]:
        model = tmp_path / f"{source.name}.model"
        assert stook("cluster", source, clusters=4, output=model)["rows"] == len(POINTS)
        assigned = parse_lines(run("assign", source, model=model).stdout)
        results.append((np.load(model / "centroids.npy").tolist(), assigned))
    assert results[0] == results[1] and len(results[0][1]) == len(POINTS)


def test_files_of_one_axis(tmp_path):
    as_files(tmp_path / "in")
    assert capi.read(tmp_path / "in")["value"].to_pylist() == POINTS.ravel().tolist()
    assert capi.read(tmp_path / "in", schema="vector float32[5]")["vector"].to_pylist() == POINTS.tolist()
    np.save(tmp_path / "in/short.npy", POINTS[0, :4])
    assert "short.npy" in fails("cluster", tmp_path / "in", clusters=2, output=tmp_path / "model")


def test_named_columns_are_not_taken_for_a_vector(tmp_path):
    path = write(tmp_path / "a.csv", "id,x\n1,0.5\n")
    assert "no column" in fails("cluster", path, clusters=1, output=tmp_path / "model", code=2)
