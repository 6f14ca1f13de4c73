// Anything with rows.
#ifndef STOOK_DATASET_HPP
#define STOOK_DATASET_HPP

#include <initializer_list>

#include "arrow.hpp"
#include "options.hpp"

namespace stook {

class Dataset {
 public:
  /// Takes ownership.
  explicit Dataset(stook_dataset* handle) noexcept : handle_(handle) {}

  /// Opens files, folders and globs. Takes DatasetOptions.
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
