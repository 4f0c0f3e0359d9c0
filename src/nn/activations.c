// Activations by their Keras names.
#include "nn/activations.h"

#include <math.h>
#include <string.h>

#include "nn/formulas.h"

static fl_value linear(fl_builder *b, fl_value x) { return x; }

// The slope is 0 at both corners.
static fl_value relu6(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "select", fl_with_number(b, "greater_equal", x, 6), fl_scalar_like(b, x, 6),
                    FL_APPLY(b, "relu", x));
}

static fl_value leaky_relu(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "select", fl_with_number(b, "greater", x, 0), x, fl_with_number(b, "multiply", x, 0.2));
}

// The constants are those of Klambauer et al., "Self-Normalizing Neural Networks" (2017).
static fl_value selu(fl_builder *b, fl_value x) {
    fl_value below = fl_with_number(b, "multiply", FL_APPLY(b, "elu", x), 1.6732632423543772);
    return fl_with_number(b, "multiply", FL_APPLY(b, "select", fl_with_number(b, "less", x, 0), below, x),
                          1.0507009873554805);
}

static fl_value gelu(fl_builder *b, fl_value x) {
    fl_value doubled_chance =
        fl_with_number(b, "add", FL_APPLY(b, "erf", fl_with_number(b, "multiply", x, M_SQRT1_2)), 1);
    return FL_APPLY(b, "multiply", fl_with_number(b, "multiply", x, 0.5), doubled_chance);
}

static fl_value silu(fl_builder *b, fl_value x) { return FL_APPLY(b, "multiply", x, FL_APPLY(b, "sigmoid", x)); }

static fl_value mish(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "multiply", x, FL_APPLY(b, "tanh", FL_APPLY(b, "softplus", x)));
}

static fl_value hard_sigmoid(fl_builder *b, fl_value x) {
    return fl_with_number(b, "divide", relu6(b, fl_with_number(b, "add", x, 3)), 6);
}

static fl_value hard_silu(fl_builder *b, fl_value x) { return FL_APPLY(b, "multiply", x, hard_sigmoid(b, x)); }

static fl_value softsign(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "divide", x, fl_with_number(b, "add", FL_APPLY(b, "abs", x), 1));
}

typedef struct activation {
    const char *name;
    fl_value (*formula)(fl_builder *b, fl_value x); // NULL if it is an op.
    const char *op;                                 // NULL if the op has the same name.
} activation;

static const activation activations[] = {
    {"linear", linear},
    {"relu"},
    {"relu6", relu6},
    {"leaky_relu", leaky_relu},
    {"elu"},
    {"selu", selu},
    {"gelu", gelu},
    {"silu", silu},
    {"swish", silu},
    {"mish", mish},
    {"tanh"},
    {"sigmoid"},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_silu", hard_silu},
    {"hard_swish", hard_silu},
    {"softplus"},
    {"softsign", softsign},
    {"exponential", .op = "exp"},
    {"softmax"},
    {"log_softmax"},
};

static const activation *find(const char *name) {
    for (size_t i = 0; i < FL_LENGTH(activations); i++)
        if (strcmp(activations[i].name, name) == 0) return &activations[i];
    return NULL;
}

fl_status fl_check_activation(const char *name) {
    if (find(name)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "there is no activation named '%s'; 'relu' and 'softmax' are two", name);
}

fl_value fl_activate(fl_builder *builder, const char *name, fl_value x) {
    fl_builder_fail(builder, fl_check_activation(name));
    const activation *found = find(name);
    if (!found) return FL_NO_VALUE;
    return found->formula ? found->formula(builder, x) : FL_APPLY(builder, found->op ? found->op : name, x);
}
