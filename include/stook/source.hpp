// A caller's own storage.
#ifndef STOOK_SOURCE_HPP
#define STOOK_SOURCE_HPP

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "arrow.hpp"
#include "options.hpp"

namespace stook {

/// Numbered parts of rows, for Dataset::from_source. Calls come from any thread, concurrently, and may throw.
class Source {
 public:
  virtual ~Source() = default;

  /// The columns of every part, as a struct type.
  virtual Schema schema() const = 0;
  /// The number of rows in each part.
  virtual std::vector<std::uint64_t> parts() const = 0;
  /// A part's rows in order, with at least these columns.
  virtual Stream read(std::size_t part, const std::vector<std::string>& columns) const = 0;
  /// Only these rows of a part, which are sorted and distinct. With no stream, `read` serves.
  virtual Stream take(std::size_t /*part*/, const std::vector<std::uint64_t>& /*rows*/,
                      const std::vector<std::string>& /*columns*/) const {
    return Stream();
  }
  /// Changes when the rows do, so that a job on other rows is not resumed.
  virtual std::string version() const { return ""; }
};

namespace detail {

struct Plugged {
  std::shared_ptr<const Source> source;
  std::vector<std::uint64_t> rows;

  static Plugged& of(void* user_data) noexcept { return *static_cast<Plugged*>(user_data); }
};

inline stook_source table_of(std::shared_ptr<const Source> source, const char* version) {
  if (!source) throw Error(STOOK_INVALID_ARGUMENT, "the source is null");
  stook_source table{};
  table.size = sizeof table;
  table.user_data = new Plugged{std::move(source), {}};
  table.release = destroy<Plugged>;
  table.version = version;
  table.schema = [](void* self, ArrowSchema* out, stook_error** error) {
    return shielded([&] { Plugged::of(self).source->schema().move_to(out); }, error);
  };
  table.parts = [](void* self, const std::uint64_t** rows, std::size_t* count, stook_error** error) {
    const auto work = [&] {
      const auto& kept = Plugged::of(self).rows = Plugged::of(self).source->parts();
      *rows = kept.data();
      *count = kept.size();
    };
    return shielded(work, error);
  };
  table.read = [](void* self, std::size_t part, const char* const* names, std::size_t count,
                  ArrowArrayStream* out, stook_error** error) {
    const auto work = [&] {
      Plugged::of(self).source->read(part, std::vector<std::string>(names, names + count)).move_to(out);
    };
    return shielded(work, error);
  };
  table.take = [](void* self, std::size_t part, const std::uint64_t* rows, std::size_t row_count,
                  const char* const* names, std::size_t count, ArrowArrayStream* out, stook_error** error) {
    const auto work = [&] {
      const std::vector<std::uint64_t> wanted(rows, rows + row_count);
      Plugged::of(self).source->take(part, wanted, std::vector<std::string>(names, names + count)).move_to(out);
    };
    return shielded(work, error);
  };
  return table;
}

}  // namespace detail
}  // namespace stook

#endif
