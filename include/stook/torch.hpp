// Batches as libtorch tensors. stook.hpp does not include this.
#ifndef STOOK_TORCH_HPP
#define STOOK_TORCH_HPP

#include <ATen/ops/from_blob.h>

#include "tensor.hpp"

namespace stook {

/// Takes the memory over. What is flagged read-only is copied, unless you promise not to write to it.
inline at::Tensor to_torch(Tensor tensor, bool is_only_read = false) {
  const auto own = detail::layout_of(tensor.get());
  // By DLPack's code, and then by width.
  const at::ScalarType types[3][4] = {{at::kChar, at::kShort, at::kInt, at::kLong},
                                      {at::kByte, at::kUInt16, at::kUInt32, at::kUInt64},
                                      {at::kBool, at::kHalf, at::kFloat, at::kDouble}};
  const at::ScalarType type = own.code > 2 ? at::kBool : types[own.code][(own.bits > 8) + (own.bits > 16) + (own.bits > 32)];
  const auto owner = std::make_shared<Tensor>(std::move(tensor));
  const at::Tensor view = at::from_blob(const_cast<void*>(owner->bytes()), owner->shape(), [owner](void*) {}, at::TensorOptions(type));
  return (own.flags & 1) && !is_only_read ? view.clone() : view;
}

}  // namespace stook

#endif
