"""Flags, help, exit codes and what goes to the terminal."""

import os
import pty
import re
import subprocess

import pytest
from layouts import sequences
from support import EOS, ROOT, command, fails, pack, run, stook, write, write_parquet


def test_flag_spellings(tmp_path):
    source = write(tmp_path / "a.txt", "abc")
    stook(
        "pack",
        "--overwrite",
        source,
        "-o",
        tmp_path / "out",
        "--tokenizer",
        "bytes",
        "--bos",
        "--eos",
        "false",
        "--shard-tokens",
        "1k",
    )
    assert sequences(tmp_path / "out") == [[EOS, *b"abc"]]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ([], "Usage"),
        (["pakc"], "pack"),
        (["pack"], "name an input"),
        (["pack", "x", "--seqlen=1"], 'did you mean "seq_len"'),
        (["clean", "x", "--rules", "c4", "dedup", "--method=minhash"], "is then missing before dedup?"),
        (["pack", "x", "--layout=gpt"], '"megatron"'),
        (["pack", "x", "--task=2/2"], "i/n"),
        (["pack", "x", "--output"], "needs a value"),
        (["pack", "x", "--seed=1", "--seed=2"], "twice"),
        (["pack", ROOT / "build.rs", "--tokenizer=bytes"], "output"),
        (["pack", ROOT / "build.rs", "--output=unused"], "tokenizer"),
        (["pack", ROOT / "build.rs", "--output=unused", "--prefix=../x"], "prefix"),
    ],
)
def test_a_wrong_call_exits_with_2(words, says):
    assert says in fails(*words, code=2)


def test_help_lists_every_option_of_the_reference():
    page = (ROOT / "docs/options.md").read_text()
    for job in ["pack", "show"]:
        names = re.findall(r"^\| `(\w+)`", page.split(f"## {job}\n")[1].split("##")[0], re.M)
        text = run(job, "--help").stdout.decode()
        assert len(names) > 3 and all(f"--{name.replace('_', '-')}" in text for name in names)


def test_a_bar_shows_only_on_a_terminal(documents, tmp_path):
    words = command(
        "pack",
        write_parquet(tmp_path / "a.parquet", documents),
        tokenizer="bytes",
        output=tmp_path / "out",
        overwrite=True,
    )
    piped = subprocess.run(words, capture_output=True, check=True)
    assert piped.stdout == b"" and b"\x1b" not in piped.stderr and re.search(rb"16 to 31 +[\d,]+ #", piped.stderr)
    ours, theirs = pty.openpty()
    subprocess.run(words, stderr=theirs, check=True, env={**os.environ, "TERM": "xterm"})
    assert re.search(rb"pack .*/s, .* left", os.read(ours, 1 << 16))


def test_a_closed_pipe_ends_quietly(tmp_path):
    pack(write(tmp_path / "a.txt", "abc"), tmp_path / "out")
    assert run("show", tmp_path / "out").stdout == b"--- 0 (4 tokens)\nabc<|endoftext|>\n"
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command("show", tmp_path / "out"), stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")
