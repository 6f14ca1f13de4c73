/* stook's C API. Generated from src/ffi by `make generate`; do not edit.
 *
 * - A call returns STOOK_OK or a failure's status. Its last argument may be NULL; otherwise it
 *   receives an error to free, or NULL on success. A `report` argument is optional in the same way.
 * - Each handle has a `_free`, which accepts NULL.
 * - Strings are UTF-8 and end in NUL. Every pointer is NULL or valid, and no call keeps one.
 * - What a call hands out stays valid after the handles that it came from are freed.
 * - A callback may run on any thread, concurrently. A status other than STOOK_OK stops the call.
 *   Its `release` may be NULL, and runs once after its last use, even if setting the callback failed.
 *
 * Which calls on one handle may overlap:
 * - Any that take it as const: datasets, tokenizers, models, batches, reports, errors and cancel
 *   switches are only ever taken so. A call that changes options must overlap no other on them.
 * - Any on a loader or a stream. They take turns. One from its own callback fails instead.
 * - None with its `_free`, or with a stream's `release`. To stop a call that is under way on another
 *   thread, trigger its cancel switch or call stook_loader_close; free the handle once it is back.
 *
 * A forked child may use the handles that it inherits. Reading that began before the fork fails
 * there, as does each call on a loader or a stream that another thread was using just then.
 */

#ifndef STOOK_H
#define STOOK_H

#include <stddef.h>
#include <stdint.h>
#include "stook/arrow.h"

// Defined in dlpack.h.
struct DLManagedTensorVersioned;

// One step's rows for one rank.
typedef struct stook_batch stook_batch;

// A switch that stops every call whose options hold it.
typedef struct stook_cancel stook_cancel;

// Anything with rows.
typedef struct stook_dataset stook_dataset;

// Why a call failed.
typedef struct stook_error stook_error;

// Gives one rank's batches, one epoch after another. Calls from several threads take turns.
// A call from one of its own callbacks fails, except for stook_loader_close.
typedef struct stook_loader stook_loader;

// Centroids, and perhaps a PQ codebook.
typedef struct stook_model stook_model;

// Keys and values, as docs/options.md lists them. A call checks and copies them. NULL is no options.
typedef struct stook_options stook_options;

// What a job did. Each job's page lists the keys. A stream's report is empty until the stream ends.
typedef struct stook_report stook_report;

// Text to ids, and back.
typedef struct stook_tokenizer stook_tokenizer;

// 0 for success, else one of the codes below. Later releases may add codes.
typedef int32_t stook_status;

// Points `row_ids` to the `count` row ids of an epoch, for all ranks together. They are copied at once.
// It may set `error` with stook_error_new.
typedef stook_status (*stook_sampler_fn)(void *user_data,
                                         uint64_t epoch,
                                         const uint64_t **row_ids,
                                         size_t *count,
                                         struct stook_error **error);

// Frees a callback's `user_data`. Called once, after the callback's last use.
typedef void (*stook_release_fn)(void *user_data);

// How far a stage has come. Later releases may add members at the end.
typedef struct stook_progress {
  const char *stage;
  // "bytes", "files", "rows" or "rounds".
  const char *unit;
  int64_t done;
  // -1 if unknown.
  int64_t total;
  // Of a stage that trains. Else NaN.
  double loss;
} stook_progress;

// `progress` lives as long as the call.
typedef stook_status (*stook_progress_fn)(void *user_data, const struct stook_progress *progress);

// Told each warning.
typedef stook_status (*stook_log_fn)(void *user_data, const char *message);

