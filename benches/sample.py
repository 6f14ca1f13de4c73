"""`sample` beside Polars: three subsets of `code`, from Parquet to synced JSON Lines."""

from pathlib import Path

from harness import STOOK, Command, Table, peer, race, repeated, run

RATIOS = "0.5,0.1,0.01"
MOST_MIB = 400


def stook(source: Path, output: Path, is_shuffled: bool) -> Command:
    return [STOOK, "sample", source, "--ratios", RATIOS, "--output", output, f"--shuffle={is_shuffled}"]


def speed(corpora: Path, work: Path, table: Table) -> None:
    source, larger = corpora / "code", repeated(corpora / "code", 10, work / "larger")
    for order, is_shuffled, target in [("in order", False, 2), ("shuffled", True, 1.5)]:
        polars = peer("sample_files.py", source, RATIOS, work / "Polars", is_shuffled)
        runs = race({"stook": stook(source, work / "stook", is_shuffled), "Polars": polars}, work)
        if not is_shuffled:
            for ratio in RATIOS.split(","):
                run(["cmp", work / f"stook/code_{ratio}_subsample.jsonl", work / f"Polars/{ratio}.jsonl"])
        table.compare(f"sample `code`, {order}", runs, target)

        bounded = run(
            [*stook(larger, work / "bounded", is_shuffled), "--memory=256MiB", f"--temp-dir={work}", "--overwrite"]
        )
        figures = f"{bounded.peak_mib:.0f} MiB", "", f"{bounded.seconds:.1f} s", f"< {MOST_MIB} MiB"
        table.add(f"peak memory, sample 10 × `code`, {order}, `memory=256MiB`", *figures, bounded.peak_mib < MOST_MIB)
