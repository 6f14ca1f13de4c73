// Typed options for each call. Generated from the option tables by `make generate`; do not edit.
// A member that is not set keeps its default. Later releases add members, so set them by name.
#ifndef STOOK_JOB_OPTIONS_HPP
#define STOOK_JOB_OPTIONS_HPP

#include "options.hpp"

namespace stook {

enum class By { Bytes, Rows, Tokens };

inline std::string to_string(By value) {
  switch (value) {
    case By::Bytes: return "bytes";
    case By::Rows: return "rows";
    case By::Tokens: return "tokens";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Compression { None, Gzip, Zstd, Snappy, Lz4, Brotli, Xz, Bzip2 };

inline std::string to_string(Compression value) {
  switch (value) {
    case Compression::None: return "none";
    case Compression::Gzip: return "gzip";
    case Compression::Zstd: return "zstd";
    case Compression::Snappy: return "snappy";
    case Compression::Lz4: return "lz4";
    case Compression::Brotli: return "brotli";
    case Compression::Xz: return "xz";
    case Compression::Bzip2: return "bzip2";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Dtype { Auto, U16, U32, I32 };

inline std::string to_string(Dtype value) {
  switch (value) {
    case Dtype::Auto: return "auto";
    case Dtype::U16: return "u16";
    case Dtype::U32: return "u32";
    case Dtype::I32: return "i32";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Format { Parquet, Arrow, Jsonl, Npy, Csv, Tsv, Json, Text, Lines, Tokens, Lance };

inline std::string to_string(Format value) {
  switch (value) {
    case Format::Parquet: return "parquet";
    case Format::Arrow: return "arrow";
    case Format::Jsonl: return "jsonl";
    case Format::Npy: return "npy";
    case Format::Csv: return "csv";
    case Format::Tsv: return "tsv";
    case Format::Json: return "json";
    case Format::Text: return "text";
    case Format::Lines: return "lines";
    case Format::Tokens: return "tokens";
    case Format::Lance: return "lance";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Invalid { Skip, Fail };

inline std::string to_string(Invalid value) {
  switch (value) {
    case Invalid::Skip: return "skip";
    case Invalid::Fail: return "fail";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Layout { Megatron, Litgpt, Llmc, Raw, Parquet, Litdata };

inline std::string to_string(Layout value) {
  switch (value) {
    case Layout::Megatron: return "megatron";
    case Layout::Litgpt: return "litgpt";
    case Layout::Llmc: return "llmc";
    case Layout::Raw: return "raw";
    case Layout::Parquet: return "parquet";
    case Layout::Litdata: return "litdata";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Method { Exact, Vectors, Minhash, Lines };

inline std::string to_string(Method value) {
  switch (value) {
    case Method::Exact: return "exact";
    case Method::Vectors: return "vectors";
    case Method::Minhash: return "minhash";
    case Method::Lines: return "lines";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Metric { L2, Cosine, Dot };

inline std::string to_string(Metric value) {
  switch (value) {
    case Metric::L2: return "l2";
    case Metric::Cosine: return "cosine";
    case Metric::Dot: return "dot";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Naming { Stook, Lance };

inline std::string to_string(Naming value) {
  switch (value) {
    case Naming::Stook: return "stook";
    case Naming::Lance: return "lance";
  }
  return std::to_string(static_cast<int>(value));
}

enum class OnError { Fail, Skip };

inline std::string to_string(OnError value) {
  switch (value) {
    case OnError::Fail: return "fail";
    case OnError::Skip: return "skip";
  }
  return std::to_string(static_cast<int>(value));
}

enum class OutputFormat { Jsonl, Csv, Tsv, Parquet, Arrow, Arrows };

inline std::string to_string(OutputFormat value) {
  switch (value) {
    case OutputFormat::Jsonl: return "jsonl";
    case OutputFormat::Csv: return "csv";
    case OutputFormat::Tsv: return "tsv";
    case OutputFormat::Parquet: return "parquet";
    case OutputFormat::Arrow: return "arrow";
    case OutputFormat::Arrows: return "arrows";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Overflow { Split, Truncate, Drop };

inline std::string to_string(Overflow value) {
  switch (value) {
    case Overflow::Split: return "split";
    case Overflow::Truncate: return "truncate";
    case Overflow::Drop: return "drop";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Packing { Concat, BestFit };

inline std::string to_string(Packing value) {
  switch (value) {
    case Packing::Concat: return "concat";
    case Packing::BestFit: return "best_fit";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Precision { Auto, F32 };

inline std::string to_string(Precision value) {
  switch (value) {
    case Precision::Auto: return "auto";
    case Precision::F32: return "f32";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Residuals { None, Whole, Split };

inline std::string to_string(Residuals value) {
  switch (value) {
    case Residuals::None: return "none";
    case Residuals::Whole: return "whole";
    case Residuals::Split: return "split";
  }
  return std::to_string(static_cast<int>(value));
}

enum class ShardBy { Balanced, Fragment, Batch };

inline std::string to_string(ShardBy value) {
  switch (value) {
    case ShardBy::Balanced: return "balanced";
    case ShardBy::Fragment: return "fragment";
    case ShardBy::Batch: return "batch";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Stage { Sign, Match, Join };

inline std::string to_string(Stage value) {
  switch (value) {
    case Stage::Sign: return "sign";
    case Stage::Match: return "match";
    case Stage::Join: return "join";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Tail { Drop, Pad, Exact };

inline std::string to_string(Tail value) {
  switch (value) {
    case Tail::Drop: return "drop";
    case Tail::Pad: return "pad";
    case Tail::Exact: return "exact";
  }
  return std::to_string(static_cast<int>(value));
}

enum class TokenType { Int64, Int32 };

inline std::string to_string(TokenType value) {
  switch (value) {
    case TokenType::Int64: return "int64";
    case TokenType::Int32: return "int32";
  }
  return std::to_string(static_cast<int>(value));
}

enum class TrainOn { Assistant, Last, All };

inline std::string to_string(TrainOn value) {
  switch (value) {
    case TrainOn::Assistant: return "assistant";
    case TrainOn::Last: return "last";
    case TrainOn::All: return "all";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Unit { Words, Chars };

inline std::string to_string(Unit value) {
  switch (value) {
    case Unit::Words: return "words";
    case Unit::Chars: return "chars";
  }
  return std::to_string(static_cast<int>(value));
}

/// Open files, folders, globs and URLs as rows.
struct DatasetOptions {
  /// The files' format. Default: by their extensions
  std::optional<Format> format{};
  /// Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all
  std::vector<std::string> columns{};
  /// Keep the rows for which this SQL condition is true
  std::optional<std::string> filter{};
  /// The stored columns, each as `name type`. Default: those of all files, joined by name
  std::vector<std::string> schema{};
  /// Keep only this many rows, after the filter
  std::optional<std::uint64_t> limit{};
  /// Add `_rowid`, each row's position before the filter; for Lance, its own id. Default: false
  std::optional<bool> with_row_id{};
  /// Add `_file`, the path of each row's file. Default: false
  std::optional<bool> with_file{};
  /// Keep only files whose path holds one of these texts
  std::vector<std::string> include{};
  /// Then keep only the first files, this share of them. Default: 1
  std::optional<double> file_fraction{};
  /// A hub dataset's subset. Default: its default one
  std::optional<std::string> subset{};
  /// A hub dataset's or a saved DatasetDict's split. Default: train
  std::optional<std::string> split{};
  /// A hub dataset's branch, tag or commit, or a Lance dataset's version or tag. Default: `main`, or the latest
  std::optional<std::string> revision{};
  /// How much of each JSON or CSV file the first guess at its columns rests on. Default: 16MiB shared among the files, at least 256KiB each
  std::optional<std::uint64_t> infer_bytes{};
  /// The field of a JSON document whose list holds the rows, such as `data` or `result.items`
  std::optional<std::string> field{};
  /// What separates a CSV file's fields. Default: a comma, semicolon, tab or bar, as its first lines tell
  std::optional<std::string> delimiter{};
  /// Whether a CSV file's first row names the columns. Default: true
  std::optional<bool> header{};
  /// Whether a CSV field that starts with a double quote ends at the next lone one. Default: true
  std::optional<bool> quoted{};
  /// Lines to pass over at the top of a CSV file. Default: a title, if there is one
  std::optional<std::uint64_t> skip_lines{};
  /// The character that comes before a quote inside a quoted CSV field, such as a backslash. Default: another quote
  std::optional<std::string> escape{};
  /// The width of an id in token files that do not tell it: 16 or 32. Default: 16
  std::optional<std::uint64_t> id_bits{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "format", format);
    detail::put(options, "columns", columns);
    detail::put(options, "filter", filter);
    detail::put(options, "schema", schema);
    detail::put(options, "limit", limit);
    detail::put(options, "with_row_id", with_row_id);
    detail::put(options, "with_file", with_file);
    detail::put(options, "include", include);
    detail::put(options, "file_fraction", file_fraction);
    detail::put(options, "subset", subset);
    detail::put(options, "split", split);
    detail::put(options, "revision", revision);
    detail::put(options, "infer_bytes", infer_bytes);
    detail::put(options, "field", field);
    detail::put(options, "delimiter", delimiter);
    detail::put(options, "header", header);
    detail::put(options, "quoted", quoted);
    detail::put(options, "skip_lines", skip_lines);
    detail::put(options, "escape", escape);
    detail::put(options, "id_bits", id_bits);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Open a tokenizer.
struct TokenizerOptions {
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Turn strings into lists of ids.
struct EncodeOptions {
  /// Start each list with this token. Default: `false`
  std::optional<Token> bos{};
  /// End each list with this token. Default: `false`
  std::optional<Token> eos{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Tell a dataset's columns and size, and save its plan.
struct InfoOptions {
  /// Read a sample to estimate the size in memory. Default: true
  std::optional<bool> estimate{};
  /// The `.json` file to save the plan in
  std::optional<std::string> output{};
  /// Tell only of part `i/n` of the input, counted from 0
  std::optional<Task> task{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "estimate", estimate);
    detail::put(options, "output", output);
    detail::put(options, "task", task);
    detail::put(options, "report", report);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Tell each task's share of a dataset.
struct TasksOptions {
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Read rows as a stream, or write them to files.
struct ScanOptions {
  /// A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output
  std::optional<std::string> output{};
  /// `arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output
  std::optional<OutputFormat> output_format{};
  /// Columns whose values become `key=value` folders
  std::vector<std::string> partition_by{};
  /// How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`
  std::optional<Compression> compression{};
  /// In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false
  std::optional<bool> escape_formulas{};
  /// Start a new file in the folder before one grows past this. Default: 512MiB
  std::optional<std::uint64_t> file_size{};
  /// Rows in each batch but the last
  std::optional<std::uint64_t> batch_size{};
  /// The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set
  std::optional<std::uint64_t> batch_bytes{};
  /// Do only part `i/n` of the input, counted from 0
  std::optional<Task> task{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "output", output);
    detail::put(options, "output_format", output_format);
    detail::put(options, "partition_by", partition_by);
    detail::put(options, "compression", compression);
    detail::put(options, "escape_formulas", escape_formulas);
    detail::put(options, "file_size", file_size);
    detail::put(options, "batch_size", batch_size);
    detail::put(options, "batch_bytes", batch_bytes);
    detail::put(options, "task", task);
    detail::put(options, "report", report);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Read rows by their ids.
struct TakeOptions {
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Count rows, bytes and tokens, with quantiles, for the whole and by group.
struct StatsOptions {
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// Also measure each group of rows that agree in these columns or expressions
  std::vector<std::string> group_by{};
  /// Numeric columns or expressions to measure too, each perhaps `AS name`. `*` is all numeric columns
  std::vector<std::string> columns{};
  /// Each from 0 to 1. Default: `0.1,0.5,0.9,0.99`
  std::vector<double> quantiles{};
  /// A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// Count this token before each document. Default: `false`
  std::optional<Token> bos{};
  /// Count this token after each document. Default: `true`
  std::optional<Token> eos{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// The report lists so many groups, and sums up the smaller ones. Default: 50
  std::optional<std::uint64_t> top{};
  /// A file with a format's extension, or a folder, that gets a row for every group
  std::optional<std::string> output{};
  /// `arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder
  std::optional<OutputFormat> output_format{};
  /// How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`
  std::optional<Compression> compression{};
  /// In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false
  std::optional<bool> escape_formulas{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "column", column);
    detail::put(options, "group_by", group_by);
    detail::put(options, "columns", columns);
    detail::put(options, "quantiles", quantiles);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "top", top);
    detail::put(options, "output", output);
    detail::put(options, "output_format", output_format);
    detail::put(options, "compression", compression);
    detail::put(options, "escape_formulas", escape_formulas);
    detail::put(options, "report", report);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Cut nested subsets of a dataset.
struct SampleOptions {
  /// Each subset's share of the whole, above 0 and up to 1
  std::vector<double> ratios{};
  /// Or each subset's size outright, such as `10GB` of bytes or `1B` of tokens
  std::vector<std::string> sizes{};
  /// A name for each subset. Default: `{ratio}_subsample`
  std::vector<std::string> names{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them. Default: bytes
  std::optional<By> by{};
  /// A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// Count this token before each document. Default: `false`
  std::optional<Token> bos{};
  /// Count this token after each document. Default: `true`
  std::optional<Token> eos{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// Take the rows in one uniform, seeded order. Default: false
  std::optional<bool> shuffle{};
  /// The share of rows to set apart first, as the subset `val`. Default: 0
  std::optional<double> holdout{};
  /// Draw evenly from the groups of this column, and take small ones whole
  std::optional<std::string> balance_by{};
  /// The folder to write to. Default: .
  std::optional<std::string> output{};
  /// The subsets' format. Default: jsonl
  std::optional<OutputFormat> output_format{};
  /// How to compress the subsets. Default: `snappy` for Parquet, else `none`
  std::optional<Compression> compression{};
  /// In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false
  std::optional<bool> escape_formulas{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "ratios", ratios);
    detail::put(options, "sizes", sizes);
    detail::put(options, "names", names);
    detail::put(options, "column", column);
    detail::put(options, "by", by);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "shuffle", shuffle);
    detail::put(options, "holdout", holdout);
    detail::put(options, "balance_by", balance_by);
    detail::put(options, "output", output);
    detail::put(options, "output_format", output_format);
    detail::put(options, "compression", compression);
    detail::put(options, "escape_formulas", escape_formulas);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Tokenize documents into shards.
struct PackOptions {
  /// A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// The column of text, conversations or ids. Default: `text`, `content`, `messages`, `conversations`, `prompt` with `completion`, or `input_ids`
  std::optional<std::string> column{};
  /// A Jinja file that lays out a conversation. Default: the tokenizer's own
  std::optional<std::string> chat_template{};
  /// Variables for the chat template, as `name=value`
  std::vector<std::string> template_args{};
  /// What the loss mask keeps of a conversation: each answer (the default), the last one, or every token
  std::optional<TrainOn> train_on{};
  /// The share of documents laid out for fill-in-the-middle. Default: 0
  std::optional<double> fim_rate{};
  /// The tokens before the prefix, the suffix and the middle. Default: the tokenizer's own
  std::vector<std::string> fim_tokens{};
  /// How often each document appears: a number or an expression
  std::optional<std::string> repeat{};
  /// The folder to write to
  std::optional<std::string> output{};
  /// The shards' file format. Default: megatron
  std::optional<Layout> layout{};
  /// Starts each file's name. Packs with different prefixes can share a folder. Default: tokens
  std::optional<std::string> prefix{};
  /// Tokens in a shard. Default: 1024 rows of `seq_len` or 2049 for `litgpt`, 100M for `llmc`, 2^24 for `litdata`, else 2^28
  std::optional<std::uint64_t> shard_tokens{};
  /// The width of an id. `u32` and `i32` both mean the layout's 32-bit type, which `parquet` always has. Default: auto
  std::optional<Dtype> dtype{};
  /// Start each document with this token. Default: `false`, but the end-of-text token for `llmc`
  std::optional<Token> bos{};
  /// End each document with this token. Default: `true`, but `false` for `llmc`
  std::optional<Token> eos{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// What `litgpt` does with a last chunk that is not full. Default: drop
  std::optional<Tail> tail{};
  /// Tokens in a training row
  std::optional<std::uint64_t> seq_len{};
  /// `best_fit` fills rows of `seq_len` without cutting documents that fit in one. Default: concat
  std::optional<Packing> packing{};
  /// What `best_fit` does with a document longer than a row. Default: `drop` with conversations or a mask, else `split`
  std::optional<Overflow> overflow{};
  /// Write the documents in one seeded order. With `task`, those of the task. Default: false
  std::optional<bool> shuffle{};
  /// The share of documents to set apart for validation. Default: 0
  std::optional<double> holdout{};
  /// The folder for the held-out pack. Default: `output`, but for `litdata` its folder `val`
  std::optional<std::string> holdout_output{};
  /// Go on from the last finished shard. Default: false
  std::optional<bool> resume{};
  /// Do only part `i/n` of the input, counted from 0
  std::optional<Task> task{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "column", column);
    detail::put(options, "chat_template", chat_template);
    detail::put(options, "template_args", template_args);
    detail::put(options, "train_on", train_on);
    detail::put(options, "fim_rate", fim_rate);
    detail::put(options, "fim_tokens", fim_tokens);
    detail::put(options, "repeat", repeat);
    detail::put(options, "output", output);
    detail::put(options, "layout", layout);
    detail::put(options, "prefix", prefix);
    detail::put(options, "shard_tokens", shard_tokens);
    detail::put(options, "dtype", dtype);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "tail", tail);
    detail::put(options, "seq_len", seq_len);
    detail::put(options, "packing", packing);
    detail::put(options, "overflow", overflow);
    detail::put(options, "shuffle", shuffle);
    detail::put(options, "holdout", holdout);
    detail::put(options, "holdout_output", holdout_output);
    detail::put(options, "resume", resume);
    detail::put(options, "task", task);
    detail::put(options, "report", report);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Check a pack against its manifest.
struct VerifyOptions {
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Decode some of a pack back to text.
struct ShowOptions {
  /// The pack's tokenizer. Default: the one that its manifest names
  std::optional<std::string> tokenizer{};
  /// The first document to show, counted from 0. For `best_fit`, the first row. Default: 0
  std::optional<std::uint64_t> start{};
  /// How many to show. Default: 5
  std::optional<std::uint64_t> count{};
  /// Show at most this many tokens of each. Default: 2048
  std::optional<std::uint64_t> max_tokens{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "start", start);
    detail::put(options, "count", count);
    detail::put(options, "max_tokens", max_tokens);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Give one rank's batches of an epoch.
struct LoadOptions {
  /// Rows in each of this rank's batches but the last. Default: 1
  std::optional<std::uint64_t> batch_size{};
  /// Ids in a row of tokens, such as 2049 for a context of 2048. Default: that of a `best_fit` pack
  std::optional<std::uint64_t> seq_len{};
  /// Ids from the start of one row to the start of the next. Default: `seq_len`
  std::optional<std::uint64_t> stride{};
  /// This process, counted from 0. Default: from torchrun's, MPI's or Slurm's variables, else 0
  std::optional<std::uint64_t> rank{};
  /// The number of ranks. Default: likewise, else 1
  std::optional<std::uint64_t> world_size{};
  /// Give each epoch its own seeded order. Default: false
  std::optional<bool> shuffle{};
  /// The first epoch. Default: 0
  std::optional<std::uint64_t> epoch{};
  /// The runs into which block data is cut. Default: the first run's `world_size`
  std::optional<std::uint64_t> lanes{};
  /// Rows of a lane that are shuffled together. Default: 16384, or 4096 documents of text
  std::optional<std::uint64_t> window{};
  /// Ranks share each step's rows, or take whole files, or whole batches in turn. Default: balanced
  std::optional<ShardBy> shard_by{};
  /// A last step that is not full repeats a few rows, is dropped, or is uneven. Default: pad
  std::optional<Tail> tail{};
  /// Use a uniform sample of this many rows. With `weights` or `tokenizer`, the rows in an epoch
  std::optional<std::uint64_t> samples{};
  /// Each input's share of the rows
  std::vector<double> weights{};
  /// A local folder that keeps decoded blocks for later epochs
  std::optional<std::string> cache{};
  /// The most that the cache holds. Default: 64GiB
  std::optional<std::uint64_t> cache_size{};
  /// Batches that are made ahead. Default: 32
  std::optional<std::uint64_t> readahead{};
  /// The type of `tokens`, `labels` and `position_ids`. Default: int64
  std::optional<TokenType> token_type{};
  /// Give token batches `position_ids` and `cu_seqlens`. Default: if there is a mask
  std::optional<bool> boundaries{};
  /// Give token batches `labels`. Default: if there is a mask
  std::optional<bool> with_labels{};
  /// The token that starts a document of text, or of shards with neither index nor manifest
  std::optional<Token> bos{};
  /// The token that ends one. Default for text: the tokenizer's own
  std::optional<Token> eos{};
  /// Give `uint64` columns as such in tensors, and not as `int64`. Default: false
  std::optional<bool> keep_uint64{};
  /// So many consecutive ranks get the same batches, as in tensor or pipeline parallelism. Default: 1
  std::optional<std::uint64_t> replicas{};
  /// As `w/n`: give only the rank's batches w, w + n, and so on
  std::optional<Task> worker{};
  /// Later weights of a mixture, as `rows=[weights]`: they hold after so many rows of the run
  std::vector<std::string> schedule{};
  /// Add `_source`, the number of each row's input. Default: false
  std::optional<bool> with_source{};
  /// Lists of unequal lengths to give as padded tensors: `name`, or `name=fill` for another fill than 0
  std::vector<std::string> pad{};
  /// A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// How documents fill rows. Default: `best_fit` with conversations or a mask, else `concat`
  std::optional<Packing> packing{};
  /// What `best_fit` does with a document longer than a row. Default: `drop` with conversations or a mask, else `split`
  std::optional<Overflow> overflow{};
  /// The column of text, conversations or ids. Default: `text`, `content`, `messages`, `conversations`, `prompt` with `completion`, or `input_ids`
  std::optional<std::string> column{};
  /// A Jinja file that lays out a conversation. Default: the tokenizer's own
  std::optional<std::string> chat_template{};
  /// Variables for the chat template, as `name=value`
  std::vector<std::string> template_args{};
  /// What the loss mask keeps of a conversation: each answer (the default), the last one, or every token
  std::optional<TrainOn> train_on{};
  /// The share of documents laid out for fill-in-the-middle. Default: 0
  std::optional<double> fim_rate{};
  /// The tokens before the prefix, the suffix and the middle. Default: the tokenizer's own
  std::vector<std::string> fim_tokens{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "batch_size", batch_size);
    detail::put(options, "seq_len", seq_len);
    detail::put(options, "stride", stride);
    detail::put(options, "rank", rank);
    detail::put(options, "world_size", world_size);
    detail::put(options, "shuffle", shuffle);
    detail::put(options, "epoch", epoch);
    detail::put(options, "lanes", lanes);
    detail::put(options, "window", window);
    detail::put(options, "shard_by", shard_by);
    detail::put(options, "tail", tail);
    detail::put(options, "samples", samples);
    detail::put(options, "weights", weights);
    detail::put(options, "cache", cache);
    detail::put(options, "cache_size", cache_size);
    detail::put(options, "readahead", readahead);
    detail::put(options, "token_type", token_type);
    detail::put(options, "boundaries", boundaries);
    detail::put(options, "with_labels", with_labels);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "keep_uint64", keep_uint64);
    detail::put(options, "replicas", replicas);
    detail::put(options, "worker", worker);
    detail::put(options, "schedule", schedule);
    detail::put(options, "with_source", with_source);
    detail::put(options, "pad", pad);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "packing", packing);
    detail::put(options, "overflow", overflow);
    detail::put(options, "column", column);
    detail::put(options, "chat_template", chat_template);
    detail::put(options, "template_args", template_args);
    detail::put(options, "train_on", train_on);
    detail::put(options, "fim_rate", fim_rate);
    detail::put(options, "fim_tokens", fim_tokens);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Make, open or save a model.
struct ModelOptions {
  /// What nearness is. Default: l2
  std::optional<Metric> metric{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "metric", metric);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Train k-means centroids, and a PQ codebook.
struct ClusterOptions {
  /// The vector column. Default: `vector`, or the only list of numbers
  std::optional<std::string> column{};
  /// The number of centroids. 0 trains a codebook on the raw vectors. Default: that of `init`
  std::optional<std::uint64_t> clusters{};
  /// Also train a codebook of 256 words for each of this many parts of a residual
  std::optional<std::uint64_t> subvectors{};
  /// What nearness is. Default: l2
  std::optional<Metric> metric{};
  /// Rows to train on, for each centroid. Default: 256
  std::optional<std::uint64_t> sample_rate{};
  /// The most rounds of k-means. 0 keeps the centroids of `init`. Default: 50
  std::optional<std::uint64_t> max_iters{};
  /// Stop when a round lowers the error by less than this share. Default: 2e-3
  std::optional<double> tolerance{};
  /// Start from the centroids in this model or `.npy` file
  std::optional<std::string> init{};
  /// Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip
  std::optional<Invalid> invalid{};
  /// `cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu
  std::optional<std::string> device{};
  /// With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto
  std::optional<Precision> precision{};
  /// The folder to save the model in
  std::optional<std::string> output{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Give up a little error for clusters of more even size: from 0 to 1. Default: 0
  std::optional<double> balance{};
  /// Learn a rotation of the residuals before the codebook (OPQ). Default: false
  std::optional<bool> rotate{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "column", column);
    detail::put(options, "clusters", clusters);
    detail::put(options, "subvectors", subvectors);
    detail::put(options, "metric", metric);
    detail::put(options, "sample_rate", sample_rate);
    detail::put(options, "max_iters", max_iters);
    detail::put(options, "tolerance", tolerance);
    detail::put(options, "init", init);
    detail::put(options, "invalid", invalid);
    detail::put(options, "device", device);
    detail::put(options, "precision", precision);
    detail::put(options, "output", output);
    detail::put(options, "report", report);
    detail::put(options, "balance", balance);
    detail::put(options, "rotate", rotate);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Give each row its partition, distance and PQ code.
struct AssignOptions {
  /// A folder that `cluster` wrote
  std::optional<std::string> model{};
  /// The vector column. Default: `vector`, or the only list of numbers
  std::optional<std::string> column{};
  /// The integer column that becomes `row_id`. Default: the row's id
  std::optional<std::string> id_column{};
  /// Input columns to carry through
  std::vector<std::string> keep{};
  /// Also give the residuals, as one column or as one for each subvector. Default: none
  std::optional<Residuals> residuals{};
  /// The input is an earlier output with residuals, which are now encoded. Default: false
  std::optional<bool> from_residuals{};
  /// Name the columns as Lance's shuffle buffers do, with `lance`. Default: stook
  std::optional<Naming> naming{};
  /// Use a uniform sample of this many rows
  std::optional<std::uint64_t> samples{};
  /// Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip
  std::optional<Invalid> invalid{};
  /// `cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu
  std::optional<std::string> device{};
  /// With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto
  std::optional<Precision> precision{};
  /// A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output
  std::optional<std::string> output{};
  /// `arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output
  std::optional<OutputFormat> output_format{};
  /// Columns whose values become `key=value` folders
  std::vector<std::string> partition_by{};
  /// How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`
  std::optional<Compression> compression{};
  /// In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false
  std::optional<bool> escape_formulas{};
  /// Start a new file in the folder before one grows past this. Default: 512MiB
  std::optional<std::uint64_t> file_size{};
  /// Rows in each batch but the last
  std::optional<std::uint64_t> batch_size{};
  /// The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set
  std::optional<std::uint64_t> batch_bytes{};
  /// Do only part `i/n` of the input, counted from 0
  std::optional<Task> task{};
  /// Go on from the last checkpoint in the output folder. Default: false
  std::optional<bool> resume{};
  /// Finish the folder's open files after each so many bytes of input. Default: 4GiB
  std::optional<std::uint64_t> checkpoint_bytes{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "model", model);
    detail::put(options, "column", column);
    detail::put(options, "id_column", id_column);
    detail::put(options, "keep", keep);
    detail::put(options, "residuals", residuals);
    detail::put(options, "from_residuals", from_residuals);
    detail::put(options, "naming", naming);
    detail::put(options, "samples", samples);
    detail::put(options, "invalid", invalid);
    detail::put(options, "device", device);
    detail::put(options, "precision", precision);
    detail::put(options, "output", output);
    detail::put(options, "output_format", output_format);
    detail::put(options, "partition_by", partition_by);
    detail::put(options, "compression", compression);
    detail::put(options, "escape_formulas", escape_formulas);
    detail::put(options, "file_size", file_size);
    detail::put(options, "batch_size", batch_size);
    detail::put(options, "batch_bytes", batch_bytes);
    detail::put(options, "task", task);
    detail::put(options, "resume", resume);
    detail::put(options, "checkpoint_bytes", checkpoint_bytes);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Join the codes that `assign` wrote into a faiss index.
struct IndexOptions {
  /// A folder that `cluster` wrote
  std::optional<std::string> model{};
  /// The file to write
  std::optional<std::string> output{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "model", model);
    detail::put(options, "output", output);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Remove copies and near-copies of texts or vectors, or repeated lines.
struct DedupOptions {
  /// A vector or text column. Default: `vector`, else `text`, else `content`, else the only list of numbers
  std::optional<std::string> column{};
  /// Equal texts, near vectors, near texts, or lines that many texts hold. Default: as the column's type says; `minhash` for text with a `threshold`
  std::optional<Method> method{};
  /// A folder that `cluster` wrote. Default: clusters are trained on the spot
  std::optional<std::string> model{};
  /// The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows
  std::optional<std::uint64_t> clusters{};
  /// Vectors are duplicates above this cosine (default 0.95), and texts from this Jaccard similarity on
  std::optional<double> threshold{};
  /// An expression that gives a number or a time. Of duplicates, the row with the highest stays. Default: the first
  std::optional<std::string> prefer{};
  /// Give every row, with `_rowid`, `score` and `nearest_id`; for `minhash`, with `_rowid`, `group_id` and `group_size`; for `lines`, with what it would remove. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  /// Rows that are null, zero or not finite stay without being compared, or are an error. Default: skip
  std::optional<Invalid> invalid{};
  /// `cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu
  std::optional<std::string> device{};
  /// With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto
  std::optional<Precision> precision{};
  /// Words or characters in a shingle. Default: 5
  std::optional<std::uint64_t> ngram{};
  /// What a shingle is made of. Default: words
  std::optional<Unit> unit{};
  /// Disregard case, accents, punctuation and the values of numbers. Default: true
  std::optional<bool> normalize{};
  /// Texts that agree in one of so many bands are candidates. Default: 14, or as `threshold` needs
  std::optional<std::uint64_t> bands{};
  /// Hashes in a band. Default: 8, or as `threshold` needs
  std::optional<std::uint64_t> band_size{};
  /// Join candidates only if their true similarity reaches `threshold`. Default: on with a threshold
  std::optional<bool> verify{};
  /// A folder that keeps the signatures, for later runs and for tasks
  std::optional<std::string> index{};
  /// Datasets, or the `index` of earlier runs. Rows that match theirs go too
  std::vector<std::string> against{};
  /// For `lines`: a line that more documents than this hold is taken out of all of them. Default: 6
  std::optional<std::uint64_t> max_count{};
  /// The nearest clusters in which a vector is compared. Default: 1
  std::optional<std::uint64_t> probes{};
  /// A file with a format's extension, a folder, or a dataset named `.lance`. Default: a stream; on the command line, standard output
  std::optional<std::string> output{};
  /// `arrows` is Arrow's stream format. Default: by the extension; `parquet` in a folder, `jsonl` on standard output
  std::optional<OutputFormat> output_format{};
  /// Columns whose values become `key=value` folders
  std::vector<std::string> partition_by{};
  /// How to compress the output. Default: by the extension; `snappy` for Parquet, else `none`
  std::optional<Compression> compression{};
  /// In CSV and TSV, put `'` before a string that a spreadsheet would run as a formula. Default: false
  std::optional<bool> escape_formulas{};
  /// Start a new file in the folder before one grows past this. Default: 512MiB
  std::optional<std::uint64_t> file_size{};
  /// Rows in each batch but the last
  std::optional<std::uint64_t> batch_size{};
  /// The most bytes in a batch of several rows. Default: about 2MiB, unless `batch_size` is set
  std::optional<std::uint64_t> batch_bytes{};
  /// Also write the report, with charts, to this `.html` file
  std::optional<std::string> report{};
  /// Do only this stage, on `index`. `join` saves the outcome as the plan `output`
  std::optional<Stage> stage{};
  /// Do only part `i/n` of the stage `sign` or `match`, counted from 0
  std::optional<Task> task{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "column", column);
    detail::put(options, "method", method);
    detail::put(options, "model", model);
    detail::put(options, "clusters", clusters);
    detail::put(options, "threshold", threshold);
    detail::put(options, "prefer", prefer);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    detail::put(options, "invalid", invalid);
    detail::put(options, "device", device);
    detail::put(options, "precision", precision);
    detail::put(options, "ngram", ngram);
    detail::put(options, "unit", unit);
    detail::put(options, "normalize", normalize);
    detail::put(options, "bands", bands);
    detail::put(options, "band_size", band_size);
    detail::put(options, "verify", verify);
    detail::put(options, "index", index);
    detail::put(options, "against", against);
    detail::put(options, "max_count", max_count);
    detail::put(options, "probes", probes);
    detail::put(options, "output", output);
    detail::put(options, "output_format", output_format);
    detail::put(options, "partition_by", partition_by);
    detail::put(options, "compression", compression);
    detail::put(options, "escape_formulas", escape_formulas);
    detail::put(options, "file_size", file_size);
    detail::put(options, "batch_size", batch_size);
    detail::put(options, "batch_bytes", batch_bytes);
    detail::put(options, "report", report);
    detail::put(options, "stage", stage);
    detail::put(options, "task", task);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Mark a folder as unfinished while other programs write its parts.
struct MarkOptions {
  /// Take the mark away, since all parts are there. Default: false
  std::optional<bool> finished{};
  /// Worker threads. Default: the CPUs that the process may use
  std::optional<std::uint64_t> threads{};
  /// The most memory to plan with. Default: a quarter of what the process may use
  std::optional<std::uint64_t> memory{};
  /// Where to spill. Default: the system's temporary folder
  std::optional<std::string> temp_dir{};
  /// Seeds every random choice. Default: 0
  std::optional<std::uint64_t> seed{};
  /// Replace this job's own earlier output. Default: false
  std::optional<bool> overwrite{};
  /// Stop at a bad file or row, or skip it and name it in the report. Default: fail
  std::optional<OnError> on_error{};
  /// Settings for remote stores, as `key=value`
  std::vector<std::string> storage{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "finished", finished);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
    detail::put(options, "storage", storage);
    return options;
  }
};

/// Keep the rows that meet a condition, and choose or compute columns.
struct SelectStepOptions {
  /// Keep the rows for which this SQL condition is true
  std::optional<std::string> filter{};
  /// Names, nested fields, `expression AS name`, or `*` with any `EXCLUDE (…)` and `REPLACE (…)`. Default: all
  std::vector<std::string> columns{};
  /// Drop no row, and add `passes`, which says whether the filter holds. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "filter", filter);
    detail::put(options, "columns", columns);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

/// Keep one subset of the rows.
struct SampleStepOptions {
  /// The subset's share of the whole, above 0 and up to 1
  std::vector<double> ratios{};
  /// Or its size outright, such as `10GB` of bytes or `1B` of tokens
  std::vector<std::string> sizes{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// What a size counts: the text's UTF-8 bytes, rows, or tokens as `pack` counts them. Default: bytes
  std::optional<By> by{};
  /// A `tokenizer.json`, a SentencePiece `.model`, a `tekken.json`, a rank file, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// Count this token before each document. Default: `false`
  std::optional<Token> bos{};
  /// Count this token after each document. Default: `true`
  std::optional<Token> eos{};
  /// Special tokens that become their id where a document spells them, or `all`. Others are plain text
  std::vector<std::string> special_tokens{};
  /// Draw the rows uniformly, rather than take the first. They stay in input order. Default: false
  std::optional<bool> shuffle{};
  /// Draw evenly from the groups of this column, and take small ones whole
  std::optional<std::string> balance_by{};
  /// Seeds its random choices. Default: the dataset's
  std::optional<std::uint64_t> seed{};
  /// Drop no row, and add `in_sample`, which says whether it is in the subset. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "ratios", ratios);
    detail::put(options, "sizes", sizes);
    detail::put(options, "column", column);
    detail::put(options, "by", by);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "bos", bos);
    detail::put(options, "eos", eos);
    detail::put(options, "special_tokens", special_tokens);
    detail::put(options, "shuffle", shuffle);
    detail::put(options, "balance_by", balance_by);
    detail::put(options, "seed", seed);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

/// Add each row's `partition` and `distance`.
struct AssignStepOptions {
  /// A folder that `cluster` wrote
  std::optional<std::string> model{};
  /// The vector column. Default: `vector`, or the only list of numbers
  std::optional<std::string> column{};
  /// Rows that are null or not finite, or zero under `cosine`, are left out and counted, or are an error. Default: skip
  std::optional<Invalid> invalid{};
  /// `cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu
  std::optional<std::string> device{};
  /// With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto
  std::optional<Precision> precision{};
  /// Drop no row: an invalid one gets nulls. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "model", model);
    detail::put(options, "column", column);
    detail::put(options, "invalid", invalid);
    detail::put(options, "device", device);
    detail::put(options, "precision", precision);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

/// Remove copies and near-copies of texts or vectors, or repeated lines.
struct DedupStepOptions {
  /// A vector or text column. Default: `vector`, else `text`, else `content`, else the only list of numbers
  std::optional<std::string> column{};
  /// Equal texts, near vectors, near texts, or lines that many texts hold. Default: as the column's type says; `minhash` for text with a `threshold`
  std::optional<Method> method{};
  /// A folder that `cluster` wrote. Default: clusters are trained on the spot
  std::optional<std::string> model{};
  /// The most clusters to train. Default: the square root of the rows; 1 up to 10,000 rows
  std::optional<std::uint64_t> clusters{};
  /// Vectors are duplicates above this cosine (default 0.95), and texts from this Jaccard similarity on
  std::optional<double> threshold{};
  /// An expression that gives a number or a time. Of duplicates, the row with the highest stays. Default: the first
  std::optional<std::string> prefer{};
  /// Give every row, with `_rowid`, `score` and `nearest_id`; for `minhash`, with `_rowid`, `group_id` and `group_size`; for `lines`, with what it would remove. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  /// Rows that are null, zero or not finite stay without being compared, or are an error. Default: skip
  std::optional<Invalid> invalid{};
  /// `cpu`, `cuda`, `cuda:N`, or `auto` for a card if there is one. Default: cpu
  std::optional<std::string> device{};
  /// With `f32`, a card narrows the candidates without its tensor cores. The results are the same. Default: auto
  std::optional<Precision> precision{};
  /// Words or characters in a shingle. Default: 5
  std::optional<std::uint64_t> ngram{};
  /// What a shingle is made of. Default: words
  std::optional<Unit> unit{};
  /// Disregard case, accents, punctuation and the values of numbers. Default: true
  std::optional<bool> normalize{};
  /// Texts that agree in one of so many bands are candidates. Default: 14, or as `threshold` needs
  std::optional<std::uint64_t> bands{};
  /// Hashes in a band. Default: 8, or as `threshold` needs
  std::optional<std::uint64_t> band_size{};
  /// Join candidates only if their true similarity reaches `threshold`. Default: on with a threshold
  std::optional<bool> verify{};
  /// A folder that keeps the signatures, for later runs and for tasks
  std::optional<std::string> index{};
  /// Datasets, or the `index` of earlier runs. Rows that match theirs go too
  std::vector<std::string> against{};
  /// For `lines`: a line that more documents than this hold is taken out of all of them. Default: 6
  std::optional<std::uint64_t> max_count{};
  /// The nearest clusters in which a vector is compared. Default: 1
  std::optional<std::uint64_t> probes{};
  /// Seeds its random choices. Default: the dataset's
  std::optional<std::uint64_t> seed{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "column", column);
    detail::put(options, "method", method);
    detail::put(options, "model", model);
    detail::put(options, "clusters", clusters);
    detail::put(options, "threshold", threshold);
    detail::put(options, "prefer", prefer);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    detail::put(options, "invalid", invalid);
    detail::put(options, "device", device);
    detail::put(options, "precision", precision);
    detail::put(options, "ngram", ngram);
    detail::put(options, "unit", unit);
    detail::put(options, "normalize", normalize);
    detail::put(options, "bands", bands);
    detail::put(options, "band_size", band_size);
    detail::put(options, "verify", verify);
    detail::put(options, "index", index);
    detail::put(options, "against", against);
    detail::put(options, "max_count", max_count);
    detail::put(options, "probes", probes);
    detail::put(options, "seed", seed);
    return options;
  }
};

/// Remove rows that share a run of words with an evaluation set.
struct DecontaminateStepOptions {
  /// The evaluation sets, each a file, folder, glob, URL or plan
  std::vector<std::string> against{};
  /// Their columns, nested fields or expressions to compare. Default: all that hold text
  std::vector<std::string> against_columns{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// The neighbouring words that must match. A shorter text must match whole. Default: 13
  std::optional<std::uint64_t> ngram{};
  /// An item's text with fewer words is left out. Default: 8
  std::optional<std::uint64_t> min_words{};
  /// Drop no row, and add `leak_set`, `leak_item` and `leak_text`. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "against", against);
    detail::put(options, "against_columns", against_columns);
    detail::put(options, "column", column);
    detail::put(options, "ngram", ngram);
    detail::put(options, "min_words", min_words);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

/// Drop junk by rules and by domain, and redact addresses.
struct CleanStepOptions {
  /// In order, any of `gopher_repetition`, `gopher_quality`, `c4`, `fineweb_quality` and `code`. `fineweb` is the first four, as that recipe sets them
  std::vector<std::string> rules{};
  /// Change a limit, as in `gopher_quality.min_doc_words=20`, or turn it `off`
  std::vector<std::string> set{};
  /// Replace each `email` or `ip` address by a fixed one
  std::vector<std::string> redact{};
  /// A file of domains, one a line. Their rows go, and their subdomains' too
  std::optional<std::string> blocklist{};
  /// The column that `blocklist` looks at. Default: url
  std::optional<std::string> url_column{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// Drop no row or line, and add each measure and the `reason` for which the row would go. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "rules", rules);
    detail::put(options, "set", set);
    detail::put(options, "redact", redact);
    detail::put(options, "blocklist", blocklist);
    detail::put(options, "url_column", url_column);
    detail::put(options, "column", column);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

/// Add the `label` and `score` that a fastText model gives each text, and keep rows by them.
struct ClassifyStepOptions {
  /// A supervised fastText `.bin` or `.ftz`: a file, a folder or `hf://owner/name` that holds one, or `hf://owner/name/file`
  std::optional<std::string> model{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// Keep the rows in which one of these reaches `threshold`, or without that, is the most probable
  std::vector<std::string> labels{};
  /// The least probability of one of `labels`, or without those, of the most probable label
  std::optional<double> threshold{};
  /// The added column's name. Any other than `label`, such as `lang`, comes with `lang_score`. Default: label
  std::optional<std::string> label_column{};
  /// Drop no row, and add the probability of each of `labels`, such as `score_en`. Default: false
  std::optional<bool> scores{};
  /// A folder for the dropped rows, each with its `reason`
  std::optional<std::string> rejected{};
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "model", model);
    detail::put(options, "column", column);
    detail::put(options, "labels", labels);
    detail::put(options, "threshold", threshold);
    detail::put(options, "label_column", label_column);
    detail::put(options, "scores", scores);
    detail::put(options, "rejected", rejected);
    return options;
  }
};

}  // namespace stook

#endif
