// The libtorch header, on a matrix of each kind.
#include <ATen/ops/arange.h>
#include <ATen/ops/equal.h>

#include <stook/torch.hpp>

#undef CHECK
#include "../native/check.hpp"

template <class T>
static void comes_back(at::ScalarType type) {
  const at::Tensor matrix = at::arange(12).reshape({4, 3}).to(type);
  const auto dataset = stook::Dataset::from_dlpack(stook::Tensor::view(matrix.data_ptr<T>(), {4, 3}));
  const stook::Batch batch = stook::Loader::open(dataset, stook::Options().set("batch_size", 4)).next();
  const at::Tensor own = stook::to_torch(batch.tensor("vector")), shared = stook::to_torch(batch.tensor("vector"), true);
  CHECK(own.scalar_type() == type && at::equal(own, matrix) && own.data_ptr() != matrix.data_ptr());
  CHECK((shared.data_ptr() == matrix.data_ptr()) == (type != at::kBool));
}

int main() {
  comes_back<float>(at::kFloat);
  comes_back<std::int64_t>(at::kLong);
  comes_back<std::uint8_t>(at::kByte);
  comes_back<bool>(at::kBool);
  puts("ok");
}
