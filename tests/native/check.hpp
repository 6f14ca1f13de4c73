// CHECK, and a way to look at what was thrown.
#ifndef CHECK_HPP
#define CHECK_HPP

#include <stook.hpp>

#include "check.h"

template <class Work>
stook_status status_of(Work&& work) {
  try {
    work();
    return STOOK_OK;
  } catch (const stook::Error& error) {
    return error.status();
  }
}

#endif
