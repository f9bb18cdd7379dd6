// A Vulkan device, through Taichi's runtime. Arrays lie in the device's own memory.
#include "taichi_runtime.h"

#include <string.h>

enum { STAGED_BYTES = 16 << 20 };

const Device DEVICE = ON_VULKAN;

static TiMemory allocate(size_t length, bool host_writes, bool host_reads) {
  TiMemoryAllocateInfo wanted = {length, host_writes, host_reads, TI_FALSE, TI_MEMORY_USAGE_STORAGE_BIT};
  TiMemory memory = ti_allocate_memory(runtime, &wanted);
  launcher_check();
  return memory;
}

static void copy(TiMemory to, size_t to_offset, TiMemory from, size_t from_offset, size_t length) {
  ti_copy_memory_device_to_device(runtime, &(TiMemorySlice){to, to_offset, length},
                                  &(TiMemorySlice){from, from_offset, length});
  device_wait();
}

static void *mapped(TiMemory memory) {
  void *address = ti_map_memory(runtime, memory);
  launcher_check();
  return address;
}

// Answers with each capability and its level: a module must be compiled for exactly those.
void device_start(void) {
  TiCapabilityLevelInfo found[64];
  uint32_t count = 64;
  ti_get_runtime_capabilities(runtime, &count, found);
  for (uint32_t at = 0; at < count && at < 64; at++) answer("%u=%u ", found[at].capability, found[at].level);
}

void device_wait(void) { ti_wait(runtime); }
uintptr_t device_allocate(size_t length) { return (uintptr_t)allocate(length, false, false); }

void device_write(Place to, const void *from, size_t length) {
  static TiMemory stage;
  if (!stage) stage = allocate(STAGED_BYTES, true, false);
  for (size_t done = 0; done < length; done += STAGED_BYTES) {
    size_t part = length - done < STAGED_BYTES ? length - done : STAGED_BYTES;
    memcpy(mapped(stage), (const char *)from + done, part);
    ti_unmap_memory(runtime, stage);
    copy((TiMemory)to.memory, to.offset + done, stage, 0, part);
  }
}

void device_read(void *to, Place from, size_t length) {
  static TiMemory stage;
  if (!stage) stage = allocate(STAGED_BYTES, false, true);
  for (size_t done = 0; done < length; done += STAGED_BYTES) {
    size_t part = length - done < STAGED_BYTES ? length - done : STAGED_BYTES;
    copy(stage, 0, (TiMemory)from.memory, from.offset + done, part);
    memcpy((char *)to + done, mapped(stage), part);
    ti_unmap_memory(runtime, stage);
  }
}

void device_copy(Place to, Place from, size_t length) {
  copy((TiMemory)to.memory, to.offset, (TiMemory)from.memory, from.offset, length);
}

uint64_t device_hash(Place at, size_t length) { return hash_of_copy(at, length); }

void device_load_hasher(const char *path) { fail("on Vulkan the host hashes"); }
void device_evict(size_t cache_bytes) { fail("on Vulkan a sequence of launches evicts the caches"); }
void device_set(Place to, unsigned char byte, size_t length) { fail("Taichi's C API cannot set memory"); }
void device_load_tracer(const char *library) { fail("Taichi's C API has no device timer"); }
void device_start_trace(void) {}
double device_end_trace(void) { fail("Taichi's C API has no device timer"); }
