// The innermost loops of a matrix product, for each instruction set.
#pragma once

#include "ops/gemm.h"

enum { FL_TILE_ROWS = 6, FL_TILE_COLUMNS = 16 }; // Twelve of AVX2's sixteen registers hold a tile of sums.

typedef struct fl_gemm_kernels {
    /// A product with any number of rows and at most FL_TILE_COLUMNS columns. The rows of `b` are contiguous and can
    /// be read for that many items. Each tile's rows of `a` begin `tile_stride` items after those of the one before.
    void (*multiply_panel)(const fl_product *product, size_t tile_stride);
    /// A product of one column, where the rows of `a` and the column of `b` are contiguous.
    void (*multiply_vector)(const fl_product *product);
    /// Copies `b` into rows of FL_TILE_COLUMNS items, padded with zeros.
    void (*pack_panel)(float *panel, fl_matrix b, size_t depth, size_t columns);
} fl_gemm_kernels;

const fl_gemm_kernels *fl_gemm_select_kernels(void);
