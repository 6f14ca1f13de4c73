"""Local servers: plain files with or without ranges, and the hub as its API's documentation describes it."""

import hashlib
import json
import re
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlencode, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_file(self, content, has_ranges=True, **headers):
        if content is None:
            return self.answer(404)
        headers["ETag"] = f'"{hashlib.md5(content).hexdigest()}"'
        if not (asked := has_ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return self.answer(200, content, **headers)
        start, end = int(asked[1]), min(int(asked[2] or len(content)) + 1, len(content))
        if start >= len(content):
            return self.answer(416, Content_Range=f"bytes */{len(content)}")
        self.answer(206, content[start:end], Content_Range=f"bytes {start}-{end - 1}/{len(content)}", **headers)

    def log_message(self, *_):
        pass


class Files(Handler):
    """Serves `server.files`. A `signature` other than `server.signature` is refused."""

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.authorizations.append(self.headers.get("Authorization"))
        if parse_qs(url.query).get("signature") != self.server.signature:
            return self.answer(403)
        self.send_file(self.server.files.get(unquote(url.path)), self.server.has_ranges)


class Delivery(Handler):
    """The hub's file servers. An address holds while `server.era` stays, and may be for one range only."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        self.server.authorizations.append(self.headers.get("Authorization"))
        self.server.before_answer()
        if query["era"] != [str(self.server.era)] or query.get("range") not in (None, [self.headers.get("Range")]):
            return self.answer(403)
        self.send_file(self.server.files[url.path])

    do_HEAD = do_GET


class Hub(Handler):
    """One private dataset. `server.commits` has each commit's card and files, which `server.cdn` delivers.

    `server.limit` may give the headers of a 429. `server.requests` has each request's kind and time.
    """

    def do_GET(self):
        url = urlsplit(self.path)
        hub = self.server
        found = re.fullmatch(r"/(?:api/)?datasets/owner/name/(revision|tree|resolve|cached)/([^/]+)/?(.*)", url.path)
        if not found or self.headers.get("Authorization") != "Bearer hf_secret":
            return self.answer(401)
        kind, revision, path = map(unquote, found.groups())
        hub.requests.append((kind, time.monotonic()))
        if headers := hub.limit(kind):
            return self.answer(429, **headers)
        commit = hub.branches.get(revision, revision)
        if commit not in hub.commits:
            return self.answer(404)
        card, files = hub.commits[commit]
        if kind == "revision":
            info = {"sha": commit, "cardData": card, "siblings": [{"rfilename": path} for path in files]}
            self.answer(200, json.dumps(info).encode())
        elif kind == "tree":
            self.send_tree(url, files)
        elif kind == "cached":
            self.send_file(files[path])
        elif hub.delivers_itself:
            self.answer(307, Location=url.path.replace("/resolve/", "/cached/"))
        else:
            self.redirect_to_delivery(files[path])

    do_HEAD = do_GET

    def redirect_to_delivery(self, content):
        cdn = self.server.cdn
        name = f"/{hashlib.sha1(content).hexdigest()}"
        cdn.files[name] = content
        query = {"era": cdn.era, "range": self.headers.get("Range", "") if self.server.signs_ranges else ""}
        self.answer(302, Location=f"{cdn.url}{name}?{urlencode(query)}")

    def send_tree(self, url, files):
        entries = [{"type": "directory", "path": "data", "oid": "0", "size": 0}]
        for path, content in files.items():
            entries.append(
                {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            )
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        end = start + max(2, len(entries) // 3)
        link = f'<{self.server.url}{url.path}?recursive=true&cursor={end}>; rel="next"'
        self.answer(200, json.dumps(entries[start:end]).encode(), **({"Link": link} if end < len(entries) else {}))
