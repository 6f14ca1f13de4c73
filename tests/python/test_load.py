"""The loader's order, sharding and resuming."""

import json
import os
import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import capi
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pytest
from capi import Failure, Loader, open_dataset
from layouts import flat
from support import fails, numbered, parse_lines, run, stook, write, write_lines, write_parquet

FORMATS = ["parquet", "arrow", "jsonl"]


def files(folder, sizes, format="parquet", group=40):
    folder.mkdir(exist_ok=True)
    for number, size in enumerate(sizes):
        table, path = numbered(size, sum(sizes[:number])), folder / f"{number:02}.{format}"
        if format == "parquet":
            write_parquet(path, table, row_group_size=group)
        elif format == "arrow":
            pyarrow.feather.write_feather(table, path, "uncompressed", chunksize=group)
        else:
            write_lines(path, table)
    return folder


def world(source, size, **options):
    return [Loader(source, rank=rank, world_size=size, **options) for rank in range(size)]


def ids(loaders, steps=None):
    return [row for loader in loaders for batch in loader.column(steps=steps) for row in batch]


def global_batches(loaders, steps=None):
    return [sorted(flat(step)) for step in zip(*(loader.column(steps=steps) for loader in loaders), strict=True)]


@pytest.mark.parametrize("format", FORMATS)
def test_batches_are_full_across_files_and_filters(format, tmp_path):
    loader = Loader(open_dataset(files(tmp_path, [50, 1, 99], format), filter="id % 3 > 0"), batch_size=16)
    kept = [n for n in range(150) if n % 3]
    for _ in range(2):
        assert loader.steps() == 7
        assert loader.column() == [kept[n : n + 16] for n in range(0, 100, 16)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("count", "ranks"), [(8, 2), (3, 4)])