// Storage that stook does not know, as numbered parts of rows. Zero it, and set `size` to
// sizeof(stook_source): later releases add members at its end. A callback that fails may set `error`
// with stook_error_new. The library releases what is put in `out`.
typedef struct stook_source {
  size_t size;
  void *user_data;
  stook_release_fn release;
  // Changes when the rows do, so that a job on other rows is not resumed. May be NULL.
  const char *version;
  // The columns of every part, as a struct type. Called once.
  stook_status (*schema)(void *user_data, struct ArrowSchema *out, struct stook_error **error);
  // Points `rows` to the number of rows in each of `count` parts. Called once, and copied at once.
  stook_status (*parts)(void *user_data,
                        const uint64_t **rows,
                        size_t *count,
                        struct stook_error **error);
  // A part's rows in order, with at least these columns.
  stook_status (*read)(void *user_data,
                       size_t part,
                       const char *const *columns,
                       size_t column_count,
                       struct ArrowArrayStream *out,
                       struct stook_error **error);
  // Only these rows of a part, which are sorted and distinct. If it is NULL, or leaves `out` as it is, `read` serves.
  stook_status (*take)(void *user_data,
                       size_t part,
                       const uint64_t *rows,
                       size_t row_count,
                       const char *const *columns,
                       size_t column_count,
                       struct ArrowArrayStream *out,
                       struct stook_error **error);
} stook_source;

// Makes a batch of another: both are struct arrays. It may move `batch`; if it does not, the library
// releases it. The library releases `out` and `out_schema`, also on failure. It may set `error`
// with stook_error_new.
typedef stook_status (*stook_transform_fn)(void *user_data,
                                           struct ArrowArray *batch,
                                           const struct ArrowSchema *schema,
                                           struct ArrowArray *out,
                                           struct ArrowSchema *out_schema,
                                           struct stook_error **error);

#define STOOK_OK 0

// The call is wrong: an unknown option, a bad value, a NULL argument.
#define STOOK_INVALID_ARGUMENT 1

#define STOOK_NOT_FOUND 2

#define STOOK_PERMISSION_DENIED 3

// The output exists, or another job is writing it.
#define STOOK_ALREADY_EXISTS 4

// The input is damaged, or is not what the job needs.
#define STOOK_INVALID_DATA 5

// A local read or write failed, for example on a full disk.
#define STOOK_IO 6

// A remote store stayed out of reach.
#define STOOK_NETWORK 7

#define STOOK_UNSUPPORTED 8

#define STOOK_CANCELLED 9

// A callback or stream of the caller's failed.
#define STOOK_CALLBACK 10

// A fault in stook itself.
#define STOOK_INTERNAL 11

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *stook_version(void);

// 0 for NULL.
uint64_t stook_batch_rows(const struct stook_batch *batch);

// Its number in the epoch, counted from 0 at the current world size and batch size. 0 for NULL.
uint64_t stook_batch_step(const struct stook_batch *batch);

// The name of a column, or of a tensor that is none, counted from 0. NULL after the last.
// It lives as long as the batch.
const char *stook_batch_key(const struct stook_batch *batch, size_t index);

// The type of a tensor's numbers: "int64", "uint8", "float32", "boolean" and so on. The text is static.
stook_status stook_batch_type(const struct stook_batch *batch,
                              const char *name,
                              const char **out,
                              struct stook_error **error);

// Writes a tensor's sizes to `shape`, which has room for `room` of them, and their number to `axes`.
// The first is the rows.
stook_status stook_batch_shape(const struct stook_batch *batch,
                               const char *name,
                               int64_t *shape,
                               size_t room,
                               size_t *axes,
                               struct stook_error **error);

// All columns, as a struct array. `out_schema` may be NULL.
stook_status stook_batch_arrow(const struct stook_batch *batch,
                               struct ArrowArray *out,
                               struct ArrowSchema *out_schema,
                               struct stook_error **error);

// A column, or "cu_seqlens", as a tensor in C order. It is flagged read-only if its memory is shared.
// Call its `deleter` when done.
stook_status stook_batch_tensor(const struct stook_batch *batch,
                                const char *name,
                                struct DLManagedTensorVersioned **out,
                                struct stook_error **error);

// Writes that tensor's bytes to the start of a buffer of `size` bytes. `written` may be NULL.
stook_status stook_batch_fill(const struct stook_batch *batch,
                              const char *name,
                              void *buffer,
                              size_t size,
                              size_t *written,
                              struct stook_error **error);

