"""Whole calls on a matrix that is on the card, beside k-means and PQ in PyTorch."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import stook
import torch

ROWS, DIM, CLUSTERS, PARTS, CHUNK = 1_000_000, 768, 4096, 96, 65_536


def seconds_of(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def torch_round(rows: Any, searched: Any, centroids: Any) -> Any:
    own = centroids.to(searched.dtype)
    norms = (own * own).sum(1)
    labels = torch.cat([torch.addmm(norms, chunk, own.T, alpha=-2).argmin(1) for chunk in searched.split(CHUNK)])
    return (
        torch.zeros_like(centroids).index_add_(0, labels, rows)
        / labels.bincount(minlength=CLUSTERS).clamp(min=1)[:, None]
    )


def torch_codes(rows: Any, codebook: Any) -> Any:
    norms, words = (codebook * codebook).sum(2)[:, None], codebook.transpose(1, 2)
    parts = (chunk.view(len(chunk), PARTS, -1).transpose(0, 1) for chunk in rows.split(CHUNK // 8))
    return [torch.baddbmm(norms, own, words, alpha=-2).argmin(2).byte() for own in parts]


def run() -> None:
    torch.backends.cuda.matmul.allow_tf32 = True
    rows = torch.randn(ROWS, DIM, device="cuda")
    rows += torch.randn(CLUSTERS // 4, DIM, device="cuda")[torch.randint(CLUSTERS // 4, (ROWS,), device="cuda")]
    centroids, codebook = rows[:CLUSTERS].clone(), torch.randn(PARTS, 256, DIM // PARTS, device="cuda")
    model, words = stook.Model(centroids.cpu()), stook.Model(torch.zeros(1, DIM), codebook.cpu())

    def report(what: str, figure: float, unit: str, target: float) -> None:
        print(f"{what}: {figure:.3g}{unit}, target {target:g}{unit}{'' if figure >= target else ' MISSED'}", flush=True)

    print(f"{torch.cuda.get_device_name()}, {ROWS} x {DIM}, k = {CLUSTERS}")
    assigning = seconds_of(lambda: list(stook.assign(rows, model=model, device="cuda")))
    report("exact assignment", 2e-12 * ROWS * DIM * CLUSTERS / assigning, " TFLOP/s", 250)

    def train(rounds: int) -> float:
        return float(stook.cluster(rows, init=model, max_iters=rounds, tolerance=0, device="cuda").report["seconds"])

    # The difference leaves drawing the sample out.
    ours = statistics.median((train(41) - train(1)) / 40 for _ in range(3))
    for name, searched, target in [("tf32", rows, 2), ("f16", rows.half(), 1)]:
        theirs = seconds_of(lambda searched=searched: torch_round(rows, searched, centroids))  # type: ignore[misc]
        report(f"a round ({ours * 1e3:.1f} ms) against {name} ({theirs * 1e3:.1f} ms)", theirs / ours, "x", target)

    ours = seconds_of(lambda: list(stook.assign(rows, model=words, device="cuda")))
    theirs = seconds_of(lambda: torch_codes(rows, codebook))
    report(f"PQ encoding ({ours * 1e3:.1f} ms) against PyTorch ({theirs * 1e3:.1f} ms)", theirs / ours, "x", 5)
