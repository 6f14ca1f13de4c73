/* Packs a dataset through the C API: pack INPUT TOKENIZER OUTPUT */
#include <inttypes.h>
#include <stdio.h>

#include <stook.h>

static stook_status warn(void *stream, const char *message) {
  fprintf(stream, "warning: %s\n", message);
  return STOOK_OK;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s INPUT TOKENIZER OUTPUT\n", argv[0]);
    return 2;
  }
  const char *input = argv[1];
  stook_options *options = stook_options_new();
  stook_dataset *dataset = NULL;
  stook_tokenizer *tokenizer = NULL;
  stook_report *report = NULL;
  stook_error *error = NULL;
  uint64_t documents = 0, tokens = 0;

  const int failed = stook_options_set_log(options, warn, stderr, NULL, &error) ||
                     stook_dataset_open(&input, 1, options, &dataset, &error) ||
                     stook_tokenizer_open(argv[2], options, &tokenizer, &error) ||
                     stook_options_set(options, "output", argv[3], &error) ||
                     stook_pack(dataset, tokenizer, options, &report, &error) ||
                     stook_report_count(report, "documents", &documents, &error) ||
                     stook_report_count(report, "tokens", &tokens, &error);
  if (failed) {
    fprintf(stderr, "%s\n", stook_error_message(error));
  } else {
    printf("%" PRIu64 " documents, %" PRIu64 " tokens\n", documents, tokens);
  }
  stook_error_free(error);
  stook_report_free(report);
  stook_tokenizer_free(tokenizer);
  stook_dataset_free(dataset);
  stook_options_free(options);
  return failed;
}
