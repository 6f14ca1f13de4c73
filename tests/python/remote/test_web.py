"""Web servers, the hub, Azure and HDFS."""

import json
import os
import socket
import ssl
import subprocess
import threading

import any_store
import capi
import pytest
import trustme
import web
from s3_server import LoopbackServer
from support import command, fails, json_lines, numbered, pack, rows, run, stook, write, write_parquet

FIRST, SECOND = "a" * 40, "b" * 40


@pytest.fixture
def serve():
    servers = []

    def start(handler, **state):
        servers.append(LoopbackServer(handler))
        vars(servers[-1]).update(
            {"files": {}, "signature": None, "has_ranges": True, "authorizations": [], "blocks": {}, **state}
        )
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_https(has_ranges, serve, tmp_path, monkeypatch):
    files = {
        "/a b.parquet": write_parquet(tmp_path / "a.parquet", numbered(5000), row_group_size=999).read_bytes(),
        "/empty.jsonl": b"",
    }
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve(web.Files, files=files, has_ranges=has_ranges)
    accept = server.get_request
    server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), None)
    url = server.url.replace("http:", "https:")
    assert "SSL_CERT_FILE" in fails("scan", f"{url}/a%20b.parquet")
    monkeypatch.setenv("SSL_CERT_FILE", str(write(tmp_path / "ca.pem", authority.cert_pem.bytes())))
    assert rows(f"{url}/a%20b.parquet") == numbered(5000).to_pylist() and rows(f"{url}/empty.jsonl") == []
    assert "no such file" in fails("scan", f"{url}/nope.csv")
    assert "read-only" in fails("scan", tmp_path / "a.parquet", output=f"{url}/b.parquet", code=2)


def test_a_urls_secrets_are_sent_but_never_shown(serve, tmp_path):
    server = serve(web.Files, files={"/a.jsonl": json_lines(["x"]), "/bad.jsonl": b"{"}, signature=["s3cret"])
    url = server.url.replace("//", "//user:s3cret@")
    pack(f"{url}/a.jsonl?signature=s3cret", tmp_path / "out")
    assert set(server.authorizations) == {"Basic dXNlcjpzM2NyZXQ="}
    texts = [
        (tmp_path / "out/manifest.tokens.json").read_text(),
        fails("scan", f"{url}/bad.jsonl?signature=s3cret"),
        fails("scan", f"{url}/a.jsonl?signature=s3cret2"),
        fails("info", f"{url}/a.jsonl?signature=s3cret", output=tmp_path / "plan.json", code=2),
    ]
    assert all(server.url in text and "s3cret" not in text for text in texts)


def files_of(**contents):
    return {path: json_lines([text]) for text, path in contents.items()}


@pytest.fixture
def hub(serve, monkeypatch):
    configs = [
        {
            "config_name": "en",
            "default": True,
            "data_files": [{"split": "train", "path": "en/train-*"}, {"split": "test", "path": ["en/t e#st.jsonl"]}],
        },
        {"config_name": "de", "data_dir": "de"},
    ]
    files = files_of(
        one="en/train-0.jsonl",
        two="en/train-1.jsonl",
        held="en/t e#st.jsonl",
        eins="de/train.jsonl",
        zwei="de/valid.jsonl",
    )
    commits = {FIRST: ({"configs": configs}, {**files, "README.md": b"# Card"})}
    server = serve(
        web.Hub, commits=commits, branches={"main": FIRST, "refs/convert/parquet": SECOND}, cdn=serve(web.Files)
    )
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    return server


def texts(uri="hf://datasets/owner/name", **options):
    return [row["text"] for row in rows(uri, **options)]


def test_subsets_and_splits_by_the_card(hub):
    assert texts() == ["one", "two"] and texts(split="test") == ["held"]
    assert texts(subset="de") == ["eins"] and texts(subset="de", split="validation") == ["zwei"]
    assert texts("hf://datasets/owner/name/*/train*") == ["eins", "one", "two"]
    assert set(hub.cdn.authorizations) == {None}
    assert '"en" and "de"' in fails("scan", "hf://datasets/owner/name", subset="fr", code=2)
    assert '"test" and "train"' in fails("scan", "hf://datasets/owner/name", split="dev")


