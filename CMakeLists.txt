# For add_subdirectory and FetchContent. Cargo does the building.
cmake_minimum_required(VERSION 3.20)
project(stook LANGUAGES NONE)

find_program(STOOK_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin" REQUIRED)
set(STOOK_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds")
set(libraries "${STOOK_TARGET_DIR}/release")

add_custom_target(stook_cargo
  COMMAND "${STOOK_CARGO}" build --release --locked --target-dir "${STOOK_TARGET_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E create_symlink libstook.so "${libraries}/libstook.so.1"
  BYPRODUCTS "${libraries}/libstook.so.1" "${libraries}/libstook.a"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)

include(cmake/stookTargets.cmake)
_stook_add_targets("${libraries}" "${PROJECT_SOURCE_DIR}/include" GLOBAL)
add_dependencies(stook::stook stook_cargo)
add_dependencies(stook::static stook_cargo)
