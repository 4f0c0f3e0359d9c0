#include "ops/elementwise.h"

#include "base/pool.h"
#include "tensor/convert.h"
#include "tensor/copy.h"

enum { BUFFER_BYTES = 2048, ITEMS_PER_PART = 1 << 16 };

typedef struct buffer {
    _Alignas(64) char bytes[BUFFER_BYTES];
} buffer;

// Item i of the output goes with item i % period of an operand.
typedef struct operand {
    const char *items;
    size_t period, item_size;
    fl_dtype dtype, loop_dtype;
} operand;

typedef struct job {
    fl_item_loop *loop;
    fl_tensor *out;
    fl_dtype loop_dtype; // Of the output.
    size_t operand_count, longest_step;
    operand operands[FL_MOST_OPERANDS];
} job;

fl_dtype fl_working_dtype(fl_dtype dtype) {
    switch (dtype) {
    case FL_INT8:
    case FL_INT16:
    case FL_UINT8:
    case FL_UINT16: return FL_INT32;
    case FL_UINT32: return FL_INT64;
    case FL_FLOAT16:
    case FL_BFLOAT16: return FL_FLOAT32;
    default: return dtype;
    }
}

fl_status fl_refuse_dtype(fl_dtype dtype) {
    return fl_error_set(FL_WRONG_TYPE, "this op is not defined for %s%s", fl_dtype_name(dtype),
                        dtype == FL_STRING ? "" : "; cast to another dtype first");
}

fl_status fl_elementwise_shape(fl_call *call) {
    const fl_elementwise *rule = call->op->data;
    fl_dtype dtype = call->types[0].dtype;
    if (call->input_count > 1) FL_TRY(fl_call_same_dtype(call, 0, call->input_count));
    if (!rule->loops[dtype] && !rule->loops[fl_working_dtype(dtype)]) return fl_refuse_dtype(dtype);
    if (rule->gives) call->types[0].dtype = rule->gives;
    return call->input_count > 1 ? fl_type_broadcast(&call->types[0], fl_call_type(call, 1)) : FL_OK;
}

fl_status fl_tensor_broadcast(fl_tensor *source, const fl_type *like, fl_tensor **out) {
    if (fl_same_shape(&source->type, like)) {
        *out = fl_retain(source);
        return FL_OK;
    }
    fl_type type = *like;
    type.dtype = source->type.dtype;
    FL_TRY(fl_tensor_new(&type, out));
    fl_copy_broadcast(*out, source);
    if (type.dtype == FL_STRING) (*out)->owner = fl_retain(source);
    return FL_OK;
}

static void run_range(const job *j, size_t first, size_t end) {
    buffer widened[FL_MOST_OPERANDS], result;
    const void *items[FL_MOST_OPERANDS] = {0};
    size_t places[FL_MOST_OPERANDS] = {0};
    for (size_t i = 0; first > 0 && i < j->operand_count; i++) places[i] = first % j->operands[i].period;
    fl_dtype dtype = j->out->type.dtype;
    size_t item_size = fl_dtype_size(dtype);

    for (size_t step = 0; first < end; first += step) {
        step = FL_MIN(end - first, j->longest_step);
        for (size_t i = 0; i < j->operand_count; i++) step = FL_MIN(step, j->operands[i].period - places[i]);
        for (size_t i = 0; i < j->operand_count; i++) {
            const operand *o = &j->operands[i];
            items[i] = o->items + places[i] * o->item_size;
            places[i] = places[i] + step == o->period ? 0 : places[i] + step;
            if (o->dtype == o->loop_dtype) continue;
            fl_convert(&widened[i], o->loop_dtype, items[i], o->dtype, step);
            items[i] = &widened[i];
        }
        void *out = (char *)j->out->data + first * item_size;
        j->loop(dtype == j->loop_dtype ? out : &result, items, step);
        if (dtype != j->loop_dtype) fl_convert(out, dtype, &result, j->loop_dtype, step);
    }
}

static void run_part(void *context, size_t index) {
    const job *j = context;
    run_range(j, index * ITEMS_PER_PART, FL_MIN((index + 1) * ITEMS_PER_PART, j->out->count));
}

// Whether broadcasting `part` to `whole` only repeats all of it, as with a scalar or a bias.
static bool repeats_whole(const fl_type *part, const fl_type *whole) {
    int axis = 0, missing = whole->rank - part->rank;
    while (axis < part->rank && part->dims[axis] == 1) axis++;
    while (axis < part->rank && part->dims[axis] == whole->dims[missing + axis]) axis++;
    return axis == part->rank;
}

