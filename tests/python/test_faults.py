"""Whatever befalls a job that writes, it ends in whole output or a clear error."""

import os
import shlex
import shutil
import subprocess
import time

import numpy as np
import pytest
import stook
from support import command, numbered, run, snapshot, write_parquet
from vectors import blobs, table_of

ROWS = 30_000
# Each job's input, output and options.
JOBS = {
    "scan to a file": ("scan", "in", "out/a.jsonl", {}),
    "scan to a folder": ("scan", "in", "out/rows", {"file_size": "256KiB"}),
    "plan": ("info", "in", "out/plan.json", {}),
    "sample": ("sample", "in", "out/subsets", {"ratios": "1,0.5", "shuffle": True, "memory": "1MiB"}),
    "pack": ("pack", "in", "out/shards", {"tokenizer": "bytes", "shard_tokens": 200_000}),
    "cluster": ("cluster", "in", "out/model", {"clusters": 300, "max_iters": 2}),
    "assign": ("assign", "in", "out/codes", {"model": "model", "file_size": "64KiB"}),
    "index": ("index", "codes", "out/a.faiss", {"model": "model"}),
    "dedup": ("dedup", "in", "out/rows", {"model": "model", "threshold": 0.999, "file_size": "256KiB"}),
}
each_job = pytest.mark.parametrize("job", JOBS)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    table = table_of(blobs(ROWS, 16), text=numbered(ROWS)["text"], n=np.arange(ROWS))
    write_parquet(folder / "in/a.parquet", table, row_group_size=300)
    stook.cluster(folder / "in", clusters=32, subvectors=4, output=folder / "model")
    stook.assign(folder / "in", model=folder / "model", output=folder / "codes")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path, dirs_exist_ok=True))


def words(job, **more):
    name, source, output, options = JOBS[job]
    return command(name, source, output=output, **options, **more)


def visible(folder):
    files = snapshot(folder).items()
    return {
        name: own for name, own in files if not any(part.startswith((".", "_unfinished")) for part in name.split("/"))
    }


@pytest.fixture
def whole(job, tmp_path):
    subprocess.run(words(job), check=True, capture_output=True)
    written = snapshot(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    return written


def assert_whole_or_refused(job, whole, folder):
    left = visible(folder)
    assert all(content == whole[name] for name, content in left.items())
    if left and left != whole:
        place = folder / JOBS[job][2].removeprefix("out/")
        done = run("assign", "in", model=place) if job == "cluster" else run("scan", place)
        assert done.returncode == 1 and not done.stdout


@each_job
def test_kill(job, whole, tmp_path):
    out = tmp_path / "out"
    for entries in (1, 2, 3, 5, 9):
        shutil.rmtree(out, ignore_errors=True)
        with subprocess.Popen(words(job), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and sum(len(a) + len(b) for _, a, b in os.walk(out)) < entries:
                time.sleep(0.0002)
            process.kill()
        assert_whole_or_refused(job, whole, out)
        subprocess.run(words(job, overwrite=True), check=True, capture_output=True)
        assert snapshot(out) == whole


@each_job
@pytest.mark.parametrize(("mount", "message"), [("size=8k", "No space left"), ("ro", "Read-only")])
def test_a_full_or_unwritable_folder(job, mount, message, whole, tmp_path):
    script = f"mkdir out; mount -t tmpfs -o {mount} none out; {shlex.join(words(job))}; echo $?; cp -r out left"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True)
    assert done.stdout == "1\n" and message in done.stderr and "out/" in done.stderr, done.stderr
    assert_whole_or_refused(job, whole, tmp_path / "left")


@each_job
@pytest.mark.parametrize("change", ["shrink", "replace"])
def test_an_input_that_changes(job, change, tmp_path):
    name, source, output, options = JOBS[job]
    dataset, [file] = stook.Dataset(source), (tmp_path / source).glob("*.parquet")
    if change == "shrink":
        os.truncate(file, file.stat().st_size // 2)
    else:
        file.write_bytes(file.read_bytes())
    with pytest.raises(stook.Error, match=f"{file.name}.*changed"):
        getattr(stook, name)(dataset, output=output, **options)
    assert not visible(tmp_path / "out")


@each_job
def test_two_jobs_on_one_output(job, whole, tmp_path):
    for _ in range(3):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        both = [
            subprocess.Popen(words(job), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) for _ in "ab"
        ]
        said = [process.communicate()[1] for process in both]
        assert sorted(process.returncode for process in both) == [0, 1], said
        assert any(own in "".join(said) for own in ("another job", "overwrite")) and snapshot(tmp_path / "out") == whole