@pytest.mark.parametrize(
    "paths",
    [
        {"a": "data/train-00000-of-00001.jsonl", "b": "data/test-00000-of-00001.jsonl"},
        {"a": "training/test.jsonl", "b": "eval/0.jsonl"},
        {"a": "my_train1.jsonl", "b": "my-test.jsonl", "c": "contest.jsonl"},
    ],
)
def test_splits_by_the_files_names(paths, hub):
    hub.commits[SECOND] = (None, files_of(**paths))
    assert texts(revision="refs/convert/parquet") == ["a"]
    assert texts("hf://datasets/owner/name@refs%2Fconvert%2Fparquet", split="test") == ["b"]


def test_the_revision_is_pinned(hub, tmp_path):
    stook("info", "hf://datasets/owner/name", output=tmp_path / "plan.json")
    dataset = capi.open_dataset("hf://datasets/owner/name")
    hub.commits[SECOND], hub.branches["main"] = (None, files_of(new="any.jsonl")), SECOND
    assert texts() == ["new"]
    assert texts(tmp_path / "plan.json") == capi.read(dataset)["text"].to_pylist() == ["one", "two"]
    pack("hf://datasets/owner/name", tmp_path / "out")
    assert (
        json.loads((tmp_path / "out/manifest.tokens.json").read_text())["inputs"][0]["path"]
        == f"hf://datasets/owner/name@{SECOND}/any.jsonl"
    )
    assert "hf_secret" not in (tmp_path / "plan.json").read_text()


def test_hub_errors_and_the_old_scripts_flags(hub, tmp_path):
    assert "HF_TOKEN" in fails("scan", "hf://datasets/owner/name", storage="hf_token=wrong")
    assert "no revision" in fails("scan", "hf://datasets/owner/name", revision="nope")
    assert "expected hf://datasets/" in fails("scan", "hf://owner/name", code=2)
    assert "applies to" in fails("scan", write(tmp_path / "a.txt", "x"), split="test", code=2)
    assert (
        run(
            "sample",
            "--name",
            "owner/name",
            "--subset",
            "de",
            "--ratios",
            "1.0",
            "--names",
            "all",
            process={"cwd": tmp_path},
        ).returncode
        == 0
    )
    assert (tmp_path / "name_de_all.jsonl").read_bytes() == json_lines(["eins"])


@pytest.mark.parametrize("check", any_store.CHECKS, ids=lambda check: check.__name__)
def test_azure(check, serve, tmp_path, monkeypatch):
    settings = {"ACCOUNT_NAME": "account", "ACCOUNT_KEY": "c2VjcmV0", "ENDPOINT": serve(web.Blobs).url}
    for name, value in settings.items():
        monkeypatch.setenv(f"AZURE_STORAGE_{name}", value)
    check("az://box/folder", tmp_path)


@pytest.mark.parametrize("way", ["url", "option", "file"])
def test_hdfs_reaches_the_name_node_it_is_told_of(way, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as node:
        address, env = f"127.0.0.1:{node.getsockname()[1]}", dict(os.environ)
        service = {"dfs.ha.namenodes.cluster": "a", "dfs.namenode.rpc-address.cluster.a": address}
        uri, options = f"hdfs://{address}/data/a.parquet", {}
        if way == "option":
            uri, options = (
                "hdfs://cluster/data/a.parquet",
                {"storage": [f"{key}={value}" for key, value in service.items()]},
            )
        elif way == "file":
            entries = {**service, "fs.defaultFS": "hdfs://cluster"}.items()
            properties = "".join(
                f"<property><name>{key}</name><value>{value}</value></property>" for key, value in entries
            )
            write(tmp_path / "core-site.xml", f"<configuration>{properties}</configuration>")
            uri, env["HADOOP_CONF_DIR"] = "hdfs:///data/a.parquet", str(tmp_path)
        node.settimeout(30)
        with subprocess.Popen(command("scan", uri, **options), env=env) as process, node.accept()[0] as connection:
            assert connection.recv(4) == b"hrpc"
            process.kill()


def test_hdfs_errors():
    assert "hdfs://cluster" in fails("scan", "hdfs://cluster/a.parquet", code=2)
    assert "s3, gs, az, hdfs" in fails("scan", "ftp://127.0.0.1/a.parquet")
    with socket.create_server(("127.0.0.1", 0)) as node:

        def hang_up():
            while True:
                node.accept()[0].close()

        threading.Thread(target=hang_up, daemon=True).start()
        uri = f"hdfs://127.0.0.1:{node.getsockname()[1]}/a.parquet"
        message = fails("scan", uri, on_error="skip", storage="ipc.client.rpc-timeout.ms=200")
        assert uri in message and "connection failed" in message
