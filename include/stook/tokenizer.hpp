// Text to ids, and back.
#ifndef STOOK_TOKENIZER_HPP
#define STOOK_TOKENIZER_HPP

#include "arrow.hpp"
#include "options.hpp"

namespace stook {

class Tokenizer {
 public:
  /// Takes ownership.
  explicit Tokenizer(stook_tokenizer* handle) noexcept : handle_(handle) {}

  /// Takes TokenizerOptions.
  static Tokenizer open(const std::string& uri, const Options& options = {}) {
    return Tokenizer(
        detail::get<stook_tokenizer*>(stook_tokenizer_open, detail::c_str(uri), options.get()));
  }

  std::uint32_t vocab_size() const noexcept { return stook_tokenizer_vocab_size(get()); }

  std::uint32_t token_id(const std::string& token) const {
    return detail::get<std::uint32_t>(stook_tokenizer_token_id, get(), detail::c_str(token));
  }

  /// Strings to a large list of uint32. Takes EncodeOptions.
  Column encode(Array texts, const ArrowSchema& schema, const Options& options = {}) const {
    Column ids;
    detail::call(stook_tokenizer_encode, get(), texts.get(), &schema, options.get(),
                 ids.array.get(), ids.schema.get());
    return ids;
  }

  /// Lists of ids to large strings.
  Column decode(Array ids, const ArrowSchema& schema) const {
    Column texts;
    detail::call(stook_tokenizer_decode, get(), ids.get(), &schema, texts.array.get(),
                 texts.schema.get());
    return texts;
  }

  std::vector<std::uint32_t> encode(std::string_view text, const Options& options = {}) const {
    const std::int64_t offsets[] = {0, static_cast<std::int64_t>(text.size())};
    const void* buffers[] = {nullptr, offsets, text.data()};
    ArrowArray array = borrowed(1, 3, buffers);
    const Column ids = encode(Array(&array), type("U"), options);
    const ArrowArray& items = *ids.array->children[0];
    const auto* first = static_cast<const std::uint32_t*>(items.buffers[1]);
    return {first, first + items.length};
  }

  std::string decode(const std::vector<std::uint32_t>& ids) const {
    const std::int64_t offsets[] = {0, static_cast<std::int64_t>(ids.size())};
    const void *item_buffers[] = {nullptr, ids.data()}, *list_buffers[] = {nullptr, offsets};
    ArrowArray items = borrowed(offsets[1], 2, item_buffers), *children = &items;
    ArrowArray list = borrowed(1, 2, list_buffers);
    ArrowSchema item_type = type("I"), *child_types = &item_type, list_type = type("+L");
    list.n_children = list_type.n_children = 1;
    list.children = &children;
    list_type.children = &child_types;
    const Column text = decode(Array(&list), list_type);
    const auto len = static_cast<const std::int64_t*>(text.array->buffers[1])[1];
    return {static_cast<const char*>(text.array->buffers[2]), static_cast<std::size_t>(len)};
  }

  const stook_tokenizer* get() const noexcept { return handle_.get(); }

 private:
  /// Encoding and decoding release their input before they return, so it may lie on the stack.
  static ArrowArray borrowed(std::int64_t length, std::int64_t count, const void** buffers) {
    const auto release = [](ArrowArray* array) { array->release = nullptr; };
    return {length, 0, 0, count, 0, buffers, nullptr, nullptr, release, nullptr};
  }

  static ArrowSchema type(const char* format) {
    const auto release = [](ArrowSchema* schema) { schema->release = nullptr; };
    return {format, "", nullptr, 0, 0, nullptr, nullptr, release, nullptr};
  }

  detail::Handle<stook_tokenizer, stook_tokenizer_free> handle_;
};

}  // namespace stook

#endif
