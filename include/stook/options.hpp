// Options as keys and values, and the hooks that go with them.
#ifndef STOOK_OPTIONS_HPP
#define STOOK_OPTIONS_HPP

#include <cmath>
#include <cstdint>
#include <functional>
#include <locale>
#include <optional>
#include <sstream>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace stook {

/// A switch that stops every call whose options hold it. Copies share it.
class Cancel {
 public:
  Cancel() : handle_(stook_cancel_new(), stook_cancel_free) {}

  /// Safe on any thread and in a signal handler.
  void trigger() const noexcept { stook_cancel_trigger(get()); }
  /// Lets later calls run again.
  void reset() const noexcept { stook_cancel_reset(get()); }
  const stook_cancel* get() const noexcept { return handle_.get(); }

 private:
  std::shared_ptr<stook_cancel> handle_;
};

struct Progress {
  std::string_view stage, unit;
  std::uint64_t done;
  std::optional<std::uint64_t> total;
  /// Of a stage that trains.
  std::optional<double> loss;
};

/// The callbacks may run on any thread, concurrently. If one throws, the call fails with STOOK_CALLBACK.
struct Hooks {
  std::function<void(const Progress&)> on_progress{};
  std::function<void(std::string_view)> on_log{};
  std::optional<Cancel> cancel{};
};

/// For `bos` and `eos`: on or off, a token's text, or an id.
struct Token {
  Token(bool is_on) : text(is_on ? "true" : "false") {}
  Token(const char* token) : text(token) {}
  Token(std::string token) : text(std::move(token)) {}
  template <class Id, std::enable_if_t<std::is_integral_v<Id>, int> = 0>
  Token(Id id) : text(std::to_string(id)) {}

  std::string text;
};

/// Part `index` of `count`, counted from 0.
struct Task {
  std::uint32_t index, count;
};

namespace detail {

/// No exception may unwind through the library.
template <class Work>
stook_status shielded(Work&& work, stook_error** error = nullptr) noexcept {
  try {
    work();
    return STOOK_OK;
  } catch (const std::exception& thrown) {
    const auto* ours = dynamic_cast<const Error*>(&thrown);
    if (ours && ours->status() == STOOK_CANCELLED) return STOOK_CANCELLED;
    if (error) *error = stook_error_new(STOOK_CALLBACK, thrown.what());
    return STOOK_CALLBACK;
  } catch (...) {
    return STOOK_CALLBACK;
  }
}

template <class T>
void destroy(void* user_data) noexcept {
  delete static_cast<T*>(user_data);
}

template <class T>
std::string spell(const T& value) {
  if constexpr (std::is_same_v<T, Token>) {
    return value.text;
  } else if constexpr (std::is_same_v<T, Task>) {
    return std::to_string(value.index) + "/" + std::to_string(value.count);
  } else if constexpr (std::is_enum_v<T>) {
    return to_string(value);
  } else if constexpr (std::is_arithmetic_v<T>) {
    // The fewest digits that read back as the same number, whatever the locale.
    for (int digits = 15;; ++digits) {
      std::stringstream text;
      text.imbue(std::locale::classic());
      text.precision(digits);
      T read{};
      text << std::boolalpha << value;
      if ((text >> read && read == value) || digits == 17) return text.str();
    }
  } else {
    return std::string(value);
  }
}

}  // namespace detail

/// Each typed struct, such as PackOptions, converts to this.
class Options {
 public:
  Options() : handle_(stook_options_new()) {}

  explicit Options(const Hooks& hooks) : Options() {
    if (hooks.cancel) detail::call(stook_options_set_cancel, get(), hooks.cancel->get());
    if (hooks.on_progress) {
      using Callback = decltype(hooks.on_progress);
      const stook_progress_fn tell = [](void* callback, const stook_progress* at) {
        Progress progress{at->stage, at->unit, static_cast<std::uint64_t>(at->done), std::nullopt, std::nullopt};
        if (at->total >= 0) progress.total = static_cast<std::uint64_t>(at->total);
        if (!std::isnan(at->loss)) progress.loss = at->loss;
        return detail::shielded([&] { (*static_cast<Callback*>(callback))(progress); });
      };
      detail::call(stook_options_set_progress, get(), tell, new Callback(hooks.on_progress),
                   detail::destroy<Callback>);
    }
    if (hooks.on_log) {
      using Callback = decltype(hooks.on_log);
      const stook_log_fn tell = [](void* callback, const char* message) {
        return detail::shielded([&] { (*static_cast<Callback*>(callback))(message); });
      };
      detail::call(stook_options_set_log, get(), tell, new Callback(hooks.on_log),
                   detail::destroy<Callback>);
    }
  }

  /// Replaces an earlier value. A list splits at top-level commas.
  template <class T>
  Options& set(const std::string& key, const T& value) {
    detail::call(stook_options_set, get(), detail::c_str(key), detail::c_str(detail::spell(value)));
    return *this;
  }

  /// Adds one item to a list. Commas in it are kept.
  template <class T>
  Options& append(const std::string& key, const T& item) {
    detail::call(stook_options_append, get(), detail::c_str(key), detail::c_str(detail::spell(item)));
    return *this;
  }

  /// Sets the option "schema" from a struct type, with its metadata.
  Options& set_schema(const ArrowSchema* schema) {
    detail::call(stook_options_set_schema, get(), schema);
    return *this;
  }

  stook_options* get() noexcept { return handle_.get(); }
  const stook_options* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<stook_options, stook_options_free> handle_;
};

namespace detail {

template <class T>
void put(Options& options, const char* key, const std::optional<T>& value) {
  if (value) options.set(key, *value);
}

template <class T>
void put(Options& options, const char* key, const std::vector<T>& items) {
  for (const T& item : items) options.append(key, item);
}

}  // namespace detail
}  // namespace stook

#endif
