// Functions of a shared library. Each takes a list of pointers: to its arrays, and to its values.
#include "host.h"

#include <dlfcn.h>
#include <stdlib.h>

// OpenMP reads this when the first module loads it.
void launcher_start(unsigned device_index) { setenv("OMP_PROC_BIND", "true", false); }
void launcher_check(void) {}

void *launcher_load(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) fail("%s", dlerror());
  return library;
}

void launcher_prepare(Launch *launch, void *module, const char *kernel) {
  void **pointers = launch->packed = zeroed(launch->count * sizeof *pointers);
  if (!(launch->kernel = dlsym(module, kernel))) fail("%s", dlerror());
  for (size_t at = 0; at < launch->count; at++) {
    const Argument *argument = launch->arguments + at;
    pointers[at] =
        argument->is_array ? (void *)(argument->place.memory + argument->place.offset) : argument->value;
  }
}

void launcher_launch(Launch *launch) { ((void (*)(void **))launch->kernel)(launch->packed); }
