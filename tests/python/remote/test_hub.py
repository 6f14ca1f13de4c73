"""Datasets on the hub. The `datasets` library says which files belong."""

import email.utils
import json
import os
import random
import signal
import subprocess
import time

import capi
import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import web
from support import command, fails, json_lines, pack, parse_lines, rows, run, stook, write

FIRST, SECOND = "a" * 40, "b" * 40
URL = "hf://datasets/owner/name"


def files_of(**contents):
    return {path: json_lines([text]) for text, path in contents.items()}


@pytest.fixture
def hub(serve, monkeypatch):
    configs = [
        {
            "config_name": "en",
            "default": True,
            "data_files": [{"split": "train", "path": "en/train-*"}, {"split": "test", "path": ["en/t e#st.jsonl"]}],
        },
        {"config_name": "de", "data_dir": "de"},
    ]
    files = files_of(
        one="en/train-0.jsonl",
        two="en/train-1.jsonl",
        held="en/t e#st.jsonl",
        eins="de/train.jsonl",
        zwei="de/valid.jsonl",
    )
    commits = {FIRST: ({"configs": configs}, {**files, "README.md": b"# Card"})}
    server = serve(
        web.Hub,
        commits=commits,
        branches={"main": FIRST, "refs/convert/parquet": SECOND, "refs/pr/3": SECOND},
        cdn=serve(web.Delivery, era=0, before_answer=lambda: None),
        requests=[],
        limit=lambda kind: None,
        delivers_itself=False,
        signs_ranges=False,
    )
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    return server


def texts(uri=URL, **options):
    return [row["text"] for row in rows(uri, **options)]


def test_subsets_and_splits_by_the_card(hub):
    assert texts() == ["one", "two"] and texts(split="test") == ["held"]
    assert texts(subset="de") == ["eins"] and texts(subset="de", split="validation") == ["zwei"]
    assert texts("hf://datasets/owner/name/*/train*") == ["eins", "one", "two"]
    assert set(hub.cdn.authorizations) == {None}
    assert '"en" and "de"' in fails("scan", URL, subset="fr", code=2)
    assert '"test" and "train"' in fails("scan", URL, split="dev")


@pytest.mark.parametrize(
    "paths",
    [
        {"a": "data/train-00000-of-00001.jsonl", "b": "data/test-00000-of-00001.jsonl"},
        {"a": "training/test.jsonl", "b": "eval/0.jsonl"},
        {"a": "my_train1.jsonl", "b": "my-test.jsonl", "c": "contest.jsonl"},
    ],
)
def test_splits_by_the_files_names(paths, hub):
    hub.commits[SECOND] = (None, files_of(**paths))
    assert texts(revision="refs/convert/parquet") == ["a"]
    assert texts("hf://datasets/owner/name@refs%2Fconvert%2Fparquet", split="test") == ["b"]


def test_the_revision_is_pinned(hub, tmp_path):
    stook("info", URL, output=tmp_path / "plan.json")
    dataset = capi.open_dataset(URL)
    hub.commits[SECOND], hub.branches["main"] = (None, files_of(new="any.jsonl")), SECOND
    assert texts() == ["new"]
    assert texts(tmp_path / "plan.json") == capi.read(dataset)["text"].to_pylist() == ["one", "two"]
    pack(URL, tmp_path / "out")
    assert (
        json.loads((tmp_path / "out/manifest.tokens.json").read_text())["inputs"][0]["path"]
        == f"hf://datasets/owner/name@{SECOND}/any.jsonl"
    )
    assert "hf_secret" not in (tmp_path / "plan.json").read_text()


def test_hub_errors_and_the_old_scripts_flags(hub, tmp_path):
    assert "HF_TOKEN" in fails("scan", URL, storage="hf_token=wrong")
    assert "no revision" in fails("scan", URL, revision="nope")
    assert "expected hf://datasets/" in fails("scan", "hf://owner/name", code=2)
    assert "applies to" in fails("scan", write(tmp_path / "a.txt", "x"), split="test", code=2)
    assert (
        run(
            "sample",
            "--name",
            "owner/name",
            "--subset",
            "de",
            "--ratios",
            "1.0",
            "--names",
            "all",
            process={"cwd": tmp_path},
        ).returncode
        == 0
    )
    assert (tmp_path / "name_de_all.jsonl").read_bytes() == json_lines(["eins"])


def publish(hub, files, card=None):
    hub.commits[FIRST] = (card, files)


