"""Nested subsets."""

import collections
import gzip
import itertools
import json
import os
import random
import tempfile
from fractions import Fraction

import capi
import pyarrow as pa
import pytest
from layouts import sequences
from support import (
    as_ids,
    fails,
    json_lines,
    numbered,
    pack,
    parse_lines,
    run,
    snapshot,
    stook,
    write,
    write_lines,
    write_parquet,
)


def sample(source, out, **options):
    """Each subset's rows, by name."""
    report = stook("sample", source, output=out, overwrite=True, **options)
    return {subset["name"]: capi.read(subset["path"]).to_pylist() for subset in report["subsets"]}


def prefix(rows, ratio):
    sizes = [len((row["text"] or "").encode()) for row in rows]
    limit = Fraction(str(ratio)) * sum(sizes)
    return rows[: sum(reached <= limit for reached in itertools.accumulate(sizes))]


@pytest.fixture(params=["parquet", "jsonl"])
def source(request, tmp_path):
    path = tmp_path / f"data.{request.param}"
    return (
        write_parquet(path, numbered(2000), row_group_size=300)
        if request.param == "parquet"
        else write_lines(path, numbered(2000))
    )


@pytest.mark.parametrize(
    ("texts", "ratio", "count"),
    [
        (["a", "", None, "b", ""], 1.0, 5),
        (["a", "bb", "ccc", "dddd"], 0.6, 3),
        (["é", "日本"], 0.25, 1),
        (["é", "日本"], 0.24, 0),
        (["a"] * 100, 0.29, 29),
        (["a", "", "bb", "c"], 0.5, 2),
    ],
)
def test_the_longest_prefix_within_the_ratio(texts, ratio, count, tmp_path):
    for source in [write_parquet(tmp_path / "a.parquet", texts), write(tmp_path / "a.jsonl", json_lines(texts))]:
        assert sample(source, tmp_path / "out", ratios=ratio) == {
            f"{ratio}_subsample": [{"text": text} for text in texts[:count]]
        }


def test_shuffled_subsets_nest(source, tmp_path):
    subsets, rows = (
        sample(source, tmp_path / "out", ratios="0.1,0.5,1", names="a,b,c", shuffle=True),
        numbered(2000).to_pylist(),
    )
    assert subsets["c"] != rows and sorted(subsets["c"], key=lambda row: row["id"]) == rows
    assert subsets["a"] == prefix(subsets["c"], 0.1) and subsets["b"] == prefix(subsets["c"], 0.5)
    # The order holds across releases.
    assert [row["id"] for row in subsets["a"][:5]] == [592, 1678, 1671, 282, 774]
    assert sample(source, tmp_path / "out", ratios=0.1, names="a", shuffle=True, seed=1)["a"] != subsets["a"]


def test_the_shuffle_is_uniform():
    """Over many seeds, each of 6 rows stands in each place equally often."""

    counts = collections.Counter()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as out:
        for seed in range(600):
            capi.sample(
                capi.from_arrow(numbered(6).to_reader(2)),
                ratios=1,
                names="a",
                shuffle=True,
                seed=seed,
                output=out,
                overwrite=True,
            )
            counts.update(enumerate(capi.read(f"{out}/stream_a.jsonl")["id"].to_pylist()))
    # 25 degrees of freedom: chance passes 60 once in 10,000.
    assert len(counts) == 36 and sum((count - 100) ** 2 / 100 for count in counts.values()) * 5 / 6 < 60


@pytest.mark.parametrize("seed", range(6))
def test_any_memory_threads_and_passes_give_one_result(seed, tmp_path):
    rng = random.Random(seed)
    texts = [
        "x" * min(int(rng.paretovariate(0.7)), 200_000) if rng.random() < 0.99 else "y" * 90_000 for _ in range(3000)
    ]
    source = write_parquet(tmp_path / "a.parquet", pa.table({"id": range(3000), "text": texts}), row_group_size=500)
    whole = sample(source, tmp_path / "whole", ratios=1, names="a", shuffle=True, seed=seed)["a"]
    (tmp_path / "spill").mkdir()
    options = {
        "ratios": [0.02, 0.4],
        "names": ["a", "b"],
        "shuffle": True,
        "seed": seed,
        "temp_dir": tmp_path / "spill",
    }
    assert sample(source, tmp_path / "roomy", **options) == {"a": prefix(whole, 0.02), "b": prefix(whole, 0.4)}
    report = stook("sample", source, output=tmp_path / "tight", memory="200KiB", threads=3, **options)
    assert report["spilled_bytes"] > 0 and report["passes"] <= 2 and not os.listdir(tmp_path / "spill")
    assert snapshot(tmp_path / "tight") == snapshot(tmp_path / "roomy")


