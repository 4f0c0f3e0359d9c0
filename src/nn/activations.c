// Activations by their Keras names.
#include "nn/activations.h"

#include <string.h>

#include "nn/formulas.h"

static fl_value linear(fl_builder *b, fl_value x) { return x; }

static fl_value mish(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "multiply", x, FL_APPLY(b, "tanh", FL_APPLY(b, "softplus", x)));
}

static fl_value hard_sigmoid(fl_builder *b, fl_value x) {
    return fl_with_number(b, "divide", FL_APPLY(b, "relu6", fl_with_number(b, "add", x, 3)), 6);
}

static fl_value hard_silu(fl_builder *b, fl_value x) { return FL_APPLY(b, "multiply", x, hard_sigmoid(b, x)); }

typedef struct activation {
    const char *name;
    fl_value (*formula)(fl_builder *b, fl_value x); // NULL if it is an op.
    const char *op;                                 // NULL if the op has the same name.
} activation;

static const activation activations[] = {
    {"linear", linear},
    {"relu"},
    {"relu6"},
    {"leaky_relu"},
    {"elu"},
    {"selu"},
    {"gelu"},
    {"silu"},
    {"swish", .op = "silu"},
    {"mish", mish},
    {"tanh"},
    {"sigmoid"},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_silu", hard_silu},
    {"hard_swish", hard_silu},
    {"softplus"},
    {"softsign"},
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
