// Anything with rows.
#ifndef STOOK_DATASET_HPP
#define STOOK_DATASET_HPP

#include <functional>
#include <initializer_list>
#include <memory>

#include "arrow.hpp"
#include "options.hpp"
#include "source.hpp"
#include "steps.hpp"
#include "tensor.hpp"

namespace stook {

class Dataset : public detail::Steps<Dataset> {
 public:
  /// Takes ownership.
  explicit Dataset(stook_dataset* handle) noexcept : handle_(handle) {}

  /// Opens files, folders, globs and URLs, or one plan. Takes DatasetOptions.
  static Dataset open(const std::vector<std::string>& uris, const Options& options = {}) {
    std::vector<const char*> texts;
    for (const std::string& uri : uris) texts.push_back(detail::c_str(uri));
    return Dataset(
        detail::get<stook_dataset*>(stook_dataset_open, texts.data(), texts.size(), options.get()));
  }
  static Dataset open(std::initializer_list<std::string> uris, const Options& options = {}) {
    return open(std::vector<std::string>(uris), options);
  }
  static Dataset open(const std::string& uri, const Options& options = {}) {
    return open(std::vector<std::string>{uri}, options);
  }

  /// One job can read it, once.
  static Dataset from_arrow(Stream stream, const Options& options = {}) {
    return Dataset(detail::get<stook_dataset*>(stook_dataset_from_arrow, stream.get(), options.get()));
  }

  /// Reads the stream to its end and keeps its batches, for any number of jobs.
  static Dataset from_batches(Stream stream, const Options& options = {}) {
    return Dataset(detail::get<stook_dataset*>(stook_dataset_from_batches, stream.get(), options.get()));
  }

  /// Without a copy. The first axis is the rows; the column is "value" if it is the only one, else "vector".
  static Dataset from_dlpack(Tensor tensor, const Options& options = {}) {
    return Dataset(detail::get<stook_dataset*>(stook_dataset_from_dlpack, tensor.release(), options.get()));
  }

  static Dataset from_source(std::shared_ptr<const Source> source, const Options& options = {}) {
    const std::string version = source ? source->version() : "";
    const stook_source table = detail::table_of(std::move(source), detail::c_str(version));
    return Dataset(detail::get<stook_dataset*>(stook_dataset_from_source, &table, options.get()));
  }

  /// This dataset, and then the step of this name. Each step is a method too: dataset.dedup().sample(options).
  Dataset then(const std::string& step, const Options& options = {}) const {
    return Dataset(detail::get<stook_dataset*>(stook_dataset_then, get(), detail::c_str(step), options.get()));
  }

  /// Takes a batch as a struct array with its type, and gives one. It runs on any thread, concurrently.
  using Transform = std::function<Column(Array batch, const ArrowSchema& schema)>;

  /// This dataset with `function` applied to each batch. Without `schema`, it is called on an empty one.
  Dataset transform(Transform function, const ArrowSchema* schema = nullptr) const {
    const stook_transform_fn apply = [](void* function, ArrowArray* batch, const ArrowSchema* type,
                                        ArrowArray* out, ArrowSchema* out_type, stook_error** error) {
      const auto work = [&] {
        Column result = (*static_cast<Transform*>(function))(Array(batch), *type);
        result.array.move_to(out);
        result.schema.move_to(out_type);
      };
      return detail::shielded(work, error);
    };
    return Dataset(detail::get<stook_dataset*>(stook_dataset_transform, get(), apply,
                                               new Transform(std::move(function)),
                                               detail::destroy<Transform>, schema));
  }

  Schema schema() const {
    Schema schema;
    detail::call(stook_dataset_schema, get(), schema.get());
    return schema;
  }

  const stook_dataset* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<stook_dataset, stook_dataset_free> handle_;
};

}  // namespace stook

#endif
