"""A real S3 server on loopback, behind a proxy that injects faults and delay. For tests and benchmarks."""

import http.client
import json
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from pyarrow import fs

KEY, SECRET = "stook-test-key", "stook-test-secret-0123456789"
BUCKET, PUBLIC_BUCKET = "data", "public"
# Anybody may write to it.
OPEN_BUCKET = "open"
WEED = Path(sys.prefix, "seaweedfs/bin/weed")


@dataclass
class Request:
    method: str
    path: str
    range: str | None
    headers: Message
    sent: int = 0


@dataclass
class Answer:
    status: int
    headers: dict[str, str]
    body: bytes = b""


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, handler: type[BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A client may hang up at any time.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class Proxy(LoopbackServer):
    """`fault` may answer a request with "503", an `Answer`, "reset" before the answer, or "cut" in mid-body."""

    def __init__(self, upstream_port: int) -> None:
        self.upstream_port = upstream_port
        self.reset()
        super().__init__(Forwarder)

    def reset(self) -> None:
        self.delay = 0.0
        self.fault: Callable[[Request], str | Answer | None] = lambda _: None
        self.requests: list[Request] = []


class Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def setup(self) -> None:
        super().setup()
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)

    def finish(self) -> None:
        self.upstream.close()
        super().finish()

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers.get("Range"), self.headers)
        self.server.requests.append(request)
        fault = self.server.fault(request)
        time.sleep(self.server.delay)
        if isinstance(fault, Answer):
            return self.answer(fault)
        if fault == "503":
            return self.send_error(503)
        if fault == "reset":
            return self.hang_up()
        self.upstream.request(self.command, self.path, body or None, dict(self.headers))
        answer = self.upstream.getresponse()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        if answer.chunked or fault == "cut":
            whole = answer.read()
            if answer.chunked:
                self.send_header("Content-Length", str(len(whole)))
            self.end_headers()
            self.wfile.write(whole[: len(whole) // 2] if fault else whole)
            return self.hang_up() if fault else None
        self.end_headers()
        while piece := answer.read(1 << 20):
            request.sent += len(piece)
            self.wfile.write(piece)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def answer(self, answer: Answer) -> None:
        self.send_response_only(answer.status)
        for name, value in {**answer.headers, "Content-Length": str(len(answer.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    def hang_up(self) -> None:
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        pass


@dataclass
class S3:
    proxy: Proxy
    # pyarrow's own client, not through the proxy.
    files: Any

    def environment(self) -> dict[str, str]:
        return {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": self.proxy.url,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }


def require_loopback_only() -> None:
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        sys.exit("Run this through tools/loopback_only.py, as the Makefile does.")


@contextmanager
def running(folder: Path) -> Iterator[S3]:
    require_loopback_only()
    anybody = [f"{action}:{bucket}" for action in ("Read", "List") for bucket in (PUBLIC_BUCKET, OPEN_BUCKET)]
    identities = [
        {"name": "owner", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]},
        {"name": "anonymous", "actions": [*anybody, f"Write:{OPEN_BUCKET}"]},
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    # The namespace is ours alone, so the usual ports are free.
    flags = ["-ip=127.0.0.1", f"-dir={folder}", "-s3", f"-s3.config={folder}/s3.json", "-volume.max=100"]
    flags += ["-master.volumeSizeLimitMB=256", "-master.raftHashicorp", "-volume.minFreeSpace=0"]
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen([str(WEED), "server", *flags], stdout=log, stderr=log, cwd=folder) as weed,
    ):
        proxy = Proxy(8333)
        try:
            yield S3(proxy, wait_until_ready(weed, folder))
        finally:
            proxy.close()
            weed.kill()


def wait_until_ready(weed: subprocess.Popen[bytes], folder: Path) -> Any:
    files = fs.S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        endpoint_override="http://127.0.0.1:8333",
        region="us-east-1",
        allow_bucket_creation=True,
    )
    deadline = time.monotonic() + 120
    while weed.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", 8333)).close()
            for bucket in (BUCKET, PUBLIC_BUCKET, OPEN_BUCKET):
                files.create_dir(bucket)
                with files.open_output_stream(f"{bucket}/_ready") as file:
                    file.write(bytes(4096))
            return files
        except OSError:
            time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{(folder / 'log').read_text()[-3000:]}")
