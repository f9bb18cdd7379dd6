// The first visible NVIDIA GPU, in its primary context, and CUPTI's timer.
#include "cuda_driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

const Device DEVICE = ON_CUDA;

static void *find(void **library, const char *path, const char *name) {
  if (!*library && !(*library = dlopen(path, RTLD_NOW))) fail("%s", dlerror());
  void *function = dlsym(*library, name);
  if (!function) fail("%s", dlerror());
  return function;
}

void *cuda_function(const char *name) {
  static void *driver;
  return find(&driver, "libcuda.so.1", name);
}

void cuda_check(int status, const char *name) {
  if (!status) return;
  const char *error = NULL;
  ((int (*)(int, const char **))cuda_function("cuGetErrorName"))(status, &error);
  fail("%s: %s", name, error ? error : "unknown error");
}

void device_start(void) {
  int device;
  void *context;
  CUDA(cuInit, (unsigned), 0);
  CUDA(cuDeviceGet, (int *, int), &device, 0);
  CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
  CUDA(cuCtxSetCurrent, (void *), context);
}

void device_wait(void) { CUDA(cuCtxSynchronize, (void)); }

uintptr_t device_allocate(size_t length) {
  uint64_t address;
  CUDA(cuMemAlloc_v2, (uint64_t *, size_t), &address, length);
  return address;
}

void device_write(Place to, const void *from, size_t length) {
  CUDA(cuMemcpyHtoD_v2, (uint64_t, const void *, size_t), to.memory + to.offset, from, length);
  device_wait();
}

void device_read(void *to, Place from, size_t length) {
  CUDA(cuMemcpyDtoH_v2, (void *, uint64_t, size_t), to, from.memory + from.offset, length);
}

void device_set(Place to, unsigned char byte, size_t length) {
  CUDA(cuMemsetD8Async, (uint64_t, unsigned char, size_t, void *), to.memory + to.offset, byte, length, NULL);
}

void device_copy(Place to, Place from, size_t length) {
  CUDA(cuMemcpyDtoD_v2, (uint64_t, uint64_t, size_t), to.memory + to.offset, from.memory + from.offset, length);
  device_wait();
}

enum { HASHER_BLOCKS = 1024, HASHER_THREADS = 256 };
static void *hasher;
static Place hash_sum;

void device_load_hasher(const char *path) {
  void *module;
  CUDA(cuModuleLoad, (void **, const char *), &module, path);
  CUDA(cuModuleGetFunction, (void **, void *, const char *), &hasher, module, "fingerprint");
  hash_sum.memory = device_allocate(sizeof(uint64_t));
}

uint64_t device_hash(Place at, size_t length) {
  if (length % 4) return hash_of_copy(at, length);
  uint64_t address = at.memory + at.offset, words = length / 4, hash;
  void *arguments[] = {&address, &words, &hash_sum.memory};
  device_set(hash_sum, 0, sizeof hash);
  CUDA(cuLaunchKernel,
       (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
        void **),
       hasher, HASHER_BLOCKS, 1, 1, HASHER_THREADS, 1, 1, 0, NULL, arguments, NULL);
  device_read(&hash, hash_sum, sizeof hash);
  return hash;
}

// Overwrites twice the cache, and then reads as much again, so that no dirty line is left to the kernel.
void device_evict(size_t cache_bytes) {
  static uintptr_t filler;
  if (!filler) filler = device_allocate(4 * cache_bytes);
  device_set((Place){filler, 0}, 1, 2 * cache_bytes);
  device_hash((Place){filler, 2 * cache_bytes}, 2 * cache_bytes);
}

enum { COPY = 1, MEMSET = 2, CONCURRENT_KERNEL = 10, PEER_COPY = 22 };
enum { FORCE_FLUSH = 1, RECORD_BUFFER_BYTES = 1 << 20 };

// Every version of the records of these four kinds begins so.
typedef struct {
  uint32_t kind, other[3];
  uint64_t start, end;
} Activity;

static void *cupti;
static int (*next_record)(uint8_t *, size_t, Activity **), (*flush_records)(uint32_t);
static int (*count_dropped)(void *, uint32_t, size_t *), (*enable_kind)(int), (*disable_kind)(int);
// The records since the last reading. CUPTI calls back from a thread of its own.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Activity *activities;
static size_t activity_count, activity_room;

static void lend_buffer(uint8_t **buffer, size_t *length, size_t *most_records) {
  *buffer = malloc(RECORD_BUFFER_BYTES);
  *length = *buffer ? RECORD_BUFFER_BYTES : 0;
  *most_records = 0;
}

static void add_records(void *context, uint32_t stream, uint8_t *buffer, size_t length, size_t used) {
  pthread_mutex_lock(&lock);
  for (Activity *record = NULL; used && !next_record(buffer, used, &record);) {
    uint32_t kind = record->kind;
    if (kind != COPY && kind != MEMSET && kind != CONCURRENT_KERNEL && kind != PEER_COPY) continue;
    if (activity_count == activity_room) {
      activity_room = 2 * activity_room + 16;
      if (!(activities = realloc(activities, activity_room * sizeof *activities))) fail("out of memory");
    }
    activities[activity_count++] = *record;
  }
  pthread_mutex_unlock(&lock);
  free(buffer);
}

static void cupti_check(int status, const char *what) {
  if (status) fail("CUPTI cannot %s: status %d", what, status);
}

static int by_start(const void *left, const void *right) {
  uint64_t first = ((const Activity *)left)->start, second = ((const Activity *)right)->start;
  return (first > second) - (first < second);
}

// What overlaps counts once. Zero if a record is incomplete.
static uint64_t busy_nanoseconds(void) {
  uint64_t busy = 0, reached = 0;
  qsort(activities, activity_count, sizeof *activities, by_start);
  for (Activity *each = activities; each < activities + activity_count; each++) {
    if (each->end <= each->start) return 0;
    if (each->end <= reached) continue;
    busy += each->end - (each->start > reached ? each->start : reached);
    reached = each->end;
  }
  return busy;
}

void device_load_tracer(const char *library) {
  next_record = find(&cupti, library, "cuptiActivityGetNextRecord");
  flush_records = find(&cupti, library, "cuptiActivityFlushAll");
  count_dropped = find(&cupti, library, "cuptiActivityGetNumDroppedRecords");
  enable_kind = find(&cupti, library, "cuptiActivityEnable");
  disable_kind = find(&cupti, library, "cuptiActivityDisable");
  int (*subscribe)(void *, void *) = find(&cupti, library, "cuptiActivityRegisterCallbacks");
  cupti_check(subscribe(lend_buffer, add_records), "take a subscriber");
}

static void switch_kinds(int (*turn)(int)) {
  const int kinds[] = {CONCURRENT_KERNEL, MEMSET, COPY, PEER_COPY};
  for (int at = 0; at < 4; at++) cupti_check(turn(kinds[at]), "switch its tracing");
}

void device_start_trace(void) {
  if (!cupti) fail("no tracer was loaded");
  device_wait();
  switch_kinds(enable_kind);
}

// Zero if a record is incomplete or was dropped.
double device_end_trace(void) {
  device_wait();
  cupti_check(flush_records(FORCE_FLUSH), "hand over its records");
  switch_kinds(disable_kind);
  size_t dropped = 0;
  cupti_check(count_dropped(NULL, 0, &dropped), "count its dropped records");
  pthread_mutex_lock(&lock);
  uint64_t nanoseconds = activity_count && !dropped ? busy_nanoseconds() : 0;
  activity_count = 0;
  pthread_mutex_unlock(&lock);
  return 1e-9 * (double)nanoseconds;
}
