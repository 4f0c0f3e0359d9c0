// An optimizer owns its state, clips gradients, and applies its rule's op to each variable.
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "feedline/nn.h"
#include "nn/formulas.h"
#include "nn/update_rules.h"

enum { LEARNING_RATE, CLIPNORM, GLOBAL_CLIPNORM, CLIPVALUE, SHARED_SETTINGS };
static const fl_param shared_params[] = {
    [LEARNING_RATE] = {"learning_rate", FL_ARG_FLOAT, FL_OPTIONAL},
    [CLIPNORM] = {"clipnorm", FL_ARG_FLOAT},
    [GLOBAL_CLIPNORM] = {"global_clipnorm", FL_ARG_FLOAT},
    [CLIPVALUE] = {"clipvalue", FL_ARG_FLOAT},
};

enum { MOST_PARAMS = 24 };
enum { ITERATIONS_STATE, LEARNING_RATE_STATE };

typedef struct state {
    const char *name;
    fl_variable *variable;
    fl_variable *served; // The variable whose slot this is, retained so that no other can take its address.
} state;

struct fl_optimizer {
    const fl_op *op;
    fl_arg *settings;            // The shared ones, then the op's from FL_WEIGHT_DECAY on.
    fl_arg op_args[MOST_PARAMS]; // Those of the op, with no variables. They are numbers, and own nothing.
    const char *slot_names[FL_MOST_SLOTS];
    state *states;
    size_t state_count, state_capacity;
};

static void drop_states(fl_optimizer *optimizer, size_t kept) {
    for (; optimizer->state_count > kept; optimizer->state_count--) {
        fl_variable_release(optimizer->states[optimizer->state_count - 1].variable);
        fl_variable_release(optimizer->states[optimizer->state_count - 1].served);
    }
}

void fl_optimizer_release(fl_optimizer *optimizer) {
    if (!optimizer) return;
    drop_states(optimizer, 0);
    fl_args_free(optimizer->settings);
    free(optimizer->states);
    free(optimizer);
}

static fl_status add_state(fl_optimizer *optimizer, const char *name, fl_type type, const void *items,
                           fl_variable *served) {
    fl_tensor *initial = NULL;
    fl_variable *variable = NULL;
    FL_TRY(FL_RESERVE(optimizer->states, optimizer->state_capacity, optimizer->state_count + 1));
    FL_TRY(fl_tensor_create(&type, items, &initial));
    fl_status status = fl_variable_create(initial, &variable);
    fl_release(initial);
    if (status == FL_OK)
        optimizer->states[optimizer->state_count++] = (state){name, variable, fl_variable_retain(served)};
    return status;
}

static fl_status check_settings(const fl_arg *settings) {
    for (const fl_arg *arg = settings; arg->name; arg++) {
        bool is_decay_rate = strncmp(arg->name, "beta_", 5) == 0;
        bool is_share = is_decay_rate || strcmp(arg->name, "rho") == 0 || strcmp(arg->name, "momentum") == 0;
        if (arg->kind != FL_ARG_FLOAT) continue;
        if (!isfinite(arg->real) || arg->real < 0 || (is_share && arg->real > 1) || (is_decay_rate && arg->real == 1))
            return fl_error_set(FL_INVALID_ARGUMENT, "`%s` must be at least 0 and %s, not %g", arg->name,
                                is_decay_rate ? "below 1"
                                : is_share    ? "at most 1"
                                              : "finite",
                                arg->real);
    }
    if ((settings[CLIPNORM].real > 0) + (settings[GLOBAL_CLIPNORM].real > 0) + (settings[CLIPVALUE].real > 0) > 1)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "only one of `clipnorm`, `global_clipnorm` and `clipvalue` can be set");
    return FL_OK;
}

static fl_status set_up(fl_optimizer *optimizer, const fl_arg *args) {
    const fl_param *op_params = optimizer->op->params;
    const fl_update_rule *rule = optimizer->op->data;
    fl_param params[MOST_PARAMS] = {0};
    memcpy(params, shared_params, sizeof shared_params);
    for (size_t i = FL_WEIGHT_DECAY; op_params[i].name; i++)
        params[SHARED_SETTINGS + i - FL_WEIGHT_DECAY] = op_params[i];
    FL_TRY(fl_args_bind(params, args, &optimizer->settings));
    FL_TRY(check_settings(optimizer->settings));
    for (size_t i = 0; op_params[i].name; i++) {
        optimizer->op_args[i] = *fl_args_find(optimizer->settings, op_params[i].name);
        optimizer->op_args[i].name = op_params[i].name;
    }
    rule->name_slots(optimizer->op_args, optimizer->slot_names);

    const fl_arg *given_rate = &optimizer->settings[LEARNING_RATE];
    float rate = (float)(given_rate->kind ? given_rate->real : rule->learning_rate);
    FL_TRY(add_state(optimizer, "iteration", fl_scalar_type(FL_INT64), NULL, NULL));
    return add_state(optimizer, "learning_rate", fl_scalar_type(FL_FLOAT32), &rate, NULL);
}

fl_status fl_optimizer_create(const char *name, const fl_arg *args, fl_optimizer **out) {
    fl_optimizer *optimizer = *out = NULL;
    const fl_op *op = fl_find_update_op(name);
    if (!op) return fl_error_set(FL_NOT_FOUND, "there is no optimizer named '%s'; 'adam' and 'sgd' are two", name);
    FL_TRY(FL_NEW(optimizer, 1));
    optimizer->op = op;
    fl_status status = set_up(optimizer, args);
    if (status == FL_OK)
        *out = optimizer;
    else
        fl_optimizer_release(optimizer);
    return fl_error_wrap(status, "%s", name);
}

