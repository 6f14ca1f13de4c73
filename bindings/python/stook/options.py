"""The keywords of each call. Generated from the option tables by `make generate`; do not edit."""

from collections.abc import Sequence
from typing import Literal

from ._keywords import Hooks, OpenModel, OpenTokenizer, Spelled, Text


class DatasetOptions(Hooks, total=False):
    """Open files, folders, globs and URLs as rows."""

    format: Literal["parquet", "arrow", "jsonl", "npy", "csv", "tsv", "json", "text", "lines", "tokens", "lance"] | None
    """The files' format. Default: by their extensions"""
    columns: Spelled | None
    """Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all"""
    filter: Text | None
    """Keep the rows for which this SQL condition is true"""
    schema: Spelled | None
    """The stored columns, each as `name type`. Default: those of all files, joined by name"""
    limit: int | str | None
    """Keep only this many rows, after the filter"""
    with_row_id: bool | None
    """Add `_rowid`, each row's position before the filter; for Lance, its own id. Default: false"""
    with_file: bool | None
    """Add `_file`, the path of each row's file. Default: false"""
    include: Spelled | None
    """Keep only files whose path holds one of these texts"""
    file_fraction: float | None
    """Then keep only the first files, this share of them. Default: 1"""
    subset: Text | None
    """A hub dataset's subset. Default: its default one"""
    split: Text | None
    """A hub dataset's or a saved DatasetDict's split. Default: train"""
    revision: Text | None
    """A hub dataset's branch, tag or commit, or a Lance dataset's version or tag. Default: `main`, or the latest"""
    infer_bytes: int | str | None
    """How much of each JSON or CSV file the first guess at its columns rests on. Default: 16MiB shared among the files, at least 256KiB each"""
    field: Text | None
    """The field of a JSON document whose list holds the rows, such as `data` or `result.items`"""
    delimiter: Text | None
    """What separates a CSV file's fields. Default: a comma, semicolon, tab or bar, as its first lines tell"""
    header: bool | None
    """Whether a CSV file's first row names the columns. Default: true"""
    quoted: bool | None
    """Whether a CSV field that starts with a double quote ends at the next lone one. Default: true"""
    skip_lines: int | str | None
    """Lines to pass over at the top of a CSV file. Default: a title, if there is one"""
    escape: Text | None
    """The character that comes before a quote inside a quoted CSV field, such as a backslash. Default: another quote"""
    id_bits: int | str | None
    """The width of an id in token files that do not tell it: 16 or 32. Default: 16"""
    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class TokenizerOptions(Hooks, total=False):
    """Open a tokenizer."""

    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class EncodeOptions(Hooks, total=False):
    """Turn strings into lists of ids."""

    bos: bool | int | str | None
    """Start each list with this token. Default: `false`"""
    eos: bool | int | str | None
    """End each list with this token. Default: `false`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class InfoOptions(DatasetOptions, total=False):
    """Tell a dataset's columns and size, and save its plan."""

    estimate: bool | None
    """Read a sample to estimate the size in memory. Default: true"""
    output: Text | None
    """The `.json` file to save the plan in"""
    task: tuple[int, int] | str | None
    """Tell only of part `i/n` of the input, counted from 0"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""


class TasksOptions(DatasetOptions, total=False):
    """Tell each task's share of a dataset."""


