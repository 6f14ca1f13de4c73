/* What cannot be done safely from Python: capsule destructors, Ctrl-C while the library works, and
 * keeping the library's threads out of an interpreter that is ending.
 * It uses a few functions of Python's stable ABI, which the interpreter provides. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "stook.h"

int PyGILState_Ensure(void), PyCapsule_IsValid(void *, const char *), Py_IsInitialized(void);
void Py_IncRef(void *), Py_DecRef(void *), PyGILState_Release(int), PyEval_RestoreThread(void *);
void *PyEval_SaveThread(void), *PyGILState_GetThisThreadState(void), *PyErr_NoMemory(void);
void *PyCapsule_GetPointer(void *, const char *), *PyCapsule_New(void *, const char *, void (*)(void *));

/* ---- The interpreter's exit ----
 *
 * Python ends a thread that asks for the GIL while it finalizes, and if that thread is inside the
 * library the process aborts. So all that may need the GIL passes a gate, which is shut before. */

static atomic_int is_shut, threads_inside;
static _Thread_local int own_depth;

static void leave(void) {
  own_depth -= 1;
  if (own_depth == 0) atomic_fetch_sub(&threads_inside, 1);
}

static int enter(void) {
  if (own_depth == 0) atomic_fetch_add(&threads_inside, 1);
  own_depth += 1;
  if (!atomic_load(&is_shut) && Py_IsInitialized()) return 1;
  leave();
  return 0;
}

static void sleep_for_ever(void *unused) {
  (void)unused;
  for (;;) pause();
}

/* If Python ends the thread all the same, it stops here and does not unwind the library. */
static void run_or_sleep(void (*work)(void *), void *argument) {
  pthread_cleanup_push(sleep_for_ever, NULL);
  work(argument);
  pthread_cleanup_pop(0);
}

/* Does nothing once the gate is shut. */
static void through_gate(void (*work)(void *), void *argument) {
  if (!enter()) return;
  run_or_sleep(work, argument);
  leave();
}

/* Call it without the GIL. Returns whether all threads came out in time. */
int glue_shut_gate(int milliseconds) {
  atomic_store(&is_shut, 1);
  for (int waited = 0; atomic_load(&threads_inside) && waited < milliseconds; waited++) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  return !atomic_load(&threads_inside);
}

int glue_is_shut(void) { return atomic_load(&is_shut); }

static void forget_other_threads(void) { atomic_store(&threads_inside, own_depth > 0); }
void glue_start(void) { pthread_atfork(NULL, NULL, forget_other_threads); }

static void drop_object(void *object) {
  const int state = PyGILState_Ensure();
  Py_DecRef(object);
  PyGILState_Release(state);
}

/* ---- Python functions as the library's callbacks ---- */

typedef struct {
  void (*function)(void);
  void *object;
} Callback;

