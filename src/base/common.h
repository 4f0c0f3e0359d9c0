// Small macros that every file uses.
#pragma once

#include "feedline/status.h"

/// Returns from the caller with anything but FL_OK, FL_END included.
#define FL_TRY(call) \
    do { \
        fl_status fl_tried = (call); \
        if (fl_tried != FL_OK) return fl_tried; \
    } while (0)

#define FL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define FL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define FL_LENGTH(array) (sizeof(array) / sizeof *(array))
#define FL_INLINE static inline __attribute__((always_inline))
#define FL_PRAGMA(words) _Pragma(#words)
#ifdef FL_SANITIZED // Each copy of a loop's body would get its own checks, which take long to compile.
#define FL_UNROLLED(times)
#else
#define FL_UNROLLED(times) FL_PRAGMA(GCC unroll times)
#endif
#define FL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

static inline size_t fl_ceil_div(size_t a, size_t b) { return a / b + (a % b != 0); }

static inline size_t fl_saturating_add(size_t a, size_t b) { return a + FL_MIN(b, SIZE_MAX - a); }

/// The product, or SIZE_MAX if it is larger: a size that no allocation grants and no count reaches.
static inline size_t fl_saturating_mul(size_t a, size_t b) {
    size_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}
