"""A damaged model, index, selection, list, template, shard or state ends a job in an error that names it."""

import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from chains import capped, make_inputs
from test_limits import DEEP, claiming, nested_parquet, parquet, varint

SEARCH = "dedup in column=text threshold=0.7 prefer=n"
TEXT = "load in tokenizer=bytes seq_len=64 samples=20 weights=1 schedule=8=[2] steps=2"
CHATS = "pack chats tokenizer=bytes chat_template=chat.jinja"
MAKING = [
    f"{SEARCH} index=signed stage=sign",
    f"{SEARCH} index=matched stage=sign",
    f"{SEARCH} index=matched stage=match",
    "dedup in column=text method=lines then dedup column=text scores=true then info output=plan.json",
    "pack in tokenizer=bytes layout=litdata output=litdata",
    f"{CHATS} layout=parquet output=parquet",
    f"{CHATS} layout=raw output=masked",
    f"{TEXT} save_state=state.json",
    "select in filter=n>3 rejected=rejected then info",
]
# Each file, a call that reads it, and whether every change must show. One of the others can be valid again.
FILES = [
    *((f"signed/{name}.bin", f"{SEARCH} index=signed", True) for name in ("keys", "ranks", "starts", "texts")),
    ("signed/signed.json", f"{SEARCH} index=signed", True),
    ("signed/signed.json", "dedup old.jsonl threshold=0.7 against=signed", True),
    ("signed/texts.bin", "dedup old.jsonl threshold=0.7 against=signed", True),
    ("matched/matched.json", f"{SEARCH} index=matched", True),
    ("matched/pairs.bin", f"{SEARCH} index=matched", True),
    ("plan.selection", "scan plan.json", True),
    ("plan.json", "scan plan.json report=a.html", False),
    ("model.bin", "classify in model=model.bin", False),
    ("model.ftz", "classify in model=model.ftz", False),
    ("domains.txt", "clean in blocklist=domains.txt", False),
    ("quiz.jsonl", "decontaminate in against=quiz.jsonl", False),
    ("old.jsonl", "dedup in column=text against=old.jsonl", False),
    ("chat.jinja", f"{CHATS} output=out", False),
    ("rotated/model.json", "assign in model=rotated", False),
    ("rotated/rotation.npy", "assign in model=rotated", False),
    ("litdata/tokens_00000.bin", "scan litdata", False),
    ("litdata/index.json", "verify litdata", True),
    ("parquet/tokens_00000.parquet", "load parquet seq_len=64", False),
    ("parquet/manifest.tokens.json", "load parquet seq_len=64", False),
    ("masked/tokens_00000.ds.loss", "verify masked", True),
    ("state.json", f"{TEXT} state=state.json", False),
    ("rejected/_manifest.rejected.json", "select in filter=n>3 rejected=rejected", False),
]
# A job has only one of these, so a message may call it by its role.
CALLED = {"plan.json": "the plan", "chat.jinja": "chat_template", "state.json": "the state"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    make_inputs(folder := tmp_path_factory.mktemp("inputs"), 40)
    for call in MAKING:
        code, _, message = capped(call, folder)
        assert code == 0, message
    return folder


def damages(content):
    rng = random.Random(len(content))
    yield "empty", b""
    yield "cut", content[: len(content) // 2]
    yield "zeros", bytes(len(content))
    yield "noise", rng.randbytes(len(content))
    yield "other letters", content.translate(bytes.maketrans(b"aeiou", b"eioua"))
    for place in (rng.randrange(min(len(content), most)) for most in (64, 64, 1 << 30, 1 << 30)):
        yield f"at {place}", (content[:place] + b"\xff\xff\xff\x7f" + content[place + 4 :])[: len(content)]
    for number in re.finditer(rb'"(\w+)": (\d+)', content if content.startswith(b"{\n") else b""):
        # One of each name is enough.
        if content.rfind(b'"%b": ' % number[1]) == number.start():
            for other in (2**38, 2**64 - 1):
                yield (
                    f"{number[1].decode()} is {other}",
                    content[: number.start(2)] + b"%d" % other + content[number.end() :],
                )


def with_file(inputs, name, content, folder):
    """A folder that links to all inputs but this one."""
    folder.mkdir()
    top = name.split("/")[0]
    for own in inputs.iterdir():
        if own.name != top:
            (folder / own.name).symlink_to(own)
        elif own.is_dir():
            shutil.copytree(own, folder / top)
    (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize(("name", "call", "must_show"), FILES, ids=[f"{own[0]} {own[1][:9]}" for own in FILES])
def test_files(name, call, must_show, inputs, tmp_path):
    content = (inputs / name).read_bytes()
    code, expected, message = capped(call, with_file(inputs, name, content, tmp_path / "whole"))
    assert code == 0, message

    def fault(numbered):
        number, (how, damaged) = numbered
        code, output, message = capped(call, with_file(inputs, name, damaged, tmp_path / str(number)))
        if code == 0:
            is_right = not must_show or (output == expected and (damaged == content or "verify" not in call))
        else:
            is_named = name.split("/")[0] in message or CALLED.get(name, name) in message
            is_right = code in (1, 2) and is_named and "internal error" not in message
        return None if is_right else f"{how}: {code}, {message[-300:]}"

    with ThreadPoolExecutor(2) as pool:
        assert not (found := "\n".join(filter(None, pool.map(fault, enumerate(damages(content)))))), found


FOOTERS = {
    "deep": lambda: nested_parquet(DEEP),
    "many columns": lambda: parquet(b"\x15\x02\x19\xfc" + varint(2**31 - 1) + bytes(9)),
    "many rows": lambda: claiming(2**31),
}


@pytest.mark.parametrize("footer", FOOTERS)
def test_parquet_that_is_no_table(footer, inputs, tmp_path):
    """A pack's shard and a Delta table's checkpoint have readers of their own."""
    folder = with_file(inputs, "parquet/tokens_00000.parquet", content := FOOTERS[footer](), tmp_path / "copy")
    manifest = folder / "parquet/manifest.tokens.json"
    manifest.write_text(re.sub(r'"bytes": \d+', f'"bytes": {len(content)}', manifest.read_text()))
    (log := shutil.copytree(inputs / "in", folder / "delta") / "_delta_log").mkdir()
    (log / f"{0:020}.checkpoint.parquet").write_bytes(content)
    for call, name in [("load parquet seq_len=64", "tokens_00000.parquet"), ("scan delta", "checkpoint.parquet")]:
        code, _, message = capped(call, folder)
        assert code == 1 and name in message, (call, message)


@pytest.mark.parametrize(
    "call",
    [
        "classify in model=huge",
        "clean in blocklist=huge",
        "decontaminate in against=huge",
        "pack chats tokenizer=bytes chat_template=huge output=out",
        "pack in tokenizer=huge output=out",
        f"{TEXT} state=huge",
    ],
)
def test_a_huge_file_in_the_place_of_a_small_one(call, inputs, tmp_path):
    folder = with_file(inputs, "huge", b"", tmp_path / "copy")
    with open(folder / "huge", "wb") as file:
        file.truncate(8 << 30)
    code, _, message = capped(call, folder)
    assert code in (1, 2) and "huge" in message and "out of memory" not in message, message


def test_a_tokenizer_with_a_huge_id(inputs, tmp_path):
    model = {"type": "WordLevel", "unk_token": "a", "vocab": {"a": 0, "b": 2**31}}
    folder = with_file(inputs, "huge.json", json.dumps({"model": model}).encode(), tmp_path / "copy")
    code, _, message = capped("pack in tokenizer=huge.json eos=false output=out", folder)
    assert code == 1 and "huge.json" in message and 'the token "b" has the id 2147483648' in message, message
