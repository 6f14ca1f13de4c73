"""`index`, `against`, and the stages of `dedup` as tasks."""

import json
import os
import shutil
import subprocess
import time

import pyarrow as pa
import pytest
import stook
from support import ROOT, command, snapshot, write, write_lines, write_parquet
from test_minhash import families

METHODS = [
    pytest.param({}, id="exact"),
    pytest.param({"method": "minhash"}, id="minhash"),
    pytest.param({"threshold": 0.7}, id="verified"),
]
BASELINE = ROOT / "tests/baseline/dedup"


def table_of(texts, start=0):
    return pa.table({"text": pa.array(texts, pa.string()), "n": range(start, start + len(texts))})


@pytest.fixture
def crawls(tmp_path):
    """Three that share families of near-copies, one of them as JSON Lines."""
    texts = families(7, 150)
    paths = [tmp_path / "crawls" / name for name in ("a.parquet", "b.jsonl", "c.parquet")]
    write_parquet(paths[0], table_of(texts[:120]), row_group_size=25)
    write_lines(paths[1], table_of(texts[120:240], 120))
    write_parquet(paths[2], table_of(texts[240:], 240), row_group_size=25)
    write_parquet(tmp_path / "all.parquet", table_of(texts), row_group_size=25)
    return paths


def kept(rows):
    return pa.table(rows)["n"].to_pylist()


def run_stage(data, stage, count, **options):
    return [stook.dedup(data, stage=stage, task=(task, count), **options).report for task in reversed(range(count))]


@pytest.mark.parametrize("method", METHODS)
def test_against_datasets_and_indexes(method, crawls, tmp_path):
    expected = [n for n in kept(stook.dedup(tmp_path / "all.parquet", **method)) if n >= 240]
    assert len(expected) < len(kept(stook.dedup(crawls[2], **method)))
    assert kept(stook.dedup(crawls[2], against=crawls[:2], **method)) == expected

    first, second = tmp_path / "first", tmp_path / "second"
    stook.dedup(crawls[0], index=first, output=tmp_path / "out", **method)
    assert kept(stook.dedup(crawls[2], against=[first, crawls[1]], **method)) == expected
    kept(stook.dedup(crawls[1], index=second, against=first, **method))
    crawls[0].unlink()
    crawls[1].unlink()
    chain = stook.Dataset(crawls[2]).dedup(against=[first, second], **method)
    assert kept(stook.scan(chain)) == expected

    # Even the preferred row of a group goes, and the plan knows where the indexes are.
    stook.info(
        stook.Dataset(crawls[2]).dedup(against=[first, second], prefer="n", scores=True, **method),
        output=tmp_path / "p.json",
    )
    scores = pa.table(stook.scan(tmp_path / "p.json")).to_pylist()
    known = [
        row
        for row in scores
        if (row["group_id"] is None if method else row["score"] == 1 and row["nearest_id"] is None)
    ]
    report = stook.dedup(crawls[2], against=[first, second], output=tmp_path / "last", **method).report
    assert 0 < len(known) == report["duplicates_of_against"] and not {row["n"] for row in known} & set(expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("signs", "matches"), [(3, 5), (20, 1)])
def test_tasks_give_a_local_runs_result(method, signs, matches, crawls, tmp_path):
    run_stage(crawls[0], "sign", 2, index=tmp_path / "earlier", **method)
    stook.info(stook.Dataset(crawls[1:]).select(filter="n % 9 > 0"), output=(plan := tmp_path / "plan.json"))
    options = {"against": tmp_path / "earlier", "prefer": "n % 5", **method}
    local = stook.dedup(plan, **options)
    expected = kept(local)

    options["index"] = tmp_path / "index"
    signed = run_stage(plan, "sign", signs, **options)
    run_stage(plan, "match", matches, memory="64KiB", **options)
    report = stook.dedup(plan, stage="join", output=tmp_path / "kept.json", **options).report
    assert kept(stook.scan(tmp_path / "kept.json")) == expected == kept(stook.dedup(plan, **options))
    assert sum(own["input_rows"] for own in signed) == report["input_rows"]
    assert all(report[key] == local.report[key] for key in ("input_rows", "rows", "duplicates", "groups"))
    assert [n for task in range(3) for n in kept(stook.scan(tmp_path / "kept.json", task=(task, 3)))] == expected


