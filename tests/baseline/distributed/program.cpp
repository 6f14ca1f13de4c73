// Written against release 0.2: marks the folder "marked", and takes the mark away.
#include <cstdio>
#include <stook.hpp>

int main() {
  stook::mark("marked");
  stook::MarkOptions options;
  options.finished = true;
  if (stook::mark("marked", options).json().find("\"finished\":true") == std::string::npos) return 1;
  std::puts("ok");
}
