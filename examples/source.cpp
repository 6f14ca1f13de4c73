// Plugs storage of our own into stook, and reads it with a filter: source FILTER
// The storage here is made up: three parts of 1,000 rows, where row i holds n = i * i.
#include <cstdint>
#include <iostream>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <stook.hpp>

// A real program would take these Arrow structs from its own Arrow library.
namespace arrow_by_hand {

template <class T>
void mark_released(T* self) {
  self->release = nullptr;
}

stook::Schema schema() {
  struct Owner {
    ArrowSchema column{"l", "n", nullptr, 0, 0, nullptr, nullptr, mark_released, nullptr};
    ArrowSchema* columns[1] = {&column};
  };
  auto* owner = new Owner;
  const auto release = [](ArrowSchema* self) {
    delete static_cast<Owner*>(self->private_data);
    mark_released(self);
  };
  ArrowSchema rows{"+s", "", nullptr, 0, 1, owner->columns, nullptr, release, owner};
  return stook::Schema(&rows);
}

stook::Array batch(std::vector<std::int64_t> values) {
  struct Owner {
    std::vector<std::int64_t> values;
    const void* buffers[2] = {nullptr, values.data()};
    ArrowArray column{std::int64_t(values.size()), 0, 0, 2, 0, buffers, nullptr, nullptr, mark_released, nullptr};
    ArrowArray* columns[1] = {&column};
  };
  auto* owner = new Owner{std::move(values)};
  const auto release = [](ArrowArray* self) {
    delete static_cast<Owner*>(self->private_data);
    mark_released(self);
  };
  ArrowArray rows{owner->column.length, 0, 0, 1, 1, owner->buffers, owner->columns, nullptr, release, owner};
  return stook::Array(&rows);
}

stook::Stream stream(stook::Array only_batch) {
  ArrowArrayStream stream{};
  stream.private_data = new stook::Array(std::move(only_batch));
  stream.get_schema = [](ArrowArrayStream*, ArrowSchema* out) { return schema().move_to(out), 0; };
  // The second call moves a released array, which ends the stream.
  stream.get_next = [](ArrowArrayStream* self, ArrowArray* out) {
    return static_cast<stook::Array*>(self->private_data)->move_to(out), 0;
  };
  stream.get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  stream.release = [](ArrowArrayStream* self) {
    delete static_cast<stook::Array*>(self->private_data);
    mark_released(self);
  };
  return stook::Stream(&stream);
}

}  // namespace arrow_by_hand

class Squares : public stook::Source {
 public:
  static constexpr std::uint64_t kRows = 1000;

  stook::Schema schema() const override { return arrow_by_hand::schema(); }

  std::vector<std::uint64_t> parts() const override { return {kRows, kRows, kRows}; }

  stook::Stream read(std::size_t part, const std::vector<std::string>& columns) const override {
    std::vector<std::uint64_t> all(kRows);
    std::iota(all.begin(), all.end(), 0);
    return take(part, all, columns);
  }

  stook::Stream take(std::size_t part, const std::vector<std::uint64_t>& rows,
                     const std::vector<std::string>&) const override {
    std::vector<std::int64_t> values;
    for (const std::uint64_t row : rows) values.push_back((part * kRows + row) * (part * kRows + row));
    return arrow_by_hand::stream(arrow_by_hand::batch(std::move(values)));
  }
};

void print(stook::Stream& stream) {
  for (const stook::Array& batch : stream) {
    const auto* values = static_cast<const std::int64_t*>(batch->children[0]->buffers[1]);
    for (std::int64_t row = 0; row < batch->length; ++row) std::cout << values[row] << ' ';
  }
  std::cout << '\n';
}

#ifndef NO_MAIN
int main(int argc, char** argv) try {
  stook::DatasetOptions options;
  options.filter = argc > 1 ? argv[1] : "n < 30";
  const auto squares = std::make_shared<Squares>();

  auto filtered = stook::scan(stook::Dataset::from_source(squares, options));
  print(filtered);
  auto chosen = stook::take(stook::Dataset::from_source(squares), {2000, 3});
  print(chosen);
} catch (const stook::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
#endif
