// Every conversion is made of a few direct ones, to and from int32, int64, float32 and float64.
#include "tensor/convert.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"

static inline float float_from_half(uint16_t half) {
    uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
    uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    float size = 0;
    memcpy(&size, &bits, sizeof size);
    if (exponent == 0) size = (float)fraction * 0x1p-24F;
    return half >> 15 ? -size : size;
}

static inline uint16_t half_from_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7FFFFFFF;
    if (isnan(value)) return (uint16_t)(sign | 0x7E00);
    if (fabsf(value) >= 65520) return (uint16_t)(sign | 0x7C00);
    if (fabsf(value) < 0x1p-14F) return (uint16_t)(sign | (uint32_t)rintf(fabsf(value) * 0x1p24F));
    return (uint16_t)(sign | (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13); // Rounds half to even.
}

static inline float float_from_bfloat(uint16_t high) {
    uint32_t bits = (uint32_t)high << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint16_t bfloat_from_float(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)(isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16); // Half to even.
}

#define TO_INT32(x) ((x) >= -0x1p31F && (x) < 0x1p31F ? (int32_t)(x) : INT32_MIN)
#define TO_INT64(x) ((x) >= -0x1p63F && (x) < 0x1p63F ? (int64_t)(x) : INT64_MIN)
#define TO_UINT64(x) ((x) >= 0x1p63 && (x) < 0x1p64 ? (uint64_t)(x) : (uint64_t)TO_INT64(x))

// X(from dtype, its C type, to dtype, its C type, the value made from `x`)
#define DIRECT_CONVERSIONS(X) \
    X(BOOL, uint8_t, INT32, int32_t, x != 0) \
    X(INT8, int8_t, INT32, int32_t, x) \
    X(UINT8, uint8_t, INT32, int32_t, x) \
    X(UINT8, uint8_t, FLOAT32, float, x) \
    X(INT16, int16_t, INT32, int32_t, x) \
    X(UINT16, uint16_t, INT32, int32_t, x) \
    X(UINT32, uint32_t, INT64, int64_t, x) \
    X(UINT64, uint64_t, INT64, int64_t, x) \
    X(UINT64, uint64_t, FLOAT32, float, x) \
    X(UINT64, uint64_t, FLOAT64, double, x) \
    X(FLOAT16, uint16_t, FLOAT32, float, float_from_half(x)) \
    X(BFLOAT16, uint16_t, FLOAT32, float, float_from_bfloat(x)) \
    X(COMPLEX64, float _Complex, FLOAT32, float, x) \
    X(INT32, int32_t, BOOL, uint8_t, x != 0) \
    X(INT32, int32_t, INT8, int8_t, x) \
    X(INT32, int32_t, UINT8, uint8_t, x) \
    X(INT32, int32_t, INT16, int16_t, x) \
    X(INT32, int32_t, UINT16, uint16_t, x) \
    X(INT32, int32_t, INT64, int64_t, x) \
    X(INT32, int32_t, FLOAT32, float, x) \
    X(INT32, int32_t, FLOAT64, double, x) \
    X(INT64, int64_t, BOOL, uint8_t, x != 0) \
    X(INT64, int64_t, INT32, int32_t, x) \
    X(INT64, int64_t, UINT32, uint32_t, x) \
    X(INT64, int64_t, UINT64, uint64_t, x) \
    X(INT64, int64_t, FLOAT32, float, x) \
    X(INT64, int64_t, FLOAT64, double, x) \
    X(FLOAT32, float, BOOL, uint8_t, x != 0) \
    X(FLOAT32, float, INT32, int32_t, TO_INT32(x)) \
    X(FLOAT32, float, INT64, int64_t, TO_INT64(x)) \
    X(FLOAT32, float, UINT64, uint64_t, TO_UINT64(x)) \
    X(FLOAT32, float, FLOAT16, uint16_t, half_from_float(x)) \
    X(FLOAT32, float, BFLOAT16, uint16_t, bfloat_from_float(x)) \
    X(FLOAT32, float, COMPLEX64, float _Complex, x) \
    X(FLOAT32, float, FLOAT64, double, x) \
    X(FLOAT64, double, BOOL, uint8_t, x != 0) \
    X(FLOAT64, double, INT32, int32_t, TO_INT32(x)) \
    X(FLOAT64, double, INT64, int64_t, TO_INT64(x)) \
    X(FLOAT64, double, UINT64, uint64_t, TO_UINT64(x)) \
    X(FLOAT64, double, FLOAT32, float, x)

