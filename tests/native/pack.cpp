// The C++ API of pack and the tokenizer. The argument is a folder with in.parquet.
#include <unistd.h>

#include <cstring>
#include <stook.hpp>
#include <thread>

#include "check.hpp"

static void typed_options_reach_the_job(const stook::Dataset& dataset) {
  stook::PackOptions options;
  options.tokenizer = "bytes";
  options.output = "out";
  options.layout = stook::Layout::Raw;
  options.packing = stook::Packing::BestFit;
  options.seq_len = 64;
  options.bos = 0;
  options.eos = true;
  options.holdout = 0.1;
  options.special_tokens = {"<|endoftext|>"};
  options.task = stook::Task{0, 1};
  std::uint64_t left = 1;
  options.hooks.on_progress = [&](const stook::Progress& at) { left = *at.total - at.done; };
  const auto report = stook::pack(dataset, options);
  CHECK(left == 0 && report.text("layout") == "raw");
  CHECK(report.count("bos") == 0 && report.count("eos") == 256);
  CHECK(report.count("documents") + report.count("val_documents") == 2938);
  CHECK(stook::verify("out/tokens").count("tokens") == report.count("tokens"));
  CHECK(stook::show("out/tokens", stook::Options().set("count", 2)).count("documents") == 2);

  options.overwrite = true;
  options.hooks.on_progress = [](const stook::Progress&) { throw std::logic_error("stop"); };
  CHECK(status_of([&] { stook::pack(dataset, options); }) == STOOK_CALLBACK);
  options.hooks = {};
  options.hooks.cancel.emplace().trigger();
  CHECK(status_of([&] { stook::pack(dataset, options); }) == STOOK_CANCELLED);
}

static void threads_share_a_tokenizer() {
  const auto tokenizer = stook::Tokenizer::open("bytes");
  CHECK(tokenizer.vocab_size() == 257 && tokenizer.token_id("<|endoftext|>") == 256);
  CHECK(tokenizer.encode("").empty() && tokenizer.decode({}).empty());
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      const std::string text("a\0b", 3);
      CHECK((tokenizer.encode(text) == std::vector<std::uint32_t>{97, 0, 98}));
      CHECK(tokenizer.decode({97, 0, 98}) == text);
    });
  }
  for (auto& thread : threads) thread.join();
  CHECK(status_of([&] { tokenizer.encode("\xff"); }) == STOOK_INVALID_ARGUMENT);
}

int main(int argc, char** argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  const auto dataset = stook::Dataset::open("in.parquet");
  CHECK(std::strcmp(dataset.schema()->children[0]->name, "text") == 0);
  CHECK(status_of([] { stook::Dataset::open({"in.parquet", "missing"}); }) == STOOK_NOT_FOUND);
  typed_options_reach_the_job(dataset);
  threads_share_a_tokenizer();
  puts("ok");
}
