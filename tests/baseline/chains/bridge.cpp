// Written against the cxx bridge of release 0.2. It runs in a copy of `data`.
#include "../../native/check.h"
#include "rust/cxx.h"
#include "stook_bridge.h"

namespace bridge = stook::bridge;

int main() {
  const auto rows = bridge::open({"rows.jsonl"}, *bridge::options());
  const auto first = rows->then("select", bridge::options()->set("filter", "id < 40"));
  CHECK(bridge::stats(*first, *bridge::options())->count("rows") == 40);
  auto loader = bridge::load(*first, bridge::options()->set("batch_size", "4"));
  loader->restore(loader->state_after(3));
  CHECK(loader->steps() == 7);
  puts("ok");
}