/* No callback has more arguments. */
typedef struct {
  const Callback *callback;
  uintptr_t arguments[5];
  stook_status status;
} Call;
typedef stook_status (*Function)(void *, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static void run_call(void *pointer) {
  Call *call = pointer;
  const uintptr_t *given = call->arguments;
  const Function function = (Function)call->callback->function;
  call->status = function(call->callback->object, given[0], given[1], given[2], given[3], given[4]);
}

static stook_status call_back(Call call) {
  call.status = STOOK_CANCELLED;
  through_gate(run_call, &call);
  return call.status;
}

stook_status glue_tell(void *own, const void *news) { return call_back((Call){own, {(uintptr_t)news}, 0}); }

stook_status glue_sample(void *own, uint64_t epoch, const uint64_t **ids, size_t *count, stook_error **error) {
  return call_back((Call){own, {epoch, (uintptr_t)ids, (uintptr_t)count, 0, (uintptr_t)error}, 0});
}

stook_status glue_transform(void *own, struct ArrowArray *batch, const struct ArrowSchema *schema,
                            struct ArrowArray *out, struct ArrowSchema *out_schema, stook_error **error) {
  const Call call = {
      own, {(uintptr_t)batch, (uintptr_t)schema, (uintptr_t)out, (uintptr_t)out_schema, (uintptr_t)error}, 0};
  return call_back(call);
}

/* The `user_data` for one of those three. `function` is a `Function`, and is given `object` first. */
void *glue_new_callback(void (*function)(void), void *object) {
  Callback *own = malloc(sizeof *own);
  if (!own) return PyErr_NoMemory();
  Py_IncRef(object);
  *own = (Callback){function, object};
  return own;
}

void glue_free_callback(void *own) {
  through_gate(drop_object, ((Callback *)own)->object);
  free(own);
}

/* ---- Other libraries' Arrow data, whose functions may need the GIL ---- */

static void release_array(void *array) { ((struct ArrowArray *)array)->release(array); }

static void release_gated_array(struct ArrowArray *array) {
  through_gate(release_array, array->private_data);
  free(array->private_data);
  array->release = NULL;
}

/* Without the memory for it, the array stays as it is. */
void glue_gate_array(struct ArrowArray *array) {
  struct ArrowArray *inner = array->release ? malloc(sizeof *inner) : NULL;
  if (!inner) return;
  *inner = *array;
  array->private_data = inner;
  array->release = release_gated_array;
}

/* One call of a stream: for its schema if that is set, else for its next array. */
typedef struct {
  struct ArrowArrayStream *stream;
  struct ArrowSchema *schema;
  struct ArrowArray *array;
  int code;
} Read;

static void run_read(void *pointer) {
  Read *read = pointer;
  struct ArrowArrayStream *stream = read->stream;
  read->code = read->schema ? stream->get_schema(stream, read->schema) : stream->get_next(stream, read->array);
}

static int get_gated_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  Read read = {stream->private_data, out, NULL, ECANCELED};
  through_gate(run_read, &read);
  return read.code;
}

static int get_gated_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  Read read = {stream->private_data, NULL, out, ECANCELED};
  through_gate(run_read, &read);
  if (!read.code) glue_gate_array(out);
  return read.code;
}

static const char *get_gated_error(struct ArrowArrayStream *stream) {
  struct ArrowArrayStream *inner = stream->private_data;
  return glue_is_shut() ? "Python is exiting" : inner->get_last_error(inner);
}

static void release_stream(void *stream) { ((struct ArrowArrayStream *)stream)->release(stream); }

static void release_gated_stream(struct ArrowArrayStream *stream) {
  through_gate(release_stream, stream->private_data);
  free(stream->private_data);
  stream->release = NULL;
}

/* One that lacks a function stays as it is, for the library to refuse. */
void glue_gate_stream(struct ArrowArrayStream *stream) {
  if (!stream->release || !stream->get_schema || !stream->get_next || !stream->get_last_error) return;
  struct ArrowArrayStream *inner = malloc(sizeof *inner);
  if (!inner) return;
  *inner = *stream;
  *stream = (struct ArrowArrayStream){get_gated_schema, get_gated_next, get_gated_error, release_gated_stream, inner};
}

/* ---- Capsules ---- */

#define ARROW_CAPSULE(kind, Struct)                                                                \
  static void free_##kind(void *capsule) {                                                         \
    struct Struct *own = PyCapsule_GetPointer(capsule, #kind);                                     \
    if (own->release) own->release(own);                                                           \
    free(own);                                                                                     \
  }                                                                                                \
  void *glue_new_##kind(void) {                                                                    \
    struct Struct *own = calloc(1, sizeof *own);                                                   \
    return PyCapsule_New(own, #kind, free_##kind);                                                 \
  }
ARROW_CAPSULE(arrow_schema, ArrowSchema)
ARROW_CAPSULE(arrow_array, ArrowArray)
ARROW_CAPSULE(arrow_array_stream, ArrowArrayStream)

static void give_schema_back(struct ArrowSchema *schema) { schema->release = NULL; }

/* `out` must not outlive `schema`. */
void glue_borrow_schema(const struct ArrowSchema *schema, struct ArrowSchema *out) {
  *out = *schema;
  out->release = give_schema_back;
}

/* DLPack's two structs, with DLTensor left opaque. */
typedef struct {
  uint64_t words[6];
} Described;
typedef struct Versioned {
  uint32_t version[2];
  void *manager;
  void (*deleter)(struct Versioned *);
  uint64_t flags;
  Described tensor;
} Versioned;
typedef struct Legacy {
  Described tensor;
  void *manager;
  void (*deleter)(struct Legacy *);
} Legacy;