// Repeats a short operand, so that the loop gets long runs of it.
static void tile(operand *o, size_t wanted, buffer *room) {
    size_t item_size = fl_dtype_size(o->loop_dtype), size = o->period * item_size;
    if (o->period == wanted || size > BUFFER_BYTES / 2) return;
    size_t copies = FL_MIN(wanted * item_size, (size_t)BUFFER_BYTES) / size;
    if (o->dtype == o->loop_dtype) {
        fl_fill(room, o->items, size, copies);
    } else {
        fl_convert(room, o->loop_dtype, o->items, o->dtype, o->period);
        fl_fill(room->bytes + size, room, size, copies - 1);
    }
    *o = (operand){room->bytes, o->period * copies, item_size, o->loop_dtype, o->loop_dtype};
}

static fl_status run_in_steps(const fl_call *call, fl_dtype dtype) {
    const fl_elementwise *rule = call->op->data;
    fl_dtype loop_dtype = rule->loops[dtype] ? dtype : fl_working_dtype(dtype);
    fl_tensor *out = call->outputs[0], *expanded[FL_MOST_OPERANDS] = {0};
    buffer tiles[FL_MOST_OPERANDS];
    job j = {.loop = rule->loops[loop_dtype],
             .out = out,
             .loop_dtype = rule->gives || loop_dtype == dtype ? out->type.dtype : loop_dtype,
             .operand_count = call->input_count,
             .longest_step = loop_dtype == dtype ? SIZE_MAX : BUFFER_BYTES / fl_dtype_size(loop_dtype)};

    fl_status status = FL_OK;
    for (size_t i = 0; i < call->input_count; i++) {
        const fl_tensor *input = call->inputs[i];
        if (input->count != out->count && !repeats_whole(&input->type, &out->type)) {
            if ((status = fl_tensor_broadcast(call->inputs[i], &out->type, &expanded[i])) != FL_OK) break;
            input = expanded[i];
        }
        fl_dtype own = input->type.dtype;
        j.operands[i] = (operand){input->data, input->count, fl_dtype_size(own), own, own == dtype ? loop_dtype : own};
        tile(&j.operands[i], out->count, &tiles[i]);
    }
    if (status == FL_OK && out->count <= ITEMS_PER_PART)
        run_range(&j, 0, out->count);
    else if (status == FL_OK)
        fl_parallel_for(fl_ceil_div(out->count, ITEMS_PER_PART), run_part, &j);
    for (size_t i = 0; i < call->input_count; i++) fl_release(expanded[i]);
    return status;
}

fl_status fl_elementwise_run(fl_call *call) {
    const fl_elementwise *rule = call->op->data;
    fl_dtype dtype = fl_call_type(call, call->input_count - 1)->dtype;
    fl_tensor *out = call->outputs[0];
    if (out->count == 0) return FL_OK;

    const void *items[FL_MOST_OPERANDS] = {0};
    bool is_direct = rule->loops[dtype] && out->count <= ITEMS_PER_PART;
    for (size_t i = 0; i < call->input_count; i++) {
        items[i] = call->inputs[i]->data;
        is_direct &= call->inputs[i]->count == out->count;
    }
    if (!is_direct) return run_in_steps(call, dtype);
    rule->loops[dtype](out->data, items, out->count);
    return FL_OK;
}

// Whether the static shapes leave it open that broadcasting against `other` makes `type` larger.
static bool may_grow(const fl_type *type, const fl_type *other) {
    if (other->rank == 0) return false;
    if (type->rank < 0 || other->rank < 0 || other->rank > type->rank) return true;
    for (int back = 1; back <= other->rank; back++) {
        int64_t size = type->dims[type->rank - back];
        if ((size == 1 || size == FL_UNKNOWN_SIZE) && other->dims[other->rank - back] != 1) return true;
    }
    return false;
}

void fl_set_broadcast_slope(fl_backward *backward, size_t input, fl_value slope) {
    fl_builder *b = backward->builder;
    fl_value x = backward->inputs[input];
    fl_type type = fl_builder_type(b, x);
    bool grew = false;
    for (size_t i = 0; i < backward->input_count; i++) {
        fl_type other = fl_builder_type(b, backward->inputs[i]);
        grew |= backward->inputs[i] != x && may_grow(&type, &other);
    }
    if (backward->wanted[input]) backward->input_slopes[input] = grew ? FL_APPLY(b, "sum_like", slope, x) : slope;
}

void fl_no_slope(fl_backward *backward) {}
