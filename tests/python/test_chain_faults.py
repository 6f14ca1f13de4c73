"""Whatever befalls a chain, each file that it leaves is whole, and running it again gives the same bytes."""

import functools
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import stook
from chains import make_inputs, opened, parts, words
from support import run, snapshot, write

ROWS = "then scan output=out/rows/ file_size=256KiB"
SHARDS = "tokenizer=bytes output=out/shards shard_tokens=100000"
MINHASH = "threshold=0.7 prefer=n index=out/index"
FINEWEB = (
    "classify in model=model.ftz threshold=0.1 then clean rules=fineweb then dedup method=minhash "
    f"then clean redact=email,ip then pack {SHARDS} shuffle=true"
)
CALLS = {
    "select": f"select in filter=n%3>0 rejected=out/rejected {ROWS}",
    "clean": f"clean in rules=fineweb blocklist=domains.txt redact=email rejected=out/rejected {ROWS}",
    "classify": f"classify in model=model.bin {ROWS} report=out/report.html",
    "decontaminate": f"decontaminate in against=quiz.jsonl rejected=out/rejected {ROWS}",
    "sample and assign": f"sample in ratios=0.5 shuffle=true then assign model=rotated {ROWS}",
    "exact": "dedup in column=text against=old.jsonl rejected=out/rejected output=out/rows/",
    "minhash": f"dedup in column=text {MINHASH} output=out/rows/",
    "lines": "dedup in column=text method=lines output=out/rows/",
    "sign": f"dedup in column=text {MINHASH} stage=sign",
    "match": f"dedup in column=text {MINHASH} stage=match",
    "join": f"dedup in column=text {MINHASH} stage=join scores=true output=out/plan.json",
    "plan": "dedup in column=text method=lines then clean rules=c4 then info output=out/plan.json",
    "stats": "stats in group_by=n output=out/groups/ report=out/report.html",
    "litdata": f"pack in {SHARDS} layout=litdata holdout=0.1 repeat=1.5 fim_rate=0.5 fim_tokens=1,2,3",
    "chats": f"pack chats {SHARDS} chat_template=chat.jinja layout=parquet packing=best_fit seq_len=512",
    "rotation": "cluster in clusters=8 subvectors=2 rotate=true balance=0.5 max_iters=2 output=out/model",
    "fineweb": FINEWEB,
}
# What must have run before.
EARLIER = {"match": ["sign"], "join": ["sign", "match"]}
each_job = pytest.mark.parametrize("job", CALLS)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    make_inputs(folder := tmp_path_factory.mktemp("inputs"), 2000)
    return folder


@pytest.fixture(autouse=True)
def among_the_inputs(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    shutil.rmtree("out", ignore_errors=True)


@pytest.fixture
def in_a_copy(among_the_inputs, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path, dirs_exist_ok=True))


