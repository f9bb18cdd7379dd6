// Kernels of a module that Taichi has exported, through its C API.
#include "taichi_runtime.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TiRuntime runtime;

// Taichi sizes its thread pool by this, and has no setting for it. The C library's own answer counts
// CPUs that the program may not use, and every launch would wake a thread for each.
int get_nprocs(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
}

// Without HOME, Taichi's library aborts as it is loaded. That is too early for setenv, so start again.
static void have_a_home(int count, char **arguments, char **variables) {
  size_t length = 0;
  for (; variables[length]; length++)
    if (!strncmp(variables[length], "HOME=", 5)) return;
  char *more[length + 2];
  more[0] = "HOME=/tmp";
  memcpy(more + 1, variables, (length + 1) * sizeof *more);
  execve("/proc/self/exe", arguments, more);
}
__attribute__((used, section(".preinit_array"))) static void (*before_libraries)(int, char **,
                                                                                 char **) = have_a_home;

void launcher_check(void) {
  char message[1024] = "";
  uint64_t length = sizeof message;
  TiError error = ti_get_last_error(&length, message);
  if (error == TI_ERROR_INCOMPATIBLE_MODULE)
    fail("the module was exported for a device with another %s", message);
  if (error < TI_ERROR_SUCCESS) fail("Taichi's error %d: %s", (int)error, message);
}

// Without a GPU, Taichi takes the CPU for CUDA and only warns. `device_start`, which follows, fails then.
void launcher_start(unsigned device_index) {
  setenv("TI_LIB_DIR", "taichi/runtime", false);
  TiArch arch = DEVICE == ON_CPU ? TI_ARCH_X64 : DEVICE == ON_CUDA ? TI_ARCH_CUDA : TI_ARCH_VULKAN;
  runtime = ti_create_runtime(arch, device_index);
  launcher_check();
}

void *launcher_load(const char *path) { return ti_load_aot_module(runtime, path); }

static TiMemory memory_of(const Argument *array) {
  if (DEVICE == ON_VULKAN) return (TiMemory)array->place.memory;
  void *address = (char *)array->place.memory + array->place.offset;
  return (DEVICE == ON_CPU ? ti_import_cpu_memory : ti_import_cuda_memory)(runtime, address, array->length);
}

// Taichi copies a scalar's bits and reads an array's type from the kernel, so neither needs its own type.
void launcher_prepare(Launch *launch, void *module, const char *kernel) {
  TiArgument *packed = launch->packed = zeroed(launch->count * sizeof *packed);
  launch->kernel = ti_get_aot_module_kernel(module, kernel);
  for (size_t at = 0; at < launch->count; at++) {
    const Argument *argument = launch->arguments + at;
    packed[at].type = argument->is_array ? TI_ARGUMENT_TYPE_NDARRAY : TI_ARGUMENT_TYPE_I32;
    if (argument->is_array) {
      TiNdArray *array = &packed[at].value.ndarray;
      array->memory = memory_of(argument);
      array->shape.dim_count = argument->dimensions;
      memcpy(array->shape.dims, argument->shape, sizeof argument->shape);
    }
  }
}

void launcher_launch(Launch *launch) {
  TiArgument *packed = launch->packed;
  for (size_t at = 0; at < launch->count; at++)
    if (!launch->arguments[at].is_array)
      memcpy(&packed[at].value.i32, launch->arguments[at].value, sizeof(int32_t));
  ti_launch_kernel(runtime, launch->kernel, launch->count, packed);
}
