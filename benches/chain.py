"""A chain beside the jobs that it is made of."""

from pathlib import Path

from harness import STOOK, Table, compiled, race

MOST = 1.25


def speed(corpora: Path, work: Path, table: Table) -> None:
    source = corpora / "code"
    pack = ["--tokenizer", corpora / "tokenizers/gpt2.json", "--output"]
    commands = {
        "chain": [STOOK, "dedup", source, "then", "pack", *pack, work / "chain"],
        "pack": [STOOK, "pack", source, *pack, work / "pack"],
        "scan": [compiled("read.cpp", work), "scan", source, ""],
    }
    chain, alone, scan = (run.seconds for run in race(commands, work).values())
    ratio = chain / (alone + scan)
    figures = f"{chain:.2f} s", f"pack {alone:.2f} s, scan {scan:.2f} s", f"{ratio:.2f}× the time", f"≤ {MOST}×"
    table.add("`dedup … then pack` of `code`, GPT-2", *figures, ratio <= MOST)