def succeed(call, **more):
    done = subprocess.run(words(call, **more), capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout


def start_again(job):
    shutil.rmtree("out", ignore_errors=True)
    for earlier in EARLIER.get(job, []):
        succeed(CALLS[earlier])


def written(folder="out"):
    """A report holds times, so only its end is compared."""
    return {name: own[-8:] if name.endswith(".html") else own for name, own in snapshot(Path(folder)).items()}


@functools.cache
def undisturbed(job):
    """The files, and what they take of a disk."""
    start_again(job)
    succeed(CALLS[job])
    return written(), disk_bytes()


def disk_bytes():
    return sum(-(-len(content) // 4096) * 4096 for content in snapshot(Path("out")).values())


@pytest.fixture
def whole(job):
    files, _ = undisturbed(job)
    start_again(job)
    return files


def visible(files):
    return {name: own for name, own in files.items() if not re.search(r"(^|/)(\.|_unfinished)", name)}


def assert_whole_or_refused(whole, folder="out"):
    left = visible(written(folder))
    assert [name for name, content in left.items() if content != whole.get(name)] == []
    for name in {name.split("/")[0] for name in left if "/" in name} - {"index"}:
        if any(own.startswith(f"{name}/") and own not in left for own in whole):
            place = f"{folder}/{name}"
            done = run("assign", "in", model=place) if name == "model" else run("scan", place)
            assert done.returncode == 1 and not done.stdout, name
    assert "plan.json" not in left or "plan.selection" in left


def entries():
    return sum(len(folders) + len(files) for _, folders, files in os.walk("out"))


def kill_at(count, call, **more):
    """Once the output has so many files and folders. Gives whether the job was still running."""
    with subprocess.Popen(words(call, **more), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and entries() < count:
            time.sleep(0.0002)
        process.kill()
    return process.returncode < 0


@each_job
def test_kill(job, whole):
    before = entries()
    for count in sorted({before + 1, max(before + 1, len(whole) // 2), len(whole)}):
        start_again(job)
        kill_at(count, CALLS[job])
        assert_whole_or_refused(whole)
        succeed(CALLS[job], overwrite=True)
        assert written() == whole


@pytest.mark.parametrize("job", ["fineweb", "litdata", "chats"])
def test_killed_again_and_again_and_resumed(job):
    call = re.sub(r"shard_tokens=\d+", "shard_tokens=10000", CALLS[job])
    succeed(call)
    whole = written()
    shutil.rmtree("out")
    kills = [kill_at(len(whole) * quarter // 4, call, resume=True) for quarter in range(4)]
    assert_whole_or_refused(whole)
    report = succeed(f"{call} resume=true --json")
    assert written() == whole and any(kills[1:]) and '"resumed_shards":0' not in report.replace(" ", "")


def on_a_disk(mount, folder, call, **more):
    """The exit code and the message, with a small disk at `folder`. What is then in `out` is copied to `left`."""
    script = f"""
        mkdir -p out {folder}; mv {folder} before; mkdir {folder}; mount -t tmpfs -o {mount} none {folder}
        cp -r before/. {folder}; rm -r before
        {shlex.join(words(call, **more))}; echo $?; rm -rf left; cp -r out left"""
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, timeout=90)
    return int(done.stdout), done.stderr


@each_job
def test_a_full_disk(job, whole):
    for size in (disk_bytes() + 4096, undisturbed(job)[1] - 4096):
        start_again(job)
        code, message = on_a_disk(f"size={size}", "out", CALLS[job])
        assert code == 1 and "No space left" in message and "out/" in message, (size, message)
        assert_whole_or_refused(whole, "left")
    shutil.rmtree("out")
    os.rename("left", "out")
    succeed(CALLS[job], overwrite=True)
    assert written() == whole


NEVER_SPILLING = {"select", "clean", "classify", "decontaminate", "chats"}


@each_job
def test_a_full_temp_dir(job, whole):
    code, message = on_a_disk("size=4k", "spill", CALLS[job], temp_dir="spill", memory="256KiB")
    assert code == (job not in NEVER_SPILLING), message
    if code:
        assert "spill" in message and "temp_dir" in message, message
        assert_whole_or_refused(whole, "left")
    else:
        assert written("left") == whole


@pytest.mark.parametrize("job", sorted(set(CALLS) - {"match"}))
@pytest.mark.parametrize("is_prepared", [False, True], ids=["opened", "prepared"])
def test_an_input_that_changes(job, is_prepared, in_a_copy):
    start_again(job)
    before = written()
    dataset, end = opened(re.sub(r" rejected=\S+", "", CALLS[job]))
    if is_prepared:
        stook.info(dataset)
    file = Path(parts(CALLS[job])[0], "a.parquet")
    file.write_bytes(file.read_bytes())
    with pytest.raises(stook.Error, match="a.parquet.*changed"):
        end()
    assert visible(written()) == before


@pytest.mark.parametrize(
    ("step", "file", "other"),
    [
        ("clean in blocklist=domains.txt then", "domains.txt", lambda: "good.example"),
        ("classify in model=model.bin threshold=0.1 then", "model.bin", lambda: Path("model.ftz").read_bytes()),
        ("decontaminate in against=quiz.jsonl then", "quiz.jsonl", lambda: Path("old.jsonl").read_bytes()),
        ("dedup in column=text against=old.jsonl then", "old.jsonl", lambda: '{"text": "Click here."}'),
        ("select chats filter=true then", "chat.jinja", lambda: Path("chat.jinja").read_text().replace(".{%", "!{%")),
    ],
    ids=["blocklist", "model", "evaluation set", "against", "template"],
)
def test_a_pack_does_not_resume_once_a_steps_file_has_changed(step, file, other, in_a_copy):
    call = f"{step} pack {SHARDS} resume=true" + " chat_template=chat.jinja" * ("chats" in step)
    assert on_a_disk("size=600k", "out", call)[0] == 1
    shutil.copytree("left", "out", dirs_exist_ok=True)
    before = written()
    write(Path(file), other())
    done = subprocess.run(words(call), capture_output=True, text=True)
    assert done.returncode and "cannot resume" in done.stderr and written() == before, done.stderr


@each_job
def test_two_jobs_on_one_output(job, whole):
    start = functools.partial(subprocess.Popen, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    both = [start(words(CALLS[job])) for _ in "ab"]
    said = [process.communicate()[1] for process in both]
    codes = sorted(process.returncode for process in both)
    # A stage that has ended does nothing when it runs again.
    assert codes == [0, 1] or (codes == [0, 0] and job in ("sign", "match")), said
    assert codes == [0, 0] or re.search("another job|overwrite", "".join(said)), said
    assert written() == whole
