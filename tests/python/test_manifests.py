"""What stook wrote is read as its manifests say, and what is missing is named."""

import json
import shutil

import capi
import pyarrow as pa
import pyarrow.dataset
import pytest
from support import (
    ROOT,
    fails,
    numbered,
    pack,
    parse_lines,
    rows,
    run,
    snapshot,
    stook,
    write,
    write_lines,
    write_parquet,
)


@pytest.fixture
def source(tmp_path):
    table = numbered(300).append_column("k", pa.array([n % 3 for n in range(300)]))
    return write_parquet(tmp_path / "in.parquet", table, row_group_size=50)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "outputs/out"


@pytest.mark.parametrize("name", ["out", "out/*/*.jsonl", "out/k=1", "out/k=1/*", "out/**/part-*", ".", "*"])
@pytest.mark.parametrize("fault", ["missing", "shorter", "stray", "task"])
def test_a_folder_that_is_not_whole(fault, name, source, out):
    for index in range(2):
        stook("scan", source, output=out, partition_by="k", output_format="jsonl", task=f"{index}/2")
    assert len(rows(out.parent / name)) == (100 if "k=1" in name else 300)
    part = out / "k=1/part-00001-00000.jsonl"
    if fault == "missing":
        part.unlink()
    elif fault == "shorter":
        write(part, part.read_text().split("\n", 1)[1])
    elif fault == "stray":
        shutil.copy(part, part.with_name("part-00001-00007.jsonl"))
    else:
        (out / "_manifest.scan.00001-of-00002.json").unlink()
    says = {
        "missing": f"{part.name}: it is missing",
        "shorter": f"{part.name}: it has",
        "stray": "00007",
        "task": "[1]",
    }
    assert says[fault] in fails("scan", out.parent / name)


def test_a_missing_part_matters_only_where_it_is_asked_for(source, out):
    stook("scan", source, output=out, partition_by="k")
    shutil.rmtree(out / "k=1")
    assert len(rows(out / "k=2")) == len(rows(out / "k=0/*.parquet")) == 100
    assert "k=1/part-00000.parquet" in fails("scan", *out.glob("*/*.parquet"))
    report = stook("info", out, on_error="skip")
    assert (report["rows"], report["skipped_files"]) == (200, 1)
    (out / "_manifest.scan.json").unlink()
    assert len(rows(out)) == 200


def test_other_files_and_an_overwritten_jobs_manifest_do_no_harm(source, out, tmp_path):
    stook("dedup", source, output=tmp_path / "earlier", limit=7)
    stook("scan", source, output=out)
    shutil.copy(tmp_path / "earlier/_manifest.dedup.json", out)
    shutil.copy(source, out / "more.parquet")
    assert len(rows(out)) == 600


@pytest.mark.parametrize("layout", ["megatron", "litgpt"])
def test_a_pack_less_one_shard(layout, source, out):
    pack(source, out, layout=layout, shard_tokens=2000)
    shard = sorted(out.glob("*.bin"))[-1]
    shard.unlink()
    for inputs in [[out], [out / "*.bin"], sorted(out.glob("*.bin"))]:
        assert f"{shard.name}: it is missing" in fails("load", *inputs, seq_len=8, steps=1)


@pytest.mark.parametrize("kind", ["parquet", "jsonl"])
@pytest.mark.parametrize("cut", ["first", "middle", "last", "blocks", "file", "files"])
def test_a_plan_with_a_piece_cut_out(cut, kind, tmp_path):
    for name in "ab":
        path = tmp_path / f"in/{name}.{kind}"
        write_parquet(path, numbered(300), row_group_size=50) if kind == "parquet" else write_lines(path, numbered(300))
    stook("info", tmp_path / "in", output=tmp_path / "plan.json")
    plan = json.loads((tmp_path / "plan.json").read_text())
    if cut in ("file", "files"):
        del plan["files"][0 if cut == "file" else slice(None)]
    else:
        del plan["files"][1]["blocks"][{"first": 0, "middle": 2, "last": -1, "blocks": slice(None)}[cut]]
    message = fails("scan", write(tmp_path / "cut.json", json.dumps(plan)))
    assert "missing" in message and ("of its 2 files" if "file" in cut else f"b.{kind}") in message


def test_an_old_plan_with_a_piece_cut_out(tmp_path):
    plan = json.loads((ROOT / "tests/baseline/data/plan.json").read_text())
    del plan["files"][0]["blocks"][1]
    assert "of the 16302 bytes of rows.jsonl" in fails("scan", write(tmp_path / "cut.json", json.dumps(plan)))
    assert "no files" in fails("scan", write(tmp_path / "cut.json", json.dumps(plan | {"files": []})))


@pytest.mark.parametrize("options", [{}, {"shard_by": "fragment"}, {"samples": 20}, {"weights": "1"}])
def test_a_state_past_the_end(options, source, tmp_path):
    path = tmp_path / "state.json"
    assert run("load", source, steps=1, batch_size=7, save_state=path, **options).returncode == 0
    state = json.loads(path.read_text())
    state["cursor"]["position"] = options.get("samples", 300) + 7
    message = fails("load", source, batch_size=7, state=write(path, json.dumps(state)), **options)
    assert "past the end" in message and f"{options.get('samples', 300)} rows" in message