class ScanOptions(DatasetOptions, total=False):
    """Read rows as a stream, or write them to files."""

    output: Text | None
    """A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output"""
    output_format: Literal["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"] | None
    """`arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output"""
    partition_by: Spelled | None
    """Columns whose values become `key=value` folders"""
    compression: Literal["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"] | None
    """How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`"""
    escape_formulas: bool | None
    """In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false"""
    file_size: int | str | None
    """Start a new file in the folder before one grows past this. Default: 512MiB"""
    batch_size: int | str | None
    """Rows in each batch but the last"""
    batch_bytes: int | str | None
    """The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set"""
    task: tuple[int, int] | str | None
    """Do only part `i/n` of the input, counted from 0"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""


class TakeOptions(DatasetOptions, total=False):
    """Read rows by their ids."""


class StatsOptions(DatasetOptions, total=False):
    """Count rows, bytes and tokens, with quantiles, for the whole and by group."""

    column: Text | None
    """The text column. Default: `text`, else `content`"""
    group_by: Spelled | None
    """Also measure each group of rows that agree in these columns or expressions"""
    columns: Spelled | None
    """Numeric columns or expressions to measure too, each perhaps `AS name`. `*` is all numeric columns"""
    quantiles: Sequence[float] | None
    """Each from 0 to 1. Default: `0.1,0.5,0.9,0.99`"""
    tokenizer: Text | OpenTokenizer | None
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`"""
    bos: bool | int | str | None
    """Count this token before each document. Default: `false`"""
    eos: bool | int | str | None
    """Count this token after each document. Default: `true`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    top: int | str | None
    """The report lists so many groups, and sums up the smaller ones. Default: 50"""
    output: Text | None
    """A file with a format's extension, or a folder, that gets a row for every group"""
    output_format: Literal["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"] | None
    """`arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder"""
    compression: Literal["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"] | None
    """How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`"""
    escape_formulas: bool | None
    """In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""


class SampleOptions(DatasetOptions, total=False):
    """Cut nested subsets of a dataset."""

    ratios: Sequence[float] | None
    """Each subset's share of the whole, above 0 and up to 1"""
    sizes: Spelled | None
    """Or each subset's size outright, such as `10GB` of bytes or `1B` of tokens"""
    names: Spelled | None
    """A name for each subset. Default: `{ratio}_subsample`"""
    column: Text | None
    """The text column. Default: `text`, else `content`"""
    by: Literal["bytes", "rows", "tokens"] | None
    """What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them. Default: bytes"""
    tokenizer: Text | OpenTokenizer | None
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`"""
    bos: bool | int | str | None
    """Count this token before each document. Default: `false`"""
    eos: bool | int | str | None
    """Count this token after each document. Default: `true`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    shuffle: bool | None
    """Take the rows in one uniform, seeded order. Default: false"""
    holdout: float | None
    """The share of rows to set apart first, as the subset `val`. Default: 0"""
    balance_by: Text | None
    """Draw evenly from the groups of this column, and take small ones whole"""
    output: Text | None
    """The folder to write to. Default: ."""
    output_format: Literal["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"] | None
    """The subsets' format. Default: jsonl"""
    compression: Literal["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"] | None
    """How to compress the subsets. Default: `snappy` for Parquet, else `none`"""
    escape_formulas: bool | None
    """In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false"""


class PackOptions(DatasetOptions, total=False):
    """Tokenize documents into shards."""

    tokenizer: Text | OpenTokenizer | None
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`"""
    column: Text | None
    """The column of text, conversations or ids. Default: `text`, `content`, `messages`, `conversations`, `prompt` with `completion`, or `input_ids`"""
    chat_template: Text | None
    """A Jinja file that lays out a conversation. Default: the tokenizer's own"""
    template_args: Spelled | None
    """Variables for the chat template, as `name=value`"""
    train_on: Literal["assistant", "last", "all"] | None
    """What the loss mask keeps of a conversation: each answer (the default), the last one, or every token"""
    fim_rate: float | None
    """The share of documents laid out for fill-in-the-middle. Default: 0"""
    fim_tokens: Spelled | None
    """The tokens before the prefix, the suffix and the middle. Default: the tokenizer's own"""
    repeat: Text | None
    """How often each document appears: a number or an expression"""
    output: Text | None
    """The folder to write to"""
    layout: Literal["megatron", "litgpt", "llmc", "raw", "parquet", "litdata"] | None
    """The shards' file format. Default: megatron"""
    prefix: Text | None
    """Starts each file's name. Packs with different prefixes can share a folder. Default: tokens"""
    shard_tokens: int | str | None
    """Tokens in a shard. Default: 1024 rows of `seq_len` or 2049 for `litgpt`, 100M for `llmc`, 2^24 for `litdata`, else 2^28"""
    dtype: Literal["auto", "u16", "u32", "i32"] | None
    """The width of an id. `u32` and `i32` both mean the layout's 32-bit type, which `parquet` always has. Default: auto"""
    bos: bool | int | str | None
    """Start each document with this token. Default: `false`, but the end-of-text token for `llmc`"""
    eos: bool | int | str | None
    """End each document with this token. Default: `true`, but `false` for `llmc`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    tail: Literal["drop", "pad"] | None
    """What `litgpt` does with a last chunk that is not full. Default: drop"""
    seq_len: int | str | None
    """Tokens in a training row"""
    packing: Literal["concat", "best_fit"] | None
    """`best_fit` fills rows of `seq_len` without cutting documents that fit in one. Default: concat"""
    overflow: Literal["split", "truncate", "drop"] | None
    """What `best_fit` does with a document longer than a row. Default: `drop` with conversations or a mask, else `split`"""
    shuffle: bool | None
    """Write the documents in one seeded order. With `task`, those of the task. Default: false"""
    holdout: float | None
    """The share of documents to set apart for validation. Default: 0"""
    holdout_output: Text | None
    """The folder for the held-out pack. Default: `output`, but for `litdata` its folder `val`"""
    resume: bool | None
    """Go on from the last finished shard. Default: false"""
    task: tuple[int, int] | str | None
    """Do only part `i/n` of the input, counted from 0"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""


