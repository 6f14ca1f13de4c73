// Packs text and learns which byte follows which, with a thread for each rank.
//
//   bigram TEXT FOLDER RANKS STEPS
//
// Kill it and run it again, with any number of ranks: it goes on from its checkpoint in FOLDER, and
// sees the same global batches. Each step prints its number, a checksum of its rows, and the loss.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <stook.hpp>

constexpr int kVocabulary = 257, kSeqLen = 65, kGlobalBatch = 24, kCheckpointEvery = 5;
constexpr double kRate = 20;
using Matrix = std::vector<double>;

/// What one rank saw in a step. Sums of these do not depend on how the rows were shared out.
struct Counts {
  Matrix pairs = Matrix(kVocabulary * kVocabulary);
  std::uint64_t checksum = 0;
};

static Counts count_next_batch(stook::Loader& loader) {
  stook::Batch batch = loader.next();
  if (!batch) batch = loader.next();  // The next epoch.
  const stook::Tensor tokens = batch.tensor("tokens"), row_ids = batch.tensor("_rowid");
  Counts counts;
  for (std::uint64_t row = 0; row < batch.rows(); ++row) {
    const std::int64_t *ids = tokens.data<std::int64_t>() + row * kSeqLen, id = row_ids.data<std::int64_t>()[row];
    for (int i = 0; i + 1 < kSeqLen; ++i) counts.pairs[ids[i] * kVocabulary + ids[i + 1]] += 1;
    counts.checksum += id * id;
  }
  return counts;
}

/// One step of gradient descent on a softmax for each byte. Returns the loss before it.
static double learn(Matrix& logits, const Matrix& pairs) {
  const double total = kGlobalBatch * (kSeqLen - 1);
  double loss = 0;
  for (int row = 0; row < kVocabulary * kVocabulary; row += kVocabulary) {
    double seen = 0, sum = 0;
    for (int i = row; i < row + kVocabulary; ++i) seen += pairs[i], sum += std::exp(logits[i]);
    for (int i = row; i < row + kVocabulary; ++i) {
      const double likelihood = std::exp(logits[i]) / sum;
      loss -= pairs[i] * std::log(likelihood) / total;
      logits[i] += kRate * (pairs[i] - seen * likelihood) / total;
    }
  }
  return loss;
}

static void train(const std::string& text, const std::string& folder, int ranks, int steps) {
  stook::PackOptions packing;
  packing.tokenizer = "bytes";
  packing.output = folder + "/shards";
  packing.resume = true;
  stook::pack(stook::Dataset::open(text), packing);

  int step = 0;
  Matrix logits(kVocabulary * kVocabulary);
  const auto weights = reinterpret_cast<char*>(logits.data());
  const auto weight_bytes = static_cast<std::streamsize>(logits.size() * sizeof(double));
  std::string state;
  if (std::ifstream saved{folder + "/checkpoint", std::ios::binary}) {
    std::getline(saved.read(weights, weight_bytes) >> step, state, '\0');
  }

  stook::DatasetOptions with_ids;
  with_ids.with_row_id = true;
  const auto shards = stook::Dataset::open(folder + "/shards", with_ids);
  std::vector<stook::Loader> loaders;
  for (int rank = 0; rank < ranks; ++rank) {
    stook::LoadOptions options;
    options.rank = rank;
    options.world_size = ranks;
    options.batch_size = kGlobalBatch / ranks;
    options.seq_len = kSeqLen;
    options.shuffle = true;
    options.tail = stook::Tail::Drop;
    loaders.push_back(stook::Loader::open(shards, options));
    if (!state.empty()) loaders.back().restore(state);
  }

  while (step < steps) {
    std::vector<std::future<Counts>> work;
    for (auto& loader : loaders) work.push_back(std::async(std::launch::async, count_next_batch, std::ref(loader)));
    Counts all;  // The all-reduce.
    for (auto& rank : work) {
      const Counts own = rank.get();
      for (std::size_t i = 0; i < own.pairs.size(); ++i) all.pairs[i] += own.pairs[i];
      all.checksum += own.checksum;
    }
    std::cout << step << ' ' << all.checksum << ' ' << learn(logits, all.pairs) << std::endl;
    if (++step % kCheckpointEvery == 0) {
      // Every rank has the same state, so one saves it.
      std::ofstream(folder + "/new", std::ios::binary).write(weights, weight_bytes) << step << '\n' << loaders[0].state();
      std::filesystem::rename(folder + "/new", folder + "/checkpoint");
    }
  }
}

int main(int argc, char** argv) {
  const int ranks = argc == 5 ? std::atoi(argv[3]) : 0;
  if (ranks < 1 || kGlobalBatch % ranks != 0) {
    std::cerr << "usage: bigram TEXT FOLDER RANKS STEPS, where RANKS divides " << kGlobalBatch << '\n';
    return 2;
  }
  try {
    train(argv[1], argv[2], ranks, std::atoi(argv[4]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
