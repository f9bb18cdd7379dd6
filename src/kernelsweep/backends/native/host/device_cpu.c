// Arrays in the host's memory, laid out as NumPy's are: from malloc, and in huge pages if they are large.
#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, PAGE = 4096, LEAST_FOR_HUGE_PAGES = 4 << 20 };

const Device DEVICE = ON_CPU;

void device_start(void) {}
void device_wait(void) {}

uintptr_t device_allocate(size_t length) {
  void *memory;
  if (posix_memalign(&memory, ALIGNMENT, length)) fail("out of memory");
  size_t to_page = -(uintptr_t)memory % PAGE;
  if (length >= LEAST_FOR_HUGE_PAGES) madvise((char *)memory + to_page, length - to_page, MADV_HUGEPAGE);
  return (uintptr_t)memory;
}

void device_write(Place to, const void *from, size_t length) {
  memcpy((char *)to.memory + to.offset, from, length);
}
void device_read(void *to, Place from, size_t length) {
  memcpy(to, (char *)from.memory + from.offset, length);
}
void device_set(Place to, unsigned char byte, size_t length) {
  memset((char *)to.memory + to.offset, byte, length);
}
void device_copy(Place to, Place from, size_t length) {
  device_write(to, (char *)from.memory + from.offset, length);
}
uint64_t device_hash(Place at, size_t length) { return hash_bytes((char *)at.memory + at.offset, length); }

void device_load_hasher(const char *path) { fail("a CPU needs no kernel to hash"); }
void device_evict(size_t cache_bytes) { fail("any process can evict a CPU's caches, so this one does not"); }
void device_load_tracer(const char *library) { fail("a CPU has no timer but the host's"); }
void device_start_trace(void) {}
double device_end_trace(void) { fail("a CPU has no timer but the host's"); }
