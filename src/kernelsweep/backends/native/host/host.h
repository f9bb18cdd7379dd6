// A host program is main.c, calls.c and checks.c, with one device_*.c and one launch_*.c.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// `memory` is an address, or on Vulkan a handle.
typedef struct {
  uintptr_t memory;
  size_t offset;
} Place;

enum { MOST_DIMENSIONS = 16 };

// An array, or the bytes of a value. After each launch, `step` is added to a value.
typedef struct {
  bool is_array;
  Place place;
  size_t length;
  uint32_t dimensions, shape[MOST_DIMENSIONS];
  unsigned char *value;
  int64_t step;
} Argument;

typedef struct {
  void *kernel;
  void *packed;  // the arguments, as the launcher's library takes them
  unsigned grid[3], block[3], shared_bytes;
  size_t count;
  Argument *arguments;
} Launch;

// main.c. A command reads its words one by one, and may answer.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void answer(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t length);
const char *word(void);
int64_t number(void);
unsigned char *hex_bytes(size_t *length);
Place place(void);
void *map_file(const char *path, size_t *length, bool for_writing);
double now(void);

// calls.c
void command_module(void), command_launch(void), command_clear(void);
void command_call(void), command_time(void), command_trace(void);
size_t sequence_number(void);
double timed_call(size_t sequence);

// checks.c
void command_expect(void), command_same(void), command_sample(void), command_report(void),
    command_glimpse(void), command_hash(void), command_keep(void), command_restore(void);
uint64_t hash_bytes(const void *bytes, size_t length);
uint64_t hash_of_copy(Place at, size_t length);

// device_*.c. Only `device_set` may return before the device has finished.
typedef enum { ON_CPU, ON_CUDA, ON_VULKAN } Device;
extern const Device DEVICE;
void device_start(void);
uintptr_t device_allocate(size_t length);
void device_write(Place to, const void *from, size_t length);
void device_read(void *to, Place from, size_t length);
void device_set(Place to, unsigned char byte, size_t length);
void device_copy(Place to, Place from, size_t length);
void device_load_hasher(const char *path);
uint64_t device_hash(Place at, size_t length);
void device_evict(size_t cache_bytes);
void device_wait(void);
void device_load_tracer(const char *library);
void device_start_trace(void);
// The seconds for which the device was busy since the start.
double device_end_trace(void);

// launch_*.c
void launcher_start(unsigned device_index);
void *launcher_load(const char *path);
void launcher_prepare(Launch *launch, void *module, const char *kernel);
void launcher_launch(Launch *launch);
void launcher_check(void);  // ends the program if a launch has failed
