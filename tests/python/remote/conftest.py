"""These tests run in a network namespace that has only loopback. Every client also has keys and an endpoint there."""

import itertools
import os
import sys

import pytest
import s3_server
from support import write

NUMBERS = itertools.count()
STORE_VARIABLES = ("AWS_", "GOOGLE_", "CLOUDSDK_", "STORAGE_EMULATOR_", "AZURE_", "HF_", "HUGGING", "HADOOP_")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with s3_server.running(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(STORE_VARIABLES) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    # Even a client that overlooks its keys must not ask a cloud's metadata address.
    for name in ("AWS_METADATA_ENDPOINT", "AZURE_MSI_ENDPOINT"):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
        monkeypatch.setenv(name, "127.0.0.1:9")


@pytest.fixture
def s3(server, own_environment, monkeypatch):
    server.proxy.reset()
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
def serve():
    """Starts servers with the handlers of `web`. Keywords become the server's attributes."""
    servers = []

    def start(handler, **state):
        server = s3_server.LoopbackServer(handler)
        vars(server).update({"files": {}, "signature": None, "has_ranges": True, "authorizations": [], **state})
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Leaves only the test's own programs on PATH, and gives a function that adds one in Python."""
    folder = tmp_path / "own programs"
    monkeypatch.setenv("PATH", str(folder))

    def add(name, source):
        path = write(folder / name, f"#!{sys.executable} -S\n{source}")
        path.chmod(0o755)
        return path

    return add


@pytest.fixture
def key():
    """A folder of the test's own, with its bucket."""
    return f"{s3_server.BUCKET}/test{next(NUMBERS)}"
