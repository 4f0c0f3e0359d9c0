// Making tensors from a few numbers.
#include <math.h>
#include <string.h>

#include "ops/moving.h"
#include "tensor/convert.h"

// fill takes a shape and a value of one item.
static fl_status fill_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    fl_value value = expansion->inputs[1];
    if (fl_builder_type(b, value).rank != 0)
        value = FL_APPLY(b, "reshape", value, fl_builder_ints(b, &(int64_t){0}, 0));
    expansion->outputs[0] = FL_APPLY(b, "broadcast_to", value, expansion->inputs[0]);
    return FL_OK;
}

// range

enum { START, LIMIT, DELTA };

// In the precision of the dtype, since that decides whether a last item falls just short of the limit.
static double count_real_steps(fl_dtype dtype, double start, double limit, double delta) {
    return ceil(dtype == FL_FLOAT64 ? (limit - start) / delta : ((float)limit - (float)start) / (float)delta);
}

static fl_status range_shape(fl_call *call) {
    fl_dtype dtype = call->types[0].dtype;
    FL_TRY(fl_call_same_dtype(call, 0, 3));
    if (!fl_is_number(dtype) || dtype == FL_UINT64)
        return fl_error_set(FL_WRONG_TYPE, "there is no range of %s", fl_dtype_name(dtype));
    for (size_t i = 0; i < 3; i++) FL_TRY(fl_call_need_scalar(call, i, "each of start, limit and delta"));
    call->types[0] = fl_vector_type(dtype, FL_UNKNOWN_SIZE);
    fl_tensor *const *in = call->inputs;
    if (!in[START]->data || !in[LIMIT]->data || !in[DELTA]->data) return FL_OK;

    double start = fl_tensor_real(in[START], 0), limit = fl_tensor_real(in[LIMIT], 0);
    double delta = fl_tensor_real(in[DELTA], 0);
    uint64_t count = UINT64_MAX; // Stays so if the limit is never reached.
    if (delta != 0 && fl_is_float(dtype)) {
        double steps = count_real_steps(dtype, start, limit, delta);
        if ((delta > 0 ? start <= limit : start >= limit) && steps < 0x1p63) count = (uint64_t)steps;
    } else if (delta != 0) {
        int64_t low = fl_tensor_int(in[delta > 0 ? START : LIMIT], 0),
                high = fl_tensor_int(in[delta > 0 ? LIMIT : START], 0);
        uint64_t step = (uint64_t)fl_tensor_int(in[DELTA], 0);
        if (low <= high) count = fl_ceil_div((uint64_t)high - (uint64_t)low, delta > 0 ? step : -step);
    }
    if (count > INT64_MAX)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "a range from %.15g never reaches the limit %.15g with a delta of %.15g", start, limit,
                            delta);
    call->types[0].dims[0] = (int64_t)count;
    return FL_OK;
}

// Floats are rounded once, as TensorFlow rounds them.
static fl_status range_run(fl_call *call) {
    enum { CHUNK = 256 };
    const fl_tensor *start = call->inputs[START], *delta = call->inputs[DELTA], *out = call->outputs[0];
    fl_dtype dtype = out->type.dtype;
    for (size_t done = 0; done < out->count; done += CHUNK) {
        size_t count = FL_MIN(CHUNK, out->count - done);
        void *to = fl_item_at(out, (int64_t)done);
        if (dtype == FL_FLOAT64) {
            double first = fl_tensor_real(start, 0), step = fl_tensor_real(delta, 0);
            for (size_t i = 0; i < count; i++) ((double *)to)[i] = fma((double)(done + i), step, first);
        } else if (fl_is_float(dtype)) {
            float first = (float)fl_tensor_real(start, 0), step = (float)fl_tensor_real(delta, 0), items[CHUNK];
            for (size_t i = 0; i < count; i++) items[i] = fmaf((float)(done + i), step, first);
            fl_convert(to, dtype, items, FL_FLOAT32, count);
        } else {
            uint64_t first = (uint64_t)fl_tensor_int(start, 0), step = (uint64_t)fl_tensor_int(delta, 0), items[CHUNK];
            for (size_t i = 0; i < count; i++) items[i] = first + (done + i) * step;
            fl_convert(to, dtype, items, FL_UINT64, count);
        }
    }
    return FL_OK;
}

