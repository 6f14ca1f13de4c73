"""torchrun and Ray, on loopback."""

import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import manual
import pyarrow as pa
import pytest
import stook
from layouts import sequences
from support import as_ids, numbered, write, write_parquet
from test_dedup_index import kept
from test_dedup_index import table_of as table_of_texts
from test_minhash import families
from vectors import blobs, table_of

NETWORK = os.readlink("/proc/self/ns/net")
TRAINER = """
import sys, torch, stook.torch
torch.distributed.init_process_group("gloo")
seen = torch.zeros(101)
for ids in stook.torch.Dataset(sys.argv[1], 10, columns=["id"], shuffle=True, tail="pad"):
    torch.distributed.all_reduce(step := ids.bincount(minlength=101).float())
    seen += step
assert seen.min() == 1 and seen.sum() == 102, seen
torch.distributed.destroy_process_group()
"""


def test_torchrun(tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--local-addr=127.0.0.1"]
    files = write(tmp_path / "train.py", TRAINER), write_parquet(tmp_path / "a.parquet", numbered(101))
    subprocess.run(
        [sys.executable, *launch, *files], check=True, timeout=180, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )


@pytest.fixture(scope="module")
def ray():
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import ray
    import stook.ray  # noqa: F401
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=node)
    cluster.add_node(**node)
    ray.init(cluster.address, _node_ip_address="127.0.0.1")
    assert len(ray.nodes()) == 2
    yield ray
    ray.shutdown()
    cluster.shutdown()


def test_datasource_and_datasink(ray, tmp_path):
    source = write_parquet(tmp_path / "a.parquet", numbered(1000), row_group_size=100)
    tasks = stook.ray.Datasource(source, filter="id >= 150").get_read_tasks(5)
    assert [task.metadata.num_rows for task in tasks] == [50, 200, 200, 200, 200] and tasks[0].metadata.size_bytes > 0
    rows = stook.ray.read(source, filter="id >= 150")
    rows.write_datasink(stook.ray.Datasink(tmp_path / "out"))
    assert pa.table(stook.scan(tmp_path / "out")).sort_by("id") == numbered(850, 150)
    with pytest.raises(FileExistsError):
        rows.write_datasink(stook.ray.Datasink(tmp_path / "out"))


def test_a_datasink_that_failed_leaves_its_folder_unfinished(ray, tmp_path):
    out = tmp_path / "out"

    def fail_after_the_first(batch):
        while batch["id"][0] > 0:
            assert not any(out.glob("part-*")), "the second block fails"
            time.sleep(0.01)
        return batch

    rows = ray.data.range(20, override_num_blocks=2)
    with pytest.raises(Exception, match="the second block fails"):
        rows.map_batches(fail_after_the_first, batch_size=None).write_datasink(stook.ray.Datasink(out))
    with pytest.raises(stook.InvalidDataError, match="still writing here, or was stopped"):
        stook.Dataset(out)
    with pytest.raises(FileExistsError, match="overwrite"):
        rows.write_datasink(stook.ray.Datasink(out))
    rows.write_datasink(stook.ray.Datasink(out, overwrite=True))
    assert sorted(pa.table(stook.scan(out))["id"].to_pylist()) == list(range(20))


def test_scan_and_assign(ray, tmp_path):
    source, seen = write_parquet(tmp_path / "a.parquet", table_of(blobs(900, 4)), row_group_size=100), []
    stook.cluster(source, clusters=4, output=(model := tmp_path / "model"))
    assert len(stook.ray.scan(source, output=tmp_path / "rows", progress=seen.append)) == seen[-1].done == 2
    stook.ray.assign(tmp_path / "rows", 5, model=model, output=tmp_path / "codes")
    assert (
        pa.table(stook.scan(tmp_path / "codes")).to_pylist() == pa.table(stook.assign(source, model=model)).to_pylist()
    )


def kill_a_writer(job, folder, is_time=lambda: True):
    """Runs the job, and kills a process that has a file of the folder open."""

    def writers():
        for descriptor in Path("/proc").glob("[0-9]*/fd/*"):
            try:
                if str(folder) in os.readlink(descriptor) and int(descriptor.parts[2]) != os.getpid():
                    yield int(descriptor.parts[2])
            except OSError:
                continue

    with ThreadPoolExecutor() as pool:
        running = pool.submit(job)
        while not (victim := is_time() and next(writers(), None)):
            assert not running.done(), running.result()
            time.sleep(0.002)
        os.kill(victim, 9)
        return running.result()


