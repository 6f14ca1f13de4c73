// Written against the first release with steps.
#include <cstdio>
#include <stook.hpp>

int main() {
  stook::SelectStepOptions first;
  first.filter = "id < 40";
  stook::DedupStepOptions unique;
  unique.column = "text";
  stook::SampleStepOptions half;
  half.ratios = {0.5};
  stook::AssignStepOptions assigning;
  assigning.model = "model";
  const auto rows = stook::Dataset::open("rows.jsonl").select(first).dedup(unique).sample(half).assign(assigning);
  if (stook::info(rows).json().find("\"not sampled\"") == std::string::npos) return 1;
  std::puts("ok");
}
