// Owners of Arrow's C structs, and range-for over a stream.
#ifndef STOOK_ARROW_HPP
#define STOOK_ARROW_HPP

#include <cerrno>
#include <cstddef>
#include <iterator>
#include <utility>

#include "error.hpp"

namespace stook {

/// Releases an ArrowSchema, ArrowArray or ArrowArrayStream.
template <class T>
class Owned {
 public:
  Owned() noexcept = default;
  /// Moves the struct, and marks `source` as released.
  explicit Owned(T* source) noexcept : value_(*source) { source->release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(other.get()) {}
  Owned& operator=(Owned other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Owned() {
    if (value_.release) value_.release(&value_);
  }

  /// Moves the struct to `target`, which then has to release it.
  void move_to(T* target) noexcept {
    *target = value_;
    value_.release = nullptr;
  }

  explicit operator bool() const noexcept { return value_.release != nullptr; }
  T* get() noexcept { return &value_; }
  const T* get() const noexcept { return &value_; }
  T* operator->() noexcept { return &value_; }
  const T* operator->() const noexcept { return &value_; }

 private:
  T value_{};
};

using Schema = Owned<ArrowSchema>;
using Array = Owned<ArrowArray>;

/// An array with its type.
struct Column {
  Array array;
  Schema schema;
};

namespace detail {

/// Walks over what `next()` gives, until that is false.
template <class Owner, class Item>
class Cursor {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = Item;
  using difference_type = std::ptrdiff_t;
  using pointer = Item*;
  using reference = Item&;

  explicit Cursor(Owner* owner = nullptr) noexcept : owner_(owner) {}
  Item& operator*() const noexcept { return owner_->current_; }
  Cursor& operator++() {
    owner_->current_ = owner_->next();
    if (!owner_->current_) owner_ = nullptr;
    return *this;
  }
  bool operator==(const Cursor& other) const noexcept { return owner_ == other.owner_; }
  bool operator!=(const Cursor& other) const noexcept { return owner_ != other.owner_; }

 private:
  Owner* owner_;
};

}  // namespace detail

/// Batches, for one thread at a time: `for (stook::Array& batch : stream)`.
class Stream : public Owned<ArrowArrayStream> {
 public:
  using Owned::Owned;

  Schema schema() {
    Schema schema;
    check(live().get_schema(get(), schema.get()));
    return schema;
  }

  /// False at the end.
  Array next() {
    Array batch;
    check(live().get_next(get(), batch.get()));
    return batch;
  }

  using iterator = detail::Cursor<Stream, Array>;
  iterator begin() { return ++iterator(this); }
  iterator end() noexcept { return iterator(); }

 private:
  friend iterator;

  ArrowArrayStream& live() {
    if (!*this) throw Error(STOOK_INVALID_ARGUMENT, "the stream is already released");
    return *get();
  }

  void check(int code) {
    if (code == 0) return;
    const char* message = get()->get_last_error(get());
    throw Error(status_of(code), message ? message : "the stream failed");
  }

  /// Arrow's streams fail with errno values.
  static stook_status status_of(int code) noexcept {
    switch (code) {
      case EINVAL: return STOOK_INVALID_ARGUMENT;
      case ENOENT: return STOOK_NOT_FOUND;
      case EACCES: return STOOK_PERMISSION_DENIED;
      case EEXIST: return STOOK_ALREADY_EXISTS;
      case EBADMSG: return STOOK_INVALID_DATA;
      case ENETDOWN: return STOOK_NETWORK;
      case ENOSYS: return STOOK_UNSUPPORTED;
      case ECANCELED: return STOOK_CANCELLED;
      case ECONNABORTED: return STOOK_CALLBACK;
      case ENOTRECOVERABLE: return STOOK_INTERNAL;
      default: return STOOK_IO;
    }
  }

  Array current_;
};

}  // namespace stook

#endif
