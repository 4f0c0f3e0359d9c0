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
enum { BLOCK = 32, LANES = 8 };

// For each set of eight 16-bit lanes, the shuffle that moves those lanes to the front.
static _Alignas(16) uint16_t keep_lanes[256][LANES];

__attribute__((constructor)) static void fill_keep_lanes(void) {
    for (unsigned lanes = 0; lanes < 256; lanes++)
        for (unsigned lane = 0, kept = 0; lane < LANES; lane++)
            if (lanes >> lane & 1) keep_lanes[lanes][kept++] = (uint16_t)(0x0100 + 0x0202 * lane);
}

FL_TARGET_AVX2 FL_INLINE __m256i load(const uint8_t *bytes) { return _mm256_loadu_si256((const void *)bytes); }
FL_TARGET_AVX2 FL_INLINE uint32_t top_bits(__m256i bytes) { return (uint32_t)_mm256_movemask_epi8(bytes); }
FL_TARGET_AVX2 FL_INLINE size_t count_bits(uint32_t bits) { return (size_t)_mm_popcnt_u32(bits); }

FL_TARGET_AVX2 static size_t count_avx2(const uint8_t *run, size_t size) {
    size_t continued = 0, done = 0;
    for (; done + BLOCK < size; done += BLOCK) continued += count_bits(top_bits(load(run + done)));
    return size - continued - count_bits(top_bits(load(run + size - BLOCK)) >> (done + BLOCK - size));
}

// Writes LANES values, of which those named by the low byte of `lanes` come first.
FL_TARGET_AVX2 FL_INLINE int64_t *store_lanes(int64_t *values, __m128i words, uint32_t lanes) {
    __m128i kept = _mm_shuffle_epi8(words, _mm_load_si128((const void *)keep_lanes[lanes & 255]));
    _mm256_storeu_si256((void *)values, _mm256_cvtepu16_epi64(kept));
    _mm256_storeu_si256((void *)(values + 4), _mm256_cvtepu16_epi64(_mm_unpackhi_epi64(kept, kept)));
    return values + count_bits(lanes & 255);
}

// For varints of one or two bytes. Every byte is decoded as if it ended one, and those in `ends` are kept.
// Writes up to LANES values too many.
FL_TARGET_AVX2 FL_INLINE void decode_short(int64_t *values, const uint8_t *block, uint32_t ends) {
    __m256i bytes = load(block), before = load(block - 1),
            is_second = _mm256_cmpgt_epi8(_mm256_setzero_si256(), before);
    __m256i low = _mm256_blendv_epi8(bytes, _mm256_and_si256(before, _mm256_set1_epi8(127)), is_second);
    __m256i high = _mm256_and_si256(bytes, is_second), weights = _mm256_set1_epi16((short)(1 | 128 << 8));
    __m256i even = _mm256_maddubs_epi16(weights, _mm256_unpacklo_epi8(low, high));
    __m256i odd = _mm256_maddubs_epi16(weights, _mm256_unpackhi_epi8(low, high));
    values = store_lanes(values, _mm256_castsi256_si128(even), ends);
    values = store_lanes(values, _mm256_castsi256_si128(odd), ends >> 8);
    values = store_lanes(values, _mm256_extracti128_si256(even, 1), ends >> 16);
    store_lanes(values, _mm256_extracti128_si256(odd, 1), ends >> 24);
}

// For varints of any length. `ends` is not empty.
FL_TARGET_AVX2 static bool decode_long(int64_t *values, const uint8_t *block, uint32_t ends) {
    const uint8_t *start = block + _tzcnt_u32(ends);
    while (start[-1] >= 128) start--;
    for (; ends; ends &= ends - 1, values++) {
        const uint8_t *end = block + _tzcnt_u32(ends) + 1;
        size_t size = (size_t)(end - start);
        if (size <= 8)
            *values = (int64_t)fl_varint_value(fl_load_before(end, size));
        else if (!decode_scalar(start, size, values))
            return false;
        start = end;
    }
    return true;
}

// Decodes the varints that end at the `wanted` bytes of the block. Returns the place after them, or NULL.
FL_TARGET_AVX2 FL_INLINE int64_t *decode_block(int64_t *values, const uint8_t *block, uint32_t wanted) {
    uint32_t ends = ~top_bits(load(block)) & wanted;
    if (!(top_bits(_mm256_and_si256(load(block - 1), load(block - 2))) & ends))
        decode_short(values, block, ends);
    else if (!decode_long(values, block, ends))
        return NULL;
    return values + count_bits(ends);
}

FL_TARGET_AVX2 static bool decode_avx2(const uint8_t *run, size_t size, int64_t *values, size_t count) {
    const int64_t *values_end = values + count;
    size_t done = 0;
    for (; values_end - values >= BLOCK + LANES; done += BLOCK)
        if (!(values = decode_block(values, run + done, UINT32_MAX))) return false;

    // The last values go where there is room for too many, and the last block overlaps the one before.
    int64_t spare[BLOCK + 2 * LANES], *to = spare;
    for (; done + BLOCK < size; done += BLOCK)
        if (!(to = decode_block(to, run + done, UINT32_MAX))) return false;
    if (!decode_block(to, run + size - BLOCK, UINT32_MAX << (done + BLOCK - size))) return false;
    memcpy(values, spare, (size_t)(values_end - values) * sizeof *values);
    return run[size - 1] < 128;
}
#endif

size_t fl_varints_count(const uint8_t *run, size_t size) {
#if FL_X86_64
    if (size >= BLOCK && fl_cpu_has(FL_CPU_AVX2)) return count_avx2(run, size);
#endif
    return count_scalar(run, size);
}

bool fl_varints_decode(const uint8_t *run, size_t size, int64_t *values, size_t count) {
#if FL_X86_64
    if (size >= BLOCK && fl_cpu_has(FL_CPU_AVX2)) return decode_avx2(run, size, values, count);
#endif
    return decode_scalar(run, size, values);
}
