"""What release 0.2 wrote still opens, its names are still there, and what was written against it still runs."""

import importlib
import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import stook
from support import BUILD, ROOT, run, snapshot, write
from test_baseline import BASELINE, declarations, options
from test_native import CPP, WARNINGS, build, output_of

CHAINS = BASELINE / "chains"
BORROWED = ["classify/data/model.ftz", "clean/data/domains.txt"]
NEAR = {"column": "text", "threshold": 0.8, "unit": "chars", "ngram": 2, "normalize": False, "prefer": "id"}


def lines(name):
    return (CHAINS / name).read_text().splitlines()


def copy_data(folder):
    for own in (BASELINE / "data", CHAINS / "data"):
        shutil.copytree(own, folder, dirs_exist_ok=True)
    shutil.copytree(BASELINE / "vectors/data/rotated", folder / "rotated")
    for name in BORROWED:
        shutil.copy(BASELINE / name, folder)
    # Plans, indexes and journals go by their input's time, which git does not keep.
    for name in ("rows.jsonl", "quiz.jsonl"):
        os.utime(folder / name, ns=(10**18, 10**18))
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_data(tmp_path / "data"))


def test_no_declaration_or_option_is_gone():
    assert declarations(CHAINS / "include") <= declarations(ROOT / "include")
    assert set(lines("options.txt")) <= options(ROOT / "docs/options.md")


def test_no_cpp_name_is_gone(tmp_path):
    """The fields of the options, and the values of their choices."""
    uses = "".join(f"static_assert(sizeof(stook::{name}) > 0);\n" for name in lines("cpp_names.txt"))
    output_of(*CPP, *WARNINGS, "-fsyntax-only", write(tmp_path / "names.cpp", f"#include <stook.hpp>\n{uses}"))


def python_names():
    """Each public name, member and parameter."""

    def of(name, value, depth):
        yield name
        if inspect.isfunction(value):
            yield from (f"{name}({own})" for own in inspect.signature(value).parameters if own != "self")
        elif inspect.isclass(value) and depth == 0:
            own_classes = [own for own in value.__mro__ if own.__module__.startswith("stook")]
            members = {key: member for own in reversed(own_classes) for key, member in vars(own).items()}
            for key, member in members.items():
                if not key.startswith("_") or (key.endswith("__") and inspect.isfunction(member)):
                    yield from of(f"{name}.{key}", member, 1)

    for module in map(importlib.import_module, ["stook", "stook.torch", "stook.ray", "stook.lance", "stook.options"]):
        for name in getattr(module, "__all__", [own for own in vars(module) if own.endswith("Options")]):
            yield from of(f"{module.__name__}.{name}", getattr(module, name), 0)


def test_no_python_name_is_gone():
    assert set(lines("python_names.txt")) - set(python_names()) == set()


def test_no_limit_of_a_rule_is_gone():
    limits = [f"{name}=off" for name in lines("limits.txt")]
    sets = sorted({name.split(".")[0] for name in limits})
    assert stook.info(stook.Dataset("rows.jsonl").clean(rules=sets, set=limits))["rows"] == 300


def test_the_cpp_program(tmp_path):
    assert output_of(build(CHAINS / "program.cpp", tmp_path)) == "ok\n"


def test_the_program_for_the_bridge(tmp_path):
    bridge = BUILD.parent / "cxxbridge"
    sources = [CHAINS / "bridge.cpp", bridge / "stook_bridge.cpp", "-xnone", BUILD / "libstook_cxx.a"]
    flags = [f"-I{bridge}", f"-I{ROOT}/include", "-Wl,--gc-sections", "-ldl", "-pthread"]
    output_of(*CPP, *sources, *flags, "-o", tmp_path / "program")
    assert output_of(tmp_path / "program") == "ok\n"


def test_the_python_program():
    assert output_of(sys.executable, CHAINS / "program.py") == "ok\n"


def test_the_shell_script():
    tools = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", CHAINS / "program.sh"], env=tools, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.splitlines() == lines("printed.txt"), done.stderr


def table(rows):
    return pa.table(rows).to_pydict()


def expected(name):
    return json.loads((CHAINS / "golden.json").read_text())[name]


def test_a_plan_whose_steps_run_again():
    """They classify, redact, and give the groups of MinHash and the clusters."""
    assert table(stook.scan("steps.json")) == expected("steps")


@pytest.mark.parametrize("archive", ["index.tar.gz"])
def test_an_index_with_ranks_and_pairs(archive):
    shutil.unpack_archive(CHAINS / archive)
    before = snapshot(Path("index"))
    stook.dedup("rows.jsonl", stage="join", index="index", output="joined.json", **NEAR)
    assert table(stook.scan("joined.json"))["id"] == expected("index") and snapshot(Path("index")) == before
    assert table(stook.dedup("rows.jsonl", against="index", **NEAR))["id"] == []


def test_rejected_rows_are_known_again():
    before = snapshot(Path("rejected"))
    stook.info(stook.Dataset("rows.jsonl").select(filter="id > 2", rejected="rejected"))
    assert snapshot(Path("rejected")) == before and table(stook.scan("rejected"))["reason"] == ["filter"] * 3


def test_manifests_of_partitions_and_subsets():
    assert table(stook.scan("partitions"))["k"] == ["0", "1"]
    assert b"overlap" in run("scan", "subsets").stderr


def test_parquet_shards_of_whole_rows():
    assert stook.verify("best_fit")["documents"] == 12
    assert table(pa.Table.from_batches(map(pa.record_batch, stook.load("best_fit")))) == expected("best_fit")


def test_a_chains_unfinished_pack_resumes():
    chain = stook.Dataset("rows.jsonl").select(filter="id < 30").clean(redact=["ip"]).dedup(column="text")
    own = {"tokenizer": "bytes", "layout": "litdata", "shuffle": True, "shard_tokens": 60}
    assert stook.pack(chain, output="interrupted", resume=True, **own)["resumed_shards"] > 0
    stook.pack(chain, output="whole", **own)
    assert snapshot(Path("interrupted")) == snapshot(Path("whole"))


def test_the_state_of_a_mixture_that_has_changed():
    loader = stook.load(["llmc", "raw"], seq_len=5, weights=[1, 1], samples=12, shuffle=True, with_row_id=True)
    loader.restore(Path("renumbered.json").read_text())
    assert [pa.record_batch(batch)["_rowid"][0].as_py() for batch in loader] == expected("renumbered")
