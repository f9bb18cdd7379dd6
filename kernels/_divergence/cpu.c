#include <stdint.h>

#include "arms.h"

// One period of the words. It is a function of its own so that its listing holds nothing else.
__attribute__((noinline)) void kernel(int steps, const uint32_t *restrict words, const uint8_t *restrict conditions,
                                      uint32_t *restrict out) {
  for (int i = 0; i < PERIOD; i++) {
#if PARITY
    if (conditions[i] == 0)
      out[i] = 0;
    else
      out[i] = 1;
#else
    uint32_t word = words[i];
#if HEAVY
    if (conditions[i] == 0)
      ARM(0, word);
    else
      ARM(1, word);
#else
    uint32_t other = word;
    for (int step = 0; step < steps; step++) STEP(0, word), STEP(1, other);
    const uint32_t mask = -(uint32_t)(conditions[i] != 0);
    word = (word & ~mask) | (other & mask);
#endif
    out[i] = word;
#endif
  }
}

void run(int64_t n, int32_t steps, const uint32_t *words, const uint8_t *conditions, uint32_t *out) {
#pragma omp parallel for schedule(static)
  for (int64_t first = 0; first < n; first += PERIOD) kernel(steps, words, conditions + first, out + first);
}
