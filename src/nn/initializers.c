// The first values of weights.
#include <math.h>
#include <string.h>

#include "nn/formulas.h"

enum { DTYPE, SEED, OWN }; // Each op's own parameters follow these two.
#define INITIALIZER_PARAMS(...) \
    FL_PARAMS({"dtype", FL_ARG_INT, .number = FL_FLOAT32}, {"seed", FL_ARG_INTS}, __VA_ARGS__)

static const double TRUNCATED_STDDEV = 0.8796256610342398; // Of a unit normal that is cut off at -2 and 2.

static fl_status draw(fl_expansion *e, const char *op, double offset, double scale) {
    fl_value unit = FL_APPLY_WITH(e->builder, op, FL_ARGS(e->args[DTYPE], e->args[SEED]), e->inputs[0]);
    e->outputs[0] = fl_with_number(e->builder, "add", fl_with_number(e->builder, "multiply", unit, scale), offset);
    return FL_OK;
}

static fl_status uniform(fl_expansion *e, double low, double high) {
    return draw(e, "random_uniform", low, high - low);
}

static fl_status constant(fl_expansion *e, double value) {
    fl_dtype dtype = FL_FLOAT32;
    FL_TRY(fl_resolve_dtype(e->args[DTYPE].integer, &dtype));
    e->outputs[0] = FL_APPLY(e->builder, "fill", e->inputs[0], fl_builder_scalar(e->builder, dtype, value));
    return FL_OK;
}

// The last two axes are a kernel's inputs and outputs, and the others its window.
static fl_status count_fan(const fl_expansion *e, const char *mode, double *fan) {
    const fl_tensor *shape = fl_builder_known(e->builder, e->inputs[0]);
    if (!shape || (shape->count > 0 && !fl_is_integer(shape->type.dtype)))
        return fl_error_set(FL_INVALID_ARGUMENT, "the shape must be a constant vector of integers");
    size_t rank = shape->count;
    double window = 1;
    for (size_t axis = 0; axis + 2 < rank; axis++) window *= (double)fl_tensor_int(shape, axis);
    double out = rank > 0 ? window * (double)fl_tensor_int(shape, rank - 1) : 1;
    double in = rank > 1 ? window * (double)fl_tensor_int(shape, rank - 2) : out;
    if (strcmp(mode, "fan_in") == 0)
        *fan = in;
    else if (strcmp(mode, "fan_out") == 0)
        *fan = out;
    else if (strcmp(mode, "fan_avg") == 0)
        *fan = (in + out) / 2;
    else
        return fl_error_set(FL_INVALID_ARGUMENT, "`mode` must be 'fan_in', 'fan_out' or 'fan_avg', not '%s'", mode);
    return FL_OK;
}

static fl_status scale_variance(fl_expansion *e, double scale, const char *mode, const char *distribution) {
    if (!(scale > 0)) return fl_error_set(FL_INVALID_ARGUMENT, "`scale` must be above 0, not %g", scale);
    double fan = 1;
    FL_TRY(count_fan(e, mode, &fan));
    double stddev = sqrt(scale / fmax(fan, 1));
    if (strcmp(distribution, "uniform") == 0) return uniform(e, -sqrt(3) * stddev, sqrt(3) * stddev);
    if (strcmp(distribution, "untruncated_normal") == 0) return draw(e, "random_normal", 0, stddev);
    if (strcmp(distribution, "truncated_normal") == 0 || strcmp(distribution, "normal") == 0)
        return draw(e, "truncated_normal", 0, stddev / TRUNCATED_STDDEV);
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "`distribution` must be 'truncated_normal', 'untruncated_normal' or 'uniform', not '%s'",
                        distribution);
}

static fl_status uniform_expand(fl_expansion *e) { return uniform(e, e->args[OWN].real, e->args[OWN + 1].real); }

static fl_status normal_expand(fl_expansion *e) {
    return draw(e, e->args[OWN + 2].integer ? "truncated_normal" : "random_normal", e->args[OWN].real,
                e->args[OWN + 1].real);
}

static fl_status variance_scaling_expand(fl_expansion *e) {
    return scale_variance(e, e->args[OWN].real, e->args[OWN + 1].string, e->args[OWN + 2].string);
}

static fl_status named_expand(fl_expansion *e) {
    static const struct {
        const char *name;
        double scale;
        const char *mode, *distribution;
    } scaled[] = {
        {"glorot_uniform", 1, "fan_avg", "uniform"}, {"glorot_normal", 1, "fan_avg", "normal"},
        {"he_uniform", 2, "fan_in", "uniform"},      {"he_normal", 2, "fan_in", "normal"},
        {"lecun_uniform", 1, "fan_in", "uniform"},   {"lecun_normal", 1, "fan_in", "normal"},
        {"variance_scaling", 1, "fan_in", "normal"},
    };
    const char *name = e->args[OWN].string;
    for (size_t i = 0; i < FL_LENGTH(scaled); i++)
        if (strcmp(name, scaled[i].name) == 0)
            return scale_variance(e, scaled[i].scale, scaled[i].mode, scaled[i].distribution);
    if (strcmp(name, "zeros") == 0) return constant(e, 0);
    if (strcmp(name, "ones") == 0) return constant(e, 1);
    if (strcmp(name, "uniform") == 0 || strcmp(name, "random_uniform") == 0) return uniform(e, -0.05, 0.05);
    if (strcmp(name, "normal") == 0 || strcmp(name, "random_normal") == 0) return draw(e, "random_normal", 0, 0.05);
    if (strcmp(name, "truncated_normal") == 0) return draw(e, name, 0, 0.05);
    return fl_error_set(FL_INVALID_ARGUMENT, "there is no initializer named '%s'; 'glorot_uniform' and 'zeros' are two",
                        name);
}

const fl_op fl_ops_initializers[] = {
    {"initializer", .inputs = 1, .params = INITIALIZER_PARAMS({"name", FL_ARG_STRING, FL_REQUIRED}),
     .expand = named_expand},
    {"uniform_initializer", .inputs = 1, .expand = uniform_expand,
     .params = INITIALIZER_PARAMS({"minval", FL_ARG_FLOAT, .number = -0.05}, {"maxval", FL_ARG_FLOAT, .number = 0.05})},
    {"normal_initializer", .inputs = 1, .expand = normal_expand,
     .params = INITIALIZER_PARAMS({"mean", FL_ARG_FLOAT}, {"stddev", FL_ARG_FLOAT, .number = 0.05},
                                  {"truncated", FL_ARG_INT})},
    {"variance_scaling_initializer", .inputs = 1, .expand = variance_scaling_expand,
     .params = INITIALIZER_PARAMS({"scale", FL_ARG_FLOAT, .number = 1}, {"mode", FL_ARG_STRING, .text = "fan_in"},
                                  {"distribution", FL_ARG_STRING, .text = "truncated_normal"})},
    {0},
};
