"""The FineWeb recipe as datatrove runs it: fineweb_recipe.py FOLDER MODEL TOKENIZER OUTPUT

It prints its seconds, without imports and the loading of spaCy and the language model. OUTPUT/filtered has the
pages that reach MinHash, OUTPUT/removed those that it drops, and OUTPUT/shards the tokens.
"""

import os
import sys
import time
from pathlib import Path

import fasttext
from clean_files import ENGLISH_PROBABILITY, recipe
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.filters import LanguageFilter
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.tokens import DocumentTokenizer, DocumentTokenizerMerger
from datatrove.pipeline.writers import ParquetWriter
from datatrove.utils.lid import FastTextLID
from datatrove.utils.text import split_into_words

CORES = len(os.sched_getaffinity(0))


def main(folder: str, model: str, tokenizer: str, output: str) -> None:
    # It would download the uncompressed model. The workers are forked, and so share this one.
    FastTextLID.model = fasttext.load_model(model)
    # It asks for one build of fastText by name, and for a lock around that download.
    LanguageFilter._requires_dependencies = []
    split_into_words("Load the tokenizer.")
    started = time.perf_counter()
    files = len(list(Path(folder).glob("*.parquet")))
    filtered, signatures, buckets, clusters, removed, tokens = (
        f"{output}/{name}" for name in ("filtered", "signatures", "buckets", "clusters", "removed", "tokens")
    )
    english = LanguageFilter(["en"], ENGLISH_PROBABILITY)
    distinct = minhash.MinhashDedupFilter(clusters, ParquetWriter(removed))
    tokenize = DocumentTokenizer(tokens, tokenizer, eos_token="<|endoftext|>")
    stages = [
        ([ParquetReader(folder), english, *recipe(), ParquetWriter(filtered)], files),
        ([ParquetReader(filtered), minhash.MinhashDedupSignature(signatures)], files),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, clusters)], 1),
        ([ParquetReader(filtered), distinct, PIIFormatter(), tokenize], files),
        ([DocumentTokenizerMerger(tokens, f"{output}/shards", "tokens", progress=False)], 1),
    ]
    for number, (steps, tasks) in enumerate(stages):
        logs = f"{output}/logs/{number}"
        LocalPipelineExecutor(steps, tasks, min(tasks, CORES), logging_dir=logs, start_method="fork").run()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
