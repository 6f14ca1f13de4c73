/* Good arguments for the calls that test_boundary.py writes, and all jobs at once on shared handles. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stook.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static const char *const INPUT = "in.parquet";
static const float NUMBERS[256] = {1};
static const uint64_t IDS[] = {0};
static char room[64];

static stook_options *options;
static stook_dataset *dataset;
static stook_tokenizer *tokenizer;
static stook_model *model;
static stook_loader *loader;
static stook_batch *batch;
static stook_report *report;
static stook_cancel *cancel;
static stook_error *error;
static struct ArrowSchema schema;

/* What calls were given, and may have left untaken. */
static struct ArrowArrayStream given_stream;
static struct ArrowArray given_array;

static struct {
  struct ArrowArray ArrowArray_;
  struct ArrowSchema ArrowSchema_;
  struct ArrowArrayStream ArrowArrayStream_;
  struct DLManagedTensorVersioned *DLManagedTensorVersioned_;
  stook_batch *stook_batch_;
  stook_dataset *stook_dataset_;
  stook_loader *stook_loader_;
  stook_model *stook_model_;
  stook_report *stook_report_;
  stook_tokenizer *stook_tokenizer_;
  const char *char_;
  size_t size_t_;
  uint32_t uint32_t_;
  uint64_t uint64_t_;
  double double_;
} results;

static struct ArrowArrayStream *fresh_stream(void) {
  CHECK(!stook_scan(dataset, NULL, &given_stream, NULL, NULL));
  return &given_stream;
}

static struct ArrowArray *fresh_array(void) {
  struct ArrowSchema own;
  CHECK(!stook_batch_arrow(batch, &given_array, &own, NULL));
  own.release(&own);
  return &given_array;
}

static struct DLManagedTensorVersioned *fresh_tensor(void) {
  struct DLManagedTensorVersioned *tensor = NULL;
  CHECK(!stook_model_tensor(model, "centroids", &tensor, NULL));
  return tensor;
}

static void sweep(void);

/* A call may succeed unless it `must_fail`. Its error must fit its status, and nothing may leak. */
static void settle(stook_status status, int must_fail, int line) {
  if ((must_fail && !status) || status == STOOK_INTERNAL || stook_error_status(error) != status ||
      (status && !*stook_error_message(error))) {
    fprintf(stderr, "line %d: status %d: %s\n", line, status, stook_error_message(error));
  }
  CHECK(!given_stream.release && !given_array.release);
  if (results.ArrowArray_.release) results.ArrowArray_.release(&results.ArrowArray_);
  if (results.ArrowSchema_.release) results.ArrowSchema_.release(&results.ArrowSchema_);
  if (results.ArrowArrayStream_.release) results.ArrowArrayStream_.release(&results.ArrowArrayStream_);
  /* Any call that takes a tensor frees it. */
  if (results.DLManagedTensorVersioned_) stook_dataset_from_dlpack(results.DLManagedTensorVersioned_, NULL, NULL, NULL);
  stook_batch_free(results.stook_batch_);
  stook_dataset_free(results.stook_dataset_);
  stook_loader_free(results.stook_loader_);
  stook_model_free(results.stook_model_);
  stook_report_free(results.stook_report_);
  stook_tokenizer_free(results.stook_tokenizer_);
  stook_error_free(error);
  stook_options_free(options);
  memset(&results, 0, sizeof results);
  error = NULL;
  options = stook_options_new();
}

static stook_options *with(const char *key, const char *value, const char *output, const stook_cancel *stop) {
  stook_options *own = stook_options_new();
  CHECK(!stook_options_set(own, key, value, NULL));
  CHECK(!output || !stook_options_set(own, "output", output, NULL));
  CHECK(!stop || !stook_options_set_cancel(own, stop, NULL));
  return own;
}

/* Each job must end with `expected`. */
static void run_jobs(char folder, const stook_cancel *stop, stook_status expected) {
  for (char job = 0; job < 7; ++job) {
    const char output[] = {folder, (char)('0' + job), 0};
    const char *key = job == 0 ? "ratios" : job == 1 ? "clusters" : "seed";
    stook_options *own = with(key, "1", job == 6 ? NULL : output, stop);
    const stook_status status = job == 0   ? stook_sample(dataset, NULL, own, NULL, NULL)
                                : job == 1 ? stook_cluster(dataset, NULL, own, NULL, NULL, NULL)
                                : job == 2 ? stook_pack(dataset, tokenizer, own, NULL, NULL)
                                : job == 3 ? stook_scan(dataset, own, NULL, NULL, NULL)
                                : job == 4 ? stook_assign(dataset, model, own, NULL, NULL, NULL)
                                : job == 5 ? stook_dedup(dataset, model, own, NULL, NULL, NULL)
                                           : stook_info(dataset, own, NULL, NULL);
    CHECK(status == expected);
    stook_options_free(own);
  }
}

static void *run_jobs_on_a_thread(void *folder) {
  run_jobs(*(const char *)folder, NULL, STOOK_OK);
  return NULL;
}

int main(int argc, char **argv) {
  CHECK(argc == 2 && chdir(argv[1]) == 0);
  options = with("batch_size", "2", NULL, NULL);
  cancel = stook_cancel_new();
  CHECK(!stook_dataset_open(&INPUT, 1, NULL, &dataset, NULL) && !stook_dataset_schema(dataset, &schema, NULL));
  CHECK(!stook_tokenizer_open("bytes", NULL, &tokenizer, NULL) && !stook_info(dataset, NULL, &report, NULL));
  CHECK(!stook_model_new(NUMBERS, 2, 2, NULL, 0, NULL, &model, NULL));
  CHECK(!stook_loader_open((const stook_dataset *const *)&dataset, 1, options, &loader, NULL));
  CHECK(!stook_loader_next(loader, &batch, NULL));
  settle(STOOK_OK, 0, __LINE__);
  sweep();
  stook_loader_free(loader);

  static char folders[] = "abcdefgh";
  pthread_t threads[8];
  for (int n = 0; n < 8; ++n) CHECK(!pthread_create(threads + n, NULL, run_jobs_on_a_thread, folders + n));
  for (int n = 0; n < 8; ++n) CHECK(!pthread_join(threads[n], NULL));
  const pid_t child = fork();
  if (child == 0) _exit((run_jobs('x', NULL, STOOK_OK), 0));
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  stook_cancel_trigger(cancel);
  run_jobs('y', cancel, STOOK_CANCELLED);

  schema.release(&schema);
  stook_batch_free(batch);
  stook_cancel_free(cancel);
  stook_dataset_free(dataset);
  stook_model_free(model);
  stook_options_free(options);
  stook_report_free(report);
  stook_tokenizer_free(tokenizer);
  puts("ok");
  return 0;
}