class VerifyOptions(Hooks, total=False):
    """Check a pack against its manifest."""

    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class ShowOptions(Hooks, total=False):
    """Decode some of a pack back to text."""

    tokenizer: Text | OpenTokenizer | None
    """The pack's tokenizer. Default: the one that its manifest names"""
    start: int | str | None
    """The first document to show, counted from 0. For `best_fit`, the first row. Default: 0"""
    count: int | str | None
    """How many to show. Default: 5"""
    max_tokens: int | str | None
    """Show at most this many tokens of each. Default: 2048"""
    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class LoadOptions(DatasetOptions, total=False):
    """Give one rank's batches of an epoch."""

    batch_size: int | str | None
    """Rows in each of this rank's batches but the last. Default: 1"""
    seq_len: int | str | None
    """Ids in a row of tokens, such as 2049 for a context of 2048. Default: that of a `best_fit` pack"""
    stride: int | str | None
    """Ids from the start of one row to the start of the next. Default: `seq_len`"""
    rank: int | str | None
    """This process, counted from 0. Default: from torchrun's, MPI's or Slurm's variables, else 0"""
    world_size: int | str | None
    """The number of ranks. Default: likewise, else 1"""
    shuffle: bool | None
    """Give each epoch its own seeded order. Default: false"""
    epoch: int | str | None
    """The first epoch. Default: 0"""
    lanes: int | str | None
    """The runs into which block data is cut. Default: the first run's `world_size`"""
    window: int | str | None
    """Rows of a lane that are shuffled together. Default: 16384, or 4096 documents of text"""
    shard_by: Literal["balanced", "fragment", "batch"] | None
    """Ranks share each step's rows, or take whole files, or whole batches in turn. Default: balanced"""
    tail: Literal["pad", "drop", "exact"] | None
    """A last step that is not full repeats a few rows, is dropped, or is uneven. Default: pad"""
    samples: int | str | None
    """Use a uniform sample of this many rows. With `weights` or `tokenizer`, the rows in an epoch"""
    weights: Sequence[float] | None
    """Each input's share of the rows"""
    cache: Text | None
    """A local folder that keeps decoded blocks for later epochs"""
    cache_size: int | str | None
    """The most that the cache holds. Default: 64GiB"""
    readahead: int | str | None
    """Batches that are made ahead. Default: 32"""
    token_type: Literal["int64", "int32"] | None
    """The type of `tokens`, `labels` and `position_ids`. Default: int64"""
    boundaries: bool | None
    """Give token batches `position_ids` and `cu_seqlens`. Default: if there is a mask"""
    with_labels: bool | None
    """Give token batches `labels`. Default: if there is a mask"""
    bos: bool | int | str | None
    """The token that starts a document of text, or of shards with neither index nor manifest"""
    eos: bool | int | str | None
    """The token that ends one. Default for text: the tokenizer's own"""
    keep_uint64: bool | None
    """Give `uint64` columns as such in tensors, and not as `int64`. Default: false"""
    replicas: int | str | None
    """So many consecutive ranks get the same batches, as in tensor or pipeline parallelism. Default: 1"""
    worker: tuple[int, int] | str | None
    """As `w/n`: give only the rank's batches w, w + n, and so on"""
    schedule: Spelled | None
    """Later weights of a mixture, as `rows=[weights]`: they hold after so many rows of the run"""
    with_source: bool | None
    """Add `_source`, the number of each row's input. Default: false"""
    pad: Spelled | None
    """Lists of unequal lengths to give as padded tensors: `name`, or `name=fill` for another fill than 0"""
    tokenizer: Text | OpenTokenizer | None
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    packing: Literal["concat", "best_fit"] | None
    """How documents fill rows. Default: `best_fit` with conversations or a mask, else `concat`"""
    overflow: Literal["split", "truncate", "drop"] | None
    """What `best_fit` does with a document longer than a row. Default: `drop` with conversations or a mask, else `split`"""
    column: Text | None
    """The column of text, conversations or ids. Default: `text`, `content`, `messages`, `conversations`, `prompt` with `completion`, or `input_ids`"""
    chat_template: Text | None
    """A Jinja file that lays out a conversation. Default: the tokenizer's own"""
    template_args: Spelled | None
    """Variables for the chat template, as `name=value`"""
    train_on: Literal["assistant", "last", "all"] | None
    """What the loss mask keeps of a conversation: each answer (the default), the last one, or every token"""
    fim_rate: float | None
    """The share of documents laid out for fill-in-the-middle. Default: 0"""
    fim_tokens: Spelled | None
    """The tokens before the prefix, the suffix and the middle. Default: the tokenizer's own"""


