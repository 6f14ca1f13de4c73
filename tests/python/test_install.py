"""Outside projects: CMake, pkg-config, libtorch, cxx and Node; and the shell's completions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import BUILD, ROOT, numbered, run, write, write_parquet

CMAKE = Path(sys.executable).parent / "cmake"
STRICT = ["-Wall", "-Wextra", "-Werror"]


def said(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing."""
    folder = tmp_path_factory.mktemp("prefix")
    said("make", "-C", ROOT, "-o", "build", "install", f"PREFIX={folder}/first")
    return (folder / "first").rename(folder / "moved here")


@pytest.mark.parametrize("way", ["package", "subdirectory", "fetch"])
def test_cmake(way, prefix, tmp_path):
    places = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DSTOOK_SOURCE={ROOT}", f"-DSTOOK_TARGET_DIR={BUILD.parent}"]
    said(CMAKE, "-S", ROOT / "tests/outside", "-B", tmp_path, f"-DWAY={way}", *places)
    said(CMAKE, "--build", tmp_path, "-j2")
    assert (
        len(said(tmp_path / "shared", ROOT / "LICENSE-MIT", tmp_path / "a", 1, 0)) == 0
        and (tmp_path / "a/shards").exists()
    )
    assert said(tmp_path / "static", ROOT / "LICENSE-MIT", "bytes", tmp_path / "b").startswith("1 documents")
    assert "libstook" not in said("ldd", tmp_path / "static")


def test_pkg_config(prefix, tmp_path):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig"), "LD_LIBRARY_PATH": str(prefix / "lib")}
    flags = said("pkg-config", "--cflags", "--libs", "stook", env=env).strip()
    said("sh", "-c", f"cc '{ROOT}/examples/pack.c' {flags} -o pack", cwd=tmp_path)
    assert said(tmp_path / "pack", ROOT / "LICENSE-MIT", "bytes", tmp_path / "out", env=env).startswith("1 documents")


def test_libtorch(tmp_path):
    home = Path(torch.__file__).parent
    # conda keeps the headers and libraries in the environment, and PyPI in the package.
    home = next(place for place in (home.parents[3], home) if (place / "include/ATen").exists())
    folders = [flag for folder in (home / "lib", BUILD) for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    source, headers = ROOT / "tests/outside/libtorch.cpp", ["-isystem", home / "include", f"-I{ROOT}/include"]
    said(
        "c++",
        "-std=c++20",
        *STRICT,
        *headers,
        source,
        *folders,
        "-lstook",
        "-ltorch_cpu",
        "-lc10",
        "-o",
        tmp_path / "a",
    )
    assert said(tmp_path / "a") == "ok\n"


def test_node(tmp_path):
    for name in ("package.json", "pack.js"):
        (tmp_path / name).write_bytes((ROOT / "examples/node" / name).read_bytes())
    tools = os.environ | {"PATH": f"{sys.prefix}/node/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(BUILD)}
    said("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", cwd=tmp_path, env=tools)
    source = write_parquet(tmp_path / "a.parquet", ["ab"])
    assert said("node", tmp_path / "pack.js", source, "bytes", tmp_path / "out", env=tools) == "3 tokens; [97,98,256]\n"


def with_bridge(source, folder):
    bridge, libraries = BUILD.parent / "cxxbridge", [BUILD / "libstook_cxx.a", "-Wl,--gc-sections", "-ldl", "-pthread"]
    sources, headers = [ROOT / source, bridge / "stook_bridge.cpp"], [f"-I{bridge}", f"-I{ROOT}/include"]
    said("c++", "-std=c++17", *STRICT, *headers, *sources, *libraries, "-o", folder / "a")
    return folder / "a"


def test_cxx_bridge(tmp_path):
    program = with_bridge("bindings/cxx/example.cpp", tmp_path)
    printed = said(program, write_parquet(tmp_path / "a.parquet", numbered(2)), tmp_path / "out")
    assert printed == "2 rows\n16 tokens\nrow \n"


def test_cxx_bridge_calls_back(tmp_path):
    rows = write_parquet(tmp_path / "a.parquet", numbered(3))
    damaged = write(tmp_path / "a.jsonl", '{"text":"a"}\n{"text\n')
    assert said(with_bridge("tests/baseline/distributed/bridge.cpp", tmp_path), rows, damaged, cwd=tmp_path) == "ok\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [("pa", "pack"), ("pack in --seq", "--seq-len"), ("pack --layout l", "litgpt llmc litdata"), ("scan x", "")],
)
def test_bash_completes(words, expected):
    typed = f"COMP_WORDS=(stook {words}); COMP_CWORD={len(words.split())}; _stook; echo ${{COMPREPLY[*]}}"
    assert said("bash", "-c", run("completions", "bash").stdout.decode() + typed).strip() == expected