def test_pack_outlives_a_killed_worker(ray, documents, tmp_path):
    source, output = write_parquet(tmp_path / "a.parquet", documents, row_group_size=500), tmp_path / "shards"
    job = partial(stook.ray.pack, source, 3, tokenizer="bytes", output=output, shard_tokens=200)
    assert len(kill_a_writer(job, output, lambda: any(output.glob("*.bin")))) == 3
    assert sequences(output) == as_ids(documents) and stook.verify(output)


@pytest.mark.parametrize("method", [{}, {"threshold": 0.7}])
def test_dedup_outlives_a_killed_worker(method, ray, tmp_path):
    texts = families(1) * 30
    source = write_parquet(tmp_path / "a.parquet", table_of_texts(texts), row_group_size=500)
    job = partial(stook.ray.dedup, source, 8, index=tmp_path / "index", output=tmp_path / "kept.json", **method)
    report = kill_a_writer(job, tmp_path / "index")
    assert kept(stook.scan(tmp_path / "kept.json")) == kept(stook.dedup(source, **method))
    assert report["input_rows"] == len(texts)


@pytest.mark.parametrize("seed", [None, 5])
def test_a_chains_seeds_are_those_of_a_local_run(seed, ray, tmp_path):
    source = write_parquet(tmp_path / "a.parquet", table_of_texts(families(1)), row_group_size=50)

    def chain(**index):
        unique = stook.Dataset(source, seed=seed).select(filter="n % 5 > 0").dedup(method="minhash", **index)
        return unique.sample(ratios=[0.5], shuffle=True).select(filter="n % 2 = 0")

    stook.ray.scan(chain(index=tmp_path / "index"), output=tmp_path / "rows", seed=9)
    assert kept(stook.scan(tmp_path / "rows")) == kept(stook.scan(chain(), seed=9)) != []


def kill_a_task():
    """The first of stook's that is found running."""
    for title in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            own = title.parent
            if title.read_bytes().startswith(b"ray::_run_task") and os.readlink(own / "ns/net") == NETWORK:
                os.kill(int(own.name), 9)
                return True
    return False


@pytest.mark.parametrize("killed_at", ["index/keys", "shards/tokens_"])
def test_the_fineweb_recipe_from_s3_outlives_a_killed_worker(killed_at, ray, s3, key, tmp_path):
    subprocess.run([sys.executable, manual.ROOT / "examples/make_pages.py", tmp_path / "pages"], check=True)
    stook.scan(tmp_path / "pages", output=f"s3://{key}/pages", file_size="64KiB")
    storage = {name.lower(): value for name, value in s3.environment().items() if "METADATA" not in name}

    def recipe(source, **index):
        pages = stook.Dataset(source, storage=storage)
        english = pages.classify(model=manual.language_model(), labels=["en"], threshold=0.65)
        return english.clean(rules=["fineweb"]).dedup(method="minhash", **index).clean(redact=["email", "ip"])

    killed = []

    def watch(request):
        if request.method == "PUT" and killed_at in request.path and not killed and kill_a_task():
            killed.append(request.path)
            return "reset"

    local = stook.pack(recipe(f"s3://{key}/pages"), tokenizer="bytes", shuffle=True, output=tmp_path / "local")
    assert all(step["rows_in"] > step["rows_out"] > 0 for step in local["steps"][:3])
    s3.proxy.fault = watch
    chain = recipe(f"s3://{key}/pages", index=f"s3://{key}/index")
    reports = stook.ray.pack(chain, 4, tokenizer="bytes", shuffle=True, output=f"s3://{key}/shards", storage=storage)
    assert killed and stook.verify(f"s3://{key}/shards")["documents"] == local["documents"]
    documents = (pa.table(stook.scan(own))["tokens"].to_pylist() for own in (f"s3://{key}/shards", tmp_path / "local"))
    assert sorted(next(documents)) == sorted(next(documents))
    assert [step["removed"] for step in reports[0]["steps"]] == [step["removed"] for step in local["steps"]]


def test_the_manuals_examples(ray, tmp_path, monkeypatch):
    manual.prepare(tmp_path, b"")
    monkeypatch.chdir(tmp_path)
    # In this process, which has joined the cluster.
    manual.run_page(manual.ROOT / "docs/clusters.md", tmp_path, [("hf://openai-community/gpt2", "bytes")], python=exec)
    assert stook.verify(tmp_path / "packed")["documents"] == 1500 and stook.info(tmp_path / "english")["rows"] == 1500
    assert stook.info(tmp_path / "unique.json")["rows"] == stook.verify(tmp_path / "distinct")["documents"] == 3000