class ModelOptions(Hooks, total=False):
    """Make, open or save a model."""

    metric: Literal["l2", "cosine", "dot"] | None
    """What nearness is. Default: l2"""
    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class ClusterOptions(DatasetOptions, total=False):
    """Train k-means centroids, and a PQ codebook."""

    column: Text | None
    """The vector column. Default: `vector`, or the only list of numbers"""
    clusters: int | str | None
    """The number of centroids. 0 trains a codebook on the raw vectors. Default: that of `init`"""
    subvectors: int | str | None
    """Also train a codebook of 256 words for each of this many parts of a residual"""
    metric: Literal["l2", "cosine", "dot"] | None
    """What nearness is. Default: l2"""
    sample_rate: int | str | None
    """Rows to train on, for each centroid. Default: 256"""
    max_iters: int | str | None
    """The most rounds of k-means. 0 keeps the centroids of `init`. Default: 50"""
    tolerance: float | None
    """Stop when a round lowers the error by less than this share. Default: 2e-3"""
    init: Text | OpenModel | None
    """Start from the centroids in this model or `.npy` file"""
    invalid: Literal["skip", "fail"] | None
    """Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip"""
    device: Text | None
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu"""
    precision: Literal["auto", "f32"] | None
    """With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto"""
    output: Text | None
    """The folder to save the model in"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""
    balance: float | None
    """Give up a little error for clusters of more even size: from 0 to 1. Default: 0"""
    rotate: bool | None
    """Learn a rotation of the residuals before the codebook (OPQ). Default: false"""


