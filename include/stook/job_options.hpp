// Typed options for each call. Generated from the option tables by `make generate`; do not edit.
// A member that is not set keeps its default. Later releases add members, so set them by name.
#ifndef STOOK_JOB_OPTIONS_HPP
#define STOOK_JOB_OPTIONS_HPP

#include "options.hpp"

namespace stook {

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

enum class Format { Parquet, Jsonl, Json, Text };

inline std::string to_string(Format value) {
  switch (value) {
    case Format::Parquet: return "parquet";
    case Format::Jsonl: return "jsonl";
    case Format::Json: return "json";
    case Format::Text: return "text";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Layout { Megatron, Litgpt, Llmc, Raw };

inline std::string to_string(Layout value) {
  switch (value) {
    case Layout::Megatron: return "megatron";
    case Layout::Litgpt: return "litgpt";
    case Layout::Llmc: return "llmc";
    case Layout::Raw: return "raw";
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

enum class Packing { Concat, BestFit };

inline std::string to_string(Packing value) {
  switch (value) {
    case Packing::Concat: return "concat";
    case Packing::BestFit: return "best_fit";
  }
  return std::to_string(static_cast<int>(value));
}

enum class Tail { Drop, Pad };

inline std::string to_string(Tail value) {
  switch (value) {
    case Tail::Drop: return "drop";
    case Tail::Pad: return "pad";
  }
  return std::to_string(static_cast<int>(value));
}

/// Open files, folders and globs as rows.
struct DatasetOptions {
  /// The files' format. Default: by their extensions
  std::optional<Format> format{};
  /// Keep only files whose path holds one of these texts
  std::vector<std::string> include{};
  /// Then keep only the first files, this share of them. Default: 1
  std::optional<double> file_fraction{};
  /// How much of each text-based file decides its columns. Default: 16MiB shared among the files, at least 256KiB each
  std::optional<std::uint64_t> infer_bytes{};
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
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "format", format);
    detail::put(options, "include", include);
    detail::put(options, "file_fraction", file_fraction);
    detail::put(options, "infer_bytes", infer_bytes);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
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
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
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
    return options;
  }
};

/// Tokenize documents into shards.
struct PackOptions {
  /// A `tokenizer.json`, a SentencePiece `.model`, a folder or `hf://owner/name` that holds one, or `bytes`
  std::optional<std::string> tokenizer{};
  /// The text column. Default: `text`, else `content`
  std::optional<std::string> column{};
  /// The folder to write to
  std::optional<std::string> output{};
  /// The shards' file format. Default: megatron
  std::optional<Layout> layout{};
  /// Starts each file's name. Packs with different prefixes can share a folder. Default: tokens
  std::optional<std::string> prefix{};
  /// Tokens in a shard. Default: 1024 rows of `seq_len` or 2049 for `litgpt`, 100M for `llmc`, else 2^28
  std::optional<std::uint64_t> shard_tokens{};
  /// The width of an id. `u32` and `i32` both mean the layout's 32-bit type. Default: auto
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
  /// The share of documents to set apart for validation. Default: 0
  std::optional<double> holdout{};
  /// Go on from the last finished shard. Default: false
  std::optional<bool> resume{};
  /// Do only part `i/n` of the input, counted from 0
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
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "tokenizer", tokenizer);
    detail::put(options, "column", column);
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
    detail::put(options, "holdout", holdout);
    detail::put(options, "resume", resume);
    detail::put(options, "task", task);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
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
  Hooks hooks{};

  operator Options() const {
    Options options(hooks);
    detail::put(options, "threads", threads);
    detail::put(options, "memory", memory);
    detail::put(options, "temp_dir", temp_dir);
    detail::put(options, "seed", seed);
    detail::put(options, "overwrite", overwrite);
    detail::put(options, "on_error", on_error);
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
    return options;
  }
};

}  // namespace stook

#endif
