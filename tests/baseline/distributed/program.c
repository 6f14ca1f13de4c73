/* Written against release 0.2: marks the folder "marked", and takes the mark away. */
#include <stook.h>

#include "../../native/check.h"

int main(void) {
  stook_options *finished = stook_options_new();
  CHECK(!stook_options_set(finished, "finished", "true", NULL));
  CHECK(!stook_mark("marked", NULL, NULL, NULL));
  CHECK(stook_mark("marked", NULL, NULL, NULL) == STOOK_ALREADY_EXISTS);
  CHECK(!stook_mark("marked", finished, NULL, NULL));
  CHECK(stook_mark("marked", finished, NULL, NULL) == STOOK_NOT_FOUND);
  CHECK(stook_mark(NULL, NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  stook_options_free(finished);
  puts("ok");
  return 0;
}