def test_an_index_has_the_same_bytes_whatever_the_memory(tmp_path):
    source = write_parquet(tmp_path / "a.parquet", table_of(families(8, 400)), row_group_size=100)
    options = {"threshold": 0.8, "prefer": "n", "stage": "sign"}
    stook.dedup(source, index=tmp_path / "one", threads=1, **options)
    stook.dedup(source, index=tmp_path / "other", threads=3, memory="64KiB", **options)
    assert snapshot(tmp_path / "one") == snapshot(tmp_path / "other")


def test_missing_and_stale_tasks_are_named(crawls, tmp_path):
    options = {"threshold": 0.8, "index": tmp_path / "index"}
    join = {"stage": "join", "output": tmp_path / "kept.json"}
    with pytest.raises(stook.InvalidDataError, match="stage sign: none of its tasks has ended"):
        stook.dedup(crawls, stage="match", task="0/2", **options)
    for task in (0, 2):
        stook.dedup(crawls, stage="sign", task=(task, 3), **options)
    for later in ({"stage": "match", "task": "0/2"}, join, {"output": tmp_path / "out"}):
        with pytest.raises(stook.InvalidDataError, match=r"stage sign: 1 of its 3 tasks have not run, such as \[1\]"):
            stook.dedup(crawls, **later, **options)
    with pytest.raises(stook.InvalidDataError, match="have not run"):
        stook.dedup(crawls[0], threshold=0.8, against=tmp_path / "index")
    with pytest.raises(stook.AlreadyExistsError, match="another number of tasks"):
        stook.dedup(crawls, stage="sign", task="1/2", **options)
    run_stage(crawls, "sign", 2, overwrite=True, **options)
    stook.dedup(crawls, stage="match", task="0/2", **options)
    with pytest.raises(stook.InvalidDataError, match=r"stage match: 1 of its 2 tasks have not run, such as \[1\]"):
        stook.dedup(crawls, **join, **options)
    stook.dedup(crawls, stage="match", task="1/2", **options)
    with pytest.raises(stook.InvalidDataError, match="another threshold"):
        stook.dedup(crawls, **join, **options | {"threshold": 0.9, "bands": 21, "band_size": 9})
    with pytest.raises(stook.InvalidArgumentError, match="tasks take indexes"):
        stook.dedup(crawls, stage="match", against=crawls[0], **options)
    assert not list((tmp_path / "index").glob("*-of-00003*"))


def test_an_index_of_other_options_is_refused(crawls, tmp_path):
    index = tmp_path / "index"
    stook.dedup(crawls[0], method="minhash", index=index, stage="sign")
    for options, message in [
        ({"method": "minhash", "ngram": 13, "unit": "chars"}, "unit=words, not chars; ngram=5, not 13"),
        ({"method": "minhash", "seed": 1}, "seed=0, not 1"),
        ({"threshold": 0.8}, "bands=14, not 21; band_size=8, not 9"),
        ({"threshold": 0.8, "bands": 14}, "without verify"),
        ({}, "method=minhash, not exact"),
        ({"method": "minhash", "index": index, "overwrite": True}, "also in against"),
    ]:
        with pytest.raises(stook.InvalidArgumentError, match=message):
            stook.dedup(crawls[1], against=index, **options)
    with pytest.raises(stook.AlreadyExistsError, match="another input; no prefer"):
        stook.dedup(crawls[1], method="minhash", prefer="n", index=index)
    expected = kept(stook.dedup(crawls[1], method="minhash"))
    assert kept(stook.dedup(crawls[1], method="minhash", index=index, overwrite=True)) == expected

    # Nothing tells one table in memory from another.
    kept(stook.dedup(table_of(["a", "a"]), index=tmp_path / "held"))
    with pytest.raises(stook.AlreadyExistsError, match="another input"):
        stook.dedup(table_of(["a", "b"]), index=tmp_path / "held")


