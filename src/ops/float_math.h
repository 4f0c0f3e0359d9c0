// Functions of float32 with no branches and no tables, so that a loop over them is vectorised and gives the same bits
// with any instruction set. Each is within 3 units in the last place, subnormals, infinities and NaN included.
#pragma once

#include <math.h>
#include <string.h>

#include "base/common.h"

// ln 2 in two parts. The first is so short that its product with an exponent is exact.
#define FL_LN2_HIGH 0x1.62e4p-1F
#define FL_LN2_LOW 0x1.7f7d1cp-20F

FL_INLINE uint32_t fl_float_bits(float x) {
    uint32_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

FL_INLINE float fl_float_from_bits(uint32_t bits) {
    float x = 0;
    memcpy(&x, &bits, sizeof x);
    return x;
}

FL_INLINE float fl_power_of_two(int32_t n) { return fl_float_from_bits((uint32_t)(n + 127) << 23); }

/// Splits exp(x) into 2^n * (1 + result), for |x| up to 104. The result means nothing for others, and is NaN for NaN.
FL_INLINE float fl_split_exp(float x, int32_t *n) {
    const float rounder = 0x1.8p23F; // Adding this leaves the nearest integer in the low bits.
    float shifted = x * 0x1.715476p0F + rounder, whole = shifted - rounder;
    float r = x - whole * FL_LN2_HIGH - whole * FL_LN2_LOW, r2 = r * r;
    *n = (int16_t)fl_float_bits(shifted);
    float high_terms = (1.F / 24 + r * (1.F / 120)) + r2 * (1.F / 720 + r * (1.F / 5040));
    return r + r2 * ((1.F / 2 + r * (1.F / 6)) + r2 * high_terms);
}

FL_INLINE float fl_expf(float x) {
    int32_t n = 0;
    float rest = fl_split_exp(fabsf(x) > 104 ? 0 : x, &n); // Computing an underflow would be slow.
    float y = (1 + rest) * fl_power_of_two(n >> 1) * fl_power_of_two(n - (n >> 1)); // 2^n itself may not be a float.
    return fabsf(x) > 104 ? (x > 0 ? INFINITY : 0) : y;
}

FL_INLINE float fl_expm1f(float x) {
    int32_t n = 0;
    float rest = fl_split_exp(x, &n), half = fl_power_of_two(n - 1);
    float y = 2 * (half * rest + (half - 0.5F));
    y = fabsf(x) < 0x1p-25F ? x : y;
    y = x < -18 ? -1 : y;
    return x > 89 ? INFINITY : y;
}

FL_INLINE float fl_logf(float x) {
    const uint32_t root_of_half = 0x3F3504F3;
    bool subnormal = x < 0x1p-126F;
    uint32_t offset = fl_float_bits(subnormal ? x * 0x1p23F : x) - root_of_half;
    // x = 2^n * (1 + f), and log(1 + f) = 2 atanh(s), whose series is summed from its small end.
    float n = (float)((int32_t)offset >> 23) - (subnormal ? 23.F : 0.F);
    float f = fl_float_from_bits((offset & 0x7FFFFF) + root_of_half) - 1;
    float s = f / (2 + f), s2 = s * s, half_f2 = 0.5F * f * f;
    float series = s2 * (2.F / 3 + s2 * (2.F / 5 + s2 * (2.F / 7 + s2 * (2.F / 9))));
    float y = n * FL_LN2_HIGH + (f - (half_f2 - (s * (half_f2 + series) + n * FL_LN2_LOW)));
    y = x < INFINITY ? y : x;
    y = x == 0 ? -INFINITY : y;
    return x < 0 ? NAN : y;
}

FL_INLINE float fl_log1pf(float x) {
    float sum = 1 + x, lost = (x - (sum - 1)) / sum;
    float y = fl_logf(sum) + (fabsf(lost) < 1 ? lost : 0);
    return x == 0 ? x : y;
}

FL_INLINE float fl_tanhf(float x) {
    float e = fl_expm1f(2 * fabsf(x));
    return copysignf(fabsf(x) > 10 ? 1 : e / (e + 2), x);
}

FL_INLINE float fl_sigmoidf(float x) {
    float e = fl_expf(-fabsf(x));
    return (x < 0 ? e : 1) / (1 + e);
}

FL_INLINE float fl_softplusf(float x) { return (x > 0 ? x : 0) + fl_log1pf(fl_expf(-fabsf(x))); }
