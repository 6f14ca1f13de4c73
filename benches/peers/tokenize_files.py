"""Parquet to synced u16 ids and lengths: tokenize_files.py PEER FOLDER COLUMN TOKENIZER OUTPUT"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

# The ids of some documents, and each one's length.
Encoded = Iterator[tuple[Any, Any]]


def texts(files: list[Path], column: str) -> Iterator[list[str]]:
    """The next file is read while this one is tokenized."""
    import pyarrow.parquet as pq

    def read(file: Path) -> list[str]:
        return list(pq.ParquetFile(file).read([column])[column].to_pylist())

    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(read, files[0])
        for file in files[1:]:
            current, ahead = ahead.result(), reader.submit(read, file)
            yield current
        yield ahead.result()


def with_gigatoken(files: list[Path], column: str, path: str) -> Encoded:
    import awkward
    import gigatoken

    tokenizer = gigatoken.Tokenizer(path) if path.endswith(".json") else gigatoken.Tokenizer.from_sentencepiece(path)
    for start in range(0, len(files), 4):
        rows = tokenizer.encode_files(gigatoken.ParquetFileSource(files[start : start + 4], column))
        yield awkward.to_numpy(awkward.flatten(rows)), awkward.to_numpy(awkward.num(rows))


def with_tokenizers(files: list[Path], column: str, path: str) -> Encoded:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_file(path).compile()
    for batch in texts(files, column):
        encodings = tokenizer.encode_batch(
            batch, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        rows = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
        yield np.concatenate(rows, dtype=np.uint16, casting="unsafe"), [len(row) for row in rows]


def with_sentencepiece(files: list[Path], column: str, path: str) -> Encoded:
    import sentencepiece

    tokenizer = sentencepiece.SentencePieceProcessor(model_file=path)
    for batch in texts(files, column):
        rows = tokenizer.encode_as_numpy(batch, num_threads=len(os.sched_getaffinity(0)))
        yield np.concatenate(rows, dtype=np.uint16, casting="unsafe"), [len(row) for row in rows]


def main(peer: str, folder: str, column: str, tokenizer: str, output: str) -> None:
    encode = {"gigatoken": with_gigatoken, "tokenizers": with_tokenizers, "sentencepiece": with_sentencepiece}[peer]
    os.makedirs(output)
    with open(f"{output}/ids", "wb") as ids_file, open(f"{output}/lengths", "wb") as lengths_file:
        for ids, lengths in encode(sorted(Path(folder).rglob("*.parquet")), column, tokenizer):
            ids.astype(np.uint16, copy=False).tofile(ids_file)
            np.asarray(lengths, np.int64).tofile(lengths_file)
        os.fdatasync(ids_file.fileno())
        os.fdatasync(lengths_file.fileno())


if __name__ == "__main__":
    main(*sys.argv[1:])
