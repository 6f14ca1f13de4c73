"""Web servers and HDFS."""

import os
import socket
import ssl
import subprocess
import threading

import pytest
import trustme
import web
from support import command, fails, json_lines, numbered, pack, rows, write, write_parquet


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
