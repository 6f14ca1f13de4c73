"""No call, in any order or from any thread, corrupts memory or aborts. Each program has a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import stook
from support import numbered, write_parquet

OPENING = """
import contextlib, gc, os, queue, sys, threading, time
import numpy as np, pyarrow as pa, stook
batch = pa.record_batch({"id": range(8)})
table = pa.Table.from_batches([batch] * 500)
def slow(rows):
    time.sleep(0.002)
    return rows
def reader_of(batches):
    return pa.RecordBatchReader.from_batches(batch.schema, batches)
def spin():
    while True: pass
def together(*works):
    threads = [threading.Thread(target=work) for work in works]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
def until_refused(work):
    def repeat():
        with contextlib.suppress(stook.InvalidArgumentError):
            while True: work()
    return repeat
"""


def assert_ends_well(program, *arguments):
    words = [sys.executable, "-c", OPENING + textwrap.dedent(program), *map(str, arguments)]
    # Freed memory is overwritten, so that a late use of it shows.
    done = subprocess.run(words, capture_output=True, timeout=80, env={**os.environ, "MALLOC_PERTURB_": "165"})
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout.decode()


SOURCES = {
    "transform": "stook.Dataset(table).transform(slow)",
    "generator": "reader_of(slow(batch) for _ in range(10**9))",
    "numpy": "reader_of(slow(pa.record_batch({'id': np.arange(8)})) for _ in range(10**9))",
    "nested": "stook.scan(stook.Dataset(table).transform(slow))",
}


@pytest.mark.parametrize("source", SOURCES)
def test_exit_with_a_half_read_reader(source):
    assert_ends_well(f"""
        reader = pa.RecordBatchReader.from_stream(stook.scan({SOURCES[source]}, progress=slow))
        reader.read_next_batch()
    """)


def test_exit_while_daemon_threads_work():
    assert_ends_well("""
        data = stook.Dataset(table).transform(slow)
        def repeat(work):
            while True: work()
        for work in [
            lambda: pa.table(stook.scan(data)),
            lambda: list(stook.scan(data, progress=slow)),
            lambda: list(stook.load(data)),
            lambda: list(stook.load(np.ones((9, 2)), lambda epoch: slow(range(9)))),
        ]:
            threading.Thread(target=repeat, args=[work], daemon=True).start()
        time.sleep(0.2)
    """)


@pytest.mark.parametrize("stall", ["queue.Queue().get()", "spin()"])
def test_exit_while_a_generator_never_returns(stall):
    assert_ends_well(f"""
        has_stalled = threading.Event()
        def batches():
            has_stalled.set()
            yield {stall}
        rows = stook.scan(reader_of(batches()))
        has_stalled.wait()
    """)


def test_an_exit_function_can_use_callbacks():
    program = "import atexit; atexit.register(lambda: print(len(list(stook.scan(data)))))\n"
    program += OPENING + "data = stook.Dataset(table[:16]).transform(slow)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout == b"2\n"


def test_close_while_others_use_a_loader():
    assert_ends_well("""
        for number in range(100):
            loader = stook.load(stook.Dataset(table).transform(slow) if number % 4 == 0 else table, batch_size=8)
            def close():
                time.sleep(number / 20_000)
                loader.close()
            uses = [lambda: list(loader), lambda: loader.restore(loader.state()), lambda: loader.report]
            together(*map(until_refused, uses), close, close)
    """)


def test_close_while_others_read_rows():
    assert_ends_well("""
        for number in range(100):
            rows = stook.scan(stook.Dataset(table).transform(slow))
            def close():
                time.sleep(number / 20_000)
                rows.close()
            together(until_refused(lambda: list(rows)), until_refused(lambda: rows.schema.names), close)
    """)


@pytest.mark.parametrize("start", ["stook.scan(numbers)", "stook.load(numbers, batch_size=8)"])
def test_threads_that_share_one_iteration_see_each_row_once(start):
    assert_ends_well(f"""
        numbers = pa.Table.from_batches(pa.table({{"id": range(3200)}}).to_batches(8))
        shared = {start}
        seen = []
        def take():
            for _ in range(100):
                seen.extend(pa.record_batch(next(iter(shared)))["id"].to_pylist())
        together(take, take, take, take)
        assert sorted(seen) == list(range(3200))
    """)


def test_rows_go_to_one_reader():
    rows = stook.scan(pa.Table.from_batches(numbered(6).to_batches(2)))
    next(iter(rows))
    first = pa.RecordBatchReader.from_stream(rows)
    second = pa.RecordBatchReader.from_stream(rows)
    assert first.read_next_batch()["id"].to_pylist() == [2, 3]
    for late in [second.read_all, lambda: list(rows), lambda: pa.table(rows)]:
        with pytest.raises(ValueError, match="handed on"):
            late()
    rows.close()
    assert first.read_all()["id"].to_pylist() == [4, 5]


@pytest.mark.parametrize("start", ["stook.load(data, batch_size=8)", "stook.scan(data)"])
def test_callbacks_that_use_their_own_job(start):
    assert_ends_well(f"""
        def failure_with(action):
            jobs = []
            is_ready = threading.Event()
            def transform(rows):
                is_ready.wait()
                action(jobs[0])
                return rows
            data = stook.Dataset(table).transform(transform, batch.schema)
            jobs.append({start})
            is_ready.set()
            try:
                list(jobs[0])
            except stook.Error as error:
                return str(error)
        assert "its own callback" in failure_with(lambda job: next(iter(job)))
        assert "closed" in failure_with(lambda job: job.close())
    """)


def test_a_worker_drops_the_last_reference():
    assert_ends_well("""
        def workers():
            return len(os.listdir("/proc/self/task"))
        pa.table(stook.scan(stook.Dataset(table[:8]).transform(slow)))
        before = workers()
        for start in [stook.scan, lambda data: stook.load(data, batch_size=8, readahead=10**4)]:
            held = []
            def transform(rows):
                if held:
                    held.clear()
                return slow(rows)
            held.append(start(stook.Dataset(table).transform(transform)))
            with contextlib.suppress(IndexError):
                next(iter(held[0]))
            while held or workers() > before:
                time.sleep(0.01)
    """)


def test_a_sampler_that_uses_its_loader():
    loader = stook.load(numbered(4), lambda _: [loader.steps()])
    with pytest.raises(stook.CallbackError, match="its own callback"):
        next(iter(loader))
    loader = stook.load(numbered(4), lambda _: loader.close() or [0])
    with pytest.raises(stook.InvalidArgumentError, match="closed"):
        list(loader)


def test_closing_a_loader_stops_no_other_call():
    cancel = stook.Cancel()
    stook.load(numbered(4), cancel=cancel).close()
    loader = stook.load(numbered(4), cancel=cancel)
    assert len(list(loader)) == 4
    cancel.trigger()
    with pytest.raises(stook.CancelledError):
        list(loader)


def test_one_kind_of_object_is_not_taken_for_another(tmp_path):
    vectors = np.eye(4, dtype="f4")
    model = stook.Model(vectors)
    tokenizer = stook.Tokenizer("bytes")
    ids = tokenizer.encode(pa.array(["a"]))
    pa.array(ids)

    class Confused:
        def __arrow_c_stream__(self):
            return pa.schema([]).__arrow_c_schema__()

    for work in [
        lambda: stook.pack(numbered(1), tokenizer=model, output=tmp_path / "out"),
        lambda: stook.assign(vectors, model=tokenizer),
        lambda: stook.scan(vectors, cancel=model),
        lambda: stook.tasks(vectors, -1),
        lambda: stook.Batch(7),
        lambda: stook.scan(Confused()),
        lambda: tokenizer.decode(ids),
    ]:
        with pytest.raises(ValueError):
            work()


def test_fork_while_other_threads_work(tmp_path):
    for number in range(4):
        write_parquet(tmp_path / f"{number}.parquet", pa.table({"id": range(64)}), row_group_size=2)
    words = [sys.executable, "-W", "ignore", Path(__file__).with_name("forking.py"), tmp_path, "400"]
    done = subprocess.run(words, capture_output=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_threads_start_only_for_work(tmp_path):
    """A thousand of them take seconds to start and stop."""
    source = write_parquet(tmp_path / "in.parquet", numbered(20))
    most = assert_ends_well(
        """
        counts = []
        def count(_):
            counts.append(len(os.listdir("/proc/self/task")))
        def many(name=None):
            return {"threads": 1024, "progress": count} | ({"output": f"{sys.argv[2]}/{name}"} if name else {})
        source = sys.argv[1]
        vectors = np.random.default_rng(1).random((50, 4), "f4")
        count(None)
        stook.scan(source, **many("scan"))
        stook.dedup(source, **many("dedup"))
        stook.sample(source, by="rows", ratios=[0.5], **many("sample"))
        stook.pack(source, tokenizer="bytes", **many("pack"))
        list(stook.assign(vectors, model=stook.cluster(vectors, clusters=2, **many()), **many()))
        for _ in stook.load(source, **many()):
            count(None)
        print(max(counts) - counts[0])
        """,
        source,
        tmp_path,
    )
    assert int(most) <= 3 * max(64, os.cpu_count())


def test_more_threads_start_while_all_are_busy():
    assert_ends_well("""
        workers = set()
        def transform(rows):
            workers.add(threading.get_native_id())
            time.sleep(0.2)
            return rows
        list(stook.scan(stook.Dataset(table).transform(transform, batch.schema), threads=200))
        assert 64 < len(workers) <= 200, len(workers)
    """)
