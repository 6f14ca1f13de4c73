"""Runs the benchmarks and prints one table: run.py CORPORA [NAME...]"""

import sys
import tempfile
from pathlib import Path

import chain
import classify
import clean
import dedup
import frameworks
import leaks
import load
import minhash
import pack
import recipe
import sample
import scan
import shuffle
import stats
from harness import Table

import chat
import vector

BENCHMARKS = {
    "recipe": recipe.speed,
    "recipe-growth": recipe.growth,
    "recipe-scaling": recipe.scaling,
    "pack": pack.speed,
    "pack-to-memory": pack.without_disk,
    "tokenizers": pack.by_family,
    "pack-scaling": pack.scaling,
    "pack-growth": pack.growth,
    "chat": chat.speed,
    "shuffle": shuffle.speed,
    "scan": scan.local,
    "s3": scan.remote,
    "sample": sample.speed,
    "sample-memory": sample.memory,
    "stats": stats.speed,
    "load": load.speed,
    "load-tokens": load.token_rows,
    "load-text": load.text,
    "load-scaling": load.scaling,
    "kmeans": vector.kmeans,
    "large-k": vector.large_k,
    "ivfpq": vector.index,
    "dedup": dedup.speed,
    "minhash-pages": minhash.pages,
    "minhash-code": minhash.code,
    "minhash-scaling": minhash.scaling,
    "lines": leaks.lines,
    "decontaminate": leaks.decontaminate,
    "chain": chain.speed,
    "classify": classify.speed,
    "clean": clean.speed,
    "clean-verdicts": clean.verdicts,
    "torch": frameworks.torch,
    "ray": frameworks.ray,
}


def main(corpora: Path, names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    table = Table()
    for name in names or BENCHMARKS:
        # Beside the corpora, since the system's temporary folder may be memory.
        with tempfile.TemporaryDirectory(dir=corpora, prefix=".work") as work:
            BENCHMARKS[name](corpora, Path(work), table)
    print(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
