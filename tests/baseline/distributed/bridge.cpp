// Written against the cxx bridge of release 0.2: its callbacks, and cancel. bridge ROWS DAMAGED
#include <atomic>
#include <cmath>
#include <cstdio>
#include <functional>
#include <stdexcept>

#include "../../native/check.h"
#include "rust/cxx.h"
#include "stook_bridge.h"

namespace bridge = stook::bridge;

struct Watcher : bridge::Observer {
  std::function<void(const bridge::Progress&)> on_progress = [](const bridge::Progress&) {};
  mutable std::atomic<int> warnings{0};
  void progress(const bridge::Progress& at) const override { on_progress(at); }
  void warning(const std::string& message) const override { warnings += message.find("line 2") != std::string::npos; }
};

struct AllButFirst : bridge::Transform {
  void apply(ArrowArray* batch, ArrowSchema* schema, ArrowArray* out, ArrowSchema* out_schema) const override {
    *out = *batch;
    *out_schema = *schema;
    batch->release = nullptr;
    schema->release = nullptr;
    if (out->length == 0) return;
    ++out->offset;
    --out->length;
  }
};

struct Throws : bridge::Transform {
  void apply(ArrowArray*, ArrowSchema*, ArrowArray*, ArrowSchema*) const override { throw std::runtime_error("no way"); }
};

struct Forgets : bridge::Transform {
  void apply(ArrowArray*, ArrowSchema*, ArrowArray*, ArrowSchema*) const override {}
};

static bool fails_with(const char* words, const std::function<void()>& call) try {
  call();
  return false;
} catch (const rust::Error& error) {
  return std::string(error.what()).find(words) != std::string::npos;
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  const auto plain = bridge::options();
  const auto rows = bridge::open({argv[1]}, *plain);
  const auto watcher = std::make_shared<Watcher>();
  auto options = bridge::options();
  options->set("tokenizer", "bytes").set("output", "out").set("overwrite", "true").observe(watcher);

  std::atomic<int> ends{0};
  watcher->on_progress = [&](const bridge::Progress& at) {
    ends += at.stage == "pack" && at.unit == "bytes" && at.total == std::int64_t(at.done) && std::isnan(at.loss);
  };
  CHECK(bridge::pack(*rows, *options)->count("documents") == 3 && ends > 0);

  const auto fewer = rows->transform(std::make_shared<AllButFirst>(), nullptr);
  const auto report = bridge::pack(*fewer, *options);
  CHECK(report->count("documents") == 2 && report->count("tokens") == 20);
  CHECK(fails_with("no way", [&] { rows->transform(std::make_shared<Throws>(), nullptr); }));
  CHECK(fails_with("transform callback", [&] { rows->transform(std::make_shared<Forgets>(), nullptr); }));
  CHECK(fails_with("null", [&] { rows->transform(nullptr, nullptr); }));

  bridge::pack(*bridge::open({argv[2]}, bridge::options()->set("on_error", "skip")), *options);
  CHECK(watcher->warnings == 1);

  watcher->on_progress = [](const bridge::Progress&) { throw std::runtime_error("enough"); };
  CHECK(fails_with("enough", [&] { bridge::pack(*rows, *options); }));
  watcher->on_progress = [&](const bridge::Progress&) { options->cancel(); };
  CHECK(fails_with("cancelled", [&] { bridge::pack(*rows, *options); }));

  bridge::mark("marked", *plain);
  CHECK(fails_with("marked already", [&] { bridge::mark("marked", *plain); }));
  std::puts("ok");
}
