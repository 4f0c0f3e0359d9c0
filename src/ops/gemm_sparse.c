// Products that skip the zeros of `a`. A row of the result stays in registers while a mask of bits leads through the
// rows of `b` that count.
#include "base/cpu.h"
#include "ops/gemm.h"

enum { LANES = 8, MOST_VECTORS = 12, MASK_BITS = 64, BLOCK_ROWS = 128 };
enum { NARROWEST = 4 * LANES, PROBES = 512 };

bool fl_gemm_sparse_pays(const float *a, size_t count, size_t columns) {
    if (!fl_cpu_has(FL_CPU_AVX2) || count == 0 || columns < NARROWEST || columns % LANES != 0) return false;
    size_t zeros = 0;
    for (size_t i = 0; i < PROBES; i++)
        zeros += a[i * UINT64_C(2654435761) % count] == 0; // A prime, to miss no column.
    return zeros > PROBES * 3 / 5;
}

#if FL_X86_64
#include <immintrin.h>

#define UNROLLED FL_UNROLLED(12)

FL_TARGET_AVX2 FL_INLINE void find_masks(const fl_product *p, uint64_t *restrict masks) {
    const fl_matrix a = p->a;
    size_t rows = p->rows, depth = p->depth, whole = a.column_stride == 1 ? depth / LANES * LANES : 0;
    for (size_t i = 0; i < rows; i++) {
        masks[i] = 0;
        for (size_t k = 0; k < whole; k += LANES) {
            __m256 items = _mm256_loadu_ps(a.items + i * a.row_stride + k);
            masks[i] |= (uint64_t)_mm256_movemask_ps(_mm256_cmp_ps(items, _mm256_setzero_ps(), _CMP_NEQ_UQ)) << k;
        }
    }
    for (size_t k = whole; k < depth; k++) {
        const float *column = a.items + k * a.column_stride;
        size_t i = 0;
        for (; a.row_stride == 1 && i + LANES / 2 <= rows; i += LANES / 2) {
            __m128 counts = _mm_cmpneq_ps(_mm_loadu_ps(column + i), _mm_setzero_ps());
            __m256i bits = _mm256_cvtepi32_epi64(_mm_castps_si128(counts)) & _mm256_set1_epi64x((int64_t)(1ULL << k));
            _mm256_storeu_si256((void *)(masks + i), _mm256_loadu_si256((void *)(masks + i)) | bits);
        }
        for (; i < rows; i++) masks[i] |= (uint64_t)(column[i * a.row_stride] != 0) << k;
    }
}

// `vectors` is a constant wherever this is inlined. Gives the first column that is left.
FL_TARGET_AVX2 FL_INLINE size_t multiply_panels(const fl_product *product, const uint64_t *masks, size_t column,
                                                size_t vectors) {
    const fl_product p = *product; // A copy, which no store to `c` can be thought to change.
    for (; column + vectors * LANES <= p.columns; column += vectors * LANES) {
        for (size_t i = 0; i < p.rows; i++) {
            __m256 sums[MOST_VECTORS];
            UNROLLED for (size_t v = 0; v < vectors; v++) sums[v] =
                p.start ? _mm256_loadu_ps(p.start + i * p.start_stride + column + v * LANES) : _mm256_setzero_ps();
            for (uint64_t mask = masks[i]; mask; mask &= mask - 1) {
                size_t k = (size_t)__builtin_ctzll(mask);
                __m256 factor = _mm256_set1_ps(p.a.items[i * p.a.row_stride + k * p.a.column_stride]);
                const float *b = p.b.items + k * p.b.row_stride + column;
                UNROLLED for (size_t v = 0; v < vectors; v++) sums[v] =
                    _mm256_fmadd_ps(factor, _mm256_loadu_ps(b + v * LANES), sums[v]);
            }
            UNROLLED for (size_t v = 0; v < vectors; v++)
                _mm256_storeu_ps(p.c + i * p.c_stride + column + v * LANES, sums[v]);
        }
    }
    return column;
}

FL_TARGET_AVX2 static void multiply_block(const fl_product *p) {
    uint64_t masks[BLOCK_ROWS];
    find_masks(p, masks);
    size_t column = multiply_panels(p, masks, 0, MOST_VECTORS);
    column = multiply_panels(p, masks, column, 8);
    column = multiply_panels(p, masks, column, 4);
    multiply_panels(p, masks, column, 1);
}

void fl_gemm_sparse(const fl_product *p) {
    for (size_t i = 0; i < p->rows; i += BLOCK_ROWS) {
        for (size_t k = 0; k == 0 || k < p->depth; k += MASK_BITS) {
            fl_product block = fl_product_terms(fl_product_rows(*p, i, BLOCK_ROWS), k, MASK_BITS);
            multiply_block(&block);
        }
    }
}
#else
void fl_gemm_sparse(const fl_product *p) { fl_gemm(p); }
#endif
