/* Written against the first release with steps. It runs in a copy of `data`. */
#include <stook.h>

#include "../../native/check.h"

int main(void) {
  const char *uris[] = {"rows.jsonl"};
  stook_dataset *rows = NULL, *first = NULL;
  stook_options *selecting = stook_options_new(), *loading = stook_options_new();
  stook_report *report = NULL;
  uint64_t count = 0;
  CHECK(!stook_dataset_open(uris, 1, NULL, &rows, NULL));
  CHECK(!stook_options_set(selecting, "filter", "id < 40", NULL));
  CHECK(!stook_dataset_then(rows, "select", selecting, &first, NULL));
  CHECK(!stook_info(first, NULL, &report, NULL));
  CHECK(!stook_report_count(report, "rows", &count, NULL) && count == 40);

  stook_loader *loader = NULL;
  stook_batch *batch = NULL;
  CHECK(!stook_options_set(loading, "batch_size", "4", NULL));
  CHECK(!stook_loader_open((const stook_dataset *const *)&first, 1, loading, &loader, NULL));
  stook_loader_close(loader);
  CHECK(stook_loader_next(loader, &batch, NULL) != STOOK_OK && !batch);

  stook_loader_free(loader);
  stook_report_free(report);
  stook_options_free(selecting);
  stook_options_free(loading);
  stook_dataset_free(first);
  stook_dataset_free(rows);
  puts("ok");
  return 0;
}
