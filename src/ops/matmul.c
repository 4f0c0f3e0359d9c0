// matmul (a, b, [bias]): products over the last two axes, plus a bias for each column. The other axes broadcast.
#include "ops/gemm.h"
#include "ops/op.h"
#include "ops/parts.h"
#include "tensor/convert.h"

enum { A, B, BIAS };
enum { TRANSPOSE_A, TRANSPOSE_B };
static const fl_param params[] = {
    [TRANSPOSE_A] = {"transpose_a", FL_ARG_INT}, [TRANSPOSE_B] = {"transpose_b", FL_ARG_INT}, {0}};

// The rows (axis 0) or columns (axis 1) of an operand once it is transposed.
static int64_t extent(const fl_call *call, size_t operand, int axis) {
    const fl_type *type = fl_call_type(call, operand);
    return type->dims[type->rank - 2 + (call->args[operand].integer ? 1 - axis : axis)];
}

static fl_status matmul_shape(fl_call *call) {
    const fl_type *a = fl_call_type(call, A), *b = fl_call_type(call, B);
    FL_TRY(fl_call_same_dtype(call, 0, call->input_count));
    if (!fl_is_arithmetic(a->dtype))
        return fl_error_set(FL_WRONG_TYPE, "a matrix product needs numbers, not %s", fl_dtype_name(a->dtype));
    if (fl_call_gives_up(call)) return FL_OK;
    if (a->rank < 2 || b->rank < 2)
        return fl_error_set(FL_INVALID_ARGUMENT, "a matrix product needs at least two axes, not the shapes %s and %s",
                            fl_shape_text(a).text, fl_shape_text(b).text);
    int64_t a_depth = extent(call, A, 1), b_depth = extent(call, B, 0);
    if (a_depth != b_depth && a_depth >= 0 && b_depth >= 0)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "matrices of the shapes %s and %s cannot be multiplied: %" PRId64 " columns meet %" PRId64
                            " rows",
                            fl_shape_text(a).text, fl_shape_text(b).text, a_depth, b_depth);
    fl_type *out = &call->types[0];
    out->rank -= 2;
    if (b->rank > 2) {
        fl_type batch = *b;
        batch.rank -= 2;
        FL_TRY(fl_type_broadcast(out, &batch));
    }
    out->dims[out->rank++] = extent(call, A, 0);
    out->dims[out->rank++] = extent(call, B, 1);
    fl_type row = fl_vector_type(out->dtype, extent(call, B, 1));
    if (call->input_count > BIAS && !fl_shapes_agree(fl_call_type(call, BIAS), &row))
        return fl_error_set(FL_INVALID_ARGUMENT, "the bias must have the shape %s, not %s", fl_shape_text(&row).text,
                            fl_shape_text(fl_call_type(call, BIAS)).text);
    return FL_OK;
}

// The products of one call. `each` has their sizes and strides, and no pointers.
typedef struct batch {
    fl_tensor *const *inputs;
    const fl_tensor *bias, *out;
    fl_product each;
    size_t count, parts;
} batch;

// The first item of the operand's matrix that goes into matrix `index` of the result.
static size_t offset_in(const fl_type *operand, const fl_type *out, size_t index) {
    size_t offset = 0, stride = (size_t)(operand->dims[operand->rank - 2] * operand->dims[operand->rank - 1]);
    for (int back = 3; back <= operand->rank; back++) {
        size_t size = (size_t)operand->dims[operand->rank - back], out_size = (size_t)out->dims[out->rank - back];
        if (size > 1) offset += index % out_size * stride;
        index /= out_size;
        stride *= size;
    }
    return offset;
}

static fl_product float_product(const batch *all, size_t index) {
    fl_product p = all->each;
    p.a.items = (const float *)all->inputs[A]->data + offset_in(&all->inputs[A]->type, &all->out->type, index);
    p.b.items = (const float *)all->inputs[B]->data + offset_in(&all->inputs[B]->type, &all->out->type, index);
    p.c = (float *)all->out->data + index * p.rows * p.columns;
    p.start = all->bias ? all->bias->data : NULL;
    return p;
}

#define DEFINE_PLAIN_PRODUCT(name, item_type) \
    static void name(const batch *all, size_t index) { \
        typedef item_type item; \
        const fl_product *p = &all->each; \
        const item *a = (const item *)all->inputs[A]->data + offset_in(&all->inputs[A]->type, &all->out->type, index); \
        const item *b = (const item *)all->inputs[B]->data + offset_in(&all->inputs[B]->type, &all->out->type, index); \
        for (size_t i = 0; i < p->rows; i++) { \
            item *c = (item *)all->out->data + (index * p->rows + i) * p->columns; \
            for (size_t j = 0; j < p->columns; j++) c[j] = all->bias ? ((const item *)all->bias->data)[j] : 0; \
            for (size_t k = 0; k < p->depth; k++) { \
                item factor = a[i * p->a.row_stride + k * p->a.column_stride]; \
                for (size_t j = 0; j < p->columns; j++) \
                    c[j] += factor * b[k * p->b.row_stride + j * p->b.column_stride]; \
            } \
        } \
    }
DEFINE_PLAIN_PRODUCT(multiply_doubles, double)
DEFINE_PLAIN_PRODUCT(multiply_complex, float _Complex)
DEFINE_PLAIN_PRODUCT(multiply_integers, uint64_t) // Unsigned, so that overflow wraps.