// The first of the variable's slots, which follow one another. NULL if it has none.
static const state *find_slots(const fl_optimizer *optimizer, const fl_variable *variable) {
    for (size_t i = 0; i < optimizer->state_count; i++)
        if (optimizer->states[i].served == variable) return &optimizer->states[i];
    return NULL;
}

static fl_status add_slots(fl_optimizer *optimizer, fl_variable *variable) {
    const fl_type *type = fl_variable_type(variable);
    if (type->dtype != FL_FLOAT32)
        return fl_error_set(FL_WRONG_TYPE, "only float32 variables can be trained, not %s", fl_type_text(type).text);
    if (find_slots(optimizer, variable)) return FL_OK;
    for (size_t i = 0; i < FL_MOST_SLOTS; i++)
        if (optimizer->slot_names[i]) FL_TRY(add_state(optimizer, optimizer->slot_names[i], *type, NULL, variable));
    return FL_OK;
}

fl_status fl_optimizer_build(fl_optimizer *optimizer, fl_variable *const *variables, size_t count) {
    size_t before = optimizer->state_count;
    fl_status status = FL_OK;
    for (size_t i = 0; i < count && status == FL_OK; i++) status = add_slots(optimizer, variables[i]);
    if (status != FL_OK) drop_states(optimizer, before);
    return status;
}

static fl_value squared_norm(fl_builder *b, fl_value x) { return FL_APPLY(b, "reduce_sum", FL_APPLY(b, "square", x)); }

// The factor that brings a norm down to `limit`, or 1.
static fl_value shrinkage(fl_builder *b, fl_value squared, double limit) {
    return FL_APPLY(b, "divide", fl_scalar_like(b, squared, limit),
                    fl_with_number(b, "maximum", FL_APPLY(b, "sqrt", squared), limit));
}

static void clip(fl_builder *b, const fl_arg *settings, fl_value *gradients, size_t count) {
    double each_norm = settings[CLIPNORM].real, joint_norm = settings[GLOBAL_CLIPNORM].real,
           value = settings[CLIPVALUE].real;
    fl_value joint_factor = FL_NO_VALUE;
    if (joint_norm > 0) {
        fl_value total = fl_builder_scalar(b, FL_FLOAT32, 0);
        for (size_t i = 0; i < count; i++)
            if (gradients[i]) total = FL_APPLY(b, "add", total, squared_norm(b, gradients[i]));
        joint_factor = shrinkage(b, total, joint_norm);
    }
    for (fl_value *g = gradients; g < gradients + count; g++) {
        if (*g == FL_NO_VALUE) continue;
        if (each_norm > 0) *g = FL_APPLY(b, "multiply", *g, shrinkage(b, squared_norm(b, *g), each_norm));
        if (joint_norm > 0) *g = FL_APPLY(b, "multiply", *g, joint_factor);
        if (value > 0) *g = fl_clip(b, *g, -value, value);
    }
}

static void append_update(const fl_optimizer *optimizer, fl_builder *b, fl_value gradient, fl_variable *variable) {
    fl_arg args[MOST_PARAMS];
    memcpy(args, optimizer->op_args, sizeof args);
    args[FL_UPDATED_VARIABLE] = fl_arg_variable(args[FL_UPDATED_VARIABLE].name, variable);
    const state *slot = find_slots(optimizer, variable);
    for (size_t i = 0; slot && i < FL_MOST_SLOTS; i++)
        if (optimizer->slot_names[i])
            args[FL_FIRST_SLOT + i] = fl_arg_variable(args[FL_FIRST_SLOT + i].name, slot++->variable);
    FL_APPLY_WITH(b, optimizer->op->name, args, gradient, fl_builder_read(b, fl_optimizer_learning_rate(optimizer)),
                  fl_builder_read(b, fl_optimizer_iterations(optimizer)));
}

fl_status fl_optimizer_apply(fl_optimizer *optimizer, fl_builder *builder, const fl_value *gradients,
                             fl_variable *const *variables, size_t count) {
    FL_TRY(fl_builder_check(builder));
    FL_TRY(fl_optimizer_build(optimizer, variables, count));
    fl_value *clipped = fl_duplicate(gradients, count * sizeof *gradients);
    if (!clipped) return FL_RESOURCE_EXHAUSTED;
    clip(builder, optimizer->settings, clipped, count);
    for (size_t i = 0; i < count; i++)
        if (gradients[i] != FL_NO_VALUE) append_update(optimizer, builder, clipped[i], variables[i]);
    free(clipped);

    fl_variable *iterations = fl_optimizer_iterations(optimizer);
    FL_APPLY_WITH(builder, "assign_variable", FL_ARGS(fl_arg_variable("variable", iterations)),
                  fl_with_number(builder, "add", fl_builder_read(builder, iterations), 1));
    return fl_builder_check(builder);
}

size_t fl_optimizer_variable_count(const fl_optimizer *optimizer) { return optimizer->state_count; }

fl_variable *fl_optimizer_variable(const fl_optimizer *optimizer, size_t index) {
    return index < optimizer->state_count ? optimizer->states[index].variable : NULL;
}

const char *fl_optimizer_variable_name(const fl_optimizer *optimizer, size_t index) {
    return index < optimizer->state_count ? optimizer->states[index].name : NULL;
}

fl_variable *fl_optimizer_iterations(const fl_optimizer *optimizer) {
    return optimizer->states[ITERATIONS_STATE].variable;
}
fl_variable *fl_optimizer_learning_rate(const fl_optimizer *optimizer) {
    return optimizer->states[LEARNING_RATE_STATE].variable;
}
