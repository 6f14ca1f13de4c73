/* What cannot be done safely from Python: capsule destructors, and Ctrl-C while the library works.
 * It uses a few functions of Python's stable ABI, which the interpreter provides. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "stook.h"

int Py_IsInitialized(void), PyGILState_Ensure(void), PyCapsule_IsValid(void *, const char *);
void Py_DecRef(void *), PyGILState_Release(int), PyEval_RestoreThread(void *);
void *PyEval_SaveThread(void), *PyCapsule_GetPointer(void *, const char *);
void *PyCapsule_New(void *, const char *, void (*)(void *));

void glue_drop_object(void *object) {
  if (!Py_IsInitialized()) return;
  const int state = PyGILState_Ensure();
  Py_DecRef(object);
  PyGILState_Release(state);
}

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

static void delete_legacy(Legacy *own) {
  ((Versioned *)own->manager)->deleter(own->manager);
  free(own);
}

static void delete_versioned(Versioned *own) {
  Legacy *inner = own->manager;
  if (inner->deleter) inner->deleter(inner);
  free(own);
}

/* A consumer renames the capsule that it takes. */
static void free_tensor(void *capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor")) delete_legacy(PyCapsule_GetPointer(capsule, "dltensor"));
  if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) return;
  Versioned *own = PyCapsule_GetPointer(capsule, "dltensor_versioned");
  own->deleter(own);
}

void *glue_tensor_capsule(Versioned *tensor, int is_versioned) {
  if (is_versioned) return PyCapsule_New(tensor, "dltensor_versioned", free_tensor);
  Legacy *own = malloc(sizeof *own);
  if (own) *own = (Legacy){tensor->tensor, tensor, delete_legacy};
  return PyCapsule_New(own, "dltensor", free_tensor);
}

Versioned *glue_versioned(Legacy *tensor) {
  Versioned *own = malloc(sizeof *own);
  if (own) *own = (Versioned){{1, 0}, tensor, delete_versioned, 0, tensor->tensor};
  return own;
}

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

/* A stream that other libraries can read and release while they hold the GIL, which its callbacks may need. */
typedef struct {
  struct ArrowArrayStream inner;
  const stook_cancel *cancel;
  void *owner;
  pthread_t watcher;
  int is_watched;
} Guarded;

#define WITHOUT_GIL(work)                                                                          \
  if (Py_IsInitialized()) {                                                                        \
    const int state = PyGILState_Ensure();                                                         \
    void *thread = PyEval_SaveThread();                                                            \
    work;                                                                                          \
    PyEval_RestoreThread(thread);                                                                  \
    PyGILState_Release(state);                                                                     \
  }

/* A handle is freed from C, since a `__del__` in Python would swallow a pending Ctrl-C. */
typedef struct {
  void *handle;
  void (*release)(void *);
} Owned;

static void free_owned(void *capsule) {
  Owned *own = PyCapsule_GetPointer(capsule, "handle");
  if (own->handle) WITHOUT_GIL(own->release(own->handle))
  free(own);
}

void *glue_new_handle(void (*release)(void *)) {
  Owned *own = malloc(sizeof *own);
  if (own) *own = (Owned){NULL, release};
  return PyCapsule_New(own, "handle", free_owned);
}

static struct ArrowArrayStream *inner(struct ArrowArrayStream *stream) { return stream->private_data; }
static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  return inner(stream)->get_schema(inner(stream), out);
}
static const char *get_last_error(struct ArrowArrayStream *stream) {
  return inner(stream)->get_last_error(inner(stream));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  Guarded *own = stream->private_data;
  const int is_watched = own->is_watched && pthread_equal(own->watcher, pthread_self()) && glue_watch(own->cancel);
  int code = ECANCELED;
  WITHOUT_GIL(code = own->inner.get_next(&own->inner, out))
  if (is_watched) glue_unwatch();
  return code;
}

static void release(struct ArrowArrayStream *stream) {
  Guarded *own = stream->private_data;
  WITHOUT_GIL(own->inner.release(&own->inner))
  glue_drop_object(own->owner);
  free(own);
  stream->release = NULL;
}

/* Takes a reference to `owner`, which keeps `cancel` alive. With `is_watched`, this is the main thread. */
void glue_guard(struct ArrowArrayStream *stream, const stook_cancel *cancel, void *owner, int is_watched) {
  Guarded *own = malloc(sizeof *own);
  if (!own) return;
  *own = (Guarded){*stream, cancel, owner, pthread_self(), is_watched};
  *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, own};
}
