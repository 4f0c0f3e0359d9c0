// Ops that build datasets inside a function.
//
// make_dataset builds the stage of its `template` anew, with its inputs in place of the arguments that `fills` names,
// in order and separated by spaces. A list of tensors takes as many inputs as the template has. make_seeded_dataset
// also gives the stage epochs of its own, by the element's draw, unless the stage has a `seed`. bind_function fixes the
// last inputs of a function, for a stage's function that uses values of the enclosing one.
#include <string.h>

#include "base/memory.h"
#include "dataset/stage.h"
#include "ops/op.h"
#include "tensor/convert.h"

enum { TEMPLATE, FILLS };
enum { MOST_PARAMS = 24 };

// For each filled argument, its position.
typedef struct filling {
    size_t count, input_count, positions[MOST_PARAMS];
} filling;

static fl_status prepare_filling(const fl_arg *args, void **prepared) {
    const fl_arg *given = args[TEMPLATE].dataset->args;
    filling *plan = NULL;
    FL_TRY(FL_NEW(plan, 1));
    *prepared = plan;
    for (const char *name = args[FILLS].string; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " "), at = 0;
        while (given[at].name && (strlen(given[at].name) != length || strncmp(given[at].name, name, length) != 0)) at++;
        if (!given[at].name || given[at].kind == FL_ARG_ABSENT || plan->count == MOST_PARAMS)
            return fl_error_set(FL_INVALID_ARGUMENT, "the template has no argument `%.*s`", (int)length, name);
        plan->positions[plan->count++] = at;
        plan->input_count += given[at].kind == FL_ARG_TENSORS ? given[at].count : 1;
        name += length;
    }
    return FL_OK;
}

static fl_status handle_shape(fl_call *call) {
    const filling *plan = call->prepared;
    call->types[0] = fl_scalar_type(FL_HANDLE);
    if (!plan || call->input_count == plan->input_count) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "`fills` calls for %zu inputs, not %zu", plan->input_count,
                        call->input_count);
}

// Points `arg` at what `inputs` hold. `*spare` is for the caller to release once the stage is built.
static fl_status fill_arg(fl_arg *arg, fl_tensor *const *inputs, fl_tensor **spare) {
    if (arg->kind == FL_ARG_TENSORS) {
        arg->tensors = inputs;
        return FL_OK;
    }
    fl_tensor *input = inputs[0];
    fl_dtype dtype = input->type.dtype;
    bool is_scalar = input->type.rank == 0, is_whole = fl_is_integer(dtype) || dtype == FL_BOOL;
    if (arg->kind == FL_ARG_TENSOR) {
        arg->tensor = input;
    } else if (arg->kind == FL_ARG_INT && is_scalar && is_whole) {
        arg->integer = fl_tensor_int(input, 0);
    } else if (arg->kind == FL_ARG_FLOAT && is_scalar && fl_is_number(dtype)) {
        arg->real = fl_tensor_real(input, 0);
    } else if (arg->kind == FL_ARG_INTS && is_whole) {
        FL_TRY(fl_tensor_convert(input, FL_INT64, spare));
        *arg = fl_arg_ints(arg->name, (*spare)->data, input->count);
    } else if (arg->kind == FL_ARG_STRING && is_scalar && dtype == FL_STRING) {
        const fl_string *text = input->data;
        FL_TRY(fl_tensor_create(&(fl_type){FL_UINT8, 1, {(int64_t)text->size + 1}}, NULL, spare));
        arg->string = text->size ? memcpy((*spare)->data, text->data, text->size) : "";
    } else if (!(arg->object = fl_tensor_handle(input, arg->kind))) {
        return fl_error_set(FL_WRONG_TYPE, "`%s` cannot be a tensor of %s", arg->name, fl_type_text(&input->type).text);
    }
    return FL_OK;
}

static uint64_t draw_bits(fl_philox *words) {
    uint64_t high = fl_philox_next(words);
    return high << 30 ^ fl_philox_next(words);
}

// The template's own seeds were drawn by this process, and no state restores them, so they must play no part.
static void start_epochs(const fl_call *call, fl_dataset *dataset) {
    fl_epoch first = {0};
    if (call->op->flags & FL_OP_RANDOM) {
        fl_philox words = fl_call_random(call, &(fl_arg){0});
        first.seed[0] = draw_bits(&words);
        first.seed[1] = draw_bits(&words);
        first.number = draw_bits(&words);
    }
    fl_dataset_make_transient(dataset, first);
}

static fl_status make_run(fl_call *call) {
    const filling *plan = call->prepared;
    const fl_dataset *template = call->args[TEMPLATE].dataset;
    fl_arg args[MOST_PARAMS + 1] = {0};
    fl_tensor *spares[MOST_PARAMS] = {0};
    for (size_t i = 0; i < MOST_PARAMS && template->args[i].name; i++) args[i] = template->args[i];
    fl_status status = FL_OK;
    for (size_t i = 0, input = 0; i < plan->count && status == FL_OK; i++) {
        fl_arg *arg = &args[plan->positions[i]];
        status = fill_arg(arg, call->inputs + input, &spares[i]);
        input += arg->kind == FL_ARG_TENSORS ? arg->count : 1;
    }
    fl_dataset *dataset = NULL;
    if (status == FL_OK) status = fl_dataset_build(template->stage, args, template->line, &dataset);
    if (dataset) start_epochs(call, dataset);
    if (dataset) status = fl_dataset_to_tensor(dataset, &call->outputs[0]);
    fl_release(dataset);
    fl_tensors_release(spares, plan->count);
    return status;
}

static fl_status bind_run(fl_call *call) {
    fl_function *bound = NULL;
    FL_TRY(fl_function_bind(call->args[0].function, call->inputs, call->input_count, &bound));
    fl_status status = fl_tensor_from_handle(FL_ARG_FUNCTION, bound, &call->outputs[0]);
    fl_release(bound);
    return status;
}

static fl_status cardinality_shape(fl_call *call) {
    call->types[0] = fl_scalar_type(FL_INT64);
    return fl_call_type(call, 0)->dtype == FL_HANDLE ? FL_OK
                                                     : fl_error_set(FL_WRONG_TYPE, "the input must be a dataset");
}

static fl_status cardinality_run(fl_call *call) {
    const fl_dataset *dataset = fl_dataset_in_tensor(call->inputs[0]);
    *(int64_t *)call->outputs[0]->data = dataset ? dataset->cardinality : FL_UNKNOWN_CARDINALITY;
    return FL_OK;
}

static const fl_param make_params[] = {
    {"template", FL_ARG_DATASET, FL_REQUIRED}, {"fills", FL_ARG_STRING, .text = ""}, {0}};

#define MAKES_HANDLE(more_flags) \
    .optional_inputs = FL_ANY_NUMBER, .flags = FL_OP_TAKES_HANDLES | FL_OP_SELF_CONTAINED | (more_flags), \
    .shape = handle_shape
#define MAKES_DATASET(more_flags) \
    MAKES_HANDLE(more_flags), .params = make_params, .run = make_run, .prepare = prepare_filling, .forget = free

const fl_op fl_ops_datasets[] = {
    {"make_dataset", MAKES_DATASET(0)},
    {"make_seeded_dataset", MAKES_DATASET(FL_OP_RANDOM)},
    {"dataset_cardinality", .inputs = 1, .flags = FL_OP_TAKES_HANDLES, .shape = cardinality_shape,
     .run = cardinality_run},
    {"bind_function", MAKES_HANDLE(0), .params = FL_PARAMS({"function", FL_ARG_FUNCTION, FL_REQUIRED}),
     .run = bind_run},
    {0},
};
