// What a program derives from to get the callbacks of the cxx bridge. The C ABI does not use it.
// Each may be called from any thread, and from several at once. A std::exception from one fails the job.
#ifndef STOOK_BRIDGE_HPP
#define STOOK_BRIDGE_HPP

#include <string>

#include "arrow.h"

namespace stook::bridge {

struct Progress;

class Observer {
 public:
  virtual ~Observer() = default;
  virtual void progress(const Progress&) const {}
  virtual void warning(const std::string&) const {}
};

class Transform {
 public:
  virtual ~Transform() = default;
  /// Makes a batch of another: both are struct arrays. It may move `batch` and `schema`; what it leaves of them
  /// is released for it, as are `out` and `out_schema`.
  virtual void apply(ArrowArray* batch, ArrowSchema* schema, ArrowArray* out, ArrowSchema* out_schema) const = 0;
};

}  // namespace stook::bridge

#endif
