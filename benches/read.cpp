// Prints the rows that a job finds, and the seconds from opening to its end: read scan|info INPUT FILTER
#include <chrono>
#include <iostream>

#include <stook.hpp>

int main(int, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  stook::DatasetOptions options;
  if (*argv[3]) options.filter = argv[3];
  const auto dataset = stook::Dataset::open(argv[2], options);
  std::uint64_t rows = 0;
  if (std::string(argv[1]) == "info") {
    rows = stook::info(dataset).count("rows");
  } else {
    for (const stook::Array& batch : stook::scan(dataset)) rows += batch->length;
  }
  std::cout << rows << ' ' << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n';
}
