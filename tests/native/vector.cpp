// The C++ API of cluster, assign, index and dedup. The argument is a folder.
#include <unistd.h>

#include <stook.hpp>

#include "check.hpp"

int main(int argc, char** argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  std::vector<float> numbers;
  for (int row = 0; row < 400; ++row) numbers.insert(numbers.end(), {row % 2 * 1000.f, row * 1.f});
  DLManagedTensorVersioned* view = nullptr;
  CHECK(stook_matrix_view(numbers.data(), "float", 400, 2, nullptr, nullptr, &view, nullptr) && !view);
  CHECK(!stook_matrix_view(numbers.data(), "float32", 400, 2, nullptr, nullptr, &view, nullptr));
  const auto dataset = stook::Dataset::from_dlpack(stook::Tensor(view));

  const float start[] = {0, 0, 900, 0};
  stook::ClusterOptions options;
  options.subvectors = 2;
  std::optional<double> loss;
  options.hooks.on_progress = [&](const stook::Progress& at) { loss = at.stage == "cluster" ? at.loss : loss; };
  const auto [model, report] = stook::cluster(dataset, stook::Model::create(start, 2, 2), options);
  const stook::Tensor centroids = model.centroids();
  CHECK(loss > 0.0 && report.count("rows") == 400 && model.metric() == "l2");
  CHECK(centroids.data<float>()[1] == 199 && centroids.data<float>()[2] == 1000);
  model.save("model");
  CHECK((stook::Model::open("model").codebook().shape() == std::vector<std::int64_t>{2, 256, 1}));

  for (const stook::Array& batch : stook::assign(dataset, model)) {
    CHECK(batch->length == 400 && static_cast<const std::uint32_t*>(batch->children[1]->buffers[1])[399] == 1);
  }
  stook::IndexOptions indexing;
  indexing.output = "index.faiss";
  CHECK(stook::index(stook::Dataset::from_arrow(stook::assign(dataset, model)), model, indexing).count("rows") == 400);

  const float twice[] = {1, 0, 0, 1, 2, 0};
  stook::DedupOptions strict;
  strict.threshold = 0.99;
  for (const stook::Array& kept : stook::dedup(stook::Dataset::from_dlpack(stook::Tensor::view(twice, {3, 2})), strict)) {
    CHECK(kept->length == 2);
  }

  const std::uint64_t ids[] = {7, 9};
  const stook::Column batch = stook::to_arrow(stook::Tensor::view(start, {2, 2}), ids);
  CHECK(static_cast<const std::uint64_t*>(batch.array->children[0]->buffers[1])[1] == 9);
  CHECK(batch.array->children[1]->children[0]->buffers[1] == start);
  puts("ok");
}
