"""One folder has one writer, whatever the jobs' names."""

import contextlib
import os
import subprocess
import time

import pytest
from support import command, fails, json_lines, numbered, pack, rows, run, snapshot, stook, write, write_parquet

JOBS = {
    "scan": {},
    "dedup": {},
    "sample": {"ratios": 1},
    "pack": {"tokenizer": "bytes"},
}
SMALL_FILES = {
    "scan": {"file_size": "100KB", "output_format": "jsonl"},
    "sample": {},
    "pack": {"shard_tokens": 100_000},
}


@pytest.fixture
def source(tmp_path):
    return write_parquet(tmp_path / "in.parquet", numbered(300), row_group_size=50)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@contextlib.contextmanager
def running(job, out, **options):
    """A job that has begun to write, and waits for more input. It is killed at the end."""
    words = command(job, "-", output=out, infer_bytes="1KiB", **JOBS[job], **SMALL_FILES[job], **options)
    sign = {"scan": "part-*", "sample": "_unfinished.*/start.json", "pack": "*.bin"}[job]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            process.stdin.write(json_lines(["x" * 1000] * 8000))
            process.stdin.flush()
            while not list(out.glob(sign)):
                assert process.poll() is None
                time.sleep(0.01)
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("first", SMALL_FILES)
def test_a_running_job_keeps_others_out(first, source, out):
    with running(first, out):
        for second in sorted(JOBS.keys() - {first}):
            for overwrite in (False, True):
                assert "another job" in fails(second, source, output=out, overwrite=overwrite, **JOBS[second])
        assert len(list(out.glob("_unfinished.*"))) == 1


def test_of_two_jobs_that_start_at_once_just_one_writes(source, tmp_path):
    for attempt in range(10):
        out = tmp_path / f"out{attempt}"
        both = [
            subprocess.Popen(command(job, source, output=out), stderr=subprocess.DEVNULL) for job in ("scan", "dedup")
        ]
        assert sorted(process.wait() for process in both) == [0, 1]
        assert len(list(out.glob("_*"))) == 1 and rows(out) == numbered(300).to_pylist()


@pytest.mark.parametrize(
    ("first", "second"), [("scan", "dedup"), ("scan", "pack"), ("pack", "scan"), ("sample", "scan"), ("scan", "sample")]
)
def test_overwrite_clears_a_stopped_job(first, second, source, out, tmp_path):
    with running(first, out):
        pass
    before = snapshot(out)
    assert "overwrite" in fails(second, source, output=out, **JOBS[second])
    assert snapshot(out) == before
    stook(second, source, output=out, overwrite=True, **JOBS[second])
    stook(second, source, output=tmp_path / "fresh", **JOBS[second])
    assert snapshot(out) == snapshot(tmp_path / "fresh") and not list(out.glob("_unfinished.*"))


def test_clearing_spares_the_input(out):
    with running("scan", out):
        pass
    part = out / "part-00000.jsonl"
    assert "land on the input" in fails("pack", part, output=out, overwrite=True, code=2, **JOBS["pack"])
    assert part.exists()


def test_overwrite_replaces_another_jobs_manifests(source, out):
    stook("dedup", source, output=out)
    for index in range(3):
        stook("scan", source, output=out, task=f"{index}/3", overwrite=True)
    assert not list(out.glob("*dedup*")) and len(rows(out)) == 300
    stook("dedup", source, output=out, overwrite=True)
    assert sorted(os.listdir(out)) == ["_manifest.dedup.json", "part-00000.parquet"]


def test_an_output_without_parts_is_in_the_way_too(source, out):
    stook("scan", source, output=out, partition_by="id", limit=0)
    assert "_manifest.scan.json exists" in fails("dedup", source, output=out)


def test_packs_and_samples_run_side_by_side(source, tmp_path):
    with running("pack", tmp_path / "packs"):
        pack(source, tmp_path / "packs", prefix="other", overwrite=True)
        assert (tmp_path / "packs/_unfinished.tokens").exists()
    with running("sample", tmp_path / "subsets"):
        assert stook("sample", source, ratios=1, output=tmp_path / "subsets")["rows"] == 300


def test_tasks_run_side_by_side(source, out):
    stook("dedup", source, output=out)
    words = [command("scan", source, output=out, task=f"{index}/6", overwrite=True) for index in range(6)]
    tasks = [subprocess.Popen(own, stderr=subprocess.DEVNULL) for own in words]
    assert [task.wait() for task in tasks] == [0] * 6
    assert rows(out) == numbered(300).to_pylist()


def test_finished_outputs_of_other_kinds_stay(source, out):
    stook("scan", source, output=out)
    pack(source, out, overwrite=True)
    assert len(rows(out)) == 300 and stook("verify", out)["documents"] == 300


@pytest.mark.parametrize("name", ["*.jsonl", "part-0*", "**/*.jsonl", "../o*/*.jsonl", ".."])
def test_a_stopped_job_is_refused_by_any_name(name, out):
    with running("scan", out):
        pass
    assert "was stopped" in fails("scan", f"{out}/{name}")


def test_files_of_a_stopped_job(out):
    with running("scan", out):
        while len(list(out.glob("part-*"))) < 3:
            time.sleep(0.01)
    parts = sorted(out.glob("part-*"))
    assert "was stopped" in fails("scan", *parts)
    done = run("scan", parts[0])
    assert done.returncode == 0 and b"was stopped" in done.stderr
    write(out / "mine.csv", "a\n1\n")
    assert rows(out / "*.csv") == [{"a": 1}]


def test_a_glob_on_a_stopped_pack(out):
    with running("pack", out):
        pass
    assert "was stopped" in fails("load", out / "*.bin", seq_len=8)


@pytest.mark.parametrize(
    ("job", "options"), [("sample", {"ratios": 0.5}), ("pack", {"tokenizer": "bytes"}), ("cluster", {"clusters": 1})]
)
def test_nothing_is_named_dash(job, options, tmp_path):
    write(tmp_path / "in.jsonl", '{"text": "a", "vector": [1.5, 2]}\n')
    assert "standard output" in fails(job, "in.jsonl", "-o", "-", code=2, process={"cwd": tmp_path}, **options)
    assert os.listdir(tmp_path) == ["in.jsonl"]