def parquet(table, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    return sink.getvalue().to_pybytes()


def times_of(hub, wanted):
    return [time for kind, time in hub.requests if kind == wanted]


def subset(name="default", **settings):
    return {"configs": [{"config_name": name, **settings}]}


DESCRIPTIONS = ["dataset_infos.json", "dataset_info.json", "config.json", "dataset_dict.json"]
LAYOUTS = {
    "underscores": (subset(data_files="_part/*"), ["_part/a.jsonl", "_part/_b.jsonl", "c.jsonl"]),
    "underscores without a card": (None, ["_part/a.jsonl", "_b.jsonl", "__pycache__/c.jsonl", ".d/e.jsonl"]),
    "descriptions": (None, ["a.json", *DESCRIPTIONS]),
    "descriptions under a pattern": (subset(data_files="**"), ["a.json", "b/c.json", *DESCRIPTIONS]),
    "a description by name": (subset(data_files=["config.json", "a*"]), ["a.json", *DESCRIPTIONS]),
    "hidden by name": (subset(data_files=[".a/*", "__b/*"]), [".a/x.jsonl", ".a/.y.jsonl", "__b/z.jsonl"]),
    "json beside jsonl": (None, ["a.json", "b.jsonl", "c.ndjson", "d.json", "e.jsonl.001", "notes.txt", "run.py"]),
    "the commonest kind": (None, ["a.json", "b.json", "c.parquet"]),
    "a draw": (None, ["a.jsonl", "c.parquet"]),
    "metadata": (None, ["a.jsonl", "x/metadata.parquet", "y/metadata.parquet"]),
    "a star stays in its folder": (subset(data_files="./a/*.jsonl"), ["a/x.jsonl", "a/b/y.jsonl"]),
    "two stars": (subset(data_dir="a", data_files="**/x*"), ["a/x.jsonl", "a/b/x.jsonl", "x.jsonl"]),
    "a folder": (subset(data_dir="a"), ["a/train.jsonl", "a/dev.jsonl", "b/train.jsonl"]),
    "shards": (None, ["data/big-00000-of-00001-0f.jsonl", "data/test-00000-of-00001.jsonl", "train.jsonl"]),
    "short numbers": (None, ["data/part-0-of-2.jsonl", "data/part-1-of-2.jsonl"]),
    "two words": (None, ["train_dev.jsonl", "dev2.jsonl", "latest.jsonl"]),
    "a hidden folder's word": (None, ["__test/a.jsonl", "b.jsonl"]),
}


@pytest.mark.parametrize("card, paths", LAYOUTS.values(), ids=LAYOUTS)
def test_the_files_are_those_that_datasets_reads(card, paths, hub, tmp_path):
    def content(path):
        if path == "dataset_infos.json":
            return b"{}"
        return parquet(pa.table({"text": [path]})) if path.endswith(".parquet") else json_lines([path])

    files = {path: content(path) for path in paths}
    files["README.md"] = f"---\n{json.dumps(card)}\n---\n".encode() if card else b"# Card"
    publish(hub, files, card)
    for path, stored in files.items():
        write(tmp_path / "name" / path, stored)
    builder = datasets.load_dataset_builder(str(tmp_path / "name"), cache_dir=str(tmp_path / "cache"))
    for split, expected in builder.config.data_files.items():
        assert texts(split=str(split)) == sorted(os.path.relpath(path, tmp_path / "name") for path in expected)


def test_what_is_left_out_is_told(hub):
    publish(hub, files_of(a="_x/a.jsonl", b="a.jsonl.md5", c="_manifest.scan.json", d="b.csv"))
    done = run("scan", URL)
    assert parse_lines(done.stdout) == [{"text": "a"}] and b"3 other files" in done.stderr
    assert texts(format="jsonl") == ["a"]


@pytest.mark.parametrize(
    "patterns, cause",
    [(["a.jsonl", "b.jsonl"], '"b.jsonl"'), ("b*", "no file matches"), (["a*", "**.json"], "**.json")],
)
def test_a_cards_pattern_never_fails_in_silence(patterns, cause, hub):
    publish(hub, files_of(a="a.jsonl"), subset(data_files=patterns))
    assert cause in fails("scan", URL)


def test_a_saved_dataset_gives_only_the_files_that_it_lists(hub, tmp_path):
    datasets.Dataset.from_dict({"text": ["a", "b"]}).save_to_disk(tmp_path / "saved")
    files = {path.name: path.read_bytes() for path in (tmp_path / "saved").iterdir()}
    publish(hub, {**files, "cache-0123.arrow": files["data-00000-of-00001.arrow"]})
    assert texts() == ["a", "b"]


def test_an_unfinished_output_is_still_refused(hub):
    publish(hub, files_of(a="a.jsonl", b="_unfinished.scan/start.json"))
    assert "unfinished" in fails("scan", URL)


def test_names_that_are_numbers(hub):
    files = [{"split": 1, "path": "a.jsonl"}, {"split": "train", "path": "b.jsonl"}]
    publish(hub, files_of(a="2024/a.jsonl", b="2024/b.jsonl"), subset(2024, data_dir=2024, data_files=files))
    assert texts(subset="2024", split="1") == ["a"] and texts() == ["b"]


def test_a_cards_settings(hub):
    publish(hub, {"a.csv": b"text:n\na,b:1\n"}, subset(sep=":", encoding="utf-8"))
    done = run("scan", URL)
    assert parse_lines(done.stdout) == [{"text": "a,b", "n": 1}] and b'"encoding" is not applied' in done.stderr
    assert rows(URL, delimiter=";") == [{"text:n": "a,b:1"}]


@pytest.mark.parametrize("revision", ["refs/convert/parquet", "refs/pr/3"])
def test_revisions_with_slashes(revision, hub):
    hub.commits[SECOND] = (None, files_of(a="default/train/0.jsonl", b="default/test/0.jsonl"))
    assert texts(f"{URL}@{revision}") == texts(f"{URL}@{revision}/", revision=revision) == ["a"]
    assert texts(f"{URL}@{revision}/default/test/*.jsonl") == ["b"]


def test_where_the_token_is_found(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    write(tmp_path / "home/.cache/huggingface/token", "hf_other")
    write(tmp_path / "home/mine/token", "hf_secret\n")
    for name, value in [
        ("HF_TOKEN_PATH", f"{tmp_path}/home/mine/token"),
        ("HF_TOKEN_PATH", "~/mine/token"),
        ("HF_HOME", "~/mine"),
        ("HUGGING_FACE_HUB_TOKEN", "hf_secret"),
    ]:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert texts() == ["one", "two"]
            patch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
            assert "access denied" in fails("scan", URL)


@pytest.mark.parametrize(
    "kind, headers",
    [
        ("resolve", lambda: {"RateLimit": '"api";r=9;t=200, "resolvers";r=0;t=1', "RateLimit_Policy": "q=3000;w=300"}),
        ("tree", lambda: {"Retry_After": 1}),
        ("revision", lambda: {"Retry_After": email.utils.formatdate(time.time() + 3, usegmt=True)}),
    ],
)
def test_a_rate_limit_is_waited_out_and_told(kind, headers, hub):
    def limit(own):
        times = times_of(hub, kind)
        return headers() if own == kind and times[-1] < times[0] + 1 else None

    hub.limit = limit
    done = run("scan", URL)
    assert [row["text"] for row in parse_lines(done.stdout)] == ["one", "two"]
    assert done.stderr.count(b"rate limit is reached; waiting") == 1
    # Only the two files' first requests, which start together, fall inside the limit.
    times = times_of(hub, kind)
    assert sum(time < times[0] + 1 for time in times) <= 2


def test_a_long_wait_is_told_at_once_and_can_be_cancelled(hub):
    hub.limit = lambda kind: {"RateLimit": '"api";r=0;t=300'}
    with subprocess.Popen(command("scan", URL), stderr=subprocess.PIPE) as process:
        assert b"waiting 300 s" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    hub.limit = lambda kind: {"Retry_After": 86400}
    assert "try again in 86400 s" in fails("scan", URL)


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_a_few_rows_of_many_files_take_a_few_requests(extension, hub, tmp_path):
    def content(number):
        table = pa.table({"text": [f"{number:03}a", f"{number:03}b"]})
        return parquet(table) if extension == "parquet" else json_lines(table["text"].to_pylist())

    def cost(*inputs, **options):
        hub.requests.clear()
        return texts(*inputs, **options), len(times_of(hub, "resolve"))

    publish(hub, {f"{number:03}.{extension}": content(number) for number in range(200)})
    assert cost(limit=1) == cost(f"{URL}/*.{extension}", limit=1) == (["000a"], 1)
    assert cost(limit=3, filter="text LIKE '%b'") == (["000b", "001b", "002b"], 4)
    assert cost(limit=1, filter="text = '199b'") == (["199b"], 200)
    stook("info", URL, output=tmp_path / "plan.json")
    assert cost(tmp_path / "plan.json", task="7/100") == (["014a", "014b", "015a", "015b"], 2)
    hub.requests.clear()
    assert pack(tmp_path / "plan.json", tmp_path / "out", task="7/100")["documents"] == 4
    assert len(hub.requests) <= 3


@pytest.fixture
def ranges(hub):
    """The texts of one file that takes a request for each."""
    rng = random.Random(1)
    content = [rng.randbytes(100_000).hex() for _ in range(12)]
    publish(hub, {"a.parquet": parquet(pa.table({"text": content}), row_group_size=1)})
    return content


@pytest.mark.parametrize("way, resolves", [(None, 1), ("delivers_itself", 1), ("signs_ranges", 2)])
def test_ranges_reuse_the_redirects_address(way, resolves, hub, ranges):
    if way:
        setattr(hub, way, True)
    assert texts() == ranges and len(times_of(hub, "resolve")) == resolves
    assert set(hub.cdn.authorizations) <= {None}


def test_an_expired_address_is_renewed_once(hub, ranges):
    def expire():
        hub.cdn.era = int(len(hub.cdn.authorizations) > 5)

    hub.cdn.before_answer = expire
    assert texts() == ranges and len(times_of(hub, "resolve")) == 2
