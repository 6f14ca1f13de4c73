/* A chain of steps from C. It packs into `c` in the folder that holds in.parquet. */
#include <stook.h>
#include <string.h>

#include "check.h"

int main(int count, char **arguments) {
  char input[4096], output[4096];
  CHECK(count == 2);
  snprintf(input, sizeof input, "%s/in.parquet", arguments[1]);
  snprintf(output, sizeof output, "%s/c", arguments[1]);
  const char *uris[] = {input};
  stook_dataset *rows = NULL, *unique = NULL, *half = NULL;
  stook_options *sampling = stook_options_new(), *packing = stook_options_new();
  stook_error *error = NULL;
  CHECK(!stook_options_set(sampling, "ratios", "0.5", NULL));
  CHECK(!stook_options_set(packing, "tokenizer", "bytes", NULL) && !stook_options_set(packing, "output", output, NULL));

  CHECK(!stook_dataset_open(uris, 1, NULL, &rows, NULL));
  CHECK(stook_dataset_then(rows, "pack", NULL, &unique, &error) == STOOK_INVALID_ARGUMENT && !unique);
  CHECK(strstr(stook_error_message(error), "the steps are"));
  CHECK(stook_dataset_then(rows, NULL, NULL, &unique, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(!stook_dataset_then(rows, "dedup", NULL, &unique, NULL));
  stook_dataset_free(rows);
  CHECK(!stook_dataset_then(unique, "sample", sampling, &half, NULL));
  stook_dataset_free(unique);
  stook_options_free(sampling);
  CHECK(!stook_pack(half, NULL, packing, NULL, NULL));

  stook_dataset_free(half);
  stook_options_free(packing);
  stook_error_free(error);
  puts("ok");
  return 0;
}
