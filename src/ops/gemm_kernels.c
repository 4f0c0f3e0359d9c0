#include "ops/gemm_kernels.h"

#include <string.h>

#include "base/cpu.h"

static void multiply_panel_portable(const fl_product *p, size_t tile_stride) {
    for (size_t i = 0; i < p->rows; i++) {
        const float *a = p->a.items + i / FL_TILE_ROWS * tile_stride + i % FL_TILE_ROWS * p->a.row_stride;
        float sums[FL_TILE_COLUMNS] = {0};
        if (p->start) memcpy(sums, p->start + i * p->start_stride, p->columns * sizeof(float));
        for (size_t k = 0; k < p->depth; k++)
            for (size_t j = 0; j < FL_TILE_COLUMNS; j++)
                sums[j] += a[k * p->a.column_stride] * p->b.items[k * p->b.row_stride + j];
        memcpy(p->c + i * p->c_stride, sums, p->columns * sizeof(float));
    }
}

static void multiply_vector_portable(const fl_product *p) {
    for (size_t i = 0; i < p->rows; i++) {
        float sum = p->start ? p->start[i * p->start_stride] : 0;
        for (size_t k = 0; k < p->depth; k++) sum += p->a.items[i * p->a.row_stride + k] * p->b.items[k];
        p->c[i * p->c_stride] = sum;
    }
}

static void pack_panel_portable(float *panel, fl_matrix b, size_t depth, size_t columns) {
    if (columns < FL_TILE_COLUMNS) memset(panel, 0, depth * FL_TILE_COLUMNS * sizeof(float));
    for (size_t k = 0; k < depth; k++)
        for (size_t j = 0; j < columns; j++)
            panel[k * FL_TILE_COLUMNS + j] = b.items[k * b.row_stride + j * b.column_stride];
}

#if FL_X86_64
#include <immintrin.h>

enum { LANES = 8 };
#define UNROLLED FL_UNROLLED(8)

FL_TARGET_AVX2 FL_INLINE __m256i first_lanes(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// `rows`, `vectors` and `ragged` are constants wherever this is inlined, so that the sums stay in registers.
FL_TARGET_AVX2 FL_INLINE void multiply_tile(const fl_product *p, const float *a, size_t first_row, size_t rows,
                                            size_t vectors, bool ragged) {
    __m256i last_mask = first_lanes(p->columns - (vectors - 1) * LANES);
    __m256 sums[FL_TILE_ROWS][2];
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            size_t at = (first_row + i) * p->start_stride + v * LANES;
            sums[i][v] = !p->start                    ? _mm256_setzero_ps()
                         : ragged && v == vectors - 1 ? _mm256_maskload_ps(p->start + at, last_mask)
                                                      : _mm256_loadu_ps(p->start + at);
        }
    }
    const float *b = p->b.items;
    size_t a_row = p->a.row_stride, a_step = p->a.column_stride, b_step = p->b.row_stride;
    _Pragma("GCC unroll 2") for (size_t k = 0; k < p->depth; k++) {
        __m256 row_of_b[2];
        UNROLLED for (size_t v = 0; v < vectors; v++) row_of_b[v] = _mm256_loadu_ps(b + k * b_step + v * LANES);
        UNROLLED for (size_t i = 0; i < rows; i++) {
            __m256 factor = _mm256_set1_ps((a + k * a_step)[i * a_row]);
            UNROLLED for (size_t v = 0; v < vectors; v++) sums[i][v] = _mm256_fmadd_ps(factor, row_of_b[v], sums[i][v]);
        }
    }
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            float *c = p->c + (first_row + i) * p->c_stride + v * LANES;
            if (ragged && v == vectors - 1)
                _mm256_maskstore_ps(c, last_mask, sums[i][v]);
            else
                _mm256_storeu_ps(c, sums[i][v]);
        }
    }
}

FL_TARGET_AVX2 FL_INLINE void multiply_tiles(const fl_product *product, size_t tile_stride, size_t vectors,
                                             bool ragged) {
    const fl_product p = *product; // A copy, which no store to `c` can be thought to change.
    size_t row = 0, offset = 0;
    for (; row + FL_TILE_ROWS <= p.rows; row += FL_TILE_ROWS, offset += tile_stride)
        multiply_tile(&p, p.a.items + offset, row, FL_TILE_ROWS, vectors, ragged);
    switch (p.rows - row) {
    case 1: multiply_tile(&p, p.a.items + offset, row, 1, vectors, ragged); break;
    case 2: multiply_tile(&p, p.a.items + offset, row, 2, vectors, ragged); break;
    case 3: multiply_tile(&p, p.a.items + offset, row, 3, vectors, ragged); break;
    case 4: multiply_tile(&p, p.a.items + offset, row, 4, vectors, ragged); break;
    case 5: multiply_tile(&p, p.a.items + offset, row, 5, vectors, ragged); break;
    default: break;
    }
}

FL_TARGET_AVX2 static void multiply_panel_avx2(const fl_product *p, size_t tile_stride) {
    if (p->columns == FL_TILE_COLUMNS)
        multiply_tiles(p, tile_stride, 2, false);
    else if (p->columns > LANES)
        multiply_tiles(p, tile_stride, 2, true);
    else
        multiply_tiles(p, tile_stride, 1, true);
}

