// The search on tensor cores, for sm_80 and later. The products are never stored.
#include "common.cuh"

constexpr u32 kTileRows = 128, kStages = 4, kRowBytes = 2 * kDepth;
constexpr u32 kStageBytes = (kTileRows + kTileColumns) * kRowBytes;

/// Where 16 bytes of a stage's row lie. The twist spreads eight rows' chunks over all banks.
__device__ __forceinline__ u32 chunk_at(u32 row, u32 chunk) { return row * kRowBytes + (chunk ^ (row / 2 % 4)) * 16; }

/// A block takes 128 rows through all centroids, and each of its eight warps 64 x 64 of a tile.
KERNEL search_tensor(const u16* rows, const Terms* row_terms, u64 count, const u16* centroids,
                     const Terms* centroid_terms, const float* largest_error, u32 clusters, u32 padded, float factor,
                     Candidate* candidates) {
  u8* const shared = dynamic_shared();
  const u64 first_row = u64(blockIdx.x) * kTileRows;
  const u32 lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, last_row = u32(min(count - first_row, u64(kTileRows))) - 1;
  const u32 warp_row = warp / 4 * 64, warp_column = warp % 4 * 64, group = warp % 4 * 4 + lane % 4;
  rows += first_row * padded;
  row_terms += first_row;
  // Of the eight rows that a thread has sums for.
  const auto row_of = [&](u32 place) { return warp_row + place * 8 + lane / 4; };

  // Loading runs three stages ahead, and on into the next tile. Rows and centroids beyond the last repeat it.
  u32 next_column = 0, next_axis = 0, next_stage = 0;
  const auto load_next = [&] {
    if (next_column < clusters) {
      u8* const stage = shared + next_stage * kStageBytes;
      const u32 chunk = threadIdx.x % 4, axis = next_axis + chunk * 8;
#pragma unroll
      for (u32 turn = 0; turn < (kTileRows + kTileColumns) / 64; ++turn) {
        const u32 row = turn * 64 + threadIdx.x / 4;
        copy_later(stage + chunk_at(row, chunk),
                   turn < kTileRows / 64 ? rows + min(row, last_row) * padded + axis
                                         : centroids + u64(min(next_column + row - kTileRows, clusters - 1)) * padded + axis);
      }
      next_axis += kDepth;
      if (next_axis == padded) next_axis = 0, next_column += kTileColumns;
    }
    next_stage = (next_stage + 1) % kStages;
    commit_copies();
  };
  for (u32 ahead = 1; ahead < kStages; ++ahead) load_next();

  Candidate found[8];
  for (Candidate& own : found) own = {INFINITY, INFINITY, kNone};
  for (u32 first = 0, turn = 0; first < clusters; first += kTileColumns) {
    // The sums start at what rounding may have taken from the product of two unit vectors.
    float sums[4][8][4];
#pragma unroll
    for (u32 place = 0; place < 8; ++place) {
      const float allowance = row_terms[min(row_of(place), last_row)].error + *largest_error;
#pragma unroll
      for (u32 column = 0; column < 16; ++column) sums[place / 2][column / 2][place % 2 * 2 + column % 2] = allowance;
    }
    for (u32 axis = 0; axis < padded; axis += kDepth, ++turn) {
      await_copies<kStages - 2>();
      __syncthreads();
      load_next();
      const u8* const stage = shared + turn % kStages * kStageBytes;
#pragma unroll
      for (u32 half = 0; half < 2; ++half) {
        u32 a[4][4], b[4];
#pragma unroll
        for (u32 m = 0; m < 4; ++m) load_matrices(a[m], stage + chunk_at(warp_row + m * 16 + lane % 16, half * 2 + lane / 16));
#pragma unroll
        for (u32 n = 0; n < 4; ++n) {
          const u32 row = kTileRows + warp_column + n * 16 + lane / 16 * 8 + lane % 8;
          load_matrices(b, stage + chunk_at(row, half * 2 + lane / 8 % 2));
#pragma unroll
          for (u32 m = 0; m < 4; ++m) {
            multiply(sums[m][2 * n], a[m], b[0], b[1]);
            multiply(sums[m][2 * n + 1], a[m], b[2], b[3]);
          }
        }
      }
    }
    float scales[8];
#pragma unroll
    for (u32 place = 0; place < 8; ++place) scales[place] = -factor * row_terms[min(row_of(place), last_row)].norm;
#pragma unroll
    for (u32 column = 0; column < kGroupColumns; ++column) {
      const u32 label = first + column_of(group, column);
      const Terms& terms = centroid_terms[min(label, clusters - 1)];
      const float base = label < clusters ? terms.base : INFINITY, norm = terms.norm;
#pragma unroll
      for (u32 place = 0; place < 8; ++place) {
        consider(found[place], fmaf(sums[place / 2][column / 2][place % 2 * 2 + column % 2] * norm, scales[place], base), label);
      }
    }
  }
#pragma unroll
  for (u32 place = 0; place < 8; ++place) {
    if (row_of(place) > last_row) continue;
    // For a wild row, an empty group's infinity becomes NaN, which is never a candidate either.
    const float base = row_terms[row_of(place)].base;
    candidates[(first_row + row_of(place)) * kGroups + group] = {found[place].first + base, found[place].second + base,
                                                                 found[place].label};
  }
}
