"""Fails unless a `raw` pack has a peer's ids, document by document: same_ids.py PACK PEER"""

import sys
from pathlib import Path

import numpy as np


def main(pack: Path, peer: Path) -> None:
    shards = sorted(pack.glob("*.ds"))
    ends = [np.fromfile(f"{shard}.index", "<i8") for shard in shards]
    lengths = np.concatenate([np.diff(own, prepend=0) for own in ends])
    expected = np.fromfile(peer / "lengths", "<i8")
    if not np.array_equal(lengths, expected[expected > 0]):
        sys.exit("the documents' lengths differ from the reference's")
    ids = np.concatenate([np.fromfile(shard, "<u2") for shard in shards])
    if not np.array_equal(ids, np.memmap(peer / "ids", "<u2", "r")):
        sys.exit("the ids differ from the reference's")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