// Four rows at a time, to hide the latency of each sum and share the adding of lanes. The last row stands in for any
// that are missing.
FL_TARGET_AVX2 static void multiply_vector_avx2(const fl_product *p) {
    size_t whole = p->depth / LANES * LANES;
    __m256i tail = first_lanes(p->depth - whole);
    for (size_t row = 0; row < p->rows; row += 4) {
        const float *a[4];
        __m256 sums[4];
        UNROLLED for (size_t i = 0; i < 4; i++) {
            a[i] = p->a.items + FL_MIN(row + i, p->rows - 1) * p->a.row_stride;
            sums[i] =
                _mm256_mul_ps(_mm256_maskload_ps(a[i] + whole, tail), _mm256_maskload_ps(p->b.items + whole, tail));
        }
        for (size_t k = 0; k < whole; k += LANES) {
            __m256 b = _mm256_loadu_ps(p->b.items + k);
            UNROLLED for (size_t i = 0; i < 4; i++) sums[i] = _mm256_fmadd_ps(_mm256_loadu_ps(a[i] + k), b, sums[i]);
        }
        __m256 halves = _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
        float totals[4];
        _mm_storeu_ps(totals, _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps(halves, 1)));
        for (size_t i = row; i < FL_MIN(row + 4, p->rows); i++)
            p->c[i * p->c_stride] = (p->start ? p->start[i * p->start_stride] : 0) + totals[i - row];
    }
}

// Four items from each of eight columns become eight items in each of four rows of a panel.
FL_TARGET_AVX2 FL_INLINE void transpose_block(float *panel, const float *from, size_t stride) {
    __m256 pairs[4];
    UNROLLED for (size_t j = 0; j < 4; j++) pairs[j] = _mm256_loadu2_m128(from + (j + 4) * stride, from + j * stride);
    __m256 low01 = _mm256_unpacklo_ps(pairs[0], pairs[1]), high01 = _mm256_unpackhi_ps(pairs[0], pairs[1]);
    __m256 low23 = _mm256_unpacklo_ps(pairs[2], pairs[3]), high23 = _mm256_unpackhi_ps(pairs[2], pairs[3]);
    __m256 rows[4] = {_mm256_shuffle_ps(low01, low23, 0x44), _mm256_shuffle_ps(low01, low23, 0xEE),
                      _mm256_shuffle_ps(high01, high23, 0x44), _mm256_shuffle_ps(high01, high23, 0xEE)};
    UNROLLED for (size_t k = 0; k < 4; k++) _mm256_storeu_ps(panel + k * FL_TILE_COLUMNS, rows[k]);
}

FL_TARGET_AVX2 static void pack_panel_avx2(float *panel, fl_matrix b, size_t depth, size_t columns) {
    size_t k = 0;
    if (b.column_stride == 1 && columns == FL_TILE_COLUMNS) {
        for (; k < depth; k++)
            for (size_t j = 0; j < FL_TILE_COLUMNS; j += LANES)
                _mm256_storeu_ps(panel + k * FL_TILE_COLUMNS + j, _mm256_loadu_ps(b.items + k * b.row_stride + j));
    } else if (b.column_stride == 1) {
        __m256i low = first_lanes(columns), high = first_lanes(columns - FL_MIN(columns, LANES));
        for (; k < depth; k++) {
            const float *row = b.items + k * b.row_stride;
            _mm256_storeu_ps(panel + k * FL_TILE_COLUMNS, _mm256_maskload_ps(row, low));
            _mm256_storeu_ps(panel + k * FL_TILE_COLUMNS + LANES,
                             _mm256_maskload_ps(row + FL_MIN(columns, LANES), high));
        }
    } else if (b.row_stride == 1 && columns == FL_TILE_COLUMNS) {
        for (size_t j = 0; j < columns; j += LANES)
            for (k = 0; k + 4 <= depth; k += 4)
                transpose_block(panel + k * FL_TILE_COLUMNS + j, b.items + j * b.column_stride + k, b.column_stride);
    }
    if (k == depth) return;
    b.items += k * b.row_stride;
    pack_panel_portable(panel + k * FL_TILE_COLUMNS, b, depth - k, columns);
}
#endif

const fl_gemm_kernels *fl_gemm_select_kernels(void) {
#if FL_X86_64
    static const fl_gemm_kernels avx512 = {FL_WIDEST_PANEL, fl_multiply_panel_avx512, multiply_vector_avx2,
                                           fl_pack_panel_avx512};
    if (fl_cpu_has(FL_CPU_AVX512)) return &avx512;
    static const fl_gemm_kernels avx2 = {FL_TILE_COLUMNS, multiply_panel_avx2, multiply_vector_avx2, pack_panel_avx2};
    if (fl_cpu_has(FL_CPU_AVX2)) return &avx2;
#endif
    static const fl_gemm_kernels portable = {FL_TILE_COLUMNS, multiply_panel_portable, multiply_vector_portable,
                                             pack_panel_portable};
    return &portable;
}
