// The C++ API of scan, take, info, sample, transforms and sources. The argument is a folder with in.parquet.
#include <unistd.h>

#include <cstring>
#include <stook.hpp>

#include "check.hpp"

#define NO_MAIN
#include "../../examples/source.cpp"

static std::vector<std::int64_t> values_of(stook::Stream& stream) {
  std::vector<std::int64_t> all;
  for (const stook::Array& batch : stream) {
    const auto* values = static_cast<const std::int64_t*>(batch->children[0]->buffers[1]);
    all.insert(all.end(), values, values + batch->length);
  }
  return all;
}

template <class Work>
static bool throws(const char* part_of_message, Work&& work) {
  try {
    work();
  } catch (const stook::Error& error) {
    return error.status() == STOOK_CALLBACK && std::strstr(error.what(), part_of_message);
  }
  return false;
}

static void files() {
  const auto dataset = stook::Dataset::open("in.parquet");
  CHECK(stook::info(dataset).count("rows") == 3000);
  const auto tasks = stook::tasks(dataset, 50);
  CHECK(std::accumulate(tasks.begin(), tasks.end(), 0, [](int sum, auto& task) { return sum + task.rows; }) == 3000);
  for (const auto& task : tasks) CHECK(task.files == std::vector<std::string>(task.rows > 0, "in.parquet"));

  stook::ScanOptions options;
  options.batch_size = 7;
  // The batch outlives its stream, which is dropped in mid-read, and its dataset.
  const stook::Array first = stook::scan(stook::Dataset::open("in.parquet"), options).next();
  CHECK(first->length == 7 && std::memcmp(first->children[0]->buffers[2], "0:", 2) == 0);
  options.output = "copy.csv";
  CHECK(stook::scan(dataset, options).report().count("rows") == 3000);
  CHECK(stook_scan(dataset.get(), nullptr, nullptr, nullptr, nullptr) == STOOK_INVALID_ARGUMENT);

  stook::SampleOptions sample;
  sample.ratios = {0.1, 0.29};
  sample.by = stook::By::Rows;
  CHECK(stook::sample(dataset, sample).count("rows") == 870 && access("in_0.29_subsample.jsonl", R_OK) == 0);

  options = {};
  options.hooks.cancel.emplace();
  auto stream = stook::scan(dataset, options);
  options.hooks.cancel->trigger();
  CHECK(status_of([&] { stream.next(); }) == STOOK_CANCELLED);
}

struct WithoutTake : Squares {
  stook::Stream read(std::size_t part, const std::vector<std::string>& columns) const override {
    if (part == broken_part) throw std::runtime_error("the disk is on fire");
    std::vector<std::uint64_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    return Squares::take(part, all, columns);
  }
  stook::Stream take(std::size_t, const std::vector<std::uint64_t>&, const std::vector<std::string>&) const override {
    return {};
  }
  std::size_t broken_part = 9, rows = kRows;
};

static void sources() {
  const auto source = std::make_shared<WithoutTake>();
  {
    const auto dataset = stook::Dataset::from_source(source, stook::Options().set("on_error", "skip"));
    auto taken = stook::take(dataset, {2000, 3, 3});
    CHECK(values_of(taken) == (std::vector<std::int64_t>{4000000, 9, 9}));
    auto last = stook::scan(dataset, stook::Options().set("task", "2/3"));
    CHECK(values_of(last).front() == 4000000 && last.report().count("rows") == 1000);

    const auto read_all = [&] {
      auto stream = stook::scan(dataset);
      values_of(stream);
    };
    source->broken_part = 1;
    CHECK(throws("the disk is on fire", read_all));
    source->rows = 999;
    CHECK(throws("should give 1000 rows, but gave 999", read_all));
  }
  CHECK(source.use_count() == 1);

  stook_source too_small{};
  stook_dataset* dataset = nullptr;
  CHECK(stook_dataset_from_source(&too_small, nullptr, &dataset, nullptr) == STOOK_INVALID_ARGUMENT && !dataset);
}

static void transforms() {
  const auto dataset = stook::Dataset::from_source(std::make_shared<Squares>());
  const auto count_rows = [](stook::Array batch, const ArrowSchema& schema) {
    CHECK(std::strcmp(schema.children[0]->name, "n") == 0);
    return stook::Column{arrow_by_hand::batch({batch->length}), arrow_by_hand::schema()};
  };
  auto counts = stook::scan(dataset.transform(count_rows));
  CHECK(values_of(counts) == std::vector<std::int64_t>(3, 1000));

  const auto fail = [](stook::Array, const ArrowSchema&) -> stook::Column { throw std::logic_error("no luck"); };
  CHECK(throws("no luck", [&] { dataset.transform(fail); }));
  const auto failing = dataset.transform(fail, arrow_by_hand::schema().get());
  CHECK(throws("no luck", [&] { stook::scan(failing).next(); }));
  CHECK(throws("released", [&] { dataset.transform([](stook::Array, const ArrowSchema&) { return stook::Column{}; }); }));
}

int main(int, char** argv) {
  CHECK(chdir(argv[1]) == 0);
  files();
  sources();
  transforms();
  std::puts("ok");
}
