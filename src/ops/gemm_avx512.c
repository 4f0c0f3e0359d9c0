// The matrix kernels for AVX-512, whose 32 registers hold two tiles' rows of twice the columns.
#include "base/cpu.h"
#include "ops/gemm_kernels.h"

#if FL_X86_64
#include <immintrin.h>

enum { LANES = 16, ROWS = 2 * FL_TILE_ROWS };
#define UNROLLED FL_UNROLLED(16)

static __mmask16 first_lanes(size_t count) { return (__mmask16)(count >= LANES ? UINT16_MAX : (1U << count) - 1); }

// `rows` and `vectors` are constants wherever this is inlined, so that the sums stay in registers. The rows of the
// second tile lie `tile_stride` items after those of the first.
FL_TARGET_AVX512 FL_INLINE void multiply_rows(const fl_product *p, const float *a, size_t tile_stride, size_t a_row,
                                              size_t first_row, size_t rows, size_t vectors) {
    __mmask16 masks[2] = {first_lanes(p->columns), first_lanes(p->columns - (vectors - 1) * LANES)};
    __m512 sums[ROWS][2];
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) {
            size_t at = (first_row + i) * p->start_stride + v * LANES;
            sums[i][v] = p->start ? _mm512_maskz_loadu_ps(masks[v], p->start + at) : _mm512_setzero_ps();
            __builtin_prefetch(p->c + (first_row + ROWS + i) * p->c_stride + v * LANES, 1);
        }
    }
    const float *b = p->b.items;
    size_t a_step = p->a.column_stride, b_step = p->b.row_stride;
    for (size_t k = p->depth; k > 0; k--, a += a_step, b += b_step) {
        __m512 row_of_b[2];
        UNROLLED for (size_t v = 0; v < vectors; v++) row_of_b[v] = _mm512_loadu_ps(b + v * LANES);
        UNROLLED for (size_t i = 0; i < rows; i++) {
            __m512 factor = _mm512_set1_ps((a + i / FL_TILE_ROWS * tile_stride)[i % FL_TILE_ROWS * a_row]);
            UNROLLED for (size_t v = 0; v < vectors; v++) sums[i][v] = _mm512_fmadd_ps(factor, row_of_b[v], sums[i][v]);
        }
    }
    UNROLLED for (size_t i = 0; i < rows; i++) {
        UNROLLED for (size_t v = 0; v < vectors; v++)
            _mm512_mask_storeu_ps(p->c + (first_row + i) * p->c_stride + v * LANES, masks[v], sums[i][v]);
    }
}

FL_TARGET_AVX512 FL_INLINE void multiply_tiles(const fl_product *product, size_t tile_stride, size_t vectors) {
    const fl_product p = *product; // A copy, which no store to `c` can be thought to change.
    const float *a = p.a.items;
    size_t row = 0, a_row = p.a.row_stride;
    for (; row + ROWS <= p.rows; row += ROWS, a += 2 * tile_stride)
        multiply_rows(&p, a, tile_stride, a_row, row, ROWS, vectors);
    if (row + FL_TILE_ROWS <= p.rows) {
        multiply_rows(&p, a, 0, a_row, row, FL_TILE_ROWS, vectors);
        row += FL_TILE_ROWS;
        a += tile_stride;
    }
    switch (p.rows - row) {
    case 1: multiply_rows(&p, a, 0, a_row, row, 1, vectors); break;
    case 2: multiply_rows(&p, a, 0, a_row, row, 2, vectors); break;
    case 3: multiply_rows(&p, a, 0, a_row, row, 3, vectors); break;
    case 4: multiply_rows(&p, a, 0, a_row, row, 4, vectors); break;
    case 5: multiply_rows(&p, a, 0, a_row, row, 5, vectors); break;
    default: break;
    }
}

FL_TARGET_AVX512 void fl_multiply_panel_avx512(const fl_product *product, size_t tile_stride) {
    if (product->columns > LANES)
        multiply_tiles(product, tile_stride, 2);
    else
        multiply_tiles(product, tile_stride, 1);
}

// Four items from each of sixteen columns become sixteen items in each of four rows of a panel.
FL_TARGET_AVX512 FL_INLINE void transpose_block(float *panel, size_t width, const float *from, size_t stride) {
    __m512 quads[4];
    UNROLLED for (size_t j = 0; j < 4; j++) {
        __m256 low = _mm256_loadu2_m128(from + (j + 4) * stride, from + j * stride);
        __m256 high = _mm256_loadu2_m128(from + (j + 12) * stride, from + (j + 8) * stride);
        quads[j] = _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
    }
    __m512 low01 = _mm512_unpacklo_ps(quads[0], quads[1]), high01 = _mm512_unpackhi_ps(quads[0], quads[1]);
    __m512 low23 = _mm512_unpacklo_ps(quads[2], quads[3]), high23 = _mm512_unpackhi_ps(quads[2], quads[3]);
    __m512 rows[4] = {_mm512_shuffle_ps(low01, low23, 0x44), _mm512_shuffle_ps(low01, low23, 0xEE),
                      _mm512_shuffle_ps(high01, high23, 0x44), _mm512_shuffle_ps(high01, high23, 0xEE)};
    UNROLLED for (size_t k = 0; k < 4; k++) _mm512_storeu_ps(panel + k * width, rows[k]);
}

// At most LANES columns. Those of the next panel are fetched meanwhile, as a stride hides them from the hardware.
FL_TARGET_AVX512 static void pack_lanes(float *panel, size_t width, fl_matrix b, size_t depth, size_t columns) {
    size_t k = 0;
    if (b.column_stride == 1) {
        for (; k < depth; k++) {
            _mm512_storeu_ps(panel + k * width,
                             _mm512_maskz_loadu_ps(first_lanes(columns), b.items + k * b.row_stride));
            __builtin_prefetch(b.items + k * b.row_stride + width, 0, 2);
        }
    } else if (b.row_stride == 1 && columns == LANES) {
        for (; k + 4 <= depth; k += 4) transpose_block(panel + k * width, width, b.items + k, b.column_stride);
    }
    for (; k < depth; k++) {
        _mm512_storeu_ps(panel + k * width, _mm512_setzero_ps());
        for (size_t j = 0; j < columns; j++) panel[k * width + j] = b.items[k * b.row_stride + j * b.column_stride];
    }
}

void fl_pack_panel_avx512(float *panel, fl_matrix b, size_t depth, size_t columns) {
    for (size_t j = 0; j < columns; j += LANES) {
        fl_matrix some = {b.items + j * b.column_stride, b.row_stride, b.column_stride};
        pack_lanes(panel + j, fl_panel_width(columns), some, depth, FL_MIN(columns - j, LANES));
    }
}
#endif