void stook_batch_free(struct stook_batch *batch);

// Opens `count` files, folders, globs or URLs as one dataset, or one plan.
stook_status stook_dataset_open(const char *const *uris,
                                size_t count,
                                const struct stook_options *options,
                                struct stook_dataset **out,
                                struct stook_error **error);

// Takes a stream as a dataset, which one job can read once. The stream is moved, even on failure.
stook_status stook_dataset_from_arrow(struct ArrowArrayStream *stream,
                                      const struct stook_options *options,
                                      struct stook_dataset **out,
                                      struct stook_error **error);

// Reads a stream to its end and keeps its batches without a copy, as a dataset that any number of jobs
// can read. The stream is moved, even on failure.
stook_status stook_dataset_from_batches(struct ArrowArrayStream *stream,
                                        const struct stook_options *options,
                                        struct stook_dataset **out,
                                        struct stook_error **error);

// Takes a tensor on the CPU, or a matrix on a CUDA card, as a dataset without a copy.
// Its first axis is the rows, and its column is
// "value" if that is the only axis, else "vector". The library calls its `deleter`, even on failure.
stook_status stook_dataset_from_dlpack(struct DLManagedTensorVersioned *tensor,
                                       const struct stook_options *options,
                                       struct stook_dataset **out,
                                       struct stook_error **error);

// A new dataset: this one, and then the step of this name, such as "dedup". No row is read until a
// job needs it. docs/steps.md lists the steps. `dataset` may be freed first.
stook_status stook_dataset_then(const struct stook_dataset *dataset,
                                const char *step,
                                const struct stook_options *options,
                                struct stook_dataset **out,
                                struct stook_error **error);

// The columns, as a struct type.
stook_status stook_dataset_schema(const struct stook_dataset *dataset,
                                  struct ArrowSchema *out,
                                  struct stook_error **error);

void stook_dataset_free(struct stook_dataset *dataset);

// An error for a callback to hand back. The library frees it.
struct stook_error *stook_error_new(stook_status status, const char *message);

// The status that the call returned. STOOK_OK for NULL.
stook_status stook_error_status(const struct stook_error *error);

// The file, the row or option, and the cure. It lives as long as the error. "" for NULL.
const char *stook_error_message(const struct stook_error *error);

void stook_error_free(struct stook_error *error);

// Counts the rows of `count` datasets. More than one need the option "weights".
stook_status stook_loader_open(const struct stook_dataset *const *datasets,
                               size_t count,
                               const struct stook_options *options,
                               struct stook_loader **out,
                               struct stook_error **error);

// The next batch. NULL ends an epoch, and the call after that begins the next.
stook_status stook_loader_next(struct stook_loader *loader,
                               struct stook_batch **out,
                               struct stook_error **error);

// The batches that this rank has left in the epoch.
stook_status stook_loader_steps(struct stook_loader *loader,
                                uint64_t *out,
                                struct stook_error **error);

// The columns of every batch, as a struct type.
stook_status stook_loader_schema(const struct stook_loader *loader,
                                 struct ArrowSchema *out,
                                 struct stook_error **error);

// Small JSON, the same on every rank but for the hints of text. It lives until this thread calls this again, or the loader is freed.
stook_status stook_loader_state(struct stook_loader *loader,
                                const char **out,
                                struct stook_error **error);

// The state after so many of the rank's batches, counted from where this epoch's reading began.
// Nothing is read. The text lives as that of stook_loader_state does, and takes its place.
stook_status stook_loader_state_after(struct stook_loader *loader,
                                      uint64_t steps,
                                      const char **out,
                                      struct stook_error **error);

// Goes on from a state, which may be of another world size and batch size. It also takes the states
// of all ranks, one after another.
stook_status stook_loader_restore(struct stook_loader *loader,
                                  const char *state,
                                  struct stook_error **error);

