#include "formats/varint.h"

#include "base/cpu.h"

#if FL_X86_64
#include <immintrin.h>
#endif

static size_t count_scalar(const uint8_t *run, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += run[i] < 128;
    return count;
}

static bool decode_scalar(const uint8_t *run, size_t size, int64_t *values) {
    uint64_t value = 0;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        if (length == FL_VARINT_MAX_SIZE) return false;
        value |= (uint64_t)(run[i] & 127) << 7 * length++;
        if (run[i] >= 128) continue;
        *values++ = (int64_t)value;
        value = length = 0;
    }
    return length == 0;
}

#if FL_X86_64
enum { BLOCK = 16 };

// For each set of eight 16-bit lanes, the shuffle that moves those lanes to the front.
static _Alignas(16) uint16_t keep_lanes[256][8];

__attribute__((constructor)) static void fill_keep_lanes(void) {
    for (unsigned lanes = 0; lanes < 256; lanes++)
        for (unsigned lane = 0, kept = 0; lane < 8; lane++)
            if (lanes >> lane & 1) keep_lanes[lanes][kept++] = (uint16_t)(0x0100 + 0x0202 * lane);
}

FL_TARGET_AVX2 static size_t count_avx2(const uint8_t *run, size_t size) {
    size_t continued = 0, at = 0;
    for (; at + 32 < size; at += 32)
        continued +=
            (size_t)_mm_popcnt_u32((unsigned)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)(run + at))));
    unsigned last = (unsigned)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)(run + size - 32)));
    return size - continued - (size_t)_mm_popcnt_u32(last >> (at + 32 - size));
}

// Writes eight values, of which those of `lanes` come first.
FL_TARGET_AVX2 FL_INLINE int64_t *store_lanes(int64_t *values, __m128i words, unsigned lanes) {
    __m128i kept = _mm_shuffle_epi8(words, _mm_load_si128((const void *)keep_lanes[lanes]));
    _mm256_storeu_si256((void *)values, _mm256_cvtepu16_epi64(kept));
    _mm256_storeu_si256((void *)(values + 4), _mm256_cvtepu16_epi64(_mm_unpackhi_epi64(kept, kept)));
    return values + _mm_popcnt_u32(lanes);
}

// For a block whose varints have one or two bytes. Every byte is decoded as if it ended one, and those in `ends` are
// kept. Writes up to BLOCK values.
FL_TARGET_AVX2 FL_INLINE int64_t *decode_short(int64_t *values, __m128i bytes, __m128i before, unsigned ends) {
    __m128i is_second = _mm_cmplt_epi8(before, _mm_setzero_si128());
    __m128i low = _mm_blendv_epi8(bytes, _mm_and_si128(before, _mm_set1_epi8(127)), is_second);
    __m128i high = _mm_and_si128(bytes, is_second), weights = _mm_set1_epi16((short)(1 | 128 << 8));
    values = store_lanes(values, _mm_maddubs_epi16(weights, _mm_unpacklo_epi8(low, high)), ends & 255);
    return store_lanes(values, _mm_maddubs_epi16(weights, _mm_unpackhi_epi8(low, high)), ends >> 8);
}

// The varints of any length that end at the set bits of `ends`, which count from `block`. The first begins at `start`.
FL_TARGET_AVX2 FL_INLINE int64_t *decode_any(int64_t *values, const uint8_t *start, const uint8_t *block,
                                             unsigned ends) {
    for (; ends; ends &= ends - 1, values++) {
        const uint8_t *end = block + _tzcnt_u32(ends) + 1;
        size_t size = (size_t)(end - start);
        if (size <= 8)
            *values = (int64_t)fl_varint_value(fl_load_before(end, size));
        else if (!decode_scalar(start, size, values))
            return NULL;
        start = end;
    }
    return values;
}

FL_TARGET_AVX2 static bool decode_avx2(const uint8_t *run, size_t size, int64_t *values, size_t count) {
    const uint8_t *start = run, *block = run, *end = run + size; // `start` is that of the next varint.
    const int64_t *values_end = values + count;
    for (; end - block >= BLOCK; block += BLOCK) {
        __m128i bytes = _mm_loadu_si128((const void *)block), before = _mm_loadu_si128((const void *)(block - 1));
        unsigned ends = (unsigned)_mm_movemask_epi8(bytes) ^ 0xFFFF;
        bool is_short = block - start <= 1 && !_mm_movemask_epi8(_mm_and_si128(bytes, before));
        if (is_short && values_end - values >= BLOCK && (block > run || run[-1] < 128))
            values = decode_short(values, bytes, before, ends);
        else if (!(values = decode_any(values, start, block, ends)))
            return false;
        if (ends) start = block + 32 - __builtin_clz(ends);
    }
    unsigned ends = (unsigned)_mm_movemask_epi8(_mm_loadu_si128((const void *)(end - BLOCK))) ^ 0xFFFF;
    return end[-1] < 128 && decode_any(values, start, block, ends >> (BLOCK - (end - block)));
}
#endif

size_t fl_varints_count(const uint8_t *run, size_t size) {
#if FL_X86_64
    if (size >= 32 && fl_cpu_has(FL_CPU_AVX2)) return count_avx2(run, size);
#endif
    return count_scalar(run, size);
}

bool fl_varints_decode(const uint8_t *run, size_t size, int64_t *values, size_t count) {
#if FL_X86_64
    if (size >= BLOCK && fl_cpu_has(FL_CPU_AVX2)) return decode_avx2(run, size, values, count);
#endif
    return decode_scalar(run, size, values);
}
