"""These tests run in a network namespace that has only loopback. Every client also has keys and an endpoint there."""

import itertools
import os

import pytest
import s3_server

NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with s3_server.running(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "GOOGLE_", "AZURE_", "HF_", "HADOOP_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def s3(server, own_environment, monkeypatch):
    server.proxy.reset()
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
def key():
    """A folder of the test's own, with its bucket."""
    return f"{s3_server.BUCKET}/test{next(NUMBERS)}"