// Goes to the start of another epoch. In the current one it stays where it is.
stook_status stook_loader_set_epoch(struct stook_loader *loader,
                                    uint64_t epoch,
                                    struct stook_error **error);

// Has `callback` give each epoch's row ids. Set it before restoring a state that was saved with it.
stook_status stook_loader_set_sampler(struct stook_loader *loader,
                                      stook_sampler_fn callback,
                                      void *user_data,
                                      stook_release_fn release,
                                      struct stook_error **error);

// What has been handed out so far.
stook_status stook_loader_report(const struct stook_loader *loader,
                                 struct stook_report **report,
                                 struct stook_error **error);

// Stops its work for good, and waits for its threads unless one of its own callbacks calls this.
// It may overlap any call but stook_loader_free. That call, and each later one, fails.
void stook_loader_close(struct stook_loader *loader);

// Closes it first.
void stook_loader_free(struct stook_loader *loader);

// Describes the caller's `rows` x `dimension` numbers as a tensor, for stook_dataset_from_dlpack or
// stook_matrix_to_arrow. `item_type` is a name such as "float32" or "uint8". They must stay until `release` runs.
stook_status stook_matrix_view(const void *numbers,
                               const char *item_type,
                               size_t rows,
                               size_t dimension,
                               void *user_data,
                               stook_release_fn release,
                               struct DLManagedTensorVersioned **out,
                               struct stook_error **error);

// A struct array of "id" and "vector", without a copy of the tensor. `ids` has one for each row, or is
// NULL for no such column. The library calls the tensor's `deleter`, even on failure.
stook_status stook_matrix_to_arrow(struct DLManagedTensorVersioned *tensor,
                                   const uint64_t *ids,
                                   struct ArrowArray *out,
                                   struct ArrowSchema *out_schema,
                                   struct stook_error **error);

// Copies `clusters` x `dimension` centroids and, unless `subvectors` is 0, a codebook of
// `subvectors` x 256 x (`dimension` / `subvectors`). It takes the option "metric".
stook_status stook_model_new(const float *centroids,
                             size_t clusters,
                             size_t dimension,
                             const float *codebook,
                             size_t subvectors,
                             const struct stook_options *options,
                             struct stook_model **out,
                             struct stook_error **error);

// Reads the folder that stook_model_save or stook_cluster wrote.
stook_status stook_model_open(const char *uri,
                              const struct stook_options *options,
                              struct stook_model **out,
                              struct stook_error **error);

// Writes it to a folder.
stook_status stook_model_save(const struct stook_model *model,
                              const char *uri,
                              const struct stook_options *options,
                              struct stook_error **error);

// "l2", "cosine" or "dot"; "" for NULL.
const char *stook_model_metric(const struct stook_model *model);

// "centroids", "codebook" or "rotation", as a read-only tensor of f32. One that is not there has no rows.
stook_status stook_model_tensor(const struct stook_model *model,
                                const char *name,
                                struct DLManagedTensorVersioned **out,
                                struct stook_error **error);

void stook_model_free(struct stook_model *model);

struct stook_options *stook_options_new(void);

// Sets an option, replacing an earlier value. A list splits at top-level commas.
stook_status stook_options_set(struct stook_options *options,
                               const char *key,
                               const char *value,
                               struct stook_error **error);

// Adds one item to a list option. Commas in it are kept.
stook_status stook_options_append(struct stook_options *options,
                                  const char *key,
                                  const char *item,
                                  struct stook_error **error);

// Sets the option "schema" from a struct type, with its metadata.
stook_status stook_options_set_schema(struct stook_options *options,
                                      const struct ArrowSchema *schema,
                                      struct stook_error **error);

stook_status stook_options_set_progress(struct stook_options *options,
                                        stook_progress_fn callback,
                                        void *user_data,
                                        stook_release_fn release,
                                        struct stook_error **error);

stook_status stook_options_set_log(struct stook_options *options,
                                   stook_log_fn callback,
                                   void *user_data,
                                   stook_release_fn release,
                                   struct stook_error **error);

