"""Each way of getting stook runs the FineWeb recipe outside the checkout. The ones from git take the last commit."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from manual import language_model
from support import BUILD, ROOT, command

RECIPE = [
    *("classify", "pages", f"--model={language_model()}", "--labels=en", "--threshold=0.65"),
    *"then clean --rules=fineweb then dedup --method=minhash then clean --redact=email,ip".split(),
    *"then pack --tokenizer=hf://openai-community/gpt2 --shuffle --output=shards --json".split(),
]
LOAD = "import stook; assert len(next(iter(stook.load('shards', seq_len=64, batch_size=8)))) == 8"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Cargo gets a copy of the build, since it would replace the libraries there and take the program away."""
    target = tmp_path_factory.mktemp("target")
    shutil.copytree(BUILD, target / "release", symlinks=True)
    clean = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "STOOK_LIBRARY_DIR")}
    built = {path: path.stat().st_mtime_ns for path in BUILD.glob("*stook*")}
    yield clean | {"CARGO_TARGET_DIR": str(target)}
    shutil.rmtree(target)
    assert {path: path.stat().st_mtime_ns for path in BUILD.glob("*stook*")} == built


@pytest.fixture
def run(environment, tmp_path):
    def run(*words):
        return subprocess.run(words, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE).stdout

    return run


@pytest.fixture
def check_recipe(run, tmp_path):
    """It leaves `shards`, which must be those of the checkout's own build."""
    run(sys.executable, ROOT / "examples/make_pages.py", "pages")

    def check(program):
        expected = json.loads(run(*command(*RECIPE)))
        ids = (tmp_path / "shards/tokens_00000.bin").read_bytes()
        shutil.rmtree(tmp_path / "shards")
        assert json.loads(run(program, *RECIPE))["steps"] == expected["steps"]
        assert (tmp_path / "shards/tokens_00000.bin").read_bytes() == ids != b""

    return check


def test_make_install(run, check_recipe, tmp_path):
    run("make", "-C", ROOT, "-o", "build", "install", f"PREFIX={tmp_path}/prefix")
    check_recipe("prefix/bin/stook")
    assert (tmp_path / "prefix/share/doc/stook/tutorials/pretraining.md").exists()


def test_archive(run, check_recipe):
    version = run(*command("--version")).split()[-1].decode()
    run("tar", "-xf", *ROOT.glob(f"target/dist/stook-{version}-*.tar.gz"), "--strip-components=1")
    check_recipe("bin/stook")
    assert run("bin/stook", "load", "shards", "--seq-len=64", "--batch-size=8", "--steps=1").count(b"\n") == 8


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_pip(way, run, check_recipe, tmp_path):
    run(sys.executable, "-m", "venv", "env")
    if way == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
    run("env/bin/pip", "install", *(tmp_path.glob("*.whl") if way == "wheel" else [f"git+file://{ROOT}"]))
    check_recipe("env/bin/stook")
    run("env/bin/python", "-c", LOAD)
    assert list(tmp_path.glob("env/lib/*/site-packages/stook/py.typed"))


def test_cargo(run, check_recipe):
    run("cargo", "install", "--locked", "--git", f"file://{ROOT}", "--root=.", "stook")
    check_recipe("bin/stook")
