"""`sample` beside Polars: three subsets of `code`, from Parquet and from JSON Lines to synced JSON Lines."""

from pathlib import Path

from harness import STOOK, Command, Table, add_disk_time, peer, race, repeated, run

RATIOS = "0.5,0.1,0.01"
ORDERS = {"in order": False, "shuffled": True}
MOST_MIB = 400


def stook(source: Path, output: Path, is_shuffled: bool) -> Command:
    return [STOOK, "sample", source, "--ratios", RATIOS, "--output", output, f"--shuffle={is_shuffled}"]


def speed(corpora: Path, work: Path, table: Table) -> None:
    for name, targets in {"code": (2, 1.5), "code.jsonl": (3, 2)}.items():
        source = corpora / name
        for (order, is_shuffled), target in zip(ORDERS.items(), targets, strict=True):
            polars = peer("sample_files.py", source, RATIOS, work / "Polars", is_shuffled)
            runs = race({"stook": stook(source, work / "stook", is_shuffled), "Polars": polars}, work)
            if not is_shuffled:
                for ratio in RATIOS.split(","):
                    run(["cmp", work / f"stook/code_{ratio}_subsample.jsonl", work / f"Polars/{ratio}.jsonl"])
            table.compare(f"sample `{name}`, {order}", runs, target)
    add_disk_time((work / "stook").iterdir(), work, table)


def memory(corpora: Path, work: Path, table: Table) -> None:
    larger = repeated(corpora / "code", 10, work / "larger")
    for order, is_shuffled in ORDERS.items():
        bounded = run(
            [*stook(larger, work / "bounded", is_shuffled), "--memory=256MiB", f"--temp-dir={work}", "--overwrite"]
        )
        figures = f"{bounded.peak_mib:.0f} MiB", "", f"{bounded.seconds:.1f} s", f"< {MOST_MIB} MiB"
        table.add(f"peak memory, sample 10 × `code`, {order}, `memory=256MiB`", *figures, bounded.peak_mib < MOST_MIB)
