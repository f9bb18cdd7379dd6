// What a PE's memory must hold. This knows nothing of rounds, so it cannot share a mistake with them.
#pragma once
#include "ring.h"

// Bytes of the pattern have their top bit clear, so poison never passes for one.
#define PATTERN_BITS 0x7f7f7f7f7f7f7f7full
#define POISON 0xa5a5a5a5a5a5a5a5ull

// `length` bytes of poison, but for the pattern from `begin` up to `end`.
typedef struct Image {
    u64 *words;
    u64 length, seed, begin, end;
} Image;

typedef struct Difference {
    u64 wrong_bytes, first_offset;
} Difference;

// The bits of a little-endian word that lie before the byte at `offset`.
INLINE u64 bits_before(u64 word, u64 offset) {
    if (offset <= 8 * word) return 0;
    return offset >= 8 * word + 8 ? ~0ull : (1ull << 8 * (offset % 8)) - 1;
}

INLINE u64 image_word(const Image *image, u64 word) {
    const u64 golden_ratio = 0x9e3779b97f4a7c15ull;
    u64 hash = (word + (image->seed << 48)) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    const u64 inside = bits_before(word, image->end) & ~bits_before(word, image->begin);
    return ((hash ^ hash >> 32) & PATTERN_BITS & inside) | (POISON & ~inside);
}

// Compares every `stride`th word, and adds what differs to `found`.
INLINE void compare_words(const Image *image, u64 first, u64 stride, Difference *found) {
    for (u64 word = first; word < image->length / 8; word += stride) {
        u64 offset = 8 * word;
        for (u64 changed = image->words[word] ^ image_word(image, word); changed; changed >>= 8, offset++) {
            if (!(changed & 0xff)) continue;
            found->wrong_bytes++;
            if (offset < found->first_offset) found->first_offset = offset;
        }
    }
}