class AssignOptions(DatasetOptions, total=False):
    """Give each row its partition, distance and PQ code."""

    model: Text | OpenModel | None
    """A folder that `cluster` wrote"""
    column: Text | None
    """The vector column. Default: `vector`, or the only list of numbers"""
    id_column: Text | None
    """The integer column that becomes `row_id`. Default: the row's id"""
    keep: Spelled | None
    """Input columns to carry through"""
    residuals: Literal["none", "whole", "split"] | None
    """Also give the residuals, as one column or as one for each subvector. Default: none"""
    from_residuals: bool | None
    """The input is an earlier output with residuals, which are now encoded. Default: false"""
    naming: Literal["stook", "lance"] | None
    """Name the columns as Lance's shuffle buffers do, with `lance`. Default: stook"""
    samples: int | str | None
    """Use a uniform sample of this many rows"""
    invalid: Literal["skip", "fail"] | None
    """Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip"""
    device: Text | None
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu"""
    precision: Literal["auto", "f32"] | None
    """With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto"""
    output: Text | None
    """A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output"""
    output_format: Literal["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"] | None
    """`arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output"""
    partition_by: Spelled | None
    """Columns whose values become `key=value` folders"""
    compression: Literal["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"] | None
    """How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`"""
    escape_formulas: bool | None
    """In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false"""
    file_size: int | str | None
    """Start a new file in the folder before one grows past this. Default: 512MiB"""
    batch_size: int | str | None
    """Rows in each batch but the last"""
    batch_bytes: int | str | None
    """The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set"""
    task: tuple[int, int] | str | None
    """Do only part `i/n` of the input, counted from 0"""
    resume: bool | None
    """Go on from the last checkpoint in the output folder. Default: false"""
    checkpoint_bytes: int | str | None
    """Finish the folder's open files after each so many bytes of input. Default: 4GiB"""


class IndexOptions(DatasetOptions, total=False):
    """Join the codes that `assign` wrote into a faiss index."""

    model: Text | OpenModel | None
    """A folder that `cluster` wrote"""
    output: Text | None
    """The file to write"""


class DedupOptions(DatasetOptions, total=False):
    """Remove copies and near-copies of texts or vectors, or repeated lines."""

    column: Text | None
    """A vector or text column. Default: `vector`, else `text`, else `content`, else the only list of numbers"""
    method: Literal["exact", "vectors", "minhash", "lines"] | None
    """Equal texts, near vectors, near texts, or lines that many texts hold. Default: as the column's type says; `minhash` for text with a `threshold`"""
    model: Text | OpenModel | None
    """A folder that `cluster` wrote. Default: clusters are trained on the spot"""
    clusters: int | str | None
    """The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows"""
    threshold: float | None
    """Vectors are duplicates above this cosine (default 0.95), and texts from this Jaccard similarity on"""
    prefer: Text | None
    """An expression that gives a number or a time. Of duplicates, the row with the highest stays. Default: the first"""
    scores: bool | None
    """Give every row, with `_rowid`, `score` and `nearest_id`; for `minhash`, with `_rowid`, `group_id` and `group_size`; for `lines`, with what it would remove. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""
    invalid: Literal["skip", "fail"] | None
    """Rows that are null, zero or not finite stay without being compared, or are an error. Default: skip"""
    device: Text | None
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu"""
    precision: Literal["auto", "f32"] | None
    """With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto"""
    ngram: int | str | None
    """Words or characters in a shingle. Default: 5"""
    unit: Literal["words", "chars"] | None
    """What a shingle is made of. Default: words"""
    normalize: bool | None
    """Disregard case, accents, punctuation and the values of numbers. Default: true"""
    bands: int | str | None
    """Texts that agree in one of so many bands are candidates. Default: 14, or as `threshold` needs"""
    band_size: int | str | None
    """Hashes in a band. Default: 8, or as `threshold` needs"""
    verify: bool | None
    """Join candidates only if their true similarity reaches `threshold`. Default: on with a threshold"""
    index: Text | None
    """A folder that keeps the signatures, for later runs and for tasks"""
    against: Spelled | None
    """Datasets, or the `index` of earlier runs. Rows that match theirs go too"""
    max_count: int | str | None
    """For `lines`: a line that more documents than this hold is taken out of all of them. Default: 6"""
    probes: int | str | None
    """The nearest clusters in which a vector is compared. Default: 1"""
    output: Text | None
    """A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output"""
    output_format: Literal["jsonl", "csv", "tsv", "parquet", "arrow", "arrows"] | None
    """`arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output"""
    partition_by: Spelled | None
    """Columns whose values become `key=value` folders"""
    compression: Literal["none", "gzip", "zstd", "snappy", "lz4", "brotli", "xz", "bzip2"] | None
    """How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`"""
    escape_formulas: bool | None
    """In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false"""
    file_size: int | str | None
    """Start a new file in the folder before one grows past this. Default: 512MiB"""
    batch_size: int | str | None
    """Rows in each batch but the last"""
    batch_bytes: int | str | None
    """The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set"""
    report: Text | None
    """Also write the report, with charts, to this `.html` file"""
    stage: Literal["sign", "match", "join"] | None
    """Do only this stage, on `index`. `join` saves the outcome as the plan `output`"""
    task: tuple[int, int] | str | None
    """Do only part `i/n` of the stage `sign` or `match`, counted from 0"""


