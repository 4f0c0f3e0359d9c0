// The gamma and error functions' relatives. Those that the C library lacks are computed in double.
#include <float.h>
#include <tgmath.h>

#include "ops/elementwise.h"

// Plain lgamma() writes the sign to a global.
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

static double digamma(double x) {
    if (x <= 0) return x == floor(x) ? NAN : digamma(1 - x) - M_PI / tan(M_PI * (x - rint(x)));
    double shift = 0; // Steps up to where the asymptotic series is exact.
    while (x < 16) shift += 1 / x++;
    double r = 1 / (x * x);
    double series = r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r * (1. / 132)))));
    return log(x) - 0.5 / x - series - shift;
}

// The x >= 0 with erf(x) = `share`. `tail` is 1 - `share`; whichever is smaller has kept more digits.
static double solve_erf(double share, double tail) {
    if (!(tail > 0)) return tail == 0 ? INFINITY : NAN;
    // Newton's method. In the tail it is run on the logarithm, which is nearly a parabola.
    double x = share < 0.5 ? share : sqrt(-log(tail));
    for (int step = 0; step < 7; step++) {
        double slope = M_2_SQRTPI * exp(-x * x), rest = erfc(x);
        if (rest < DBL_MIN) return x - log(x / M_2_SQRTPI * 2) / (2 * x); // erfc has run out of digits.
        x += share < 0.5 ? (share - erf(x)) / slope : log(rest / tail) * rest / slope;
    }
    return x;
}

static double inverse_erf(double y) { return copysign(solve_erf(fabs(y), 1 - fabs(y)), y); }
static double inverse_erfc(double y) { return y <= 1 ? solve_erf(1 - y, y) : -solve_erf(y - 1, 2 - y); }

FL_FOR_FLOATS(FL_SCALAR_UNARY, erfc, erfc(x))
FL_FOR_FLOATS(FL_SCALAR_UNARY, erfinv, inverse_erf(x))
FL_FOR_FLOATS(FL_SCALAR_UNARY, erfcinv, inverse_erfc(x))
FL_FOR_FLOATS(FL_SCALAR_UNARY, lgamma, log_gamma(x))
FL_FOR_FLOATS(FL_SCALAR_UNARY, digamma, digamma(x))

// The slope times `factor` * exp(`sign` * x²).
static void bell_gradient(fl_backward *g, fl_value x, double sign, double factor) {
    fl_builder *b = g->builder;
    fl_value square = FL_APPLY(b, "square", x);
    fl_value bell = FL_APPLY(b, "exp", FL_APPLY(b, "multiply", square, fl_scalar_like(b, x, sign)));
    fl_value rate = FL_APPLY(b, "multiply", bell, fl_scalar_like(b, x, factor));
    g->input_slopes[0] = FL_APPLY(b, "multiply", g->slopes[0], rate);
}

static void erfc_gradient(fl_backward *g) { bell_gradient(g, g->inputs[0], -1, -M_2_SQRTPI); }
static void erfinv_gradient(fl_backward *g) { bell_gradient(g, g->outputs[0], 1, 1 / M_2_SQRTPI); }
static void erfcinv_gradient(fl_backward *g) { bell_gradient(g, g->outputs[0], 1, -1 / M_2_SQRTPI); }

static void lgamma_gradient(fl_backward *g) {
    g->input_slopes[0] = FL_APPLY(g->builder, "multiply", g->slopes[0], FL_APPLY(g->builder, "digamma", g->inputs[0]));
}

const fl_op fl_ops_special_functions[] = {
    FL_ELEMENTWISE("erfc", 1, erfc_gradient, .loops = {FL_FLOAT_LOOPS(erfc)}),
    FL_ELEMENTWISE("erfinv", 1, erfinv_gradient, .loops = {FL_FLOAT_LOOPS(erfinv)}),
    FL_ELEMENTWISE("erfcinv", 1, erfcinv_gradient, .loops = {FL_FLOAT_LOOPS(erfcinv)}),
    FL_ELEMENTWISE("lgamma", 1, lgamma_gradient, .loops = {FL_FLOAT_LOOPS(lgamma)}),
    FL_ELEMENTWISE("digamma", 1, NULL, .loops = {FL_FLOAT_LOOPS(digamma)}),
    {0},
};