static void multiply_part(void *context, size_t part) {
    const batch *all = context;
    size_t end = fl_part_start(all->count, all->parts, part + 1);
    for (size_t index = fl_part_start(all->count, all->parts, part); index < end; index++) {
        if (all->out->type.dtype == FL_FLOAT32) {
            fl_product p = float_product(all, index);
            fl_gemm(&p);
        } else if (fl_is_complex(all->out->type.dtype)) {
            multiply_complex(all, index);
        } else {
            (all->out->type.dtype == FL_FLOAT64 ? multiply_doubles : multiply_integers)(all, index);
        }
    }
}

static fl_matrix layout_of(const fl_call *call, size_t operand) {
    const fl_type *type = fl_call_type(call, operand);
    fl_matrix stored = {NULL, (size_t)type->dims[type->rank - 1], 1};
    return call->args[operand].integer ? fl_matrix_transposed(stored) : stored;
}

static fl_status multiply(const fl_call *call, fl_tensor *const *inputs, const fl_tensor *out) {
    size_t rows = (size_t)extent(call, A, 0), columns = (size_t)extent(call, B, 1), depth = (size_t)extent(call, A, 1);
    if (inputs[B]->type.rank == 2 && !call->args[TRANSPOSE_A].integer) rows = out->count / columns; // One tall matrix.
    batch all = {inputs, call->input_count > BIAS ? inputs[BIAS] : NULL, out,
                 .each = {rows, columns, depth, layout_of(call, A), layout_of(call, B), .c_stride = columns},
                 .count = out->count / (rows * columns)};
    if (out->type.dtype == FL_FLOAT32 && all.count < 4) { // Too few to share out whole.
        for (size_t index = 0; index < all.count; index++) {
            fl_product p = float_product(&all, index);
            FL_TRY(fl_gemm_parallel(&p));
        }
        return FL_OK;
    }
    all.parts = fl_count_parts(fl_saturating_mul(out->count, depth), all.count);
    fl_parallel_for(all.parts, multiply_part, &all);
    return FL_OK;
}

static fl_status multiply_widened(const fl_call *call, fl_dtype dtype) {
    fl_tensor *out = call->outputs[0], *wide[BIAS + 1] = {0}, *wide_out = NULL;
    fl_type type = out->type;
    type.dtype = dtype;
    fl_status status = fl_tensor_new(&type, &wide_out);
    for (size_t i = 0; i < call->input_count && status == FL_OK; i++)
        status = fl_tensor_convert(call->inputs[i], dtype, &wide[i]);
    if (status == FL_OK) status = multiply(call, wide, wide_out);
    if (status == FL_OK) fl_convert(out->data, out->type.dtype, wide_out->data, dtype, out->count);
    fl_tensors_release(wide, FL_LENGTH(wide));
    fl_release(wide_out);
    return status;
}

static fl_status matmul_run(fl_call *call) {
    const fl_tensor *out = call->outputs[0];
    if (out->count == 0) return FL_OK;
    if (fl_is_integer(out->type.dtype)) return multiply_widened(call, FL_UINT64);
    return fl_is_half(out->type.dtype) ? multiply_widened(call, FL_FLOAT32) : multiply(call, call->inputs, out);
}

static fl_value product(fl_builder *builder, fl_value a, bool transpose_a, fl_value b, bool transpose_b) {
    return FL_APPLY_WITH(builder, "matmul",
                         FL_ARGS(fl_arg_int("transpose_a", transpose_a), fl_arg_int("transpose_b", transpose_b)), a, b);
}

static void matmul_gradient(fl_backward *g) {
    fl_builder *builder = g->builder;
    fl_value a = g->inputs[A], b = g->inputs[B], slope = g->slopes[0];
    bool transpose_a = g->args[TRANSPOSE_A].integer, transpose_b = g->args[TRANSPOSE_B].integer;
    fl_type b_type = fl_builder_type(builder, b);
    bool a_is_matrix = fl_builder_type(builder, a).rank == 2, b_is_matrix = b_type.rank == 2;
    if (g->wanted[A]) {
        fl_value each = transpose_a ? product(builder, b, transpose_b, slope, true)
                                    : product(builder, slope, false, b, !transpose_b);
        g->input_slopes[A] = b_is_matrix ? each : FL_APPLY(builder, "sum_like", each, a);
    }
    if (g->input_count > BIAS) g->input_slopes[BIAS] = FL_APPLY(builder, "sum_like", slope, g->inputs[BIAS]);
    if (!g->wanted[B]) return;
    // Where one matrix serves a whole batch, one long product stands in for many short ones and their sum.
    if (!a_is_matrix && !transpose_a && b_is_matrix && b_type.dims[0] > 0 && b_type.dims[1] > 0) {
        a = FL_APPLY(builder, "reshape", a, fl_builder_ints(builder, (int64_t[]){-1, b_type.dims[transpose_b]}, 2));
        slope = FL_APPLY(builder, "reshape", slope,
                         fl_builder_ints(builder, (int64_t[]){-1, b_type.dims[!transpose_b]}, 2));
        a_is_matrix = true;
    }
    fl_value each =
        transpose_b ? product(builder, slope, true, a, transpose_a) : product(builder, a, !transpose_a, slope, false);
    g->input_slopes[B] = a_is_matrix ? each : FL_APPLY(builder, "sum_like", each, b);
}

const fl_op fl_ops_matmul[] = {
    {"matmul", .inputs = 2, .optional_inputs = 1, .params = params, .shape = matmul_shape, .run = matmul_run,
     .gradient = matmul_gradient},
    {0},
};
