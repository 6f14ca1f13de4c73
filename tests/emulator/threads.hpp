// A block of CUDA threads as fibers on one x86-64 thread. They take turns only at barriers.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <vector>

extern "C" __attribute__((visibility("hidden"))) void switch_stacks(void** save, void* load);
asm(R"(
  .pushsection .text
switch_stacks:
  .irp r,rbx,rbp,r12,r13,r14,r15
  push %\r
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp r,r15,r14,r13,r12,rbp,rbx
  pop %\r
  .endr
  ret
  .popsection)");

namespace emulator {

constexpr unsigned kBlock = 256, kLanes = 32;

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "the emulator requires that %s\n", what);
  std::abort();
}

struct Index {
  unsigned x;
};
inline Index threadIdx, blockIdx;

struct Barrier {
  unsigned arrived = 0, passes = 0;
};

struct Copy {
  void* to;
  const void* from;
};

struct Thread {
  std::vector<void*> stack = std::vector<void*>(8192);
  void* saved = nullptr;
  bool is_done = false;
  const Barrier* awaited = nullptr;
  unsigned passes = 0;
  /// Groups of asynchronous copies. The last is open.
  std::deque<std::vector<Copy>> copies;
};

inline Thread threads[kBlock];
inline Barrier block_barrier, warp_barriers[kBlock / kLanes];
inline void* scheduler;
inline const std::function<void()>* body;

inline Thread& self() { return threads[threadIdx.x]; }

inline void wait_at(Barrier& barrier, unsigned count) {
  self().awaited = &barrier;
  self().passes = barrier.passes;
  if (++barrier.arrived == count) barrier = {0, barrier.passes + 1};
  switch_stacks(&self().saved, scheduler);
}

[[noreturn]] inline void serve() {
  for (;;) {
    (*body)();
    self().is_done = true;
    switch_stacks(&self().saved, scheduler);
  }
}

/// Each warp runs as far as it can before the next does, so that a missing barrier shows.
inline void run_block(const std::function<void()>& kernel, bool is_reversed) {
  body = &kernel;
  for (Thread& thread : threads) {
    if (!thread.saved) {
      // Six registers, then the entry as if it had been called.
      void** top = thread.stack.data() + thread.stack.size();
      top[-2] = reinterpret_cast<void*>(serve);
      thread.saved = top - 8;
    }
    thread.is_done = false;
    thread.copies.resize(1);
  }
  const auto run_warp = [&](unsigned warp) {
    bool has_run = false;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      threadIdx.x = (warp * kLanes + lane) ^ (is_reversed ? kBlock - 1 : 0);
      if (self().is_done || (self().awaited && self().awaited->passes == self().passes)) continue;
      self().awaited = nullptr;
      switch_stacks(&scheduler, self().saved);
      has_run = true;
    }
    return has_run;
  };
  for (bool has_run = true; has_run;) {
    has_run = false;
    for (unsigned warp = 0; warp < kBlock / kLanes; ++warp) {
      while (run_warp(warp)) has_run = true;
    }
  }
  for (const Thread& thread : threads) require(thread.is_done, "all threads reach a barrier");
}

}  // namespace emulator
