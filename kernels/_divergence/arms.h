// One step of an arm, as in spec.py. Macros, so that a debug build has no calls to count as branches.
#pragma once

#define PERIOD 1024
#define MULTIPLIER(arm) (0x2C1B3C6Du + 0x01234568u * (arm))
#define SHIFTED(arm, word) ((arm) % 2 ? (word) << (5 + (arm) / 2) : (word) >> (5 + (arm) / 2))
#define STEP(arm, word) word = (word ^ SHIFTED(arm, word)) * MULTIPLIER(arm)
#define ARM(arm, word) for (int step = 0; step < steps; step++) STEP(arm, word)
