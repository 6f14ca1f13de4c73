"""Google Cloud Storage, on fake-gcs-server.

It takes no uploads through the XML API. Those are the same as S3's, so SeaweedFS takes them here.
"""

import gzip
import json
import uuid
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

import any_store
import capi
import emulators
import pytest
from s3_server import OPEN_BUCKET, Proxy
from support import fails, json_lines, numbered, rows, stook, write, write_parquet


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    with emulators.fake_gcs_server(tmp_path_factory.mktemp("gcs")) as url:
        yield url


class Bucket:
    def __init__(self, url):
        self.url = url
        self.name = uuid.uuid4().hex
        self.uri = f"gs://{self.name}"
        self.post("storage/v1/b", json.dumps({"name": self.name}).encode())

    def post(self, path, content):
        build_opener(ProxyHandler({})).open(f"{self.url}/{path}", content).close()

    def put(self, name, content, **properties):
        query = urlencode({"uploadType": "media", "name": name, **properties})
        self.post(f"upload/storage/v1/b/{self.name}/o?{query}", content)


@pytest.fixture
def bucket(emulator, own_environment, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", emulator)
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "token")
    return Bucket(emulator)


def test_listing_and_ranges(bucket, tmp_path):
    for number in range(3):
        source = write_parquet(tmp_path / "a.parquet", numbered(9000, 9000 * number), row_group_size=2000)
        bucket.put(f"in/k={number}/é +.parquet", source.read_bytes())
    assert capi.read(f"{bucket.uri}/in", columns="id,text").equals(numbered(27_000))
    assert rows(f"{bucket.uri}/in/k=[12]/*", columns="k,id", filter="id = 20000") == [{"k": 2, "id": 20_000}]
    assert capi.take(f"{bucket.uri}/in/k=0/é +.parquet", [8999, 1])["id"].to_pylist() == [8999, 1]
    assert "no such file" in fails("scan", f"{bucket.uri}/nope.parquet")
    assert "no key" in fails("scan", bucket.uri, storage="nope=1", code=2)


def test_a_plan_notices_a_change(bucket, tmp_path):
    bucket.put("a.jsonl", json_lines(["a"]))
    stook("info", bucket.uri, output=tmp_path / "plan.json")
    assert rows(tmp_path / "plan.json") == [{"text": "a"}]
    bucket.put("a.jsonl", json_lines(["b"]))
    assert "changed" in fails("scan", tmp_path / "plan.json")


def test_a_file_that_google_would_unpack(bucket):
    bucket.put("a.jsonl", gzip.compress(json_lines(["a"] * 1000)), contentEncoding="gzip")
    assert rows(bucket.uri) == rows(f"{bucket.uri}/a.jsonl") == [{"text": "a"}] * 1000


@pytest.mark.parametrize("check", any_store.CHECKS, ids=lambda check: check.__name__)
def test_writing(check, s3, tmp_path, monkeypatch):
    tokens = set()

    def take_token(request):
        tokens.add(request.headers["Authorization"])
        del request.headers["Authorization"]

    s3.proxy.fault = take_token
    monkeypatch.setenv("GOOGLE_BASE_URL", s3.proxy.url)
    monkeypatch.setenv("GOOGLE_BEARER_TOKEN", "token")
    check(f"gs://{OPEN_BUCKET}/{check.__name__}", tmp_path)
    assert tokens == {"Bearer token"}


@pytest.fixture
def watched(bucket, monkeypatch):
    """A proxy to the emulator, which clients take for Google itself."""
    bucket.put("a.jsonl", json_lines(["a"]))
    proxy = Proxy(urlsplit(bucket.url).port)
    # The emulator knows its XML API by the host's name.
    proxy.fault = lambda request: request.headers.replace_header("Host", urlsplit(bucket.url).netloc)
    monkeypatch.setenv("GOOGLE_BASE_URL", proxy.url)
    yield proxy
    proxy.close()


@pytest.mark.parametrize("way", ["variable", "folder"])
def test_an_external_account(way, bucket, watched, programs, tmp_path, monkeypatch):
    file = write(tmp_path / "gcloud/application_default_credentials.json", '{"type": "external_account"}')
    if way == "variable":
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    else:
        monkeypatch.setenv("CLOUDSDK_CONFIG", str(file.parent))
    assert rows(bucket.uri) == [{"text": "a"}]
    monkeypatch.delenv("GOOGLE_BEARER_TOKEN")
    assert "export GOOGLE_BEARER_TOKEN=$(gcloud auth application-default print-access-token)" in fails(
        "scan", bucket.uri
    )
    assert rows(bucket.uri, storage="anonymous=true") == [{"text": "a"}]
    programs(
        "gcloud", f"import os\nassert os.environ['GOOGLE_APPLICATION_CREDENTIALS'] == {str(file)!r}\nprint('fresh')"
    )
    watched.requests.clear()
    assert rows(bucket.uri) == [{"text": "a"}]
    assert {request.headers["Authorization"] for request in watched.requests} == {"Bearer fresh"}
