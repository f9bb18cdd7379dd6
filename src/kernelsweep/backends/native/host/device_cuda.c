// The first visible NVIDIA GPU, in its primary context, and CUPTI's timer.
#include "cuda_driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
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

void device_evict(size_t cache_bytes) {
  static uintptr_t filler;
  if (!filler) filler = device_allocate(2 * cache_bytes);
  device_set((Place){filler, 0}, 1, 2 * cache_bytes);
  device_wait();
}

enum { COPY = 1, MEMSET = 2, CONCURRENT_KERNEL = 10, FORCE_FLUSH = 1, RECORD_BUFFER_BYTES = 1 << 20 };

// Every version of the records of these three kinds begins so.
typedef struct {
  uint32_t kind, other[3];
  uint64_t start, end;
} Activity;

static void *cupti;
static int (*next_record)(uint8_t *, size_t, Activity **), (*flush_records)(uint32_t);
static _Atomic uint64_t busy_ns, incomplete;  // CUPTI calls back from a thread of its own

static void lend_buffer(uint8_t **buffer, size_t *length, size_t *most_records) {
  *buffer = malloc(RECORD_BUFFER_BYTES);
  *length = *buffer ? RECORD_BUFFER_BYTES : 0;
  *most_records = 0;
}

static void add_records(void *context, uint32_t stream, uint8_t *buffer, size_t length, size_t used) {
  for (Activity *record = NULL; used && !next_record(buffer, used, &record);) {
    if (record->kind != COPY && record->kind != MEMSET && record->kind != CONCURRENT_KERNEL) continue;
    if (record->end > record->start) busy_ns += record->end - record->start;
    else incomplete++;
  }
  free(buffer);
}

static void cupti_check(int status, const char *what) {
  if (status) fail("CUPTI cannot %s: status %d", what, status);
}

// Zero if a record is incomplete.
double device_busy_seconds(void) {
  if (!cupti) fail("tracing was never switched on");
  device_wait();
  cupti_check(flush_records(FORCE_FLUSH), "hand over its records");
  uint64_t nanoseconds = atomic_exchange(&busy_ns, 0);
  return atomic_exchange(&incomplete, 0) ? 0 : 1e-9 * (double)nanoseconds;
}

void device_trace(const char *library, bool is_on) {
  if (!cupti) {
    next_record = find(&cupti, library, "cuptiActivityGetNextRecord");
    flush_records = find(&cupti, library, "cuptiActivityFlushAll");
    int (*subscribe)(void *, void *) = find(&cupti, library, "cuptiActivityRegisterCallbacks");
    cupti_check(subscribe(lend_buffer, add_records), "take a subscriber");
  }
  if (!is_on) device_busy_seconds();
  int (*turn)(int) = find(&cupti, library, is_on ? "cuptiActivityEnable" : "cuptiActivityDisable");
  const int kinds[] = {CONCURRENT_KERNEL, MEMSET, COPY};
  for (int at = 0; at < 3; at++) cupti_check(turn(kinds[at]), "switch its tracing");
}