def test_subsets_are_not_read_together(source, out, tmp_path):
    stook("sample", source, ratios="0.1,0.5", holdout=0.05, output=out)
    for inputs in [[out], [out / "*.jsonl"], [out.parent], sorted(out.glob("*.jsonl"))]:
        message = fails("pack", *inputs, tokenizer="bytes", output=tmp_path / "pack", code=2)
        assert all(
            word in message for word in ["in_0.1_subsample", "in_0.5_subsample", "in_val", "overlap", "validation"]
        )
    assert "overlap" in fails("scan", *(path.name for path in out.glob("*.jsonl")), code=2, process={"cwd": out})
    assert rows(out, include="0.5_") == rows(out / "*0.5*") == rows(out / "in_0.5_subsample.jsonl")


def test_subsets_of_several_runs(source, out):
    stook("sample", source, ratios=1, names="all", output=out)
    assert len(rows(out)) == 300
    stook("sample", shutil.copy(source, source.with_name("other.parquet")), ratios=1, output=out)
    assert len(rows(out)) == 600
    stook("sample", source, ratios=0.5, names="half", output=out)
    assert '"in_all.jsonl", "in_half.jsonl"' in fails("scan", out, code=2).replace(" and ", ", ")


@pytest.mark.parametrize(("layout", "prefix"), [("megatron", "tokens"), ("llmc", "web")])
def test_the_folder_of_a_pack_and_its_holdout(layout, prefix, source, out):
    packed = pack(source, out, holdout=0.2, layout=layout, prefix=prefix)
    verified = stook("verify", out)
    assert all(verified[key] == packed[key] for key in ["documents", "tokens", "val_documents", "val_tokens"])
    for job, options in [("info", {}), ("show", {}), ("load", {"seq_len": 8})]:
        done, named = run(job, out, **options), run(job, out / prefix, **options)
        assert done.returncode == 0 and done.stdout == named.stdout != b""
        assert b"training pack" in done.stderr and f"val_{prefix}".encode() in done.stderr
    [shard] = out.glob("*val_*.bin")
    write(shard, shard.read_bytes()[:-2] + b"\7\7")
    assert shard.name in fails("verify", out)
    assert "val_documents" not in stook("verify", out / prefix)


def test_a_pack_that_is_only_named_like_a_holdout(source, out):
    for prefix in ["a", "val_a"]:
        pack(source, out, prefix=prefix)
    assert "PREFIX" in fails("info", out, code=2)


@pytest.mark.parametrize("values", [["12", "13"], ["12", "1e5"], ["true"], ["2024-01-31", None], ["1.5"]])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int32(), pa.string())], ids=["plain", "dictionary"])
def test_strings_as_partition_values_stay_strings(kind, values, out, tmp_path):
    table = pa.table({"id": range(len(values)), "n": [7] * len(values), "k": pa.array(values, kind)})
    stook("scan", write_parquet(tmp_path / "in.parquet", table), output=out, partition_by="n,k")
    stook("info", out, output=tmp_path / "plan.json")
    assert rows(out) == rows(out / "*/*/*.parquet") == rows(tmp_path / "plan.json") == table.to_pylist()
    assert [row["k"] for row in rows(out / "n=7")] == values
    assert len(values) == 1 or [row["k"] for row in rows(*out.glob("*/*/*.parquet"))] == values


def test_long_partition_values(out, tmp_path):
    values = ["数" * 28, "数" * 29, "据/%= " * 15, "数" * 84]
    table = pa.table({"id": range(4), "k": values})
    stook("scan", write_parquet(tmp_path / "in.parquet", table), output=out, partition_by="k")
    assert capi.read(out).sort_by("id").equals(table) and (out / ("k=" + "%E6%95%B0" * 28)).exists()
    assert pyarrow.dataset.dataset(out, partitioning="hive").to_table().sort_by("id")["k"].to_pylist() == values
    too_long = write_parquet(tmp_path / "long.parquet", pa.table({"id": [1], "k": ["数" * 85]}))
    assert "partition_by: k=数数" in fails("scan", too_long, output=tmp_path / "other", partition_by="k")


def test_more_partitions_and_subsets_than_descriptors(tmp_path):
    table = numbered(5000).append_column("k", pa.array([n % 100 for n in range(5000)]))
    source = write_parquet(tmp_path / "in.parquet", table)
    few = {"launcher": ["prlimit", "--nofile=64"]}
    stook("scan", source, output=tmp_path / "few", partition_by="k", process=few)
    stook("scan", source, output=tmp_path / "many", partition_by="k")
    assert snapshot(tmp_path / "few") == snapshot(tmp_path / "many")
    assert capi.read(tmp_path / "few").sort_by("id").equals(table)
    sizes = range(1, 101)
    report = stook(
        "sample", source, by="rows", sizes=",".join(map(str, sizes)), output=tmp_path / "subsets", process=few
    )
    assert [subset["rows"] for subset in report["subsets"]] == list(sizes)
    assert parse_lines((tmp_path / "subsets/in_100_subsample.jsonl").read_bytes()) == table.to_pylist()[:100]


def test_large_files_of_many_partitions(tmp_path):
    table = pa.table({"k": [n % 8 for n in range(800)], "text": [f"{n:08}" * 2000 for n in range(800)]})
    source = write_parquet(tmp_path / "in.parquet", table)
    stook("scan", source, output=tmp_path / "out", partition_by="k", output_format="arrow")
    assert capi.read(tmp_path / "out", columns=["k", "text"]).sort_by("text").equals(table)
