"""What `pack` writes, read back by independent readers."""

import json
import random

import pytest
from layouts import flat, sequences, shards
from support import EOS, as_ids, fails, json_lines, pack, pack_fails, run, snapshot, stook, write, write_parquet

LAYOUTS = ["megatron", "litgpt", "llmc", "raw", "parquet", "litdata"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def of(tmp_path):
    return lambda texts: write_parquet(tmp_path / "in.parquet", texts, row_group_size=200)


@pytest.mark.parametrize("dtype", ["auto", "u32"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_hold_every_token_in_order(layout, dtype, documents, of, out):
    report = pack(of(documents), out, layout=layout, dtype=dtype, shard_tokens=5000)
    expected = [[EOS, *ids[:-1]] if layout == "llmc" else ids for ids in as_ids(documents)]
    written, tokens = shards(out, layout), flat(expected)
    if layout not in ("litgpt", "llmc"):
        assert flat(written) == expected
        for shard, following in zip(written, written[1:], strict=False):
            assert len(flat(shard)) <= 5000 < len(flat(shard)) + len(following[0])
    else:
        tokens = tokens[: len(tokens) // 5000 * 5000] if layout == "litgpt" else tokens
        assert flat(written) == [tokens[at : at + 5000] for at in range(0, len(tokens), 5000)]
    assert (report["documents"], report["tokens"], report["shards"]) == (len(expected), len(tokens), len(written))
    assert report["tokens"] + report["dropped_tokens"] == len(flat(expected))
    assert report["length_histogram"][4] == sum(16 <= len(ids) < 32 for ids in expected)
    assert stook("verify", out)["tokens"] == len(tokens)
    shown = stook("show", out, start=300, count=2)["samples"]
    assert [sample["text"].replace("<|endoftext|>", "") for sample in shown] == [text for text in documents if text][
        300:302
    ]


def test_litgpt_tails(of, tmp_path):
    report = pack(of(["123456789"]), tmp_path / "drop", layout="litgpt", shard_tokens=8)
    assert (report["shards"], report["dropped_tokens"]) == (1, 2)
    report = pack(of(["123456789"]), tmp_path / "pad", layout="litgpt", shard_tokens=8, tail="pad")
    assert (report["shards"], report["dropped_tokens"], report["padding_tokens"]) == (2, 0, 6)
    report = pack(of(["1234567"]), tmp_path / "exact", layout="litgpt", shard_tokens=8, tail="pad")
    assert (report["shards"], report["dropped_tokens"], report["padding_tokens"]) == (1, 0, 0)
    assert "tail=pad" in pack_fails(of(["123"]), tmp_path / "none", layout="litgpt", shard_tokens=8)
    assert snapshot(tmp_path / "none") == {}


def test_litgpt_pads_with_bos(of, out, tokenizer_files):
    pack(of(["Hello"]), out, layout="litgpt", shard_tokens=4, tail="pad", tokenizer=tokenizer_files["mistral"])
    assert sequences(out, "litgpt") == [[22557, 2, 1, 1]]


def test_bos_and_eos_are_inside_the_length(of, tmp_path):
    pack(of(["a", "b"]), tmp_path / "both", bos=True)
    assert sequences(tmp_path / "both") == [[EOS, 97, EOS], [EOS, 98, EOS]]
    pack(of(["a"]), tmp_path / "named", bos=7, eos="!")
    assert sequences(tmp_path / "named") == [[7, 97, 33]]
    assert "257" in pack_fails(of(["a"]), tmp_path / "bad", eos=257, code=2)


def test_wide_ids_are_never_wrapped(of, out, tokenizer_files, tmp_path):
    file = json.loads(tokenizer_files["gpt2"].read_text())
    template = {**file["added_tokens"][0], "special": False}
    file["added_tokens"] += [{**template, "id": id, "content": f"<{id}>"} for id in range(50257, 70001)]
    tokenizer = write(tmp_path / "wide.json", json.dumps(file))
    assert "70000" in pack_fails(of(["<70000>"]), out, tokenizer=tokenizer, dtype="u16", code=2)
    assert not out.exists()
    assert pack(of(["<70000>"]), out, tokenizer=tokenizer)["dtype"] == "i32"
    assert sequences(out) == [[70000, 50256]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_document_longer_than_a_shard(layout, of, out):
    texts = ["a", "0123456789" * 5 + "abc", "b" * 7]
    pack(of(texts), out, layout=layout, shard_tokens=8, bos=False, eos=True)
    assert flat(sequences(out, layout)) == flat(as_ids(texts))


def test_null_and_empty_documents_are_counted(of, out):
    report = pack(of(["x", "", None, "y"]), out)
    assert (report["documents"], report["null_documents"], report["empty_documents"]) == (2, 1, 1)
    assert sequences(out) == as_ids("xy")


def test_best_fit_fills_rows(of, tmp_path):
    options = {"packing": "best_fit", "seq_len": 5}
    assert pack(of(["a", "bb", "c", "dd"]), tmp_path / "full", **options)["padding_tokens"] == 0
    assert sequences(tmp_path / "full") == as_ids(["bb", "a", "dd", "c"])
    report = pack(of(["0123456789a"]), tmp_path / "long", **options)
    assert (report["tokens"], report["padding_tokens"]) == (12, 3)
    assert sequences(tmp_path / "long") == [list(b"01234"), list(b"56789"), [97, EOS], [EOS] * 3]
    assert "megatron" in pack_fails(of(["a"]), tmp_path / "bad", layout="llmc", code=2, **options)
    assert "seq_len" in pack_fails(of(["a"]), tmp_path / "bad", packing="best_fit", code=2)


@pytest.mark.parametrize("layout", ["megatron", "raw"])
def test_best_fit_cuts_nothing_and_reorders_within_windows(layout, of, out):
    rng = random.Random(2)
    texts = [f"{n:05}".ljust(rng.randint(5, 31)) for n in range(30_000)]
    pack(of(texts), out, layout=layout, packing="best_fit", seq_len=32, shard_tokens=50_001)
    row_of, position = {}, 0
    for shard in shards(out, layout):
        assert position % 32 == 0
        for ids in shard:
            assert position // 32 == (position + len(ids) - 1) // 32
            if ids[0] != EOS:
                row_of[bytes(ids[:-1]).decode()] = position // 32
            position += len(ids)
    assert sorted(row_of) == texts
    highest = 0
    for text in texts:
        highest = max(highest, row_of[text])
        assert highest - row_of[text] < 4096


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize("tasks", [1, 3, 40])
def test_tasks_and_holdout_keep_the_documents(tasks, as_json, documents, of, tmp_path):
    source = write(tmp_path / "in.jsonl", json_lines(documents)) if as_json else of(documents)
    whole = pack(of(documents) if as_json else source, tmp_path / "whole", holdout=0.1, seed=5)
    assert 200 < whole["val_documents"] < 400 and whole["documents"] + whole["val_documents"] == len(as_ids(documents))
    reports = [pack(source, tmp_path / "parts", holdout=0.1, seed=5, task=f"{i}/{tasks}") for i in range(tasks)]
    for prefix in ["tokens", "val_tokens"]:
        assert sequences(tmp_path / "parts", prefix=prefix) == sequences(tmp_path / "whole", prefix=prefix)
    assert stook("verify", tmp_path / "parts/val_tokens")["documents"] == whole["val_documents"]
    assert [report["task"] for report in reports] == [f"{i}/{tasks}" for i in range(tasks)] and "task" not in whole
    assert max(report["tokens"] for report in reports) < whole["tokens"] * (1 / tasks + 0.15)


def test_llmc_holdout_goes_to_its_val_files(documents, of, out):
    report = pack(of(documents), out, layout="llmc", holdout=0.2)
    assert len(flat(sequences(out, "llmc", "tokens_val"))) == report["val_tokens"] > 0
    assert stook("verify", out / "val_tokens")["tokens"] == report["val_tokens"]


def test_missing_and_mismatched_parts_are_refused(documents, of, out):
    source = of(documents)
    pack(source, out, task="0/2")
    assert "[1]" in fails("verify", out)
    pack(source, out, task="1/2", bos=True)
    assert "bos" in fails("verify", out)
    assert "overwrite" in pack_fails(source, out, task="1/2")
    assert "overwrite" in pack_fails(source, out, task="2/3")
    for task in ["2/3", "0/3", "1/3"]:
        pack(source, out, task=task, overwrite=True)
    before = snapshot(out)
    pack(source, out, task="1/3")
    assert snapshot(out) == before and sequences(out) == as_ids(documents)
    assert stook("verify", out)["shards"] == 3


def test_overwrite_touches_only_its_own_pack(documents, of, out):
    source = of(documents)
    for prefix in ["a_b", "a_00001", "val_a"]:
        pack(source, out, prefix=prefix, shard_tokens=50_000)
    write(out / "a_notes.bin", "mine")
    others = snapshot(out)
    pack(source, out, prefix="a", shard_tokens=9000, layout="raw")
    assert "overwrite" in pack_fails(source, out, prefix="a")
    assert "another prefix" in pack_fails(source, out, prefix="a", overwrite=True, holdout=0.5)
    assert "another prefix" in pack_fails(source, out, prefix="a", overwrite=True, task="1/2")
    pack(source, out, prefix="a", overwrite=True)
    now = snapshot(out)
    assert {name: now.pop(name) for name in others} == others
    assert sorted(now) == ["a_00000.bin", "a_00000.idx", "manifest.a.json"]
    assert '"a_b"' in fails("verify", out, code=2)


def test_overwrite_takes_the_old_holdout_along(documents, of, out):
    pack(of(documents), out, holdout=0.5)
    pack(of(documents), out, overwrite=True)
    assert sorted(snapshot(out)) == ["manifest.tokens.json", "tokens_00000.bin", "tokens_00000.idx"]


def test_bytes_do_not_depend_on_threads_or_memory(documents, of, tmp_path):
    source, options = (
        of(documents * 10),
        {"shard_tokens": 100_000, "holdout": 0.1, "packing": "best_fit", "seq_len": 64},
    )
    pack(source, tmp_path / "a", threads=1, **options)
    pack(source, tmp_path / "b", threads=7, memory="100KiB", **options)
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_verify_finds_any_damage(layout, documents, of, out):
    pack(of(documents), out, layout=layout, shard_tokens=100_000)
    for name, content in snapshot(out).items():
        if name.startswith("manifest"):
            continue
        flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in (0, len(content) - 1)]
        for damaged in [*flipped, content[:-1], None]:
            write(out / name, damaged) if damaged else (out / name).unlink()
            assert name in fails("verify", out)
        write(out / name, content)
    assert "does not list" in fails("verify", write(out / name.replace("00", "09", 1), content).parent)


def test_a_manifest_is_checked(of, out):
    pack(of(["a"]), out)
    path = out / "manifest.tokens.json"
    text = path.read_text()
    for damaged, says in [
        (text[:50], "not a whole"),
        (text.replace('"version": 1', '"version": 3'), "upgrade"),
        (text.replace('"tokens_', '"../'), "shard"),
    ]:
        write(path, damaged)
        assert says in fails("verify", out)


def test_output_never_lands_on_the_input(of, tmp_path):
    of(["a"])
    for output in [tmp_path, tmp_path / "inside", tmp_path / "inside/.."]:
        assert "input" in pack_fails(tmp_path, output, code=2)
    assert list(snapshot(tmp_path)) == ["in.parquet"]


def test_tinyllama_recipe(tokenizer_files, tmp_path, out):
    text = "word " * 2049 * 600
    for name in ["python/0", "python/1", "java/0", "zig/0"]:
        write_parquet(tmp_path / f"starcoder/{name}.parquet", [text], "content")
    for split, repeats in [("train", 4), ("validation", 2)]:
        write(tmp_path / f"slim/{split}/chunk1/0.jsonl", json_lines([text] * repeats))
    common = ["--tokenizer_path", tokenizer_files["mistral"], "--destination_path", out]
    subset = ["--filenames_subset", "[python/,java/]", "--percentage", "0.7"]
    assert stook("pack", "--source_path", tmp_path / "starcoder", *common, *subset)["documents"] == 2
    assert stook("pack", "--source_path", tmp_path / "slim", *common)["documents"] == 4
    assert (
        stook(
            "pack", "--source_path", tmp_path / "slim", *common, "--split", "validation", "--chunk_size", 2049 * 1000
        )["documents"]
        == 2
    )
    sizes = [
        [len(ids) for ids in sequences(out, "litgpt", p)]
        for p in ["train_starcoder", "train_slimpajama", "validation_slimpajama"]
    ]
    assert sizes == [[2049 * 1024], [2049 * 1024] * 2, [2049 * 1000]]
    assert b"1 shard" in run("verify", out / "train_starcoder").stderr
