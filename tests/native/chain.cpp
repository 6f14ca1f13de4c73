// A chain of steps from C++. It packs into `cpp` in the folder that holds in.parquet.
#include <stook.hpp>

#include "check.hpp"

int main(int, char** arguments) {
  const std::string folder = arguments[1];
  stook::SampleStepOptions sampling;
  sampling.ratios = {0.5};
  stook::PackOptions packing;
  packing.tokenizer = "bytes";
  packing.output = folder + "/cpp";
  const stook::Dataset half = stook::Dataset::open(folder + "/in.parquet").dedup().sample(sampling);
  CHECK(stook::pack(half, packing).json().find("\"not sampled\"") != std::string::npos);
  std::puts("ok");
}
