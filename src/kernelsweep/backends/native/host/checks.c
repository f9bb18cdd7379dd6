// What an exported program checks and prints by itself, and the hashes that a sweep takes.
#include "host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { FEWEST_CALLS = 5, MOST_CALLS = 1001, GLIMPSED_WORDS = 256, HASH_CHAINS = 8 };
static const double BUDGET_S = 0.5;

typedef struct {
  uint64_t index;
  double value, tolerance;
} Expected;

// A state is what a call starts with: the inputs that change, and outputs that hold nothing.
enum { TIMED_STATE, OTHER_STATE, STATES };
typedef struct Kept {
  Place at, copy;
  size_t length;
  struct Kept *next;
} Kept;

static Kept *states[STATES];
static size_t checked, calls;
static double seconds[MOST_CALLS];

static void *copy_of(Place at, size_t length) {
  void *copy = zeroed(length);
  device_read(copy, at, length);
  return copy;
}

static double from_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent == 31 ? NAN
                : exponent     ? ldexp(fraction + 1024, exponent - 25)
                               : ldexp(fraction, -24);
  return bits >> 15 ? -size : size;
}

// `kind` and `width` are as in NumPy: f, i, u or b, and bytes.
static double element(const void *array, size_t index, char kind, int width) {
#define AS(type) ((double)((const type *)array)[index])
  if (kind == 'f')
    return width == 2 ? from_half(((const uint16_t *)array)[index]) : width == 4 ? AS(float) : AS(double);
  if (kind == 'i')
    return width == 1 ? AS(int8_t) : width == 2 ? AS(int16_t) : width == 4 ? AS(int32_t) : AS(int64_t);
  return width == 1 ? AS(uint8_t) : width == 2 ? AS(uint16_t) : width == 4 ? AS(uint32_t) : AS(uint64_t);
}

// expect BUFFER OFFSET LENGTH KIND WIDTH FILE, where the file holds `Expected` records
void command_expect(void) {
  Place at = place();
  size_t length = number(), file_length = 0;
  char kind = *word();
  int width = number();
  const char *path = word();
  Expected *expected = map_file(path, &file_length, false);
  void *array = copy_of(at, length);
  for (Expected *each = expected; each < expected + file_length / sizeof *each; each++, checked++) {
    if (each->index >= length / width) fail("%s names an element beyond the array", path);
    double found = element(array, each->index, kind, width);
    if (!isfinite(found) || !(fabs(found - each->value) <= each->tolerance))
      fail("wrong result: element %zu is %.9g, and %s has %.9g within %.3g", (size_t)each->index, found, path,
           each->value, each->tolerance);
  }
  free(array);
  munmap(expected, file_length);
}

// same BUFFER OFFSET LENGTH FILE
void command_same(void) {
  Place at = place();
  size_t length = number();
  const char *path = word();
  void *wanted = map_file(path, &length, false), *found = copy_of(at, length);
  if (memcmp(found, wanted, length))
    fail("wrong result: the call changed memory that should still equal %s", path);
  free(found);
  munmap(wanted, length);
}

static int ascending(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static size_t state_number(void) {
  size_t state = number();
  if (state >= STATES) fail("there is no state %zu", state);
  return state;
}

// keep STATE BUFFER OFFSET LENGTH: adds the present content of these bytes to a state
void command_keep(void) {
  size_t state = state_number();
  Kept *part = zeroed(sizeof *part);
  part->at = place();
  part->length = number();
  part->copy = (Place){device_allocate(part->length), 0};
  device_copy(part->copy, part->at, part->length);
  part->next = states[state];
  states[state] = part;
}

static void restore(size_t state) {
  for (const Kept *part = states[state]; part; part = part->next) device_copy(part->at, part->copy, part->length);
}

// restore STATE
void command_restore(void) { restore(state_number()); }

// sample SEQUENCE. No timed call finds its own result, nor the inputs of the call before it.
void command_sample(void) {
  size_t sequence = sequence_number();
  for (double started = now(); calls < FEWEST_CALLS || (calls < MOST_CALLS && now() - started < BUDGET_S);) {
    restore(OTHER_STATE);
    timed_call(sequence);
    restore(TIMED_STATE);
    seconds[calls++] = timed_call(sequence);
  }
}

// report
void command_report(void) {
  if (!checked || !calls) fail("nothing was both checked and timed");
  qsort(seconds, calls, sizeof *seconds, ascending);
  printf("ok: %zu comparisons with the expected values passed\n", checked);
  printf("time: %.3f us a call, the median of %zu calls (from %.3f to %.3f us)\n",
         5e5 * (seconds[calls / 2] + seconds[(calls - 1) / 2]), calls, 1e6 * seconds[0],
         1e6 * seconds[calls - 1]);
}

// glimpse BUFFER OFFSET LENGTH: a hash of a few words from all over an array
void command_glimpse(void) {
  Place at = place();
  size_t length = number(), width = length < 4 ? length : 4, stride = 4 + length / GLIMPSED_WORDS / 4 * 4;
  uint64_t hash = 0;
  for (size_t back = width; length && back <= length; back += stride) {
    uint32_t bits = 0;
    device_read(&bits, (Place){at.memory, at.offset + length - back}, width);
    hash = (hash ^ bits) * 0x100000001b3;
  }
  answer("%llx", (unsigned long long)hash);
}

static uint64_t mixed(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 29;
}

// Eight independent chains, so that the processor overlaps their multiplications.
uint64_t hash_bytes(const void *bytes, size_t length) {
  uint64_t chains[HASH_CHAINS] = {0}, words[HASH_CHAINS], hash = length;
  for (size_t done = 0; done < length; done += sizeof words) {
    if (length - done >= sizeof words) memcpy(words, (const char *)bytes + done, sizeof words);
    else memcpy(memset(words, 0, sizeof words), (const char *)bytes + done, length - done);
    for (int chain = 0; chain < HASH_CHAINS; chain++) chains[chain] = mixed(chains[chain] ^ words[chain]);
  }
  for (int chain = 0; chain < HASH_CHAINS; chain++) hash = mixed(mixed(hash) ^ chains[chain]);
  return hash;
}

uint64_t hash_of_copy(Place at, size_t length) {
  void *copy = copy_of(at, length);
  uint64_t hash = hash_bytes(copy, length);
  free(copy);
  return hash;
}

// hash BUFFER OFFSET LENGTH
void command_hash(void) {
  Place at = place();
  answer("%llx", (unsigned long long)device_hash(at, number()));
}
