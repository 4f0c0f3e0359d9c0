// The circular and hyperbolic functions and their inverses, as the C library computes them. tanh is an activation.
#include <tgmath.h>

#include "ops/elementwise.h"

#define LOOPS_OF(name) \
    FL_FOR_FLOATS(FL_SCALAR_UNARY, name, name(x)) FL_FOR_COMPLEX(FL_SCALAR_UNARY, name, c##name##f(x))
LOOPS_OF(sin)
LOOPS_OF(cos)
LOOPS_OF(tan)
LOOPS_OF(asin)
LOOPS_OF(acos)
LOOPS_OF(atan)
LOOPS_OF(sinh)
LOOPS_OF(cosh)
LOOPS_OF(asinh)
LOOPS_OF(acosh)
LOOPS_OF(atanh)
FL_FOR_FLOATS(FL_BINARY, atan2, atan2(a, b))

static fl_value of(fl_backward *g, const char *op, fl_value x) { return FL_APPLY(g->builder, op, x); }
static fl_value of_input(fl_backward *g, const char *op) { return of(g, op, g->inputs[0]); }

// 1 + x² ("add") or 1 - x² ("subtract").
static fl_value one_and_square(fl_backward *g, const char *op, fl_value x) {
    return FL_APPLY(g->builder, op, fl_scalar_like(g->builder, x, 1), of(g, "square", x));
}

static void times(fl_backward *g, fl_value x) {
    g->input_slopes[0] = FL_APPLY(g->builder, "multiply", g->slopes[0], x);
}
static void over(fl_backward *g, fl_value x) { g->input_slopes[0] = FL_APPLY(g->builder, "divide", g->slopes[0], x); }

static void sin_gradient(fl_backward *g) { times(g, of_input(g, "cos")); }
static void cos_gradient(fl_backward *g) { times(g, of(g, "negative", of_input(g, "sin"))); }
static void tan_gradient(fl_backward *g) { times(g, one_and_square(g, "add", g->outputs[0])); }
static void sinh_gradient(fl_backward *g) { times(g, of_input(g, "cosh")); }
static void cosh_gradient(fl_backward *g) { times(g, of_input(g, "sinh")); }
static void asin_gradient(fl_backward *g) { over(g, of(g, "sqrt", one_and_square(g, "subtract", g->inputs[0]))); }
static void atan_gradient(fl_backward *g) { over(g, one_and_square(g, "add", g->inputs[0])); }
static void asinh_gradient(fl_backward *g) { over(g, of(g, "cosh", g->outputs[0])); }
static void acosh_gradient(fl_backward *g) { over(g, of(g, "sinh", g->outputs[0])); }
static void atanh_gradient(fl_backward *g) { over(g, one_and_square(g, "subtract", g->inputs[0])); }

static void acos_gradient(fl_backward *g) {
    asin_gradient(g);
    g->input_slopes[0] = of(g, "negative", g->input_slopes[0]);
}

static void atan2_gradient(fl_backward *g) {
    fl_builder *b = g->builder;
    fl_value y = g->inputs[0], x = g->inputs[1], y_squared = of(g, "square", y);
    fl_value scaled = FL_APPLY(b, "divide", g->slopes[0], FL_APPLY(b, "add", y_squared, of(g, "square", x)));
    fl_set_broadcast_slope(g, 0, FL_APPLY(b, "multiply", scaled, x));
    fl_set_broadcast_slope(g, 1, FL_APPLY(b, "multiply", scaled, of(g, "negative", y)));
}

#define UNARY(name) FL_ELEMENTWISE(#name, 1, name##_gradient, .loops = {FL_FLOAT_LOOPS(name), FL_COMPLEX_LOOPS(name)})

const fl_op fl_ops_trigonometry[] = {
    UNARY(sin),   UNARY(cos),   UNARY(tan),
    UNARY(asin),  UNARY(acos),  UNARY(atan),
    UNARY(sinh),  UNARY(cosh),  UNARY(asinh),
    UNARY(acosh), UNARY(atanh), FL_ELEMENTWISE("atan2", 2, atan2_gradient, .loops = {FL_FLOAT_LOOPS(atan2)}),
    {0},
};
