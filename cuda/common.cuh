// What the kernels share. src/vector/cuda mirrors the sizes and the structs.
#pragma once

#include <math.h>

#include "intrinsics.cuh"

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 kThreads = 256, kWarp = 32, kAllLanes = 0xFFFFFFFFu, kNone = 0xFFFFFFFFu;
/// Both searches take so many centroids at a time, and deal them out to so many groups.
constexpr u32 kTileColumns = 256, kGroups = 16, kGroupColumns = kTileColumns / kGroups;
/// The f16 copies are padded with zeros to a multiple of this.
constexpr u32 kDepth = 32;

/// A centred vector is `norm` times its f16 copy, but for a relative `error`.
struct Terms {
  /// Its own part of a cost. Minus infinity for one so large that no bound holds.
  float base;
  float norm, error;
  u32 is_valid;
};

/// What a search found for one row in one group: the two least lower bounds, and whose the first is.
struct Candidate {
  float first, second;
  u32 label;
};

/// The centroid at a place of a group, in the order in which a thread of `mma` holds its sums.
__device__ __forceinline__ u32 column_of(u32 group, u32 place) {
  return place / kGroupColumns * kTileColumns + group / 4 * 64 + place % kGroupColumns / 2 * 8 + group % 4 * 2 + place % 2;
}

__device__ __forceinline__ void consider(Candidate& candidate, float bound, u32 label) {
  candidate.label = bound < candidate.first ? label : candidate.label;
  candidate.second = fminf(candidate.second, fmaxf(bound, candidate.first));
  candidate.first = fminf(bound, candidate.first);
}

__device__ __forceinline__ u64 thread_number() { return u64(blockIdx.x) * kThreads + threadIdx.x; }

/// Every lane gets the same bits.
template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  for (u32 distance = kWarp / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

/// An f32 sum outside this may have overflowed or lost its terms.
__device__ __forceinline__ bool is_trusted(float sum) { return fabsf(sum) >= 1e-30f && fabsf(sum) < 3e38f; }

/// Adds one dimension to a squared distance, or to a negated product.
template <class T>
__device__ __forceinline__ T add_to_cost(bool is_dot, T sum, T a, T b) {
  return is_dot ? fma(-a, b, sum) : fma(a - b, a - b, sum);
}