// The options share the switch, so `cancel` may be freed first.
stook_status stook_options_set_cancel(struct stook_options *options,
                                      const struct stook_cancel *cancel,
                                      struct stook_error **error);

void stook_options_free(struct stook_options *options);

struct stook_cancel *stook_cancel_new(void);

// Asks the work to stop with STOOK_CANCELLED. Safe on any thread and in a signal handler.
void stook_cancel_trigger(const struct stook_cancel *cancel);

// Lets later calls run again.
void stook_cancel_reset(const struct stook_cancel *cancel);

void stook_cancel_free(struct stook_cancel *cancel);

// Tokenizes a dataset's documents into shards. If `tokenizer` is NULL, the option of that name opens one.
stook_status stook_pack(const struct stook_dataset *dataset,
                        const struct stook_tokenizer *tokenizer,
                        const struct stook_options *options,
                        struct stook_report **report,
                        struct stook_error **error);

// Checks a pack against its manifest. `uri` is folder/prefix, or a folder that holds one pack.
stook_status stook_verify(const char *uri,
                          const struct stook_options *options,
                          struct stook_report **report,
                          struct stook_error **error);

// Decodes documents of a pack into the report's "samples".
stook_status stook_show(const char *uri,
                        const struct stook_options *options,
                        struct stook_report **report,
                        struct stook_error **error);

// The whole report as a JSON object, which lives as long as the report.
const char *stook_report_json(const struct stook_report *report);

// A count, such as "documents". STOOK_NOT_FOUND if the report has none of that name.
stook_status stook_report_count(const struct stook_report *report,
                                const char *key,
                                uint64_t *out,
                                struct stook_error **error);

// A number, whole or not, such as "seconds".
stook_status stook_report_number(const struct stook_report *report,
                                 const char *key,
                                 double *out,
                                 struct stook_error **error);

// A text, such as "code_path", which lives as long as the report.
stook_status stook_report_text(const struct stook_report *report,
                               const char *key,
                               const char **out,
                               struct stook_error **error);

void stook_report_free(struct stook_report *report);

// Writes nested subsets. `tokenizer` is for by=tokens, and may be NULL.
stook_status stook_sample(const struct stook_dataset *dataset,
                          const struct stook_tokenizer *tokenizer,
                          const struct stook_options *options,
                          struct stook_report **report,
                          struct stook_error **error);

// The rows as a stream, in file order. With the option "output" they are written there instead,
// before the call returns, and `out` may be NULL.
stook_status stook_scan(const struct stook_dataset *dataset,
                        const struct stook_options *options,
                        struct ArrowArrayStream *out,
                        struct stook_report **report,
                        struct stook_error **error);

// The rows with these ids, in that order. An id may repeat. UINT64_MAX, which is the -1 that
// faiss gives for no result, is a row of nulls.
stook_status stook_take(const struct stook_dataset *dataset,
                        const uint64_t *row_ids,
                        size_t count,
                        const struct stook_options *options,
                        struct ArrowArrayStream *out,
                        struct stook_report **report,
                        struct stook_error **error);

// Reports the schema, "files", "rows", "bytes" and "memory_bytes". With the option "output", saves the plan.
stook_status stook_info(const struct stook_dataset *dataset,
                        const struct stook_options *options,
                        struct stook_report **report,
                        struct stook_error **error);

// One batch, with a row for each of `count` tasks: "rows" and "bytes" (uint64), and "files" (a list of strings).
stook_status stook_tasks(const struct stook_dataset *dataset,
                         uint32_t count,
                         const struct stook_options *options,
                         struct ArrowArrayStream *out,
                         struct stook_error **error);

// Marks a folder as unfinished while others write its parts. The option "finished" takes the mark away.
stook_status stook_mark(const char *uri,
                        const struct stook_options *options,
                        struct stook_report **report,
                        struct stook_error **error);

// Takes a source as a dataset. The table is copied. Its `release` runs once, even on failure, unless `size` is too small.
stook_status stook_dataset_from_source(const struct stook_source *source,
                                       const struct stook_options *options,
                                       struct stook_dataset **out,
                                       struct stook_error **error);

