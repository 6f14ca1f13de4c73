"""Written against release 0.2. It runs in a copy of `data`."""

import pyarrow as pa
import stook

rows = stook.Dataset("rows.jsonl")
assert stook.info(rows.decontaminate(against=["quiz.jsonl"], min_words=2))["rows"] == 298
near = {"column": "lang", "method": "minhash", "unit": "chars", "index": "signed"}
for stage in ("sign", "match"):
    assert stook.dedup(rows, stage=stage, task=(0, 1), **near).report["stage"] == stage
assert stook.dedup(rows, stage="join", output="joined.json", **near).report["rows"] == 2
assert stook.info(rows.dedup(column="lang", against=["rows.jsonl"]))["rows"] == 0
assert stook.info(rows.dedup(column="lang", method="lines", max_count=300))["rows"] == 300
batch = next(iter(stook.load("rows.jsonl", tokenizer="bytes", seq_len=5, samples=2)))
assert "tokens" in batch and pa.record_batch(batch)["tokens"].to_pylist() == [list(b"row 0")]
print("ok")