def test_ranks_are_disjoint_and_none_is_idle(format, count, ranks, tmp_path):
    own = [ids([rank]) for rank in world(files(tmp_path, [20] * count, format), ranks, batch_size=5, shuffle=True)]
    assert sorted(flat(own)) == list(range(20 * count)) and {len(rows) for rows in own} == {20 * count // ranks}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("tail", "steps", "distinct"), [("pad", [3, 3], 5), ("drop", [2, 2], 4), ("exact", [3, 2], 5)])
def test_five_rows_on_two_ranks(format, tail, steps, distinct, tmp_path):
    loaders = world(files(tmp_path, [5], format), 2, tail=tail)
    assert [loader.steps() for loader in loaders] == steps
    assert len(seen := ids(loaders)) == sum(steps) and len(set(seen)) == distinct


@pytest.mark.parametrize("format", FORMATS)
def test_saved_on_64_ranks_and_resumed_on_48(format, tmp_path):
    source = open_dataset(files(tmp_path, [1000, 777, 1500], format))
    before = world(source, 64, batch_size=8, shuffle=True, tail="exact", window=20, threads=1)
    seen = ids(before, 3)
    [state] = {loader.state() for loader in before}
    seen += ids(world(source, 48, batch_size=10, tail="exact", state=state, threads=1))
    assert sorted(seen) == list(range(3277)) and len(state) < 1000


@pytest.mark.parametrize("format", FORMATS)
def test_any_stops_give_the_uninterrupted_order(format, tmp_path):
    source, options = files(tmp_path, [100, 140], format), {"batch_size": 8, "shuffle": True, "window": 50}
    whole = Loader(source, **options)
    first, second = whole.column(), whole.column()
    seen, state = [], None
    # The stop after 30 steps is at the epoch's end, and each comes while batches are read ahead.
    for steps in [1, 0, 11, 18, 7, 23]:
        loader = Loader(source, state=state, **options)
        seen += loader.column(steps=steps)
        state = loader.state()
    assert seen == first + second and first != second
    assert Loader(source, epoch=1, threads=1, readahead=0, memory="1MiB", **options).column() == second
    assert Loader(source, seed=1, **options).column() != first


@pytest.mark.parametrize("seed", range(60))
def test_no_row_is_lost_or_repeated(seed, tmp_path):
    rng = random.Random(seed)
    sizes = [rng.choice([1, rng.randrange(1, 200)]) for _ in range(rng.randrange(1, 6))]
    condition, passes = rng.choice(
        [(None, lambda n: True), ("id % 7 < 3", lambda n: n % 7 < 3), ("id > 60", lambda n: n > 60)]
    )
    query = {"filter": condition} if condition else {}
    query |= rng.choice([{}, {}, {"limit": rng.randrange(300)}])
    source = open_dataset(files(tmp_path / "in", sizes, rng.choice(FORMATS), rng.randrange(1, 90)), **query)
    kept = [n for n in range(sum(sizes)) if passes(n)][: query.get("limit")]
    options = {"shuffle": rng.random() < 0.8, "window": rng.randrange(1, 80), "seed": seed, "tail": "exact"}
    options |= rng.choice([{}, {"lanes": rng.randrange(1, 9)}]) | rng.choice([{}, {"cache": tmp_path / "cache"}])
    options |= rng.choice([{}, {}, {"samples": rng.randrange(1, 200)}])
    count, seen, state = min(len(kept), options.get("samples", 1000)), [], None
    while len(seen) < count:
        size, steps = rng.randrange(1, 12), rng.randrange(1, 9)
        loaders = world(source, rng.randrange(1, 6), batch_size=size, state=state, **options)
        assert sum(loader.steps() for loader in loaders) * size >= count - len(seen)
        seen += ids(loaders, steps)
        state = loaders[0].state()
    assert len(set(seen)) == len(seen) == count and set(seen) <= set(kept)
    assert count == 0 or json.loads(state)["cursor"] == {"epoch": 1, "position": 0, "sources": []}


@pytest.mark.parametrize("format", FORMATS)
def test_global_batches_do_not_depend_on_the_world_size(format, tmp_path):
    source = files(tmp_path, [130, 110], format)
    options = {"shuffle": True, "lanes": 4, "window": 16}
    runs = [global_batches(world(source, size, batch_size=24 // size, **options)) for size in (1, 3, 4, 8)]
    assert all(other == runs[0] for other in runs)


def test_a_filter_that_empties_most_files(tmp_path):
    loaders = world(open_dataset(files(tmp_path, [50] * 4), filter="id >= 150"), 4, batch_size=3, shuffle=True)
    own = [loader.column() for loader in loaders]
    assert [len(batches) for batches in own] == [5] * 4 and set(flat(flat(own))) == set(range(150, 200))


@pytest.mark.parametrize("format", FORMATS)
def test_fragments_and_batches_in_turn(format, tmp_path):
    source = files(tmp_path, [3, 4, 2], format)
    for shard_by, expected in [
        ("fragment", [[[0, 1], [2, 7], [8]], [[3, 4], [5, 6]]]),
        ("batch", [[[0, 1], [4, 5], [8]], [[2, 3], [6, 7]]]),
    ]:
        options = {"batch_size": 2, "shard_by": shard_by}
        assert [loader.column() for loader in world(source, 2, **options)] == expected
        loaders = world(source, 2, **options)
        ids(loaders, 1)
        [state] = {loader.state() for loader in loaders}
        assert [loader.column() for loader in world(source, 2, state=state, **options)] == [e[1:] for e in expected]
        with pytest.raises(Failure, match="world_size"):
            world(source, 3, state=state, **options)


def test_a_state_survives_a_move_but_not_other_data(tmp_path):
    source = files(tmp_path / "a", [50, 50])
    loader = Loader(source, batch_size=10, shuffle=True, seed=3)
    state, rest = (loader.column(steps=2), loader.state())[1], loader.column()
    assert Loader(shutil.copytree(source, tmp_path / "b"), batch_size=10, state=state).column() == rest
    for other, options, text, message in [
        (files(tmp_path / "c", [50, 51]), {}, state, "rows was 100 and is 101"),
        (open_dataset(source, filter="id >= 0"), {}, state, "filter was null"),
        (source, {"seed": 4}, state, "seed was 3 and is 4"),
        (source, {}, state[:50], "^5: "),
        (source, {}, json.dumps(json.loads(state) | {"version": 99}), "version"),
    ]:
        with pytest.raises(Failure, match=message):
            Loader(other, state=text, **options)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_samples_and_shuffles_are_uniform(format, tmp_path):
    source = open_dataset(files(tmp_path, [7, 13], format, group=4))
    sampled = Counter(flat(ids([Loader(source, samples=5, batch_size=5, seed=seed)]) for seed in range(400)))
    first = Counter(ids([Loader(source, shuffle=True, seed=seed)], 1)[0] for seed in range(400))
    # The 99.9th percentile of chi-squared with 19 degrees of freedom.
    for counts, mean in [(sampled, 100), (first, 20)]:
        assert sum((counts[row] - mean) ** 2 / mean for row in range(20)) < 43.8
    loader = Loader(source, samples=8, shuffle=True)
    assert sorted(ids([loader])) == sorted(ids([loader]))


def test_windows_mix_sorted_labels(tmp_path):
    batches = Loader(files(tmp_path, [20_000], group=500), batch_size=64, shuffle=True, window=500).column()
    assert np.mean([len({row // 2000 for row in batch}) for batch in batches]) >= 4


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_mixture(format, tmp_path):
    small = open_dataset(files(tmp_path / "a", [7], format), columns=["id=-1-id"])
    sources = [open_dataset(files(tmp_path / "b", [200, 200], format), columns=["id"]), small]
    options = {"weights": [3, 1], "samples": 240, "shuffle": True, "lanes": 2, "window": 30}
    whole = ids([Loader(sources, batch_size=8, **options)])
    assert np.abs(np.cumsum(np.array(whole) < 0) - np.arange(1, 241) / 4).max() < 1
    own = [row for row in whole if row < 0]
    assert all(sorted(own[n : n + 7]) == list(range(-7, 0)) for n in range(0, 56, 7)) and len(set(whole)) == 187

    loaders = world(sources, 2, batch_size=4, **options)
    seen, state = global_batches(loaders, 9), loaders[1].state()
    seen += global_batches(world(sources, 4, batch_size=2, state=state, **options))
    assert seen == [sorted(whole[n : n + 8]) for n in range(0, 240, 8)]
    reweighted = ids([Loader(sources, state=state, **options | {"weights": [1, 0]})])
    assert reweighted[:100] == [row for row in whole[72:] if row >= 0][:100] and len(reweighted) == 168
    with pytest.raises(Failure, match="dataset 1 has"):
        Loader([small, tmp_path / "b"], weights=[1, 1])


@pytest.mark.parametrize("format", FORMATS)
def test_sampler(format, tmp_path):
    source, options = files(tmp_path, [60, 60], format), {"batch_size": 2, "sampler": lambda e: [119, e, 5, 5, 70, 3]}
    loaders = world(source, 2, **options)
    assert global_batches(loaders, 1) == [[0, 5, 5, 119]]
    assert Loader(source, state=loaders[0].state(), **options).column() == [[70, 3]]
    assert Loader(source, epoch=9, **options).column()[0] == [119, 9]
    with pytest.raises(Failure, match="no row 120"):
        Loader(source, sampler=lambda _: [120]).column()


def test_transforms_and_blobs_by_row_id(tmp_path):
    source = files(tmp_path, [90, 90])
    light = open_dataset(source, columns=["id"], filter="id % 2 = 1", with_row_id=True)
    doubled = capi.transform(light, lambda batch: batch.set_column(0, "id", pc.multiply(batch["id"], 2)))
    batch = next(iter(Loader(doubled, batch_size=9, shuffle=True))).arrow()
    assert batch["id"].to_pylist() == [2 * row for row in batch["_rowid"].to_pylist()]
    blobs = capi.take(source, batch["_rowid"].to_pylist(), columns=["text"])
    assert blobs["text"] == numbered(180)["text"].take(batch["_rowid"])
    with pytest.raises(Failure, match="made 1 rows of 9"):
        Loader(capi.transform(light, lambda batch: batch[:1]), batch_size=9).column()


def test_streams_and_skipped_rows(tmp_path):
    loader = Loader(capi.from_arrow(numbered(50).to_reader(7)), shuffle=True)
    assert sorted(ids([loader])) == sorted(ids([loader])) == list(range(50))
    path = write(tmp_path / "a.jsonl", '{"id": 0}\n{"id"\n{"id": 2}\n')
    loader = Loader(open_dataset(path, on_error="skip"))
    assert ids([loader]) == [0, 2] and loader.report()["skipped_rows"] == 1


def test_cache(tmp_path):
    source, cache = files(tmp_path / "in", [100, 100]), tmp_path / "cache"
    options = {"batch_size": 10, "shuffle": True, "lanes": 3}
    plain, dataset = Loader(source, **options).column(), open_dataset(source)
    with ThreadPoolExecutor(3) as ranks:
        assert list(ranks.map(lambda _: Loader(dataset, cache=cache, **options).column(), range(3))) == [plain] * 3
    assert sum(pa.ipc.open_stream(path).read_all().num_rows for path in cache.iterdir()) == 200

    # Once cached, the files' pages are not read again.
    path, loader = source / "00.parquet", Loader(dataset, cache=cache, **options)
    with path.open("r+b") as file:
        file.write(bytes(200))
    assert loader.column() == plain
    write_parquet(path, numbered(100, 1000), row_group_size=40)
    assert sorted(ids([Loader(source, cache=cache)])) == [*range(100, 200), *range(1000, 1100)]
    assert ids([Loader(open_dataset(source, filter="id = 150"), cache=cache)]) == [150]

    assert len(ids([Loader(source, cache=tmp_path / "small", cache_size=8000)])) == 200
    assert 0 < sum(path.stat().st_size for path in (tmp_path / "small").iterdir()) <= 8000


def test_too_little_memory_says_how_much(tmp_path):
    source = write_parquet(tmp_path / "a.parquet", [f"{n:010}" * 100 for n in range(4000)])
    assert "need about 8MiB" in fails("load", source, shuffle=True, memory="1MiB", code=2)


@pytest.mark.parametrize(
    "names",
    [("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_NTASKS"), ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")],
)
def test_command_line(names, tmp_path):
    source, state = files(tmp_path / "in", [12], "arrow"), tmp_path / "state.json"
    process = {"env": os.environ | dict(zip(names, "12", strict=True))}
    done = run("load", source, columns="id", batch_size=2, steps=2, save_state=state, process=process)
    assert parse_lines(done.stdout) == [{"_step": n // 4, "id": n} for n in (2, 3, 6, 7)]
    assert [row["id"] for row in parse_lines(run("load", source, state=state).stdout)] == [8, 9, 10, 11]


def test_a_plan_loads(tmp_path):
    source = files(tmp_path / "in", [90, 90])
    stook("info", source, filter="id % 2 = 0", output=tmp_path / "plan.json")
    direct = Loader(open_dataset(source, filter="id % 2 = 0"), shuffle=True)
    direct.column(steps=5)
    assert Loader(tmp_path / "plan.json", state=direct.state()).column() == direct.column()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 2, "world_size": 2}, "ranks count from 0"),
        ({"world_size": 2}, "needs the option rank"),
        ({"batch_size": 0}, "at least 1"),
        ({"weights": [1, 2]}, "2 weights for 1"),
        ({"weights": [-1]}, "weights takes"),
        ({"seq_len": 8}, "token shards"),
        ({"cache": "s3://bucket"}, "local folder"),
    ],
)
def test_wrong_options(options, message, tmp_path):
    assert message in fails("load", files(tmp_path, [3]), code=2, **options)
