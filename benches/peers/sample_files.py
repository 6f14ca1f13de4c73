"""Nested subsets by bytes with Polars, all in memory: sample_files.py INPUT RATIOS OUTPUT SHUFFLE"""

import os
import sys

import polars


def main(source: str, ratios: str, output: str, shuffle: str) -> None:
    is_lines = source.endswith(".jsonl")
    frame = polars.read_ndjson(source) if is_lines else polars.read_parquet(f"{source}/**/*.parquet")
    if shuffle == "True":
        frame = frame.sample(fraction=1, shuffle=True, seed=0)
    reached = frame["content"].str.len_bytes().cast(polars.Int64).cum_sum()
    os.makedirs(output)
    for ratio in ratios.split(","):
        with open(f"{output}/{ratio}.jsonl", "wb") as file:
            frame.head(int((reached <= float(ratio) * reached[-1]).sum())).write_ndjson(file)
            file.flush()
            os.fdatasync(file.fileno())


if __name__ == "__main__":
    main(*sys.argv[1:])
