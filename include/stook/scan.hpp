// scan, take, info, tasks and mark.
#ifndef STOOK_SCAN_HPP
#define STOOK_SCAN_HPP

#include "dataset.hpp"
#include "report.hpp"

namespace stook {

/// A job's stream, with its report.
class Batches : public Stream {
 public:
  Batches(Stream stream, Report report) noexcept : Stream(std::move(stream)), report_(std::move(report)) {}

  /// Empty until the stream has ended.
  const Report& report() const noexcept { return report_; }

 private:
  Report report_;
};

namespace detail {

/// Calls a C function whose last arguments are a stream, a report and the error.
template <class Function, class... Arguments>
Batches batches(Function function, Arguments... arguments) {
  Stream stream;
  Report report(get<stook_report*>(function, arguments..., stream.get()));
  return Batches(std::move(stream), std::move(report));
}

}  // namespace detail

/// The rows in file order. With `output` they are written there, and only the report is left. Takes ScanOptions.
inline Batches scan(const Dataset& dataset, const Options& options = {}) {
  return detail::batches(stook_scan, dataset.get(), options.get());
}

/// The rows with these ids, in that order. Takes TakeOptions.
inline Batches take(const Dataset& dataset, const std::vector<std::uint64_t>& row_ids, const Options& options = {}) {
  return detail::batches(stook_take, dataset.get(), row_ids.data(), row_ids.size(), options.get());
}

/// The schema and the size. With `output`, saves the plan. Takes InfoOptions.
inline Report info(const Dataset& dataset, const Options& options = {}) {
  return Report(detail::get<stook_report*>(stook_info, dataset.get(), options.get()));
}

/// Marks a folder as unfinished while others write its parts, or with `finished` takes that back. Takes MarkOptions.
inline Report mark(const std::string& uri, const Options& options = {}) {
  return Report(detail::get<stook_report*>(stook_mark, detail::c_str(uri), options.get()));
}

struct TaskInfo {
  std::uint64_t rows, bytes;
  std::vector<std::string> files;
};

/// What each of `count` tasks reads. Takes TasksOptions.
inline std::vector<TaskInfo> tasks(const Dataset& dataset, std::uint32_t count, const Options& options = {}) {
  Stream stream;
  detail::call(stook_tasks, dataset.get(), count, options.get(), stream.get());
  const Array batch = stream.next();
  const ArrowArray &files = *batch->children[2], &paths = *files.children[0];
  const auto *rows = static_cast<const std::uint64_t*>(batch->children[0]->buffers[1]),
             *bytes = static_cast<const std::uint64_t*>(batch->children[1]->buffers[1]);
  const auto *lists = static_cast<const std::int32_t*>(files.buffers[1]),
             *ends = static_cast<const std::int32_t*>(paths.buffers[1]);
  const auto* text = static_cast<const char*>(paths.buffers[2]);
  std::vector<TaskInfo> all;
  for (std::uint32_t task = 0; task < count; ++task) {
    all.push_back({rows[task], bytes[task], {}});
    for (auto path = lists[task]; path < lists[task + 1]; ++path) {
      all.back().files.emplace_back(text + ends[path], text + ends[path + 1]);
    }
  }
  return all;
}

}  // namespace stook

#endif
