// Passes over rows: conversion, validity and normalisation, f16 copies, and residuals.
#pragma once

#include "common.cuh"

/// Chosen rows of a caller's matrix as f32. `type` counts f16, f32, f64, int8, uint8.
KERNEL gather_rows(const void* matrix, u32 type, const u64* chosen, u64 count, u32 dim, float* rows) {
  const u64 row = thread_number() / kWarp;
  if (row >= count) return;
  for (u32 axis = threadIdx.x % kWarp; axis < dim; axis += kWarp) {
    const u64 at = chosen[row] * dim + axis;
    rows[row * dim + axis] = type == 0   ? from_half(static_cast<const u16*>(matrix)[at])
                             : type == 1 ? static_cast<const float*>(matrix)[at]
                             : type == 2 ? float(static_cast<const double*>(matrix)[at])
                             : type == 3 ? float(static_cast<const signed char*>(matrix)[at])
                                         : float(static_cast<const u8*>(matrix)[at]);
  }
}

/// A warp for each row. An invalid row becomes zeros, and with `normalises` a valid one gets length 1.
/// `halves` may be null. `largest_error`, if not null, takes the bits of the largest.
KERNEL prepare_rows(float* rows, u64 count, u32 dim, u32 normalises, u32 is_dot, const float* centre, float slack,
                    u16* halves, Terms* terms, u32* largest_error) {
  const u64 row = thread_number() / kWarp;
  const u32 lane = threadIdx.x % kWarp, padded = (dim + kDepth - 1) / kDepth * kDepth;
  if (row >= count) return;
  float* own = rows + row * dim;
  double squares = 0;
  for (u32 axis = lane; axis < dim; axis += kWarp) squares += double(own[axis]) * own[axis];
  squares = warp_sum(squares);
  const bool is_valid = squares < 1e300 && (squares > 0 || !normalises);
  const double to_unit = normalises ? 1 / sqrt(squares) : 1;

  squares = 0;
  for (u32 axis = lane; axis < dim; axis += kWarp) {
    if (normalises || !is_valid) own[axis] = is_valid ? float(own[axis] * to_unit) : 0.f;
    const float centred = own[axis] - centre[axis];
    squares += double(centred) * centred;
  }
  squares = warp_sum(squares);
  // The products of these could overflow, or underflow.
  const bool is_wild = squares > 1e30 || (is_dot && squares < 1e-30 && squares > 0);
  const float norm = is_wild || squares < 1e-70 ? 0.f : float(sqrt(squares)), inverse = norm > 0 ? 1 / norm : 0.f;

  float lost = 0;
  for (u32 axis = lane; halves && axis < padded; axis += kWarp) {
    const float scaled = axis < dim && norm > 0 ? (own[axis] - centre[axis]) * inverse : 0.f;
    const u16 half = halves[row * padded + axis] = to_half(scaled);
    lost = add_to_cost(false, lost, scaled, from_half(half));
  }
  const float error = sqrtf(warp_sum(lost)) * 1.01f + slack;
  if (lane == 0) {
    const float base = is_dot ? 0.f : float(squares) * (1 - slack);
    terms[row] = {is_wild ? -INFINITY : base - 1e-34f, norm, error, is_valid};
    if (largest_error) atomicMax(largest_error, __float_as_uint(error));
  }
}

/// Takes each row's centroid from it, in place.
KERNEL subtract_centroids(float* rows, u64 count, u32 dim, const float* centroids, const u32* labels) {
  const u64 row = thread_number() / kWarp;
  if (row >= count) return;
  const float* centroid = centroids + u64(labels[row]) * dim;
  for (u32 axis = threadIdx.x % kWarp; axis < dim; axis += kWarp) rows[row * dim + axis] -= centroid[axis];
}
