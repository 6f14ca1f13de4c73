// sample.
#ifndef STOOK_SAMPLE_HPP
#define STOOK_SAMPLE_HPP

#include "dataset.hpp"
#include "report.hpp"
#include "tokenizer.hpp"

namespace stook {

/// Writes nested subsets, counting this tokenizer's tokens. Takes SampleOptions, with `by` set to tokens.
inline Report sample(const Dataset& dataset, const Tokenizer& tokenizer, const Options& options) {
  return Report(detail::get<stook_report*>(stook_sample, dataset.get(), tokenizer.get(), options.get()));
}

/// Writes nested subsets. Takes SampleOptions.
inline Report sample(const Dataset& dataset, const Options& options) {
  return sample(dataset, Tokenizer(nullptr), options);
}

}  // namespace stook

#endif
