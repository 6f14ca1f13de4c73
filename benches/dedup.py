"""`dedup` beside faiss's k-means with numpy's products."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from harness import STOOK, Table, compiled, race, run

from vector import at_its_best, matrix

THRESHOLD = 0.95
SLICE_ROWS = 100_000


def speed(corpora: Path, work: Path, table: Table) -> None:
    source, flags = corpora / "embeddings", ["--scores", "--output-format=arrow"]
    np.save(work / "rows.npy", rows := matrix(source))
    theirs = at_its_best("faiss_dedup", work / "rows.npy", 1000, work / "theirs.npy")
    own = race({"stook": [compiled("vector.cpp", work), "dedup", work / "rows.npy", 1000]}, is_self_timed=True)
    table.compare("dedup a million `embeddings` in memory, k = 1000", own | {"faiss and numpy": theirs}, 3)
    own = race({"stook": [STOOK, "dedup", source, "--clusters=1000", *flags, "--output", work / "stook"]}, work)
    table.compare("the same, with stook reading Parquet and writing every row", own | {"faiss and numpy": theirs}, 3)

    np.save(work / "slice.npy", rows := rows[:SLICE_ROWS])
    clusters, (first, second) = int(SLICE_ROWS**0.5), true_pairs(rows)
    at_its_best("faiss_dedup", work / "slice.npy", clusters, work / "theirs.npy")
    # The clusters that `dedup` trains on the spot.
    rough = ["--metric=cosine", "--sample-rate=128", "--max-iters=3", "--tolerance=1e-3", f"--clusters={clusters}"]
    run([STOOK, "cluster", work / "slice.npy", *rough, "--output", work / "model"])
    run([STOOK, "assign", work / "slice.npy", "--model", work / "model", "--output", work / "ours.parquet"])
    labels = pq.read_table(work / "ours.parquet")["partition"].to_numpy(), np.load(work / "theirs.npy")[0]
    ours, peers = (f"{(own[first] == own[second]).mean():.1%}" for own in labels)
    work_name = f"pairs above {THRESHOLD} that share a cluster, of {len(first):,} in 100,000 rows"
    table.add(work_name, ours, f"faiss {peers}", "", "", True)


def true_pairs(rows: Any) -> Any:
    units, step = rows / np.linalg.norm(rows, axis=1, keepdims=True), 2000
    found = []
    for start in range(0, len(rows), step):
        later, earlier = np.nonzero(units[start : start + step] @ units[: start + step].T > THRESHOLD)
        found.append(np.stack([later + start, earlier])[:, earlier < later + start])
    return np.concatenate(found, axis=1)
