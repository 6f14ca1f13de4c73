"""`mark`: a folder that others fill is refused until they are done."""

import pytest
import stook
from support import ROOT, fails, numbered, rows, run, snapshot, write, write_parquet
from test_native import build, output_of


@pytest.fixture
def folder(tmp_path):
    """Marked, with a part in it."""
    assert run("mark", tmp_path / "out").stderr.endswith(b"out is marked as unfinished\n")
    stook.scan(numbered(5), output=tmp_path / "out/part-00000.parquet")
    return tmp_path / "out"


def test_it_is_read_only_once_finished(folder):
    for source in (folder, folder / "*.parquet"):
        assert "still writing here" in fails("scan", source)
    assert stook.mark(folder, finished=True)["finished"]
    assert len(rows(folder)) == 5 and list(snapshot(folder)) == ["part-00000.parquet"]
    assert "no mark" in fails("mark", folder, "--finished")


def test_other_writers_need_overwrite(folder):
    with pytest.raises(FileExistsError, match="marked already"):
        stook.mark(folder)
    with pytest.raises(FileExistsError, match="another job"):
        stook.scan(numbered(2), output=folder)
    stook.scan(numbered(2), output=folder, overwrite=True)
    assert len(rows(folder)) == 2


def test_overwrite_removes_parts_and_nothing_else(tmp_path):
    stook.scan(numbered(5), output=tmp_path)
    write(tmp_path / "notes.md", "mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        stook.mark(tmp_path)
    assert len(rows(tmp_path)) == 5
    stook.mark(tmp_path, overwrite=True)
    write_parquet(tmp_path / "part-00007.parquet", numbered(1))
    stook.mark(tmp_path, finished=True)
    assert list(snapshot(tmp_path)) == ["notes.md", "part-00007.parquet"]


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_the_baselines_programs(language, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert output_of(build(ROOT / f"tests/baseline/distributed/program.{language}", tmp_path)) == "ok\n"
