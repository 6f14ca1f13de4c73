"""`info`, estimates, plans and tasks."""

import json
import os
import random

import capi
import pyarrow as pa
import pytest
from layouts import sequences
from support import as_ids, fails, numbered, pack, rows, run, stook, write, write_lines, write_parquet


@pytest.fixture(params=["parquet", "jsonl"])
def source(request, tmp_path):
    for number in range(4):
        table, path = numbered(500, 500 * number), tmp_path / f"in/k={number % 2}{number}/a.{request.param}"
        write_parquet(path, table, row_group_size=100) if request.param == "parquet" else write_lines(path, table)
    return tmp_path / "in"


def test_info(source):
    report, size = stook("info", source, estimate=False), sum(path.stat().st_size for path in source.glob("*/*"))
    assert (report["files"], report["rows"], report["bytes"], report["memory_bytes"]) == (4, 2000, size, None)
    assert [(column["name"], column["type"]) for column in report["schema"]] == [
        ("id", "int64"),
        ("text", "string"),
        ("k", "string"),
    ]
    assert run("info", source).stdout.decode().startswith("2,000 rows in 4 files")


def test_the_estimate_is_near_the_truth(tmp_path):
    rng = random.Random(1)
    repeated = write_parquet(tmp_path / "repeated.parquet", ["x" * 1000] * 10_000)
    assert 10e6 <= stook("info", repeated)["memory_bytes"] <= 10.1e6
    for number in range(60):
        count = rng.choice([10, 100, 3000])
        texts = (
            ["x" * 700] * count
            if number % 3
            else [rng.randbytes(int(rng.paretovariate(1.5) * 100)).hex() for _ in range(count)]
        )
        write_parquet(tmp_path / f"mixed/{number:02}.parquet", pa.table({"id": range(count), "text": texts}))
    for options in [{}, {"columns": "id"}, {"filter": "id % 10 = 0"}, {"limit": 5000}]:
        truth = capi.read(tmp_path / "mixed", **options).nbytes
        assert 1 / 1.5 < stook("info", tmp_path / "mixed", **options)["memory_bytes"] / truth < 1.5, options


@pytest.mark.parametrize("options", [{}, {"filter": "id % 3 = 0 AND k <> '11'", "limit": 400}])
@pytest.mark.parametrize("count", [1, 3, 70])
def test_tasks_share_the_rows(count, options, source, tmp_path):
    whole, plan = rows(source, with_row_id=True, **options), tmp_path / "plan.json"
    stook("info", source, with_row_id=True, output=plan, **options)
    tasks = capi.tasks(plan, count)
    assert tasks == capi.tasks(capi.open_dataset(source, **options), count)
    parts = [capi.scan(plan, task=f"{index}/{count}").read_all().to_pylist() for index in range(count)]
    assert [row for part in parts for row in part] == whole
    assert [task["rows"] for task in tasks] == [len(part) for part in parts]
    assert rows(source, with_row_id=True, task=f"{count // 2}/{count}", **options) == parts[count // 2]
    assert stook("info", plan, task=f"0/{count}")["rows"] == len(parts[0])
    if count == 3 and not options:
        assert max(task["bytes"] for task in tasks) < 1.3 * min(task["bytes"] for task in tasks)


def test_a_task_touches_only_its_own_files(source, tmp_path):
    plan = tmp_path / "plan.json"
    assert run("info", "in", output="plan.json", process={"cwd": tmp_path}).returncode == 0
    last = capi.tasks(plan, 4)[3]
    expected = rows(plan, task="3/4", with_row_id=True)
    for path in source.glob("*/*"):
        if str(path) not in last["files"]:
            path.unlink()
    write(source / "k=00/new.parquet", "never listed")
    assert rows(plan, task="3/4", with_row_id=True) == expected and expected[-1]["_rowid"] == 1999
    pack(plan, tmp_path / "out", task="3/4", holdout=0.5)
    assert set(map(tuple, sequences(tmp_path / "out"))) < set(map(tuple, as_ids([row["text"] for row in expected])))


def test_a_plan_notices_a_changed_file(source, tmp_path):
    stook("info", source, output=tmp_path / "plan.json")
    changed = next(source.glob("k=02/*"))
    os.utime(changed, (1, 1))
    message = fails("scan", tmp_path / "plan.json", on_error="skip")
    assert str(changed) in message and "changed" in message


def test_a_plan_takes_more_options_but_no_others(source, tmp_path):
    plan = tmp_path / "plan.json"
    stook("info", source, columns="id", output=plan)
    assert rows(plan, columns="id", filter="k = '13' AND id > 1997") == [{"id": 1998}, {"id": 1999}]
    assert stook("info", plan, filter="id < 7")["rows"] == 7
    for option in [{"columns": "text"}, {"include": "k"}, {"schema": "id int32"}]:
        assert "the plan has settled it" in fails("scan", plan, code=2, **option)
    assert "only input" in fails("scan", plan, source, code=2)
    assert "overwrite" in fails("info", source, output=plan)
    write(plan, json.dumps({**json.loads(plan.read_text()), "version": 99}))
    assert "upgrade" in fails("scan", plan)
