// CUDA's keywords and built-ins, and cuda/intrinsics.cuh, as plain C++. The fragment layouts follow the PTX manual.
#pragma once

#include <math.h>

#include <algorithm>
#include <cstring>

#include "threads.hpp"

#define KERNEL static void
#define __device__
#define __forceinline__ inline
#define __shared__ static

using emulator::blockIdx;
using emulator::threadIdx;
using std::min;

struct alignas(16) float4 {
  float x, y, z, w;
};

namespace emulator {

inline std::vector<float4> dynamic_memory;
inline const bool has_broken_mma = std::getenv("EMULATOR_BREAK_MMA");

/// Gives every lane all lanes' values. Two sets take turns, since a lane can be one exchange ahead.
template <class T>
const T* exchange(const T& value) {
  static T values[2][kBlock];
  Barrier& barrier = warp_barriers[threadIdx.x / kLanes];
  T* own = values[barrier.passes % 2];
  own[threadIdx.x] = value;
  wait_at(barrier, kLanes);
  return own + threadIdx.x / kLanes * kLanes;
}

}  // namespace emulator

inline void __syncthreads() { emulator::wait_at(emulator::block_barrier, emulator::kBlock); }
inline void __syncwarp() { emulator::exchange(0); }

template <class T>
T __shfl_sync(unsigned, T value, unsigned lane) {
  return emulator::exchange(value)[lane];
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, threadIdx.x % emulator::kLanes ^ distance);
}

inline unsigned atomicAdd(unsigned* place, unsigned value) { return (*place += value) - value; }
inline void atomicMax(unsigned* place, unsigned value) { *place = std::max(*place, value); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline unsigned short to_half(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }
inline float from_half(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned char* dynamic_shared() { return reinterpret_cast<unsigned char*>(emulator::dynamic_memory.data()); }

/// The target is spoiled at once and filled as late as may be.
inline void copy_later(void* to, const void* from) {
  emulator::require((std::uintptr_t(to) | std::uintptr_t(from)) % 16 == 0, "cp.async is aligned");
  std::memset(to, 0xFF, 16);
  emulator::self().copies.back().push_back({to, from});
}

inline void commit_copies() { emulator::self().copies.emplace_back(); }

template <int kPending>
void await_copies() {
  for (auto& groups = emulator::self().copies; groups.size() > kPending + 1; groups.pop_front()) {
    for (const auto& copy : groups.front()) std::memcpy(copy.to, copy.from, 16);
  }
}

inline void load_matrices(unsigned (&out)[4], const void* row) {
  emulator::require(std::uintptr_t(row) % 16 == 0, "ldmatrix is aligned");
  const unsigned lane = threadIdx.x % emulator::kLanes;
  const void* const* rows = emulator::exchange(row);
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    std::memcpy(out + matrix, static_cast<const char*>(rows[8 * matrix + lane / 4]) + lane % 4 * 4, 4);
  }
}

inline void multiply(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  struct Fragments {
    float a[4][2], b[2][2];
  } own;
  for (unsigned half = 0; half < 2; ++half) {
    for (unsigned part = 0; part < 4; ++part) own.a[part][half] = from_half(a[part] >> 16 * half);
    own.b[0][half] = from_half(b0 >> 16 * half);
    own.b[1][half] = from_half(b1 >> 16 * half);
  }
  const unsigned lane = threadIdx.x % emulator::kLanes;
  const Fragments* all = emulator::exchange(own);
  for (unsigned place = 0; place < 4; ++place) {
    const unsigned row = lane / 4 + place / 2 * 8, column = lane % 4 * 2 + (place % 2 ^ emulator::has_broken_mma);
#pragma GCC unroll 16
    for (unsigned k = 0; k < 16; ++k) {
      sums[place] += all[row % 8 * 4 + k % 8 / 2].a[row / 8 + k / 8 * 2][k % 2] * all[column * 4 + k % 8 / 2].b[k / 8][k % 2];
    }
  }
}