class MarkOptions(Hooks, total=False):
    """Mark a folder as unfinished while other programs write its parts."""

    finished: bool | None
    """Take the mark away, since all parts are there. Default: false"""
    threads: int | str | None
    """Worker threads. Default: the CPUs that the process may use"""
    memory: int | str | None
    """The most memory to plan with. Default: a quarter of what the process may use"""
    temp_dir: Text | None
    """Where to spill. Default: the system's temporary folder"""
    seed: int | str | None
    """Seeds every random choice. Default: 0"""
    overwrite: bool | None
    """Replace this job's own earlier output. Default: false"""
    on_error: Literal["fail", "skip"] | None
    """Stop at a bad file or row, or skip it and name it in the report. Default: fail"""
    storage: Spelled | None
    """Settings for remote stores, as `key=value`"""


class SelectStepOptions(Hooks, total=False):
    """Keep the rows that meet a condition, and choose or compute columns."""

    filter: Text | None
    """Keep the rows for which this SQL condition is true"""
    columns: Spelled | None
    """Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all"""
    scores: bool | None
    """Drop no row, and add `passes`, which says whether the filter holds. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""


class SampleStepOptions(Hooks, total=False):
    """Keep one subset of the rows."""

    ratios: Sequence[float] | None
    """The subset's share of the whole, above 0 and up to 1"""
    sizes: Spelled | None
    """Or its size outright, such as `10GB` of bytes or `1B` of tokens"""
    column: Text | None
    """The text column. Default: `text`, else `content`"""
    by: Literal["bytes", "rows", "tokens"] | None
    """What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them. Default: bytes"""
    tokenizer: Text | OpenTokenizer | None
    """A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`"""
    bos: bool | int | str | None
    """Count this token before each document. Default: `false`"""
    eos: bool | int | str | None
    """Count this token after each document. Default: `true`"""
    special_tokens: Spelled | None
    """Special tokens that become their id where a document spells them, or `all`. Others are plain text"""
    shuffle: bool | None
    """Draw the rows uniformly, rather than take the first. They stay in input order. Default: false"""
    balance_by: Text | None
    """Draw evenly from the groups of this column, and take small ones whole"""
    seed: int | str | None
    """Seeds its random choices. Default: the dataset's"""
    scores: bool | None
    """Drop no row, and add `in_sample`, which says whether it is in the subset. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""


class AssignStepOptions(Hooks, total=False):
    """Add each row's `partition` and `distance`."""

    model: Text | OpenModel | None
    """A folder that `cluster` wrote"""
    column: Text | None
    """The vector column. Default: `vector`, or the only list of numbers"""
    invalid: Literal["skip", "fail"] | None
    """Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip"""
    device: Text | None
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu"""
    precision: Literal["auto", "f32"] | None
    """With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto"""
    scores: bool | None
    """Drop no row: an invalid one gets nulls. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""