def test_a_missing_temp_dir_is_named(source, tmp_path):
    message = fails(
        "sample", source, ratios=1, shuffle=True, memory="100KiB", temp_dir=tmp_path / "nope", output=tmp_path / "out"
    )
    assert "temp_dir" in message and os.listdir(tmp_path / "out") == []


@pytest.mark.parametrize("shuffle", [False, True])
def test_lines_are_copied_byte_for_byte(shuffle, tmp_path):
    lines = [
        b'{ "text" : "\\u00e9\\/",  "n": 1.50 }\n',
        b'{"n": "mixed", "text":"b", "text2": 1e400}\r\n',
        b'{"text": null}\n',
    ] * 500
    source = write(tmp_path / "my.data.v2.jsonl.gz", gzip.compress(b"".join(lines).rstrip()))
    stook("sample", source, ratios=1.0, names="small", shuffle=shuffle, output=tmp_path)
    copied = (tmp_path / "my.data.v2_small.jsonl").read_bytes().splitlines(keepends=True)
    assert (sorted(copied) == sorted(lines)) and (copied == lines) != shuffle


@pytest.mark.parametrize("shuffle", [False, True])
def test_by_rows_and_tokens(shuffle, source, tokenizer_files, tmp_path):
    subsets = sample(source, tmp_path / "out", by="rows", ratios=0.25, names="a", filter="id >= 1000", shuffle=shuffle)
    assert len(subsets["a"]) == 250 and min(row["id"] for row in subsets["a"]) >= 1000
    assert len(sample(source, tmp_path / "out", by="rows", sizes="1k", shuffle=shuffle)["1k_subsample"]) == 1000
    options = {"by": "tokens", "tokenizer": tokenizer_files["gpt2"], "sizes": "5k,1B", "shuffle": shuffle}
    small, whole = stook("sample", source, output=tmp_path / "tokens", **options)["subsets"]

    def count(path, **more):
        return pack(path, tmp_path / "pack", tokenizer=tokenizer_files["gpt2"], overwrite=True, **more)["tokens"]

    assert count(small["path"]) == small["size"] <= 5000 < count(whole["path"], limit=small["rows"] + 1)
    assert count(source) == whole["size"]


@pytest.mark.parametrize(
    "options", [{"ratios": "0.5,1"}, {"ratios": "0.5,1", "shuffle": True}, {"sizes": "10KB,1GB", "shuffle": True}]
)
def test_holdout_is_that_of_pack(options, source, tmp_path):
    subsets = sample(source, tmp_path / "out", names="half,all", holdout=0.2, seed=3, **options)
    pack(source, tmp_path / "pack", holdout=0.2, seed=3)
    assert as_ids([row["text"] for row in subsets["val"]]) == sequences(tmp_path / "pack", prefix="val_tokens")
    assert sorted(row["id"] for row in subsets["val"] + subsets["all"]) == list(range(2000))
    assert "sizes" in options or subsets["half"] == prefix(subsets["all"], 0.5)


@pytest.mark.parametrize(
    "options",
    [{"output_format": "parquet"}, {"output_format": "arrow"}, {"output_format": "csv"}, {"compression": "zstd"}],
)
def test_other_formats_hold_the_same_rows(options, source, tmp_path):
    common = {"ratios": "0.3,0.7", "shuffle": True, "with_row_id": True}
    assert sample(source, tmp_path / "a", **common, **options) == sample(source, tmp_path / "b", **common)


@pytest.mark.parametrize("shuffle", [False, True])
def test_input_that_comes_once(shuffle, tmp_path):
    source, options = (
        write_lines(tmp_path / "a.jsonl", numbered(30_000)),
        {"ratios": 0.3, "names": "x", "shuffle": shuffle, "output": tmp_path},
    )
    stook("sample", source, **options)
    assert run("sample", "-", process={"input": source.read_bytes()}, **options).returncode == 0
    capi.sample(capi.from_arrow(numbered(30_000).to_reader(999)), **options)
    first, *others = (parse_lines((tmp_path / f"{stem}_x.jsonl").read_bytes()) for stem in ["a", "stdin", "stream"])
    assert first and others == [first, first]


