// Takes a column's tensors from a loader: load INPUT COLUMN [KEY=VALUE...]
// Besides the loader's options, the keys are steps, state and save_state.
// Prints the rows, the bytes read from files, and the seconds from opening to the last batch.
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>

#include <stook.hpp>

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  std::map<std::string, std::string> own{{"steps", "-1"}, {"state", ""}, {"save_state", ""}};
  stook::Options options;
  for (int i = 3; i < argc; ++i) {
    const std::string word = argv[i], key = word.substr(0, word.find('=')), value = word.substr(key.size() + 1);
    own.count(key) ? void(own[key] = value) : void(options.set(key, value));
  }
  auto loader = stook::Loader::open(stook::Dataset::open(argv[1]), options);
  std::string state;
  if (std::getline(std::ifstream(own["state"]), state, '\0')) loader.restore(state);
  std::uint64_t rows = 0, steps = std::stoull(own["steps"]), bytes = 0;
  for (const stook::Batch& batch : loader) {
    rows += batch.tensor(argv[2]).shape()[0];
    if (--steps == 0) break;
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::ofstream(own["save_state"]) << loader.state();
  std::ifstream("/proc/self/io").ignore(6) >> bytes;
  std::cout << rows << ' ' << bytes << ' ' << seconds.count() << '\n';
}
