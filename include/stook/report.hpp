// What a job did.
#ifndef STOOK_REPORT_HPP
#define STOOK_REPORT_HPP

#include <cstdint>

#include "error.hpp"

namespace stook {

class Report {
 public:
  /// Takes ownership.
  explicit Report(stook_report* handle) noexcept : handle_(handle) {}

  std::uint64_t count(const std::string& key) const {
    return detail::get<std::uint64_t>(stook_report_count, get(), detail::c_str(key));
  }
  double number(const std::string& key) const {
    return detail::get<double>(stook_report_number, get(), detail::c_str(key));
  }
  std::string text(const std::string& key) const {
    return detail::get<const char*>(stook_report_text, get(), detail::c_str(key));
  }
  std::string json() const { return stook_report_json(get()); }
  const stook_report* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<stook_report, stook_report_free> handle_;
};

}  // namespace stook

#endif
