// The centroid update: a stable counting sort by label, and then sums in the order of the rows. No float is atomic.
#pragma once

#include "common.cuh"

struct Cluster {
  u64 rows;
  double loss, worst_loss;
  u64 worst_row;
};

/// A warp for each chunk of items. `counts` has zeros for each chunk and label, and `ranks` takes each
/// item's place among those of its chunk and label.
KERNEL rank_items(const u32* labels, u64 count, u32 chunk_items, u32 clusters, u32* counts, u32* ranks) {
  const u64 chunk = thread_number() / kWarp, end = min(count, (chunk + 1) * chunk_items);
  const u32 lane = threadIdx.x % kWarp;
  for (u64 start = chunk * chunk_items; start < end; start += kWarp) {
    const u32 label = start + lane < end ? labels[start + lane] : kNone;
    u32 before = 0, after = 0;
    for (u32 other = 0; other < kWarp; ++other) {
      const bool is_alike = __shfl_sync(kAllLanes, label, other) == label;
      before += is_alike && other < lane;
      after += is_alike && other > lane;
    }
    if (label != kNone) before += counts[chunk * clusters + label];
    __syncwarp();
    if (label != kNone) {
      ranks[start + lane] = before;
      if (after == 0) counts[chunk * clusters + label] = before + 1;
    }
    __syncwarp();
  }
}

/// Turns each count into that of the chunks before, and gives each label a stretch of the order.
/// Where a stretch lies may differ from run to run; what it holds does not.
KERNEL place_labels(u32* counts, u32 chunks, u32 clusters, u32* used, u32* starts, u32* sizes) {
  const u64 label = thread_number();
  if (label >= clusters) return;
  u32 size = 0;
  for (u64 chunk = 0; chunk < chunks; ++chunk) {
    const u32 own = counts[chunk * clusters + label];
    counts[chunk * clusters + label] = size;
    size += own;
  }
  sizes[label] = size;
  starts[label] = atomicAdd(used, size);
}

KERNEL order_items(const u32* labels, u64 count, u32 chunk_items, u32 clusters, const u32* counts, const u32* ranks,
                   const u32* starts, u32* order) {
  const u64 item = thread_number();
  if (item >= count) return;
  order[starts[labels[item]] + counts[item / chunk_items * clusters + labels[item]] + ranks[item]] = u32(item);
}

/// A thread for each cluster and dimension. An item is a row, or a subvector of one.
KERNEL sum_items(const float* items, u32 width, u32 clusters, const u32* order, const u32* starts, const u32* sizes,
                 double* sums) {
  const u64 label = thread_number() / width, axis = thread_number() % width;
  if (label >= clusters) return;
  const u32 *own = order + starts[label], size = sizes[label];
  double sum = sums[thread_number()];
#pragma unroll 4
  for (u32 place = 0; place < size; ++place) sum += items[u64(own[place]) * width + axis];
  sums[thread_number()] = sum;
}

/// A thread for each cluster. Under `dot`, `terms` gives the lengths that a loss needs; else it is null.
KERNEL sum_losses(const double* costs, const Terms* terms, u32 spaces, u64 first_row, u32 clusters,
                  const u32* order, const u32* starts, const u32* sizes, Cluster* all) {
  const u64 label = thread_number();
  if (label >= clusters) return;
  Cluster own = all[label];
  for (u32 place = 0; place < sizes[label]; ++place) {
    const u64 item = order[starts[label] + place];
    const double loss = terms ? fmax(costs[item] + terms[item].norm, 0.0) : costs[item];
    own.loss += loss;
    if (loss > own.worst_loss) own.worst_loss = loss, own.worst_row = first_row + item / spaces;
  }
  own.rows += sizes[label];
  all[label] = own;
}