// one_hot. An index outside the depth leaves its items all off.

enum { INDICES, DEPTH, ON, OFF };

static fl_status one_hot_shape(fl_call *call) {
    fl_type depth, *out = &call->types[0];
    FL_TRY(fl_call_need_integers(call, INDICES, "the indices"));
    FL_TRY(fl_call_need_scalar(call, DEPTH, "the depth"));
    FL_TRY(fl_call_read_sizes(call, DEPTH, "the depth", &depth));
    FL_TRY(fl_call_need_scalar(call, ON, "the on value"));
    FL_TRY(fl_call_need_scalar(call, OFF, "the off value"));
    FL_TRY(fl_call_same_dtype(call, ON, 2));
    out->dtype = fl_call_type(call, ON)->dtype;
    if (out->rank < 0) return FL_OK;
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, out->rank + 1, &axis));
    return fl_type_insert_axis(out, axis, depth.rank == 1 ? depth.dims[0] : FL_UNKNOWN_SIZE);
}

static fl_status one_hot_run(fl_call *call) {
    const fl_tensor *indices = call->inputs[INDICES], *out = call->outputs[0];
    int axis = 0;
    FL_TRY(fl_resolve_axis(call->args[0].integer, out->type.rank, &axis));
    size_t depth = (size_t)out->type.dims[axis], inner = fl_lines_along(&out->type, axis, axis + 1).inner;
    size_t item = fl_dtype_size(out->type.dtype);
    fl_fill(out->data, call->inputs[OFF]->data, item, out->count);
    for (size_t first = 0; first < indices->count; first += inner) {
        for (size_t i = 0; i < inner; i++) {
            size_t index = (size_t)fl_tensor_int(indices, first + i);
            if (index < depth)
                memcpy((char *)out->data + (first * depth + index * inner + i) * item, call->inputs[ON]->data, item);
        }
    }
    return FL_OK;
}

static bool one_hot_is_rowwise(const fl_arg *args) { return args[0].integer < 0; }

// sequence_mask takes lengths and the size of the new axis, which is the greatest length if left out.
static fl_status sequence_mask_expand(fl_expansion *expansion) {
    fl_builder *b = expansion->builder;
    fl_dtype last = fl_builder_type(b, expansion->inputs[expansion->input_count - 1]).dtype;
    const fl_arg *widened = FL_ARGS(fl_arg_int("dtype", fl_is_float(last) ? FL_FLOAT64 : FL_INT64));
    fl_value lengths = FL_APPLY_WITH(b, "cast", widened, expansion->inputs[0]), zero = fl_scalar_like(b, lengths, 0);
    fl_value size = expansion->input_count > 1 ? FL_APPLY_WITH(b, "cast", widened, expansion->inputs[1])
                                               : FL_APPLY(b, "maximum", FL_APPLY(b, "reduce_max", lengths), zero);
    fl_value positions = FL_APPLY(b, "range", zero, size, fl_scalar_like(b, lengths, 1));
    fl_value column = FL_APPLY_WITH(b, "expand_dims", FL_ARGS(fl_arg_int("axis", -1)), lengths);
    expansion->outputs[0] = FL_APPLY(b, "less", positions, column);
    return FL_OK;
}

const fl_op fl_ops_creation[] = {
    {"fill", .inputs = 2, .expand = fill_expand},
    {"range", .inputs = 3, .shape = range_shape, .run = range_run},
    {"one_hot", .inputs = 4, .params = FL_PARAMS({"axis", FL_ARG_INT, .number = -1}), .flags = FL_OP_ROWWISE,
     .shape = one_hot_shape, .run = one_hot_run, .is_rowwise = one_hot_is_rowwise,
     .fixed_inputs = 1 << DEPTH | 1 << ON | 1 << OFF},
    {"sequence_mask", .inputs = 1, .optional_inputs = 1, .expand = sequence_mask_expand},
    {0},
};
