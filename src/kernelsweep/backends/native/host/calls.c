// Sequences of launches, and their timing. One call of an algorithm is one sequence.
#include "host.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

// A program that has just been woken runs slowly, and whoever woke it may still hold the core.
static const double SETTLE_S = 2e-4;

typedef struct {
  Launch launch;  // without a kernel, the step sets `length` bytes at `place`
  Place place;
  size_t length;
  unsigned char byte;
} Step;

enum { MOST_SEQUENCES = 8 };
static struct {
  Step *steps;
  size_t count;
} sequences[MOST_SEQUENCES];
static void **modules;
static size_t module_count;

size_t sequence_number(void) {
  size_t found = number();
  if (found >= MOST_SEQUENCES) fail("there is no sequence %zu", found);
  return found;
}

static Step *new_step(void) {
  size_t to = sequence_number();
  Step *steps = sequences[to].steps = realloc(sequences[to].steps, (sequences[to].count + 1) * sizeof(Step));
  if (!steps) fail("out of memory");
  return memset(steps + sequences[to].count++, 0, sizeof(Step));
}

// array BUFFER OFFSET LENGTH DIMENSIONS EXTENT..., or value BYTES STEP
static void read_argument(Argument *argument) {
  if ((argument->is_array = !strcmp(word(), "array"))) {
    argument->place = place();
    argument->length = number();
    if ((argument->dimensions = number()) > MOST_DIMENSIONS) fail("an array has too many dimensions");
    for (uint32_t axis = 0; axis < argument->dimensions; axis++) argument->shape[axis] = number();
  } else {
    argument->value = hex_bytes(&argument->length);
    argument->step = number();
  }
}

// module PATH. Modules are numbered from 0.
void command_module(void) {
  if (!(modules = realloc(modules, (module_count + 1) * sizeof *modules))) fail("out of memory");
  modules[module_count++] = launcher_load(word());
}

// launch SEQUENCE MODULE KERNEL GRID(3) BLOCK(3) SHARED_BYTES COUNT ARGUMENT...
void command_launch(void) {
  Launch *launch = &new_step()->launch;
  size_t module = number();
  if (module >= module_count) fail("there is no module %zu", module);
  const char *kernel = word();
  for (int axis = 0; axis < 3; axis++) launch->grid[axis] = number();
  for (int axis = 0; axis < 3; axis++) launch->block[axis] = number();
  launch->shared_bytes = number();
  launch->count = number();
  launch->arguments = zeroed(launch->count * sizeof(Argument));
  for (size_t at = 0; at < launch->count; at++) read_argument(launch->arguments + at);
  launcher_prepare(launch, modules[module], kernel);
}

// clear SEQUENCE BUFFER OFFSET LENGTH BYTE
void command_clear(void) {
  Step *step = new_step();
  step->place = place();
  step->length = number();
  step->byte = number();
}

static void count_up(size_t which) {
  for (size_t index = 0; index < sequences[which].count; index++) {
    Launch *launch = &sequences[which].steps[index].launch;
    for (size_t at = 0; at < launch->count; at++)
      if (launch->arguments[at].step) *(uint64_t *)launch->arguments[at].value += launch->arguments[at].step;
  }
}

// The host's clock around the launches and the wait for the device.
double timed_call(size_t which) {
  device_wait();
  double started = now();
  for (size_t index = 0; index < sequences[which].count; index++) {
    Step *step = sequences[which].steps + index;
    if (step->launch.kernel) launcher_launch(&step->launch);
    else device_set(step->place, step->byte, step->length);
  }
  device_wait();
  double seconds = now() - started;
  launcher_check();
  count_up(which);
  return seconds;
}

// call SEQUENCE
void command_call(void) { answer("%.9g", timed_call(sequence_number())); }

// time SEQUENCE, for a sample
void command_time(void) {
  size_t which = sequence_number();
  for (double started = now(); now() - started < SETTLE_S;) sched_yield();
  answer("%.9g", timed_call(which));
}

// trace SEQUENCE, for a sample by the device's timer
void command_trace(void) {
  device_start_trace();
  timed_call(sequence_number());
  answer("%.9g", device_end_trace());
}
