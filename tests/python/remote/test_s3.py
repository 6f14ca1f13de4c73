"""S3, on SeaweedFS behind a proxy that injects faults."""

import collections
import os
import random
import signal
import subprocess
import time

import any_store
import capi
import manual
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from s3_server import KEY, PUBLIC_BUCKET, SECRET
from support import command, fails, numbered, pack, rows, run, stook, write, write_parquet


def put(s3, path, table, **options):
    pq.write_table(table, path, filesystem=s3.files, **options)
    return f"s3://{path}"


def noise(count, size):
    rng = random.Random(1)
    return pa.table({"id": range(count), "text": [rng.randbytes(size // 2).hex() for _ in range(count)]})


@pytest.mark.parametrize("check", any_store.CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("is_faulty", [False, True])
def test_reading_and_writing(check, is_faulty, s3, key, tmp_path):
    rng = random.Random(1)

    def fault(request):
        # A lost answer to a finished upload is for `test_an_upload_is_whole_or_absent`.
        kinds = ["503", "reset", "cut"] if request.method == "GET" else ["503", "reset"]
        return rng.choice(kinds) if is_faulty and rng.random() < 0.12 else None

    s3.proxy.fault = fault
    check(f"s3://{key}", tmp_path)


def test_pyarrow_reads_what_we_write(s3, key, tmp_path):
    table = noise(4000, 10_000)
    stook("scan", write_parquet(tmp_path / "a.parquet", table), output=f"s3://{key}/é +%20.parquet")
    assert sum("partNumber" in request.path for request in s3.proxy.requests) == 3
    assert pq.read_table(f"{key}/é +%20.parquet", filesystem=s3.files).equals(table)
    assert capi.read(f"s3://{key}").equals(table)


def test_a_loader_fetches_shards_once(s3, key, documents, tmp_path):
    pack(write_parquet(tmp_path / "a.parquet", documents), tmp_path / "local", shard_tokens=20_000)
    pack(tmp_path / "a.parquet", f"s3://{key}", shard_tokens=20_000)
    options = {"seq_len": 64, "batch_size": 16, "shuffle": True, "boundaries": True}
    loader = capi.Loader(f"s3://{key}", cache=tmp_path / "cache", **options)
    first = sum(loader.column("tokens"), [])
    s3.proxy.requests.clear()
    second = sum(loader.column("tokens"), [])
    assert not [request for request in s3.proxy.requests if request.method == "GET" and ".bin" in request.path]
    assert first != second and first == sum(capi.Loader(f"s3://{key}", **options).column("tokens"), [])
    assert (
        sorted(first) == sorted(second) == sorted(sum(capi.Loader(tmp_path / "local", **options).column("tokens"), []))
    )


def test_reads_are_ranged_and_merged(s3, key):
    table = noise(4000, 4000)
    for number in range(20):
        table = table.append_column(f"c{number}", table["id"])
    uri = put(
        s3,
        f"{key}/a.parquet",
        table,
        row_group_size=2000,
        max_rows_per_page=50,
        write_page_index=True,
        use_dictionary=False,
    )

    def cost(read):
        s3.proxy.reset()
        read()
        return len(s3.proxy.requests), sum(request.sent for request in s3.proxy.requests)

    requests, sent = cost(lambda: capi.read(uri, columns=[f"c{number}" for number in range(20)]))
    assert requests == 4 and sent < 1e6
    for read in [
        lambda: capi.read(uri, filter="id = 2500"),
        lambda: capi.read(uri, filter="id % 3000 = 7"),
        lambda: capi.take(uri, [5, 3999]),
    ]:
        assert cost(read)[1] < 2e6
    assert capi.read(uri, filter="id % 3000 = 7").equals(table.take([7, 3007]))


def test_footers_and_blocks_are_fetched_concurrently(s3, key):
    for number in range(40):
        put(s3, f"{key}/{number:02}.parquet", numbered(10, 10 * number))
    waiting, most = set(), collections.Counter()

    def hold(request):
        kind = "footer" if request.range and request.range.startswith("bytes=0-") else "other"
        waiting.add(id(request))
        most[kind] = max(most[kind], len(waiting))
        time.sleep(0.3)
        waiting.remove(id(request))

    s3.proxy.fault = hold
    assert rows(f"s3://{key}", threads=1) == numbered(400).to_pylist()
    assert min(most["footer"], most["other"]) >= 10


@pytest.mark.parametrize("kind", ["503", "reset", "cut"])
def test_faults_are_retried(kind, s3, key):
    uri, left = put(s3, f"{key}/a.parquet", noise(100, 10_000)), iter([kind] * 4)
    s3.proxy.fault = lambda request: next(left, None) if request.range else None
    assert capi.read(uri).equals(noise(100, 10_000))
    ranges = [request.range for request in s3.proxy.requests if request.range][:5]
    # A body that broke off is taken up where it broke.
    assert (len(set(ranges)) > 1) == (kind == "cut")


def test_a_lasting_fault_is_never_skipped(s3, key):
    put(s3, f"{key}/a.parquet", numbered(3))
    times = []
    s3.proxy.fault = lambda request: request.range and (times.append(time.monotonic()) or "503")
    message = fails("scan", f"s3://{key}/", on_error="skip")
    assert f"s3://{key}/a.parquet" in message and "503" in message and "8 retries" in message
    assert len(times) == 9 and times[8] - times[7] > 3


def test_missing_and_denied_fail_at_once(s3, key):
    uri = put(s3, f"{key}/a.parquet", numbered(3))
    for target, options, cause in [
        (f"s3://{key}/nope.parquet", {}, "no such file"),
        ("s3://no-bucket/a.parquet", {}, "no such bucket"),
        (uri, {"storage": [f"access_key_id={KEY}", "secret_access_key=wrong-secret"]}, "access denied"),
        (uri, {"storage": "anonymous=true"}, "access denied"),
    ]:
        s3.proxy.reset()
        message = fails("scan", target, **options)
        assert target in message and cause in message and len(s3.proxy.requests) <= 4
        assert KEY not in message and "secret" not in message


def test_anonymous_access(s3):
    uri = put(s3, f"{PUBLIC_BUCKET}/open/a.parquet", numbered(3))
    wrong = {"env": {**os.environ, "AWS_SECRET_ACCESS_KEY": "wrong"}}
    assert rows(uri, storage="anonymous=true", process=wrong) == numbered(3).to_pylist()
    assert "access denied" in fails("scan", uri, process=wrong)
    assert "access denied" in fails("scan", uri, storage="anonymous=true", output=f"s3://{PUBLIC_BUCKET}/b.csv")


def test_profiles(s3, key, tmp_path):
    uri = put(s3, f"{key}/a.parquet", numbered(3))
    write(tmp_path / "home/.aws/config", f"[profile work]\nendpoint_url = {s3.proxy.url}\nregion = us-east-1\n")
    write(
        tmp_path / "home/.aws/credentials",
        "[default]\naws_access_key_id=x\naws_secret_access_key=y\n\n"
        f"[work]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n",
    )
    bare = {
        name: value for name, value in os.environ.items() if name not in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    }
    assert len(rows(uri, process={"env": {**bare, "AWS_PROFILE": "work"}})) == 3
    assert (
        len(rows(uri, storage="profile=work", process={"env": {**os.environ, "AWS_SECRET_ACCESS_KEY": "wrong"}})) == 3
    )
    assert len(rows(uri)) == 3
    assert "access denied" in fails("scan", uri, process={"env": bare})
    assert "no AWS profile" in fails("scan", uri, storage="profile=nope", code=2)


def test_secrets_reach_no_output(s3, key, tmp_path):
    uri, storage = put(s3, f"{key}/a.parquet", numbered(3)), [f"access_key_id={KEY}", f"secret_access_key={SECRET}"]
    said = [
        run("info", uri, "--json", storage=storage, output=tmp_path / "plan.json"),
        run("pack", tmp_path / "plan.json", "--json", storage=storage, tokenizer="bytes", output=tmp_path / "pack"),
        run("scan", uri, storage=SECRET),
        run("scan", uri, storage=f"secret={SECRET}"),
        run("scan", uri, storage=f"virtual_hosted_style_request={SECRET}"),
        run("scan", uri, storage=f"endpoint=http://{KEY}:{SECRET}@127.0.0.1:99999999"),
        run("scan", f"s3://{KEY}:{SECRET}@{key}/a.parquet"),
    ]
    assert [done.returncode > 0 for done in said] == [False] * 2 + [True] * 5
    texts = [done.stdout + done.stderr for done in said] + [path.read_bytes() for path in tmp_path.rglob("*.json")]
    assert [text for text in texts if SECRET.encode() in text or KEY.encode() in text] == []


def test_a_plan_lists_nothing_and_notices_a_change(s3, key):
    for number in range(4):
        put(s3, f"{key}/in/{number}.parquet", numbered(10, 10 * number))
    stook("info", f"s3://{key}/in", output=f"s3://{key}/plan.json")
    s3.proxy.reset()
    assert rows(f"s3://{key}/plan.json", task="2/4") == numbered(10, 20).to_pylist()
    assert {request.path for request in s3.proxy.requests} == {f"/{key}/plan.json", f"/{key}/in/2.parquet"}
    put(s3, f"{key}/in/2.parquet", numbered(10, 50))
    assert "changed" in fails("scan", f"s3://{key}/plan.json")


def test_an_upload_is_whole_or_absent(s3, key, tmp_path):
    source, stalled = write_parquet(tmp_path / "a.parquet", noise(4000, 10_000)), []
    s3.proxy.fault = lambda request: "partNumber=2" in request.path and (stalled.append(1) or "503")
    with subprocess.Popen(command("scan", source, output=f"s3://{key}/a.jsonl"), stderr=subprocess.DEVNULL) as process:
        while not stalled:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert "no such file" in fails("scan", f"s3://{key}/a.jsonl")


def test_a_killed_pack_resumes_to_the_same_bytes(s3, key, tmp_path):
    source, options = (
        write_parquet(tmp_path / "a.parquet", numbered(20_000)),
        {"tokenizer": "bytes", "shard_tokens": 20_000},
    )
    pack(source, tmp_path / "whole", **options)
    s3.proxy.delay = 0.01
    with subprocess.Popen(command("pack", source, output=f"s3://{key}", **options)) as process:
        while not any("00000002.json" in request.path for request in s3.proxy.requests):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert "unfinished" in fails("verify", f"s3://{key}")
    s3.proxy.reset()
    assert pack(source, f"s3://{key}", resume=True, **options)["resumed_shards"] > 0
    for path in (tmp_path / "whole").iterdir():
        assert s3.files.open_input_stream(f"{key}/{path.name}").read() == path.read_bytes()


def test_a_dataset_works_after_fork(s3, key):
    dataset = capi.open_dataset(put(s3, f"{key}/a.parquet", numbered(3)))
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(capi.info(dataset)["memory_bytes"] == 0)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("page", ["scan.md", "storage.md"])
def test_the_manuals_examples(page, s3, key, tmp_path):
    manual.prepare(tmp_path, b"")
    for name in ("corpus", "crawl"):
        stook("scan", tmp_path / "corpus", output=f"s3://{key}/{name}")
    # The test's server lets nobody in without keys.
    places = [
        ("s3://bucket", f"s3://{key}"),
        ("http://minio:9000", os.environ["AWS_ENDPOINT_URL"]),
        ("anonymous=true", "anonymous=false"),
    ]
    manual.run_page(manual.ROOT / "docs" / page, tmp_path, [*places, ("tokenizer.json", "bytes")])
