// Packs a dataset through the C++ API: pack INPUT TOKENIZER OUTPUT
#include <iostream>

#include <stook.hpp>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: " << argv[0] << " INPUT TOKENIZER OUTPUT\n";
    return 2;
  }
  const auto dataset = stook::Dataset::open(argv[1]);
  const auto tokenizer = stook::Tokenizer::open(argv[2]);

  stook::PackOptions options;
  options.output = argv[3];
  options.layout = stook::Layout::Megatron;
  options.hooks.on_log = [](std::string_view message) { std::cerr << "warning: " << message << '\n'; };

  const stook::Report report = stook::pack(dataset, tokenizer, options);
  stook::verify(argv[3]);
  std::cout << report.count("documents") << " documents, " << report.count("tokens") << " tokens\n";
} catch (const stook::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
