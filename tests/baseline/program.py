"""Written against release 0.1. It runs in a copy of `data`."""

import numpy as np
import pyarrow as pa
import stook
import stook.torch

dataset = stook.Dataset("rows.jsonl", filter="id < 40", columns=["id", "text", "vector"])
assert stook.info(dataset)["rows"] == sum(pa.table(stook.tasks(dataset, 2))["rows"].to_pylist()) == 40
assert pa.table(stook.scan(dataset.transform(lambda batch: batch.select(["id"])))).shape == (40, 1)
assert pa.table(stook.take(dataset, [7]))["id"].to_pylist() == [7]
assert stook.sample(dataset, by="rows", ratios=[0.5], output="subsets")["rows"] == 20

assert stook.pack(dataset, tokenizer=stook.Tokenizer("bytes"), output="packed")["documents"] == 40
assert stook.verify("packed")["shards"] == 1 and stook.show("packed", count=1)["samples"]
loader = stook.load("packed", seq_len=4, batch_size=2)
assert np.from_dlpack(next(iter(loader))["tokens"])[0].tolist() == list(b"row ")
loader.restore(loader.state())
assert next(iter(stook.torch.Dataset("rows.jsonl", 3, columns=["id"]))).tolist() == [0, 1, 2]

model = stook.cluster("rows.jsonl", clusters=2, subvectors=1)
assert stook.index(stook.assign(dataset, model=model), model=model, output="a.faiss")["rows"] == 40
assert len(pa.table(stook.dedup(dataset, model=stook.Model.open("model"), scores=True))) == 40
try:
    stook.scan("missing")
except stook.NotFoundError:
    print("ok")