class DedupStepOptions(Hooks, total=False):
    """Remove copies and near-copies of texts or vectors, or repeated lines."""

    column: Text | None
    """A vector or text column. Default: `vector`, else `text`, else `content`, else the only list of numbers"""
    method: Literal["exact", "vectors", "minhash", "lines"] | None
    """Equal texts, near vectors, near texts, or lines that many texts hold. Default: as the column's type says; `minhash` for text with a `threshold`"""
    model: Text | OpenModel | None
    """A folder that `cluster` wrote. Default: clusters are trained on the spot"""
    clusters: int | str | None
    """The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows"""
    threshold: float | None
    """Vectors are duplicates above this cosine (default 0.95), and texts from this Jaccard similarity on"""
    prefer: Text | None
    """An expression that gives a number or a time. Of duplicates, the row with the highest stays. Default: the first"""
    scores: bool | None
    """Give every row, with `_rowid`, `score` and `nearest_id`; for `minhash`, with `_rowid`, `group_id` and `group_size`; for `lines`, with what it would remove. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""
    invalid: Literal["skip", "fail"] | None
    """Rows that are null, zero or not finite stay without being compared, or are an error. Default: skip"""
    device: Text | None
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu"""
    precision: Literal["auto", "f32"] | None
    """With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto"""
    ngram: int | str | None
    """Words or characters in a shingle. Default: 5"""
    unit: Literal["words", "chars"] | None
    """What a shingle is made of. Default: words"""
    normalize: bool | None
    """Disregard case, accents, punctuation and the values of numbers. Default: true"""
    bands: int | str | None
    """Texts that agree in one of so many bands are candidates. Default: 14, or as `threshold` needs"""
    band_size: int | str | None
    """Hashes in a band. Default: 8, or as `threshold` needs"""
    verify: bool | None
    """Join candidates only if their true similarity reaches `threshold`. Default: on with a threshold"""
    index: Text | None
    """A folder that keeps the signatures, for later runs and for tasks"""
    against: Spelled | None
    """Datasets, or the `index` of earlier runs. Rows that match theirs go too"""
    max_count: int | str | None
    """For `lines`: a line that more documents than this hold is taken out of all of them. Default: 6"""
    probes: int | str | None
    """The nearest clusters in which a vector is compared. Default: 1"""
    seed: int | str | None
    """Seeds its random choices. Default: the dataset's"""


class DecontaminateStepOptions(Hooks, total=False):
    """Remove rows that share a run of words with an evaluation set."""

    against: Spelled | None
    """The evaluation sets, each a file, folder, glob, URL or plan"""
    against_columns: Spelled | None
    """Their columns, nested fields or expressions to compare. Default: all that hold text"""
    column: Text | None
    """The text column. Default: `text`, else `content`"""
    ngram: int | str | None
    """The neighbouring words that must match. A shorter text must match whole. Default: 13"""
    min_words: int | str | None
    """An item's text with fewer words is left out. Default: 8"""
    scores: bool | None
    """Drop no row, and add `leak_set`, `leak_item` and `leak_text`. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""


class CleanStepOptions(Hooks, total=False):
    """Drop junk by rules and by domain, and redact addresses."""

    rules: Spelled | None
    """In order, any of `gopher_repetition`, `gopher_quality`, `c4`, `fineweb_quality` and `code`. `fineweb` is the first four, as that recipe sets them"""
    set: Spelled | None
    """Change a limit, as in `gopher_quality.min_doc_words=20`, or turn it `off`"""
    redact: Spelled | None
    """Replace each `email` or `ip` address by a fixed one"""
    blocklist: Text | None
    """A file of domains, one a line. Their rows go, and their subdomains' too"""
    url_column: Text | None
    """The column that `blocklist` looks at. Default: url"""
    column: Text | None
    """The text column. Default: `text`, else `content`"""
    scores: bool | None
    """Drop no row or line, and add each measure and the `reason` for which the row would go. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""


class ClassifyStepOptions(Hooks, total=False):
    """Add the `label` and `score` that a fastText model gives each text, and keep rows by them."""

    model: Text | OpenModel | None
    """A supervised fastText `.bin` or `.ftz`: a file, a folder or `hf://owner/name` that holds one, or `hf://owner/name/file`"""
    column: Text | None
    """The text column. Default: `text`, else `content`"""
    labels: Spelled | None
    """Keep the rows in which one of these reaches `threshold`, or without that, is the most probable"""
    threshold: float | None
    """The least probability of one of `labels`, or without those, of the most probable label"""
    label_column: Text | None
    """The added column's name. Any other than `label`, such as `lang`, comes with `lang_score`. Default: label"""
    scores: bool | None
    """Drop no row, and add the probability of each of `labels`, such as `score_en`. Default: false"""
    rejected: Text | None
    """A folder for the dropped rows, each with its `reason`"""
