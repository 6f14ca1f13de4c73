/* The C API's rules: NULLs, bad text, callbacks, cancel and fork. The argument is a folder with in.parquet. */
#define _POSIX_C_SOURCE 200809L
#include <stook.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char *INPUT = "in.parquet";

struct watcher {
  int calls, releases;
  stook_status answer;
};

static stook_status watch(void *data, const stook_progress *progress) {
  const char *stage = progress->stage, *unit = progress->unit;
  const int64_t done = progress->done, total = progress->total;
  struct watcher *watcher = data;
  CHECK(strcmp(stage, "pack") == 0 && strcmp(unit, "bytes") == 0 && done <= total);
  watcher->calls++;
  return watcher->answer;
}

static void release(void *data) { ((struct watcher *)data)->releases++; }

static stook_options *pack_options(void) {
  stook_options *options = stook_options_new();
  CHECK(!stook_options_set(options, "tokenizer", "bytes", NULL));
  CHECK(!stook_options_set(options, "output", "out", NULL));
  CHECK(!stook_options_set(options, "overwrite", "true", NULL));
  return options;
}

static void nulls_and_bad_text_are_errors(void) {
  stook_error *error = NULL;
  stook_dataset *dataset = (stook_dataset *)&error;
  const char *bad[] = {"\xff", NULL, "missing.parquet"};
  CHECK(stook_dataset_open(NULL, 1, NULL, &dataset, &error) == STOOK_INVALID_ARGUMENT && !dataset);
  CHECK(strstr(stook_error_message(error), "uris") && stook_error_status(error) == STOOK_INVALID_ARGUMENT);
  stook_error_free(error);
  CHECK(stook_dataset_open(bad, 1, NULL, &dataset, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_dataset_open(bad + 1, 1, NULL, &dataset, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_dataset_open(bad + 2, 1, NULL, &dataset, NULL) == STOOK_NOT_FOUND);
  CHECK(stook_dataset_open(&INPUT, 1, NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  struct ArrowArrayStream released = {0};
  CHECK(stook_dataset_from_arrow(&released, NULL, &dataset, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_dataset_from_arrow(NULL, NULL, &dataset, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_dataset_schema(NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_pack(NULL, NULL, NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_verify(NULL, NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_options_set(NULL, "a", "b", NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(stook_tokenizer_encode(NULL, NULL, NULL, NULL, NULL, NULL, NULL) == STOOK_INVALID_ARGUMENT);
  CHECK(strcmp(stook_report_json(NULL), "{}") == 0 && strcmp(stook_error_message(NULL), "") == 0);
  stook_cancel_trigger(NULL);
  stook_cancel_free(NULL);
  stook_dataset_free(NULL);
  stook_error_free(NULL);
  stook_options_free(NULL);
  stook_report_free(NULL);
  stook_tokenizer_free(NULL);
}

static void a_callback_can_stop_the_job_and_is_released_once(const stook_dataset *dataset) {
  struct watcher watcher = {0, 0, STOOK_IO};
  stook_options *options = pack_options();
  CHECK(!stook_options_set_progress(options, watch, &watcher, release, NULL));
  CHECK(stook_pack(dataset, NULL, options, NULL, NULL) == STOOK_CALLBACK);
  watcher.answer = STOOK_OK;
  CHECK(stook_pack(dataset, NULL, options, NULL, NULL) == STOOK_OK);
  CHECK(watcher.calls >= 3 && watcher.releases == 0);
  stook_options_free(options);
  CHECK(watcher.releases == 1);
  CHECK(stook_options_set_progress(NULL, watch, &watcher, release, NULL) && watcher.releases == 2);
}

static void cancel_stops_the_job(const stook_dataset *dataset) {
  stook_options *options = pack_options();
  stook_cancel *cancel = stook_cancel_new();
  CHECK(!stook_options_set_cancel(options, cancel, NULL));
  stook_cancel_trigger(cancel);
  stook_cancel_free(cancel);
  CHECK(stook_pack(dataset, NULL, options, NULL, NULL) == STOOK_CANCELLED);
  stook_options_free(options);
}

static void a_forked_child_can_pack(const stook_dataset *dataset) {
  stook_options *options = pack_options();
  const pid_t child = fork();
  if (child == 0) _exit(stook_pack(dataset, NULL, options, NULL, NULL));
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  stook_options_free(options);

  stook_report *report = NULL;
  uint64_t documents = 0;
  const char *job = NULL;
  CHECK(!stook_verify("out", NULL, &report, NULL));
  CHECK(!stook_report_count(report, "documents", &documents, NULL) && documents == 2938);
  double number = 0;
  CHECK(!stook_report_number(report, "documents", &number, NULL) && number == 2938);
  CHECK(stook_report_number(report, "job", &number, NULL) == STOOK_NOT_FOUND);
  CHECK(!stook_report_text(report, "job", &job, NULL) && strcmp(job, "verify") == 0);
  CHECK(stook_report_count(report, "job", &documents, NULL) == STOOK_NOT_FOUND);
  stook_report_free(report);
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  stook_dataset *dataset = NULL;
  CHECK(!stook_dataset_open(&INPUT, 1, NULL, &dataset, NULL));
  nulls_and_bad_text_are_errors();
  a_callback_can_stop_the_job_and_is_released_once(dataset);
  cancel_stops_the_job(dataset);
  a_forked_child_can_pack(dataset);
  stook_dataset_free(dataset);
  puts("ok");
  return 0;
}