static void delete_legacy(void *tensor) {
  Legacy *own = tensor;
  if (own->deleter) own->deleter(own);
}

static void delete_versioned(void *tensor) {
  Versioned *own = tensor;
  if (own->deleter) own->deleter(own);
}

/* A consumer renames the capsule that it takes. */
static void free_tensor(void *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor")) delete_legacy(PyCapsule_GetPointer(capsule, "dltensor"));
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return;
  delete_versioned(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
}

static void delete_exported_legacy(Legacy *own) {
  delete_versioned(own->manager);
  free(own);
}

void *glue_tensor_capsule(Versioned *tensor, int is_versioned) {
  if (is_versioned) return PyCapsule_New(tensor, "dltensor_versioned", free_tensor);
  Legacy *own = malloc(sizeof *own);
  if (own) *own = (Legacy){tensor->tensor, tensor, delete_exported_legacy};
  return PyCapsule_New(own, "dltensor", free_tensor);
}

static void delete_gated_legacy(Versioned *own) {
  through_gate(delete_legacy, own->manager);
  free(own);
}

static void delete_gated_versioned(Versioned *own) {
  through_gate(delete_versioned, own->manager);
  free(own);
}

/* Another library's tensor of either kind, as the C API takes it. */
Versioned *glue_gate_tensor(void *tensor, int is_versioned) {
  Versioned *own = malloc(sizeof *own);
  if (!own) return PyErr_NoMemory();
  *own = is_versioned ? *(Versioned *)tensor : (Versioned){.version = {1, 0}, .tensor = ((Legacy *)tensor)->tensor};
  own->manager = tensor;
  own->deleter = is_versioned ? delete_gated_versioned : delete_gated_legacy;
  return own;
}

/* A handle is freed from C, since a `__del__` in Python would swallow a pending Ctrl-C. */
typedef struct {
  void *handle;
  void (*release)(void *);
} Owned;

/* Its threads may be waiting for the GIL. */
static void release_owned(void *pointer) {
  Owned *own = pointer;
  void *thread = PyEval_SaveThread();
  own->release(own->handle);
  PyEval_RestoreThread(thread);
}

static void free_owned(void *capsule) {
  Owned *own = PyCapsule_GetPointer(capsule, "handle");
  if (own->handle) through_gate(release_owned, own);
  free(own);
}

void *glue_new_handle(void (*release)(void *)) {
  Owned *own = malloc(sizeof *own);
  if (own) *own = (Owned){NULL, release};
  return PyCapsule_New(own, "handle", free_owned);
}

/* ---- Ctrl-C ---- */

/* Only the main thread watches. Python's own handler still runs, and raises once the call is back. */
static const stook_cancel *volatile watched;
static volatile sig_atomic_t was_interrupted;
static struct sigaction pythons;

/* Polars, for one, puts a handler of the longer kind before Python's. */
static void on_interrupt(int number, siginfo_t *info, void *context) {
  was_interrupted = 1;
  stook_cancel_trigger(watched);
  if (pythons.sa_flags & SA_SIGINFO) {
    pythons.sa_sigaction(number, info, context);
  } else {
    pythons.sa_handler(number);
  }
}

/* Returns whether it began. It does not inside another call. */
int glue_watch(const stook_cancel *cancel) {
  if (watched || sigaction(SIGINT, NULL, &pythons) || pythons.sa_handler == SIG_DFL || pythons.sa_handler == SIG_IGN) {
    return 0;
  }
  struct sigaction ours = pythons;
  ours.sa_sigaction = on_interrupt;
  ours.sa_flags |= SA_SIGINFO;
  watched = cancel;
  was_interrupted = 0;
  return sigaction(SIGINT, &ours, NULL) == 0;
}

/* Returns whether Ctrl-C came. */
int glue_unwatch(void) {
  sigaction(SIGINT, &pythons, NULL);
  if (was_interrupted) stook_cancel_reset(watched);
  watched = NULL;
  return was_interrupted;
}

/* ---- A job's rows ----
 *
 * Each reader gets a view of its own, which it may read and release on any thread, with or without
 * the GIL. A view fails once another has read past it. The GIL guards all members. */

typedef struct {
  struct ArrowArrayStream inner;
  const stook_cancel *cancel;
  void *owner;
  pthread_t watcher;
  int is_watched;
  uint64_t reads;
  int views;
} Rows;

typedef struct {
  Rows *rows;
  uint64_t reads;
  /* Its stream, and the calls under way. */
  int users;
} View;

static void drop_view(View *view) {
  view->users -= 1;
  if (view->users) return;
  Rows *rows = view->rows;
  free(view);
  rows->views -= 1;
  if (rows->views) return;
  release_owned(&(Owned){&rows->inner, release_stream});
  Py_DecRef(rows->owner);
  free(rows);
}

static void read_view(View *view, Read *read) {
  Rows *rows = view->rows;
  if (view->reads != rows->reads) {
    read->code = EINVAL;
    return;
  }
  if (!read->schema) {
    rows->reads += 1;
    view->reads += 1;
  }
  view->users += 1;
  const int is_main = rows->is_watched && pthread_equal(rows->watcher, pthread_self());
  const int is_watched = is_main && !read->schema && glue_watch(rows->cancel);
  read->stream = &rows->inner;
  void *thread = PyEval_SaveThread();
  run_read(read);
  PyEval_RestoreThread(thread);
  if (is_watched) glue_unwatch();
  drop_view(view);
}

static void run_view_read(void *pointer) {
  Read *read = pointer;
  const int state = PyGILState_Ensure();
  read->code = EINVAL;
  if (read->stream->release) read_view(read->stream->private_data, read);
  PyGILState_Release(state);
}

static void run_view_release(void *pointer) {
  struct ArrowArrayStream *stream = pointer;
  const int state = PyGILState_Ensure();
  View *view = stream->release ? stream->private_data : NULL;
  stream->release = NULL;
  if (view) drop_view(view);
  PyGILState_Release(state);
}

/* Stops one of Python's own threads, as Python is about to. It would print the failure that the shut
 * gate causes, and Python aborts if it ends in the middle of that. */
static void stop_daemon(void *unused) {
  if (!Py_IsInitialized() || !PyGILState_GetThisThreadState()) return;
  PyGILState_Ensure();
  PyEval_SaveThread();
  sleep_for_ever(unused);
}

static int ask_view(Read read) {
  through_gate(run_view_read, &read);
  if (read.code && glue_is_shut() && own_depth == 0) run_or_sleep(stop_daemon, NULL);
  return read.code;
}

static int get_view_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  return out ? ask_view((Read){stream, out, NULL, ECANCELED}) : EINVAL;
}

