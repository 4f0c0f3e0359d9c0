// Ops that keep the values and change how they are seen: in another dtype, or as constants to differentiation.
#include "ops/elementwise.h"
#include "tensor/convert.h"

enum { DTYPE };
static const fl_param params[] = {[DTYPE] = {"dtype", FL_ARG_INT, FL_REQUIRED}, {0}};

static fl_status convert_shape(fl_call *call) {
    fl_dtype from = call->types[0].dtype, *to = &call->types[0].dtype;
    FL_TRY(fl_resolve_dtype(call->args[DTYPE].integer, to));
    if (from != FL_STRING && *to != FL_STRING) return FL_OK;
    return fl_error_set(FL_UNSUPPORTED, "%s cannot be cast to %s: a cast neither parses nor prints numbers",
                        fl_dtype_name(from), fl_dtype_name(*to));
}

static fl_status convert_run(fl_call *call) {
    const fl_tensor *x = call->inputs[0];
    fl_convert(call->outputs[0]->data, call->types[0].dtype, x->data, x->type.dtype, x->count);
    return FL_OK;
}

static void convert_gradient(fl_backward *g) {
    fl_dtype dtype = fl_builder_type(g->builder, g->inputs[0]).dtype;
    g->input_slopes[0] = FL_APPLY_WITH(g->builder, "cast", FL_ARGS(fl_arg_int("dtype", dtype)), g->slopes[0]);
}

// A cast to the same dtype leaves nothing in the program.
static fl_status cast(fl_expansion *e) {
    fl_value x = e->inputs[0];
    bool same = fl_builder_type(e->builder, x).dtype == e->args[DTYPE].integer;
    e->outputs[0] = same ? x : FL_APPLY_WITH(e->builder, "convert", e->args, x);
    return FL_OK;
}

static fl_status same_shape(fl_call *call) { return FL_OK; }

static fl_status pass_on(fl_call *call) {
    call->outputs[0] = fl_retain(call->inputs[0]);
    return FL_OK;
}

const fl_op fl_ops_casts[] = {
    {"cast", .inputs = 1, .params = params, .expand = cast},
    // Shapes are traced only between int32 and int64, and the -1 of an unknown size survives both ways.
    {"convert", .inputs = 1, .params = params, .flags = FL_OP_ROWWISE | FL_OP_MOVES_FIRST, .shape = convert_shape,
     .run = convert_run, .gradient = convert_gradient},
    {"stop_gradient", .inputs = 1, .flags = FL_OP_ROWWISE | FL_OP_SELF_CONTAINED | FL_OP_MOVES_FIRST,
     .shape = same_shape, .run = pass_on, .gradient = fl_no_slope},
    {0},
};
