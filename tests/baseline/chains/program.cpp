// Written against release 0.2. It runs in a copy of `data`.
#include <stook.hpp>

#include "../../native/check.h"

int main() {
  const auto rows = stook::Dataset::open("rows.jsonl");
  stook::DecontaminateStepOptions unseen;
  unseen.against = {"quiz.jsonl"};
  unseen.min_words = 2;
  CHECK(stook::info(rows.decontaminate(unseen)).count("rows") == 298);

  stook::DedupStepOptions near;
  near.column = "lang";
  near.method = stook::Method::Minhash;
  near.unit = stook::Unit::Chars;
  near.bands = 2;
  CHECK(stook::info(rows.then("dedup", near)).count("rows") == 2);
  CHECK(stook::Model::open("rotated").rotation().shape()[0] == 4);

  stook::PackOptions packing;
  packing.tokenizer = "bytes";
  packing.output = "shuffled";
  packing.layout = stook::Layout::Parquet;
  packing.shuffle = true;
  packing.repeat = "2";
  CHECK(stook::pack(rows, packing).count("documents") == 600);

  auto loader = stook::Loader::open(rows);
  loader.close();
  try {
    loader.next();
  } catch (const stook::Error&) {
    puts("ok");
  }
}