#define DEFINE(FROM, from_type, TO, to_type, value) \
    FL_VECTORIZED(FROM##_to_##TO, (void *restrict to, const void *restrict from, size_t count), (to, from, count)) { \
        for (size_t i = 0; i < count; i++) { \
            from_type x = ((const from_type *)from)[i]; \
            ((to_type *)to)[i] = (to_type)(value); \
        } \
    }
DIRECT_CONVERSIONS(DEFINE)

#define LIST(FROM, from_type, TO, to_type, value) [FL_##FROM][FL_##TO] = FROM##_to_##TO,
static void (*const direct[FL_DTYPE_LIMIT][FL_DTYPE_LIMIT])(void *, const void *, size_t) = {DIRECT_CONVERSIONS(LIST)};

// The dtype that holds every real value of `dtype`, or all its bits, and has direct conversions to the others.
static fl_dtype hub_of(fl_dtype dtype) {
    if (!fl_is_integer(dtype) && dtype != FL_BOOL) return dtype == FL_FLOAT64 ? dtype : FL_FLOAT32;
    return dtype == FL_INT64 || dtype == FL_UINT32 || dtype == FL_UINT64 ? FL_INT64 : FL_INT32;
}

static void convert_through(fl_dtype hub, char *to, fl_dtype to_dtype, const char *from, fl_dtype from_dtype,
                            size_t count) {
    enum { STEP = 512 };
    _Alignas(64) char between[STEP * sizeof(int64_t)];
    for (size_t done = 0; done < count; done += STEP) {
        size_t step = FL_MIN(STEP, count - done);
        fl_convert(between, hub, from + done * fl_dtype_size(from_dtype), from_dtype, step);
        fl_convert(to + done * fl_dtype_size(to_dtype), to_dtype, between, hub, step);
    }
}

void fl_convert(void *to, fl_dtype to_dtype, const void *from, fl_dtype from_dtype, size_t count) {
    fl_dtype hub = hub_of(from_dtype) != from_dtype ? hub_of(from_dtype) : hub_of(to_dtype);
    if (from_dtype == FL_UINT64 && hub_of(to_dtype) == FL_FLOAT32) hub = FL_FLOAT32; // Large ones are no int64.
    if (to_dtype == from_dtype)
        memcpy(to, from, count * fl_dtype_size(to_dtype));
    else if (direct[from_dtype][to_dtype])
        direct[from_dtype][to_dtype](to, from, count);
    else
        convert_through(hub, to, to_dtype, from, from_dtype, count);
}

fl_status fl_tensor_convert(fl_tensor *source, fl_dtype dtype, fl_tensor **out) {
    if (source->type.dtype == dtype) {
        *out = fl_retain(source);
        return FL_OK;
    }
    fl_type type = source->type;
    type.dtype = dtype;
    FL_TRY(fl_tensor_new(&type, out));
    fl_convert((*out)->data, dtype, source->data, source->type.dtype, source->count);
    return FL_OK;
}

double fl_tensor_real(const fl_tensor *tensor, size_t index) {
    double value = 0;
    fl_dtype dtype = tensor->type.dtype;
    fl_convert(&value, FL_FLOAT64, (const char *)tensor->data + index * fl_dtype_size(dtype), dtype, 1);
    return value;
}
