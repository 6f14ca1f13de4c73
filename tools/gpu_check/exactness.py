"""The vector tests that need only PyTorch: the card against brute force in f64, and against the CPU."""

import itertools
import tempfile
from collections.abc import Callable
from typing import Any

import stook
import torch

AWKWARD: dict[str, Callable[[Any], Any]] = {
    "plain": lambda rows: rows,
    "offset": lambda rows: rows + 1e5,
    "scales": lambda rows: rows * 10.0 ** torch.randint(-20, 18, (len(rows), 1)),
    "near ties": lambda rows: rows.sign() * (1 + 1e-5 * torch.randn_like(rows)),
}


def require(holds: object, what: object) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")


def assigned(rows: Any, model: stook.Model, **options: Any) -> stook.Batch:
    return next(iter(stook.load(stook.assign(rows, model=model, **options), batch_size=len(rows))))


def is_nearest(rows: Any, centroids: Any, chosen: Any, is_dot: bool = False) -> bool:
    rows, centroids = rows.double(), centroids.double()
    costs = (
        -rows @ centroids.T
        if is_dot
        else torch.cdist(rows, centroids, compute_mode="donot_use_mm_for_euclid_dist") ** 2
    )
    own, best = costs.gather(1, chosen.long()[:, None])[:, 0], costs.min(1).values
    return bool((own - best <= 2e-6 * ((rows.abs() @ centroids.abs().T).max(1).values if is_dot else best)).all())


def check_assign(kind: str, metric: Any, count: int, dim: int, clusters: int, parts: int) -> None:
    rows, centroids, words = (AWKWARD[kind](torch.randn(length, dim)) for length in (count, clusters, 256))
    model = stook.Model(centroids, torch.stack(words.chunk(parts, 1)), metric=metric)
    seen = (rows.double() / rows.double().norm(dim=1, keepdim=True)).float() if metric == "cosine" else rows
    # The matrix is on the card too, if PyTorch has one.
    for precision, source in [("auto", rows), ("f32", rows.cuda() if torch.cuda.is_available() else rows)]:
        batch, case = (
            assigned(source, model, device="cuda", precision=precision),
            (kind, metric, dim, clusters, precision),
        )
        partitions, codes = torch.from_dlpack(batch["partition"]).long(), torch.from_dlpack(batch["code"])
        require(len(batch) == count and is_nearest(seen, centroids, partitions, metric == "dot"), case)
        residuals = seen if metric == "dot" else seen - centroids[partitions]
        require(all(map(is_nearest, residuals.chunk(parts, 1), words.chunk(parts, 1), codes.T)), case)


def check_cluster(metric: Any, count: int, dim: int, clusters: int) -> None:
    rows = torch.randn(clusters, dim)[torch.randint(clusters, (count,))] + 0.3 * torch.randn(count, dim)
    rows[3, 0] = torch.nan
    with tempfile.TemporaryDirectory() as folder:
        options: Any = {"clusters": clusters, "subvectors": 4, "metric": metric, "temp_dir": folder}
        cpu, first, second = (stook.cluster(rows, device=device, **options) for device in ("cpu", "cuda", "cuda"))
    require("tensor cores" in first.report["code_path"] or torch.cuda.get_device_capability()[0] < 8, "the self-check")
    require(first.report["invalid_rows"] == 1, "validity")
    require(abs(first.report["error"] / cpu.report["error"] - 1) < 1e-3, (metric, "the error"))
    require(abs(first.report["pq_error"] / cpu.report["pq_error"] - 1) < 1e-2, (metric, "the codebook's error"))
    require(torch.equal(torch.from_dlpack(first.codebook), torch.from_dlpack(second.codebook)), (metric, "repeating"))


def run(is_small: bool) -> None:
    torch.manual_seed(0)
    shapes = (
        [(130, 36, 300, 4)]
        if is_small
        else [(1, 1, 1, 1), (700, 3, 65_536, 3), (5000, 96, 1000, 8), (300, 4096, 70, 64)]
    )
    for kind, metric, shape in itertools.product(AWKWARD, ["l2", "cosine", "dot"], shapes):
        check_assign(kind, metric, *shape)
    for metric in ["l2", "cosine", "dot"]:
        check_cluster(metric, *((400, 8, 5) if is_small else (100_000, 64, 500)))
