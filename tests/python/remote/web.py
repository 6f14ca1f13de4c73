"""Local servers: plain files with or without ranges, and the hub as its API's documentation describes it."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit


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


class Hub(Handler):
    """One private dataset. `server.commits` has each commit's card and files, which `server.cdn` delivers."""

    PAGE = 2

    def do_GET(self):
        url, hub = urlsplit(self.path), self.server
        found = re.fullmatch(r"/(?:api/)?datasets/owner/name/(revision|tree|resolve)/([^/]+)/?(.*)", url.path)
        if not found or self.headers.get("Authorization") != "Bearer hf_secret":
            return self.answer(401)
        commit = hub.branches.get(unquote(found[2]), found[2])
        if commit not in hub.commits:
            return self.answer(404)
        card, files = hub.commits[commit]
        if found[1] == "revision":
            return self.answer(
                200,
                json.dumps(
                    {"sha": commit, "cardData": card, "siblings": [{"rfilename": path} for path in files]}
                ).encode(),
            )
        if found[1] == "resolve":
            name = f"/{hashlib.sha1(files[unquote(found[3])]).hexdigest()}"
            hub.cdn.files[name] = files[unquote(found[3])]
            return self.answer(302, Location=hub.cdn.url + name)
        entries = [{"type": "directory", "path": "data", "oid": "0", "size": 0}]
        entries += [
            {"type": "file", "path": path, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for path, content in files.items()
        ]
        start = int(parse_qs(url.query).get("cursor", [0])[0])
        link = f'<{hub.url}{url.path}?recursive=true&cursor={start + self.PAGE}>; rel="next"'
        self.answer(
            200,
            json.dumps(entries[start : start + self.PAGE]).encode(),
            **({"Link": link} if start + self.PAGE < len(entries) else {}),
        )


class Blobs(Handler):
    """Azure's Blob service, for reading, listing and writing. It asks for a signature but does not check it."""

    DATE = "Wed, 31 Jan 2024 10:00:00 GMT"

    def serve(self):
        url, blobs = urlsplit(self.path), self.server.files
        query, name = (
            {key: values[0] for key, values in parse_qs(url.query).items()},
            unquote(url.path).partition("/box/")[2],
        )
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.headers.get("Authorization", "").startswith("SharedKey account:"):
            return self.answer(403)
        if query.get("comp") == "list":
            return self.answer(200, self.listing(query.get("prefix", ""), "delimiter" in query).encode())
        if query.get("comp") == "batch":
            return self.delete_batch(body.decode())
        if self.command != "PUT":
            return self.send_file(blobs.get(name), Last_Modified=self.DATE)
        if query.get("comp") == "block":
            self.server.blocks[query["blockid"]] = body
        elif query.get("comp") == "blocklist":
            blobs[name] = b"".join(
                self.server.blocks[block] for block in re.findall("<Uncommitted>(.*?)<", body.decode())
            )
        else:
            blobs[name] = body
        self.answer(201, ETag='"new"')

    do_GET = do_HEAD = do_PUT = do_POST = serve

    def listing(self, prefix, is_shallow):
        entries = set()
        for name, content in list(self.server.files.items()):
            child, slash, _ = name.removeprefix(prefix).partition("/")
            if name.startswith(prefix) and slash and is_shallow:
                entries.add(f"<BlobPrefix><Name>{prefix}{child}/</Name></BlobPrefix>")
            elif name.startswith(prefix):
                facts = f"<Last-Modified>{self.DATE}</Last-Modified><Etag>{hashlib.md5(content).hexdigest()}</Etag>"
                facts += f"<Content-Length>{len(content)}</Content-Length><Content-Type>binary</Content-Type>"
                entries.add(f"<Blob><Name>{name}</Name><Properties>{facts}</Properties></Blob>")
        return f"<EnumerationResults><Blobs>{''.join(sorted(entries))}</Blobs></EnumerationResults>"

    def delete_batch(self, body):
        answer = ""
        for number, path in enumerate(re.findall(r"DELETE \S*?/box/(\S+)", body)):
            status = "404 Not Found" if self.server.files.pop(unquote(path), None) is None else "202 Accepted"
            answer += f"--part\r\nContent-Type: application/http\r\nContent-ID: {number}\r\n\r\n"
            answer += f"HTTP/1.1 {status}\r\nx-ms-version: 2023-11-03\r\n\r\n"
        self.answer(202, f"{answer}--part--\r\n".encode(), Content_Type="multipart/mixed; boundary=part")
