// Calls a kernel that was compiled with the sanitizers. The arguments are the name and the file of each of its values.
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

// Not every compiler installs <sanitizer/asan_interface.h>.
void __asan_poison_memory_region(const volatile void *start, size_t length);
void *__asan_get_report_address(void);
void kernelsweep_call(void **values);

// The allocator's own red zones are 2 KiB at most, which a stray row of a matrix would step over.
enum { MARGIN = 1 << 20, ALIGNMENT = 64, CALLS = 2 };

typedef struct { const char *name; FILE *file; char *start; long length; } Value;
static Value *values;
static int count;

static void require(int condition, const char *what) {
  if (condition) return;
  perror(what);
  exit(2);
}

void __asan_on_error(void) {
  const char *address = __asan_get_report_address();
  for (const Value *value = values; value < values + count; value++) {
    const long offset = address - value->start;
    if (-MARGIN <= offset && offset < value->length + MARGIN)
      fprintf(stderr, "kernelsweep: at byte %ld of %s, which has %ld\n", offset, value->name, value->length);
  }
}

static Value between_margins(const char *name, const char *path) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, 0, SEEK_END), path);
  const long length = ftell(file);
  void *memory;
  require(!posix_memalign(&memory, ALIGNMENT, length + 2 * MARGIN), name);
  char *start = (char *)memory + MARGIN;
  __asan_poison_memory_region(memory, MARGIN);
  __asan_poison_memory_region(start + length, MARGIN);
  return (Value){name, file, start, length};
}

int main(int argc, char **argv) {
  void *starts[argc];
  values = calloc(argc, sizeof *values);
  for (; 2 * count + 2 < argc; count++) {
    values[count] = between_margins(argv[2 * count + 1], argv[2 * count + 2]);
    starts[count] = values[count].start;
  }
  for (int call = 0; call < CALLS; call++) {
    for (const Value *value = values; value < values + count; value++) {
      rewind(value->file);
      require(fread(value->start, 1, value->length, value->file) == (size_t)value->length, value->name);
    }
    kernelsweep_call(starts);
  }
  puts("kernelsweep: done");
  return 0;
}
