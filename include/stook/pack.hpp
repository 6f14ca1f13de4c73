// pack, verify and show.
#ifndef STOOK_PACK_HPP
#define STOOK_PACK_HPP

#include "dataset.hpp"
#include "report.hpp"
#include "tokenizer.hpp"

namespace stook {

/// Tokenizes a dataset's documents into shards. Takes PackOptions.
inline Report pack(const Dataset& dataset, const Tokenizer& tokenizer, const Options& options) {
  return Report(detail::get<stook_report*>(stook_pack, dataset.get(), tokenizer.get(), options.get()));
}

/// The same, with the tokenizer that the options name.
inline Report pack(const Dataset& dataset, const Options& options) {
  return pack(dataset, Tokenizer(nullptr), options);
}

/// Checks a pack against its manifest. Takes VerifyOptions.
inline Report verify(const std::string& uri, const Options& options = {}) {
  return Report(detail::get<stook_report*>(stook_verify, detail::c_str(uri), options.get()));
}

/// Decodes documents of a pack into the report's "samples". Takes ShowOptions.
inline Report show(const std::string& uri, const Options& options = {}) {
  return Report(detail::get<stook_report*>(stook_show, detail::c_str(uri), options.get()));
}

}  // namespace stook

#endif
