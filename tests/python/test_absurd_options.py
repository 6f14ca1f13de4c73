"""No value of any option makes a call crash, hang or take much memory. An error names the option."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stook
from chains import capped, make_inputs
from support import ROOT

# The parser of an option's kind judges these, whatever the other options are.
MALFORMED = ["-1", "NaN", ""]
HUGE = [str(2**31), str(2**64 - 1)]
EXTREMES = {
    "count": ["0", *HUGE],
    "size": ["0", "1", *HUGE],
    "list of numbers": ["0", "1e-300", *HUGE],
    "0 to 1": ["0", "1e-300", "1"],
    "`i/n`": ["0/0", f"0/{2**31}", "99999/100000"],
}
DEDUPS = ["column=text threshold=0.7", "column=text method=minhash", "column=text method=lines", "column=vector"]
BYTES = "tokenizer=bytes"
# For each table of the options page: calls that between them give each option an effect. `@` is where it goes.
CALLS = {
    "dataset": ["scan in @", "scan quiz.jsonl @", "scan rows.csv @", "scan raw/tokens_00000.ds @"],
    "info": ["info in @"],
    "scan": ["scan in output=OUT/ @"],
    "stats": [f"stats in group_by=url columns=n {BYTES} output=OUT/ report=OUT.html @"],
    "sample": [f"sample in ratios=0.5 by=tokens {BYTES} shuffle=true output=OUT @"],
    "pack": [
        f"pack in {BYTES} shuffle=true fim_rate=0.5 fim_tokens=1,2,3 output=OUT @",
        f"pack chats {BYTES} chat_template=chat.jinja layout=parquet packing=best_fit seq_len=512 output=OUT @",
        f"pack in {BYTES} layout=litdata output=OUT @",
    ],
    "show": ["show raw @"],
    "mark": ["mark OUT @"],
    "load": [
        f"load in {BYTES} seq_len=64 samples=20 shuffle=true steps=2 @",
        f"load chats {BYTES} chat_template=chat.jinja seq_len=512 samples=20 steps=2 @",
        "load raw seq_len=8 weights=1 schedule=1=[2] shuffle=true steps=2 @",
        "load in shuffle=true cache=OUT steps=2 @",
    ],
    "cluster": ["cluster many.npy clusters=2 subvectors=2 rotate=true balance=0.5 max_iters=2 output=OUT @"],
    "assign": ["assign in model=rotated output=OUT/ @"],
    "index": ["index codes model=rotated output=OUT @"],
    "dedup": [f"dedup in {own} output=OUT/ @" for own in DEDUPS] + ["dedup in column=text index=OUT stage=sign @"],
    "The step select": ["select in filter=n>3 @ then info"],
    "The step sample": [f"sample in ratios=0.5 by=tokens {BYTES} @ then info", "sample in sizes=1k @ then info"],
    "The step assign": ["assign in model=rotated @ then info"],
    "The step dedup": [f"dedup in {DEDUPS[0]} @ then info"],
    "The step decontaminate": ["decontaminate in against=quiz.jsonl @ then info"],
    "The step clean": ["clean in rules=fineweb blocklist=domains.txt @ then info"],
    "The step classify": ["classify in model=model.ftz labels=odd threshold=0.5 @ then info"],
    "Common": [
        "classify in model=model.bin then clean rules=fineweb blocklist=domains.txt "
        f"then dedup {DEDUPS[0]} against=old.jsonl then dedup {DEDUPS[2]} then pack {BYTES} shuffle=true output=OUT @",
        "decontaminate in against=quiz.jsonl then sample ratios=0.5 then stats group_by=n @",
        "dedup in column=vector probes=2 clusters=2 @",
        f"load in {BYTES} seq_len=64 samples=20 steps=2 @",
    ],
}
# They have no command.
IN_PYTHON = {
    "encode": lambda **options: stook.Tokenizer("bytes").encode(["a"], **options),
    "model": lambda **options: stook.Model(np.ones((1, 2), "f4"), **options),
}
TABLES = {
    name: dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", rows, re.M))
    for name, rows in re.findall(r"^## ([\w ]+)(.*?)(?=^## |\Z)", (ROOT / "docs/options.md").read_text(), re.M | re.S)
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    make_inputs(folder := tmp_path_factory.mktemp("inputs"), 20)
    shutil.copytree(ROOT / "tests/baseline/data/raw", folder / "raw")
    shutil.copytree(ROOT / "tests/baseline/vectors/data/codes", folder / "codes")
    shutil.copy(ROOT / "tests/baseline/vectors/data/rows.npy", folder / "many.npy")
    (folder / "rows.csv").write_text("a,b\n1,2\n")
    return folder


def cases(table):
    for number, call in enumerate(CALLS[table]):
        for option, takes in TABLES[table].items():
            is_free = takes in ("text", "list") or "or id" in takes
            own = EXTREMES.get(takes, []) + (MALFORMED + ["0", *HUGE] * is_free) * (number == 0)
            yield from ((call, option, value) for value in own)


def fault(call, option, value, inputs, folder):
    """What is wrong with the outcome, if anything."""
    folder.mkdir()
    for name in os.listdir(inputs):
        (folder / name).symlink_to(inputs / name)
    *before, last = call.split("@")[0].split(" then ")
    without = " then ".join([*before, re.sub(rf" {option}=\S+", "", last)])
    call = f"{without}{option}={value}{call.split('@')[1]}"
    code, _, message = capped(call, folder)
    is_named = re.search(option.replace("_", "[-_]"), message) or (value and re.search(rf"(?<!\w){value}\b", message))
    has_crashed = code not in (0, 1, 2) or re.search(
        "internal error|malformed data|out of memory|File too large", message
    )
    return f"{call}: {code}, {message[-300:]}" if has_crashed or (code and not is_named) else None


def test_each_table_is_tried():
    assert set(TABLES) == {*CALLS, *IN_PYTHON} and all(TABLES.values())


@pytest.mark.parametrize("table", CALLS)
def test_command_line(table, inputs, tmp_path):
    for number, call in enumerate(CALLS[table]):
        code, _, message = capped(call.replace("@", ""), shutil.copytree(inputs, tmp_path / f"plain{number}"))
        assert code == 0, message
    with ThreadPoolExecutor(2) as pool:
        faults = pool.map(lambda own: fault(*own[1], inputs, tmp_path / str(own[0])), enumerate(cases(table)))
        assert not (found := "\n".join(filter(None, faults))), found


@pytest.mark.parametrize("table", IN_PYTHON)
def test_python(table):
    IN_PYTHON[table]()
    for option in TABLES[table]:
        for value in [-1, float("nan"), 2**31, 2**64 - 1]:
            with pytest.raises(stook.InvalidArgumentError, match=option):
                IN_PYTHON[table](**{option: value})


@pytest.mark.parametrize("value", ["0", "1e-300", *HUGE, "inf", *MALFORMED])
def test_the_limits_of_rules(value, inputs):
    pages = stook.Dataset(inputs / "in")
    for name in (ROOT / "tests/baseline/chains/limits.txt").read_text().split():
        try:
            cleaned = pages.clean(rules=["fineweb", "code"], set=[f"{name}={value}"])
        except stook.InvalidArgumentError as error:
            assert name in str(error)
        else:
            assert value not in ["inf", *MALFORMED] and stook.info(cleaned)["rows"] <= 20