static int get_view_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  return ask_view((Read){stream, NULL, out, ECANCELED});
}

static const char *get_view_error(struct ArrowArrayStream *stream) {
  if (glue_is_shut()) return "Python is exiting";
  struct ArrowArrayStream *inner = stream->release ? &((View *)stream->private_data)->rows->inner : NULL;
  const char *message = inner ? inner->get_last_error(inner) : NULL;
  return message ? message : "these batches were closed or handed on (run the job again)";
}

static void release_view(struct ArrowArrayStream *stream) {
  through_gate(run_view_release, stream);
  stream->release = NULL;
}

static void new_view(Rows *rows, struct ArrowArrayStream *out) {
  View *view = malloc(sizeof *view);
  if (!view) {
    PyErr_NoMemory();
    return;
  }
  *view = (View){rows, rows->reads, 1};
  rows->views += 1;
  *out = (struct ArrowArrayStream){get_view_schema, get_view_next, get_view_error, release_view, view};
}

/* Turns the library's stream into its first view. `owner` keeps `cancel` alive.
 * With `is_watched`, this is the main thread. */
void glue_first_view(struct ArrowArrayStream *stream, const stook_cancel *cancel, void *owner, int is_watched) {
  Rows *rows = malloc(sizeof *rows);
  if (!rows) {
    PyErr_NoMemory();
    return;
  }
  Py_IncRef(owner);
  *rows = (Rows){*stream, cancel, owner, pthread_self(), is_watched, 0, 0};
  new_view(rows, stream);
}

/* Returns whether `stream` is a view that no other has read past. If so, `out` becomes another. */
int glue_another_view(const struct ArrowArrayStream *stream, struct ArrowArrayStream *out) {
  const View *view = stream->release == release_view ? stream->private_data : NULL;
  if (!view || view->reads != view->rows->reads) return 0;
  new_view(view->rows, out);
  return 1;
}