def test_bad_rows_are_reported_once(tmp_path):
    source = write(tmp_path / "a.jsonl", b'{"text": "a"}\nbroken\n{"text": "b"}\n')
    assert "line 2" in fails("sample", source, ratios=0.5, output=tmp_path / "out")
    assert stook("sample", source, ratios=0.5, output=tmp_path / "out", on_error="skip")["skipped_rows"] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *[({"ratios": ratio}, "ratios") for ratio in ["0", "1.5", "-0.1", "nan", "half"]],
        ({}, "ratios"),
        ({"ratios": 0.5, "sizes": 5}, "either"),
        ({"sizes": "lots"}, "sizes"),
        ({"ratios": "0.1,0.5", "names": "a"}, "1 names for 2"),
        ({"ratios": "0.1,0.5", "names": "a,A"}, "two subsets"),
        ({"ratios": "0.5,0.50"}, "two subsets"),
        ({"ratios": 0.5, "names": "val", "holdout": 0.1}, "two subsets"),
        ({"ratios": 0.5, "names": "../x"}, "file name"),
        ({"ratios": 0.5, "by": "tokens"}, "tokenizer"),
        ({"ratios": 0.5, "tokenizer": "bytes"}, "by=tokens"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(options, cause, tmp_path):
    assert cause in fails(
        "sample", write_lines(tmp_path / "a.jsonl", numbered(3)), output=tmp_path / "out", code=2, **options
    )
    assert not (tmp_path / "out").exists()


def test_existing_subsets(source, tmp_path):
    stook("sample", source, ratios=0.5, output=tmp_path / "out")
    assert "overwrite" in fails("sample", source, ratios="0.1,0.5", output=tmp_path / "out")
    stook("sample", source, ratios=0.1, output=tmp_path / "out")
    assert sorted(path.name for path in tmp_path.glob("out/data*")) == [
        "data_0.1_subsample.jsonl",
        "data_0.5_subsample.jsonl",
    ]


def test_the_old_scripts_flags(tmp_path):
    write_lines(tmp_path / "corpus.jsonl", numbered(500))
    old = "--name json --data_files corpus.jsonl --ratios 0.1 0.5 --names small large --pre_shuffle --shuffle_seed 42"
    assert run("sample", *old.split(), process={"cwd": tmp_path}).returncode == 0
    for words in [
        "corpus.jsonl --ratios 0.1,0.5 --names small,large",
        "--ratios 0.1 0.5 --names small large corpus.jsonl",
    ]:
        report = json.loads(
            run(
                "sample",
                *words.split(),
                "--json",
                shuffle=True,
                seed=42,
                output="new",
                overwrite=True,
                process={"cwd": tmp_path},
            ).stdout
        )
        assert [subset["path"] for subset in report["subsets"]] == ["new/corpus_small.jsonl", "new/corpus_large.jsonl"]
        assert (tmp_path / "new/corpus_small.jsonl").read_bytes() == (tmp_path / "corpus_small.jsonl").read_bytes()


@pytest.mark.parametrize("shuffle", [False, True])
def test_balance_by_takes_small_groups_whole(shuffle, tmp_path):
    table = numbered(112).append_column("lang", [["en"] * 100 + ["de"] * 10 + [None] * 2])
    source = write_lines(tmp_path / "a.jsonl", table)
    small, large = sample(
        source, tmp_path / "out", by="rows", sizes="18,50", balance_by="lang", shuffle=shuffle
    ).values()
    assert collections.Counter(row["lang"] for row in small) == {"en": 8, "de": 8, None: 2}
    assert (
        len(large) == 50
        and large[:18] == small
        and (max(row["id"] for row in small if row["lang"] == "en") > 7) == shuffle
    )
    assert "balance_by" in fails("sample", source, ratios=1, balance_by="language", output=tmp_path / "b", code=2)


@pytest.mark.parametrize(
    "options", [{}, {"shuffle": True}, {"shuffle": True, "holdout": 0.1, "output_format": "parquet"}]
)
def test_balance_by_caps_each_groups_bytes(options, tmp_path):
    table = numbered(9000).append_column("group", [[int(random.Random(n).paretovariate(1)) for n in range(9000)]])
    source = write_parquet(tmp_path / "a.parquet", table, row_group_size=1000)
    plain, sizes, levels = sample(source, tmp_path / "a", ratios=1, **options), collections.Counter(), {}
    for row in plain["1.0_subsample"]:
        sizes[row["group"]] += len(row["text"].encode())
        levels[row["id"]] = sizes[row["group"]]
    expected = prefix(sorted(plain.pop("1.0_subsample"), key=lambda row: levels[row["id"]]), 0.6)
    balanced = sample(source, tmp_path / "b", ratios=0.6, balance_by="group", memory="256KiB", **options)
    assert balanced == plain | {"0.6_subsample": expected}
