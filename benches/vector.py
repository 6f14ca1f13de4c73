"""`cluster`, `assign` and `index` beside faiss and SuperKMeans."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow.parquet as pq
from harness import STOOK, Command, Run, Table, compiled, peer, race, repeated, run

CORPORA = {"embeddings": (262_144, 1024), "fashion": (60_000, 256)}
KMEANS = {
    "faiss, 25 rounds": ("faiss_kmeans", "", 5),
    "flat SuperKMeans": ("super_kmeans", "flat", 3),
    "hierarchical SuperKMeans": ("super_kmeans", "hierarchical", 1),
}
# A peer runs with these as they were found, and without them.
BLAS_VARIABLES = [name for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if name in os.environ]
# From stook's start, these do about as much as the 10 that faiss gives an IVF index. The recall is checked.
IVF_ROUNDS = 2


def matrix(folder: Path) -> Any:
    column = pq.read_table(folder)["vector"].combine_chunks()
    return column.flatten().to_numpy().reshape(len(column), -1)


def at_its_best(*arguments: object) -> Run:
    commands = {"as found": peer("cluster_vectors.py", *arguments)}
    if BLAS_VARIABLES:
        commands["unset"] = ["env", *(f"--unset={name}" for name in BLAS_VARIABLES), *commands["as found"]]
    return min(race(commands, is_self_timed=True).values(), key=lambda own: own.seconds)


def error_of(rows: Any, centroids: Path) -> float:
    return float(faiss.knn(rows, np.load(centroids), 1)[0].mean(dtype=np.float64))


def kmeans(corpora: Path, work: Path, table: Table) -> None:
    program, source, ours = compiled("vector.cpp", work), work / "rows.npy", work / "model/centroids.npy"
    for corpus, (count, clusters) in CORPORA.items():
        rows = matrix(corpora / corpus)
        np.save(source, rows := rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:count])])
        errors: dict[int, float] = {}
        for name, (function, option, target) in KMEANS.items():
            theirs = at_its_best(function, source, clusters, work / "theirs.npy", option)
            goal = error_of(rows, work / "theirs.npy")
            # The fewest rounds that reach the peer's error.
            for rounds in range(51):
                command: Command = [program, "cluster", source, work / "model", clusters, rounds]
                if rounds not in errors:
                    run(command)
                    errors[rounds] = error_of(rows, ours)
                if errors[rounds] <= goal:
                    break
            own = race({"stook": command}, is_self_timed=True)["stook"]
            ratio = theirs.seconds / own.seconds
            figures = f"{own.seconds:.2f} s ({errors[rounds]:.7g})", f"{name} {theirs.seconds:.2f} s ({goal:.7g})"
            is_met = ratio >= target and errors[rounds] <= goal
            table.add(f"k-means, `{corpus}`", *figures, f"{ratio:.2f}×", f"{target}×", is_met)

        theirs = at_its_best("faiss_assign", source, clusters, work / "theirs.npy", ours)
        own = race({"stook": [program, "assign", source, work / "model"]}, is_self_timed=True)["stook"]
        table.compare(f"assign `{corpus}`", {"stook": own, "faiss": theirs}, 3)
        if peak := max(float(run([program, "peak"]).printed) for _ in range(3)):
            rate = 2 * rows.size * clusters / own.seconds / 1e9
            figures = f"{rate:.0f} GOP/s", f"int8 peak {peak:.0f} GOP/s"
            table.add(f"share of the peak, assign `{corpus}`", *figures, f"{rate / peak:.0%}", "", True)


def index(corpora: Path, work: Path, table: Table) -> None:
    source, ours = corpora / "embeddings", work / "stook"
    np.save(work / "rows.npy", rows := matrix(source))
    theirs = at_its_best("faiss_index", work / "rows.npy", 1024, work / "none.npy", work / "faiss.index")
    steps = [
        f"{STOOK} cluster {source} --clusters 1024 --subvectors 48 --max-iters {IVF_ROUNDS} --output {ours}/model",
        f"{STOOK} assign {source} --model {ours}/model --output {ours}/codes --output-format arrow",
        f"{STOOK} index {ours}/codes --model {ours}/model --output {ours}/index",
    ]
    own = race({"stook": ["sh", "-c", " && ".join(steps)]}, work)["stook"]
    table.compare("IVF1024,PQ48 of a million `embeddings`", {"stook": own, "faiss": theirs}, 4)

    queries = rows[np.random.default_rng(1).permutation(len(rows))[:2000]]
    truth = faiss.knn(queries, rows, 10)[1]
    recall, peers = (recall_of(path, queries, truth) for path in (ours / "index", work / "faiss.index"))
    figures = f"{recall:.4f}", f"faiss {peers:.4f}", f"{recall - peers:+.4f}", "≥ −0.005"
    table.add("its recall@10 at nprobe 16", *figures, recall >= peers - 0.005)

    shutil.rmtree(ours / "codes")
    larger = run(
        [STOOK, "assign", repeated(source, 10, work / "larger"), "--model", ours / "model", "--output", ours / "codes"]
    )
    figures = f"{larger.peak_mib:.0f} MiB", "", f"{larger.seconds:.1f} s", "< 400 MiB"
    table.add("peak memory, assign 10 × `embeddings`", *figures, larger.peak_mib < 400)


def recall_of(path: Path, queries: Any, truth: Any) -> float:
    found = faiss.read_index(str(path))
    if found.ntotal != 1_000_000:
        sys.exit(f"{path} has {found.ntotal} rows")
    found.nprobe = 16
    return float((found.search(queries, 10)[1][:, :, None] == truth[:, None, :]).any(2).mean())
