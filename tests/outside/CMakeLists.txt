# A user's project. WAY says how it gets stook.
cmake_minimum_required(VERSION 3.20)
project(outside C CXX)
add_compile_options(-Wall -Wextra -Werror)

if(WAY STREQUAL "package")
  find_package(stook 0.1 REQUIRED)
elseif(WAY STREQUAL "subdirectory")
  add_subdirectory("${STOOK_SOURCE}" stook)
else()
  include(FetchContent)
  FetchContent_Declare(stook SOURCE_DIR "${STOOK_SOURCE}")
  FetchContent_MakeAvailable(stook)
endif()

add_executable(shared "${STOOK_SOURCE}/examples/bigram.cpp")
target_link_libraries(shared PRIVATE stook::stook pthread)
add_executable(static "${STOOK_SOURCE}/examples/pack.c")
target_link_libraries(static PRIVATE stook::static)
