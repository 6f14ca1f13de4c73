/* Written against release 0.1. It runs in a copy of `data`. */
#include <stook.h>

#include "../native/check.h"

static stook_status count_calls(void *calls, const stook_progress *progress) {
  *(int *)calls += progress->done >= 0;
  return STOOK_OK;
}

int main(void) {
  const char *uris[] = {"rows.jsonl", "packed", "missing"};
  stook_dataset *rows = NULL, *shards = NULL;
  stook_options *packing = stook_options_new(), *loading = stook_options_new();
  stook_report *report = NULL;
  stook_error *error = NULL;
  uint64_t documents = 0;
  int calls = 0;
  CHECK(stook_dataset_open(uris + 2, 1, NULL, &rows, &error) == STOOK_NOT_FOUND && *stook_error_message(error));
  CHECK(!stook_dataset_open(uris, 1, NULL, &rows, NULL));
  CHECK(!stook_options_set(packing, "tokenizer", "bytes", NULL) && !stook_options_set(packing, "output", uris[1], NULL));
  CHECK(!stook_options_set_progress(packing, count_calls, &calls, NULL, NULL));
  CHECK(!stook_pack(rows, NULL, packing, &report, NULL) && calls > 0);
  CHECK(!stook_report_count(report, "documents", &documents, NULL) && documents == 300);

  stook_loader *loader = NULL;
  stook_batch *batch = NULL;
  int64_t ids[4];
  CHECK(!stook_options_set(loading, "seq_len", "4", NULL) && !stook_options_set(loading, "batch_size", "1", NULL));
  CHECK(!stook_dataset_open(uris + 1, 1, NULL, &shards, NULL));
  CHECK(!stook_loader_open((const stook_dataset *const *)&shards, 1, loading, &loader, NULL));
  CHECK(!stook_loader_next(loader, &batch, NULL));
  CHECK(!stook_batch_fill(batch, "tokens", ids, sizeof ids, NULL, NULL) && ids[0] == 'r');

  stook_model *model = NULL;
  struct ArrowArrayStream stream;
  struct ArrowArray array;
  CHECK(!stook_model_open("model", NULL, &model, NULL) && !stook_assign(rows, model, NULL, &stream, NULL, NULL));
  CHECK(!stream.get_next(&stream, &array) && array.n_children == 4);
  array.release(&array);
  stream.release(&stream);

  stook_model_free(model);
  stook_batch_free(batch);
  stook_loader_free(loader);
  stook_error_free(error);
  stook_report_free(report);
  stook_options_free(packing);
  stook_options_free(loading);
  stook_dataset_free(shards);
  stook_dataset_free(rows);
  puts("ok");
  return 0;
}
