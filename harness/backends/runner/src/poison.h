// Marks an output before a job runs, so that one that is never written shows.
#pragma once

#include "libc.h"

static inline void poison_fill(uint8_t *to, size_t size, uint32_t poison) {
    for (size_t i = 0; i < size; i++) to[i] = (uint8_t)(poison >> 8 * (i % 4));
}

static inline bool is_poison(const uint8_t *data, size_t size, uint32_t poison) {
    for (size_t i = 0; i < size; i++) {
        if (data[i] != (uint8_t)(poison >> 8 * (i % 4))) return false;
    }
    return true;
}