// Reports "rows", "bytes", "nulls" and quantiles, for the whole and for each value of "group_by".
// With `tokenizer`, which may be NULL, or the option of that name, it also counts "tokens".
stook_status stook_stats(const struct stook_dataset *dataset,
                         const struct stook_tokenizer *tokenizer,
                         const struct stook_options *options,
                         struct stook_report **report,
                         struct stook_error **error);

// Opens a tokenizer.json, a SentencePiece .model, a tekken.json, a rank file, a folder or hf://owner/name
// that holds one, or "bytes".
stook_status stook_tokenizer_open(const char *uri,
                                  const struct stook_options *options,
                                  struct stook_tokenizer **out,
                                  struct stook_error **error);

// One more than the highest id, added tokens included. 0 for NULL.
uint32_t stook_tokenizer_vocab_size(const struct stook_tokenizer *tokenizer);

// The id of the token with this text, or STOOK_NOT_FOUND.
stook_status stook_tokenizer_token_id(const struct stook_tokenizer *tokenizer,
                                      const char *token,
                                      uint32_t *out,
                                      struct stook_error **error);

// Turns strings into a large list of uint32 ids. A null stays null.
// `texts` is moved, even on failure. `out_schema` may be NULL.
stook_status stook_tokenizer_encode(const struct stook_tokenizer *tokenizer,
                                    struct ArrowArray *texts,
                                    const struct ArrowSchema *schema,
                                    const struct stook_options *options,
                                    struct ArrowArray *out,
                                    struct ArrowSchema *out_schema,
                                    struct stook_error **error);

// Turns lists of ids, of any integer type, into large strings. Special tokens are spelled out.
// `ids` is moved, even on failure. `out_schema` may be NULL.
stook_status stook_tokenizer_decode(const struct stook_tokenizer *tokenizer,
                                    struct ArrowArray *ids,
                                    const struct ArrowSchema *schema,
                                    struct ArrowArray *out,
                                    struct ArrowSchema *out_schema,
                                    struct stook_error **error);

void stook_tokenizer_free(struct stook_tokenizer *tokenizer);

// A new dataset: this one with `callback` applied to each batch on the worker threads, after the
// filter and the limit. If `schema` is NULL, the callback is called here on an empty batch to find it.
stook_status stook_dataset_transform(const struct stook_dataset *dataset,
                                     stook_transform_fn callback,
                                     void *user_data,
                                     stook_release_fn release,
                                     const struct ArrowSchema *schema,
                                     struct stook_dataset **out,
                                     struct stook_error **error);

// Trains a model. `init` may be NULL, and so may `out` with the option "output".
stook_status stook_cluster(const struct stook_dataset *dataset,
                           const struct stook_model *init,
                           const struct stook_options *options,
                           struct stook_model **out,
                           struct stook_report **report,
                           struct stook_error **error);

// Each valid row's partition, distance and code, delivered as by stook_scan. If `model` is NULL, the
// option of that name opens one.
stook_status stook_assign(const struct stook_dataset *dataset,
                          const struct stook_model *model,
                          const struct stook_options *options,
                          struct ArrowArrayStream *out,
                          struct stook_report **report,
                          struct stook_error **error);

// Writes what stook_assign gave as a faiss IndexIVFPQ. If `model` is NULL, the option of that name opens one.
stook_status stook_index(const struct stook_dataset *codes,
                         const struct stook_model *model,
                         const struct stook_options *options,
                         struct stook_report **report,
                         struct stook_error **error);

// The rows that are no duplicates, delivered as by stook_scan. If `model` is NULL, the option of that
// name opens one, or else one is trained. A text column needs none.
stook_status stook_dedup(const struct stook_dataset *dataset,
                         const struct stook_model *model,
                         const struct stook_options *options,
                         struct ArrowArrayStream *out,
                         struct stook_report **report,
                         struct stook_error **error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* STOOK_H */
