// Scans text, packs it, and loads a batch: example INPUT FOLDER
#include <iostream>

#include "rust/cxx.h"
#include "stook_bridge.h"

namespace bridge = stook::bridge;

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const auto dataset = bridge::open({argv[1]}, *bridge::options());

  auto batches = bridge::scan(*dataset, *bridge::options());
  ArrowArray array;
  ArrowSchema schema;
  while (batches->next(&array, &schema)) {
    std::cout << array.length << " rows\n";
    array.release(&array);
    schema.release(&schema);
  }

  const auto report = bridge::pack(*dataset, bridge::options()->set("tokenizer", "bytes").set("output", argv[2]));
  std::cout << report->count("tokens") << " tokens\n";

  const auto shards = bridge::open({argv[2]}, *bridge::options());
  auto loader = bridge::load(*shards, bridge::options()->set("seq_len", "4").set("batch_size", "1"));
  const auto tokens = loader->next_batch()->tensor("tokens");
  const auto* ids = reinterpret_cast<const std::int64_t*>(tokens->bytes().data());
  std::cout << std::string(ids, ids + tokens->shape()[1]) << "\n";
} catch (const rust::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
