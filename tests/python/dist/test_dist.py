"""Each way of getting stook, outside the checkout. The ones from git take the last commit."""

import os
import subprocess
import sys

import pytest
from support import ROOT

PACK = ["pack", ROOT / "LICENSE-APACHE", "--tokenizer=hf://openai-community/gpt2", "--output=shards"]
LOAD = "import stook; assert len(next(iter(stook.load('shards', seq_len=64, batch_size=8)))) == 8"
# The dependencies need not be built again.
CLEAN = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "STOOK_LIBRARY_DIR")}
CLEAN["CARGO_TARGET_DIR"] = str(ROOT / "target")


@pytest.fixture
def run(tmp_path):
    return lambda *words: subprocess.run(words, cwd=tmp_path, env=CLEAN, check=True, stdout=subprocess.PIPE).stdout


def test_archive(run):
    run("tar", "-xf", *ROOT.glob("target/dist/*.tar.gz"), "--strip-components=1")
    run("bin/stook", *PACK)
    assert run("bin/stook", "load", "shards", "--seq-len=64", "--batch-size=8", "--steps=1").count(b"\n") == 8


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip(way, run, tmp_path):
    run(sys.executable, "-m", "venv", "env")
    if way == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
    run("env/bin/pip", "install", *(tmp_path.glob("*.whl") if way == "wheel" else [f"git+file://{ROOT}"]))
    run("env/bin/stook", *PACK)
    run("env/bin/python", "-c", LOAD)
    assert list(tmp_path.glob("env/lib/*/site-packages/stook/py.typed"))


def test_cargo(run):
    run("cargo", "install", "--locked", "--git", f"file://{ROOT}", "--root=.", "stook")
    assert b'"documents":1' in run("bin/stook", *PACK, "--json")
