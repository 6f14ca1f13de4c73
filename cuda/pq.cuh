// Each subvector's nearest word, for all subspaces in one launch.
#pragma once

#include "common.cuh"

constexpr u32 kWords = 256, kWidestTile = 32, kSubvectorsOfThread = 2;

struct Nearest {
  u32 word;
  float cost;
};

/// The words lie in shared memory, and the subvectors in registers, both padded to kWidth.
template <u32 kWidth>
__device__ __forceinline__ void search_words(const float* const (&own)[kSubvectorsOfThread], const float* words,
                                             u32 width, float4* tile, Nearest (&found)[kSubvectorsOfThread]) {
  for (u32 at = threadIdx.x; at < kWords * kWidth; at += kThreads) {
    reinterpret_cast<float*>(tile)[at] = at % kWidth < width ? words[at / kWidth * width + at % kWidth] : 0.f;
  }
  float values[kSubvectorsOfThread][kWidth];
#pragma unroll
  for (u32 at = 0; at < kSubvectorsOfThread * kWidth; ++at) {
    values[at / kWidth][at % kWidth] = at % kWidth < width ? own[at / kWidth][at % kWidth] : 0.f;
  }
  __syncthreads();
#pragma unroll 2
  for (u32 word = 0; word < kWords; ++word) {
#pragma unroll
    for (u32 turn = 0; turn < kSubvectorsOfThread; ++turn) {
      float cost = 0;
#pragma unroll
      for (u32 axis = 0; axis < kWidth; axis += 4) {
        const float4 four = tile[(word * kWidth + axis) / 4];
        cost = add_to_cost(false, add_to_cost(false, cost, values[turn][axis], four.x), values[turn][axis + 1], four.y);
        cost = add_to_cost(false, add_to_cost(false, cost, values[turn][axis + 2], four.z), values[turn][axis + 3], four.w);
      }
      if (cost < found[turn].cost) found[turn] = {word, cost};
    }
  }
}

template <class T>
__device__ __forceinline__ T word_cost(const float* own, const float* word, u32 width) {
  T cost = 0;
  for (u32 axis = 0; axis < width; ++axis) cost = add_to_cost<T>(false, cost, own[axis], word[axis]);
  return cost;
}

/// A block takes one subspace of 512 rows. It writes `codes`; or for training, where that is null,
/// `labels` that count through all subspaces, and `costs`.
KERNEL encode(const float* residuals, u64 count, u32 spaces, u32 width, const float* codebook, u8* codes, u32* labels,
              double* costs) {
  __shared__ float4 tile[kWords * kWidestTile / 4];
  const u32 space = blockIdx.x % spaces;
  const u64 first_row = u64(blockIdx.x / spaces) * kThreads * kSubvectorsOfThread + threadIdx.x;
  const float *words = codebook + u64(space) * kWords * width, *own[kSubvectorsOfThread];
  Nearest found[kSubvectorsOfThread];
#pragma unroll
  for (u32 turn = 0; turn < kSubvectorsOfThread; ++turn) {
    own[turn] = residuals + (min(first_row + turn * kThreads, count - 1) * spaces + space) * width;
    found[turn] = {0, INFINITY};
  }
  if (width <= 4) {
    search_words<4>(own, words, width, tile, found);
  } else if (width <= 8) {
    search_words<8>(own, words, width, tile, found);
  } else if (width <= 16) {
    search_words<16>(own, words, width, tile, found);
  } else if (width <= kWidestTile) {
    search_words<kWidestTile>(own, words, width, tile, found);
  }
#pragma unroll
  for (u32 turn = 0; turn < kSubvectorsOfThread; ++turn) {
    const u64 row = first_row + turn * kThreads;
    if (row >= count) continue;
    u32 best = found[turn].word;
    double least = is_trusted(found[turn].cost) ? found[turn].cost : word_cost<double>(own[turn], words + best * width, width);
    // Wider subvectors, and costs that f32 cannot hold, take the slow way.
    if (!is_trusted(found[turn].cost) && least > 0) {
      least = INFINITY;
      for (u32 word = 0; word < kWords; ++word) {
        const float quick = word_cost<float>(own[turn], words + word * width, width);
        const double cost = is_trusted(quick) ? quick : word_cost<double>(own[turn], words + word * width, width);
        if (cost < least) least = cost, best = word;
      }
    }
    if (codes) {
      codes[row * spaces + space] = u8(best);
    } else {
      labels[row * spaces + space] = space * kWords + best;
      costs[row * spaces + space] = least;
    }
  }
}
