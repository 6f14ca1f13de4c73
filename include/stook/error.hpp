// Exceptions, and the template that owns every C handle.
#ifndef STOOK_ERROR_HPP
#define STOOK_ERROR_HPP

#include <memory>
#include <stdexcept>
#include <string>

#include "../stook.h"

namespace stook {

class Error : public std::runtime_error {
 public:
  Error(stook_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  /// One of the STOOK_ codes.
  stook_status status() const noexcept { return status_; }

 private:
  stook_status status_;
};

namespace detail {

template <class T, void (*Free)(T*)>
struct Deleter {
  void operator()(T* handle) const noexcept { Free(handle); }
};

template <class T, void (*Free)(T*)>
using Handle = std::unique_ptr<T, Deleter<T, Free>>;

/// Calls a C function whose last argument is the error.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  stook_error* error = nullptr;
  const stook_status status = function(arguments..., &error);
  const Handle<stook_error, stook_error_free> owner(error);
  if (status != STOOK_OK) throw Error(status, stook_error_message(error));
}

/// Calls a C function whose last arguments are the result and the error.
template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  call(function, arguments..., &result);
  return result;
}

/// C would silently cut a string at a NUL.
inline const char* c_str(const std::string& text) {
  if (text.find('\0') != std::string::npos) {
    throw Error(STOOK_INVALID_ARGUMENT, "a name or value holds a NUL: " + text);
  }
  return text.c_str();
}

}  // namespace detail
}  // namespace stook

#endif
