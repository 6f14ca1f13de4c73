// Written against release 0.1. It runs in a copy of `data`.
#include <stook.hpp>

#include "../native/check.hpp"

int main() {
  stook::DatasetOptions opening;
  opening.filter = "id < 40";
  const auto dataset = stook::Dataset::open("rows.jsonl", opening);
  CHECK(stook::info(dataset).count("rows") == 40);

  stook::PackOptions packing;
  packing.tokenizer = "bytes";
  packing.output = "packed";
  CHECK(stook::pack(dataset, packing).count("documents") == 40);

  stook::LoadOptions loading;
  loading.seq_len = 4;
  loading.batch_size = 2;
  auto loader = stook::Loader::open(stook::Dataset::open("packed"), loading);
  for (const stook::Batch& batch : loader) CHECK(batch.tensor("tokens").shape()[1] == 4);
  loader.restore(loader.state());

  stook::ClusterOptions training;
  training.clusters = 2;
  const auto [model, report] = stook::cluster(dataset, training);
  std::int64_t rows = 0;
  for (const stook::Array& batch : stook::assign(dataset, model)) rows += batch->length;
  CHECK(rows == 40 && report.count("rows") == 40);
  try {
    stook::Dataset::open("missing");
  } catch (const stook::Error& error) {
    CHECK(error.status() == STOOK_NOT_FOUND);
    puts("ok");
  }
}