def test_damage_is_noticed(crawls, tmp_path):
    options = {"threshold": 0.7, "prefer": "n", "index": tmp_path / "index"}
    stook.dedup(crawls[0], stage="sign", **options)
    for name, content in snapshot(tmp_path / "index").items():
        flipped = content[:9] + bytes([content[9] ^ 1]) + content[10:]
        for damaged in [content[: len(content) // 16 * 8], b""] + [flipped] * (name in ("keys.bin", "signed.json")):
            (tmp_path / "index" / name).write_bytes(damaged)
            with pytest.raises(stook.InvalidDataError, match=f"{name}: it is missing or damaged"):
                stook.dedup(crawls[0], **options)
        (tmp_path / "index" / name).write_bytes(content)
    note = tmp_path / "index/signed.json"
    note.write_text(json.dumps(json.loads(note.read_text()) | {"stook_index": 2}))
    with pytest.raises(stook.InvalidDataError, match="version 2"):
        stook.dedup(crawls[0], **options)


def test_killed_tasks_run_again(tmp_path):
    texts = [f"{text} {'x' * (n % 50)}" for n in range(25) for text in families(9)]
    source = write_parquet(tmp_path / "a.parquet", table_of(texts), row_group_size=500)
    index = tmp_path / "index"
    options = {"threshold": 0.8, "index": index}
    for stage in ("sign", "match"):
        for task in ("0/2", "1/2"):
            words = command("dedup", source, stage=stage, task=task, **options)
            with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None and not list(index.glob(".stook-*")):
                    time.sleep(0.001)
                process.kill()
            subprocess.run(words, check=True, capture_output=True)
    before = {path: path.stat().st_mtime_ns for path in index.iterdir()}
    run_stage(source, "sign", 2, **options)
    run_stage(source, "match", 2, **options)
    assert {path: path.stat().st_mtime_ns for path in index.iterdir()} == before and not list(index.glob(".*"))
    stook.dedup(source, stage="join", output=tmp_path / "kept.json", **options)
    assert kept(stook.scan(tmp_path / "kept.json")) == kept(stook.dedup(source, threshold=0.8))


@pytest.mark.parametrize(("name", "options"), [("exact", {}), ("minhash", {"threshold": 0.7})])
def test_indexes_of_version_1_still_open(name, options, tmp_path):
    shutil.unpack_archive(BASELINE / "indexes.tar.gz", tmp_path)
    expected = json.loads((BASELINE / "kept.json").read_text())[name]
    assert kept(stook.dedup(BASELINE / "new.jsonl", against=tmp_path / name, **options)) == expected


def test_the_join_takes_the_earlier_steps_from_the_tasks(crawls, tmp_path):
    write(crawls[1], crawls[1].read_text() + "no JSON\n")
    options = {"method": "minhash", "index": tmp_path / "index"}

    def chain():
        source = stook.Dataset(crawls, on_error="skip")
        return source.select(filter="n % 3 > 0").clean(redact=["email"]).select(filter="n % 7 > 0")

    for stage in ("sign", "match"):
        for task in range(4):
            stook.dedup(chain(), stage=stage, task=(task, 4), **options)
    local = stook.info(chain().dedup(method="minhash"), output=tmp_path / "local.json")

    # With its text spoilt, any reading of that file would skip it.
    whole, times = crawls[0].read_bytes(), crawls[0].stat()
    for content in (whole[:4] + bytes(len(whole) // 2) + whole[4 + len(whole) // 2 :], whole):
        write(crawls[0], content)
        os.utime(crawls[0], ns=(times.st_atime_ns, times.st_mtime_ns))
        joined = stook.dedup(chain(), stage="join", output=tmp_path / "joined.json", overwrite=True, **options).report
        assert joined["steps"][:3] == local["steps"][:3] and joined["rows"] == local["rows"]
        assert joined["skipped"] == local["skipped"] != []
    assert kept(stook.scan(tmp_path / "joined.json", on_error="skip")) == kept(stook.scan(chain().dedup(**options)))
    plans = [json.loads((tmp_path / name).read_text())["chain"] for name in ("joined.json", "local.json")]
    assert [step.get("examples") for step in plans[0]["steps"]] == [step.get("examples") for step in plans[1]["steps"]]
    assert plans[0]["checksum"] == plans[1]["checksum"]

    write(tmp_path / "index/seen.00001-of-00004.bin", "{}")
    with pytest.raises(stook.InvalidDataError, match="seen.00001.*damaged"):
        stook.dedup(chain(), stage="join", output=tmp_path / "again.json", **options)
