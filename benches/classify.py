"""`classify` beside fastText, with a language identifier and with a model of word bigrams."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from harness import LANGUAGE_MODEL, PEERS_PYTHON, STOOK, Table, peer, race, run

MOST_DIFFERENCE = 1e-4


def speed(corpora: Path, work: Path, table: Table) -> None:
    source = corpora / "pages"
    compare("`lid.176.ftz`", source, LANGUAGE_MODEL, 15, work, table)
    run(peer("classify_files.py", "train", source, work / "bigrams.bin", python=PEERS_PYTHON))
    size = (work / "bigrams.bin").stat().st_size
    compare(f"word bigrams, a `.bin` of {size / 1e6:.0f} MB", source, work / "bigrams.bin", 5, work, table)


def compare(name: str, source: Path, model: Path, target: float, work: Path, table: Table) -> None:
    written = ["then", "select", "--columns=label,score", "--output", work / "stook"]
    commands = {
        "stook": [STOOK, "classify", source, "--model", model, *written],
        "fastText": peer("classify_files.py", "predict", source, model, work / "fastText", python=PEERS_PYTHON),
    }
    runs = race(commands, work)
    table.compare(f"`classify` of `pages`, {name}", runs, target)
    loaded = replace(runs["fastText"], seconds=float(runs["fastText"].printed))
    table.compare("the same, less fastText's imports and loading", runs | {"fastText": loaded}, target)

    ours, theirs = (pq.read_table(sorted((work / own).glob("*.parquet"))) for own in commands)
    others = int((ours["label"].to_numpy() != theirs["label"].to_numpy()).sum())
    difference = np.abs(ours["score"].to_numpy() - theirs["score"].to_numpy()).max()
    figure = f"{others} other labels, scores within {difference:.0e}"
    is_met = others == 0 and difference <= MOST_DIFFERENCE
    table.add(f"its results on {len(ours):,} pages", "", "fastText", figure, f"0, {MOST_DIFFERENCE:.0e}", is_met)
