# stook::stook is the shared library, and stook::static the other.
function(_stook_add_targets libraries headers)
  add_library(stook::stook SHARED IMPORTED ${ARGN})
  add_library(stook::static STATIC IMPORTED ${ARGN})
  set_target_properties(stook::stook PROPERTIES
    IMPORTED_LOCATION "${libraries}/libstook.so.1"
    IMPORTED_SONAME libstook.so.1)
  # The archive names CUDA functions that it never calls, and the linker has to drop them.
  set_target_properties(stook::static PROPERTIES
    IMPORTED_LOCATION "${libraries}/libstook.a"
    INTERFACE_LINK_LIBRARIES "-Wl,--gc-sections;m;dl;-pthread")
  set_target_properties(stook::stook stook::static PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${headers}")
  if(CMAKE_CXX_COMPILER_LOADED)
    set_target_properties(stook::stook stook::static PROPERTIES INTERFACE_COMPILE_FEATURES cxx_std_17)
  endif()
endfunction()
