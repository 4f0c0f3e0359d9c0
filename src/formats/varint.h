// Runs of protobuf varints: seven bits to a byte, lowest first, with the top bit set on all bytes but the last.
//
// Loads here end at a varint's last byte, so nothing after a run is read. In return the FL_VARINT_LOOKBACK bytes before
// a run must be readable, and the last of them below 128. That is so in any Example, where they are the tags and
// lengths that lead to the run.
#pragma once

#include <string.h>

#include "base/common.h"

enum { FL_VARINT_MAX_SIZE = 10, FL_VARINT_LOOKBACK = 7 };

/// The `size` bytes before `end`, from 1 to 8, as a little-endian number.
FL_INLINE uint64_t fl_load_before(const uint8_t *end, size_t size) {
    uint64_t word = 0;
    memcpy(&word, end - sizeof word, sizeof word);
    return word >> (64 - 8 * size);
}

/// The value of a varint of up to 8 bytes, found without a branch on its length.
FL_INLINE uint64_t fl_varint_value(uint64_t bytes) {
    bytes = (bytes & 0x007F007F007F007F) | (bytes & 0x7F007F007F007F00) >> 1;
    bytes = (bytes & 0x00003FFF00003FFF) | (bytes & 0x3FFF00003FFF0000) >> 2;
    return (bytes & 0x000000000FFFFFFF) | (bytes & 0x0FFFFFFF00000000) >> 4;
}

/// Whether the run is a single varint of up to 8 bytes, which is then stored.
FL_INLINE bool fl_varints_decode_lone(const uint8_t *run, size_t size, int64_t *value) {
    if (size - 1 >= 8) return false;
    uint64_t bytes = fl_load_before(run + size, size);
    *value = (int64_t)fl_varint_value(bytes);
    return (~bytes & 0x8080808080808080) << (64 - 8 * size) == UINT64_C(1) << 63; // Only the last byte ends one.
}

/// How many varints end within the run.
size_t fl_varints_count(const uint8_t *run, size_t size);

/// Decodes the run into `values`, whose `count` is that of fl_varints_count(). False if a varint is too long or cut.
bool fl_varints_decode(const uint8_t *run, size_t size, int64_t *values, size_t count);
