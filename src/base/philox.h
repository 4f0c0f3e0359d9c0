// Philox 4x32 with 10 rounds (Salmon et al., 2011), read word by word as TensorFlow reads it.
// It is counter-based, so a stream can be entered at any word.
#pragma once

#include "base/common.h"

typedef struct fl_philox {
    uint64_t key, stream;
    uint64_t position; ///< Words read so far.
    uint32_t block[4];
} fl_philox;

static inline void fl_philox_block(uint64_t key, uint64_t stream, uint64_t number, uint32_t block[4]) {
    uint32_t c0 = (uint32_t)number, c1 = (uint32_t)(number >> 32);
    uint32_t c2 = (uint32_t)stream, c3 = (uint32_t)(stream >> 32);
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        uint64_t p = UINT64_C(0xD2511F53) * c0, q = UINT64_C(0xCD9E8D57) * c2;
        c0 = (uint32_t)(q >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)q;
        c2 = (uint32_t)(p >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)p;
    }
    block[0] = c0, block[1] = c1, block[2] = c2, block[3] = c3;
}

static inline void fl_philox_load_block(fl_philox *philox) {
    fl_philox_block(philox->key, philox->stream, philox->position / 4, philox->block);
}

static inline fl_philox fl_philox_at(uint64_t key, uint64_t stream, uint64_t position) {
    fl_philox philox = {.key = key, .stream = stream, .position = position};
    if (position % 4 != 0) fl_philox_load_block(&philox);
    return philox;
}

static inline uint32_t fl_philox_next(fl_philox *philox) {
    if (philox->position % 4 == 0) fl_philox_load_block(philox);
    return philox->block[philox->position++ % 4];
}

/// A permutation of the 64-bit numbers that scatters neighbours and keeps 0.
static inline uint64_t fl_scramble(uint64_t x) {
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}
