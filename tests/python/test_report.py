"""The HTML reports."""

from html.parser import HTMLParser

import numpy as np
from support import fails, pack, stook, write_parquet
from vectors import blobs, table_of

HOSTILE = '</td><script>alert("x")</script><img src=x> &amp;'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.cells = set(), []
        self.feed(path.read_text())
        assert "svg" in self.tags and not self.tags & {"script", "img", "link", "a"}

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, text):
        self.cells += [text] * (self.lasttag in ("td", "dd") and bool(text.strip()))

    def after(self, label):
        return self.cells[len(self.cells) - self.cells[::-1].index(label)]


def test_pack(tmp_path):
    source, page = write_parquet(tmp_path / "a.parquet", ["abc"] * 5 + ["a" * 9], HOSTILE), tmp_path / "a.html"
    pack(source, tmp_path / "out", column=HOSTILE, layout="llmc", shard_tokens=20, report=page)
    shown = Page(page)
    assert (shown.after("4–7"), shown.after("8–15"), shown.cells[-4:]) == ("5", "1", ["0", "100", "1", "50"])
    assert HOSTILE in shown.cells
    assert "overwrite" in fails("pack", source, tokenizer="bytes", output=tmp_path / "other", report=page)


def test_cluster_and_dedup(tmp_path):
    rows = np.repeat(blobs(100, 64, count=4), 2, axis=0)
    source = write_parquet(tmp_path / "a.parquet", table_of(rows, note=[HOSTILE] * 200))
    report = stook("cluster", source, clusters=4, output=tmp_path / "model", report=tmp_path / "a.html")
    assert f"{report['errors'][0]:.5g}" in Page(tmp_path / "a.html").cells
    stook("dedup", source, model=tmp_path / "model", output=tmp_path / "out", report=tmp_path / "b.html")
    shown = Page(tmp_path / "b.html")
    assert (shown.after("0.99"), shown.after("1.00")) == ("50", "100")
    assert shown.after("1.0000 duplicate") == f"Row 1: {HOSTILE}"
