"""Written against the first release with steps."""

import pyarrow as pa
import stook

rows = stook.Dataset("rows.jsonl", with_file=True)
unique = rows.select(filter="id < 40", rejected="late").dedup(column="text", prefer="id")
half = unique.sample(by="rows", ratios=[0.5]).assign(model="model")
report = stook.info(half)
assert [step["rows_out"] for step in report["steps"]] == [40, 40, 20, 20]
assert report["steps"][0]["removed"] == {"filter": 260}
assert set(pa.table(stook.scan("late"))["reason"].to_pylist()) == {"filter"}
scored = pa.table(stook.scan(rows.then("select", filter="id = 7", scores=True)))
assert scored["passes"].to_pylist() == [id == 7 for id in range(300)]
assert stook.info({"text": text} for text in "abc")["rows"] == 3
print("ok")
