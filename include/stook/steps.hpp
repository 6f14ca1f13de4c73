// A method of Dataset for each step. Generated from the table of steps by `make generate`; do not edit.
#ifndef STOOK_STEPS_HPP
#define STOOK_STEPS_HPP

#include "options.hpp"

namespace stook::detail {

template <class Dataset>
class Steps {
 public:
  /// Keep the rows that meet a condition, and choose or compute columns. Takes SelectStepOptions.
  Dataset select(const Options& options = {}) const { return self().then("select", options); }
  /// Keep one subset of the rows. Takes SampleStepOptions.
  Dataset sample(const Options& options = {}) const { return self().then("sample", options); }
  /// Add each row's `partition` and `distance`. Takes AssignStepOptions.
  Dataset assign(const Options& options = {}) const { return self().then("assign", options); }
  /// Remove rows whose vector is near an earlier one, or whose text came before. Takes DedupStepOptions.
  Dataset dedup(const Options& options = {}) const { return self().then("dedup", options); }

 private:
  const Dataset& self() const { return static_cast<const Dataset&>(*this); }
};

}  // namespace stook::detail

#endif
