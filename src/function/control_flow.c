// Ops that choose and repeat, by running the functions that are their arguments.
//
// cond takes a bool scalar, then the inputs of `if_true`, then those of `if_false`. while takes the loop's variables,
// which are the first inputs of both its functions and the results of `body`, then the further inputs of `condition`,
// then those of `body`. fail stands for results of the types in `spec`, and gives an error instead.
#include "base/interrupt.h"
#include "base/memory.h"
#include "function/function.h"
#include "function/program.h"
#include "tensor/spec.h"

enum { IF_TRUE, IF_FALSE };
enum { CONDITION, BODY };
enum { MESSAGE, STATUS, SPEC };
enum { ROUNDS_BETWEEN_POLLS = 64 };

// An op with a seed of its own ignores the draw's, so it gives the same numbers inside a function as outside.
static fl_draw draw_within(const fl_call *call, uint64_t function) {
    fl_draw draw = call->draw ? *call->draw : (fl_draw){0};
    draw.seed[0] = fl_scramble(draw.seed[0] + fl_scramble(2 * call->draw_number + function + 1));
    return draw;
}

static fl_status check_answer(const fl_type *type) {
    if (type->dtype == FL_BOOL && (type->rank < 0 || fl_type_count(type) == 1 || fl_type_count(type) < 0)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the condition must be one bool, not %s", fl_type_text(type).text);
}

static fl_status read_answer(const fl_tensor *answer, bool *out) {
    FL_TRY(check_answer(&answer->type));
    *out = *(const uint8_t *)answer->data;
    return FL_OK;
}

static fl_status check_inputs(const fl_function *function, size_t first, size_t count, fl_tensor *const *inputs) {
    for (size_t i = 0; i < count; i++) FL_TRY(fl_function_check_input(function, first + i, &inputs[i]->type));
    return FL_OK;
}

static fl_status check_input_count(const fl_call *call, size_t needed) {
    if (call->input_count == needed) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "its functions call for %zu inputs, not %zu", needed, call->input_count);
}

// What two types have in common, which must include the dtype.
static fl_status either_type(const fl_type *a, const fl_type *b, size_t result, fl_type *out) {
    if (a->dtype != b->dtype)
        return fl_error_set(FL_WRONG_TYPE, "result %zu must have one dtype, but may be %s or %s", result,
                            fl_dtype_name(a->dtype), fl_dtype_name(b->dtype));
    *out = *a;
    if (a->rank != b->rank) out->rank = FL_UNKNOWN_SIZE;
    for (int axis = 0; axis < out->rank; axis++)
        if (a->dims[axis] != b->dims[axis]) out->dims[axis] = FL_UNKNOWN_SIZE;
    return FL_OK;
}

static size_t count_second_functions_outputs(const fl_arg *args, size_t input_count) {
    return args[1].function->output_count;
}

static fl_status cond_shape(fl_call *call) {
    const fl_function *yes = call->args[IF_TRUE].function, *no = call->args[IF_FALSE].function;
    FL_TRY(check_input_count(call, 1 + yes->input_count + no->input_count));
    FL_TRY(check_answer(fl_call_type(call, 0)));
    FL_TRY(check_inputs(yes, 0, yes->input_count, call->inputs + 1));
    FL_TRY(check_inputs(no, 0, no->input_count, call->inputs + 1 + yes->input_count));
    if (yes->output_count != no->output_count)
        return fl_error_set(FL_INVALID_ARGUMENT, "one branch has %zu results and the other %zu", yes->output_count,
                            no->output_count);
    for (size_t i = 0; i < call->output_count; i++)
        FL_TRY(either_type(fl_function_output_type(yes, i), fl_function_output_type(no, i), i, &call->types[i]));
    return FL_OK;
}

static fl_status cond_run(fl_call *call) {
    bool holds = false;
    FL_TRY(read_answer(call->inputs[0], &holds));
    const fl_function *branch = call->args[holds ? IF_TRUE : IF_FALSE].function;
    fl_tensor *const *inputs = call->inputs + (holds ? 1 : call->input_count - branch->input_count);
    fl_draw draw = draw_within(call, holds);
    return fl_function_run(branch, inputs, branch->input_count, &draw, call->outputs);
}

static fl_status while_shape(fl_call *call) {
    const fl_function *condition = call->args[CONDITION].function, *body = call->args[BODY].function;
    size_t count = call->output_count;
    if (condition->input_count < count || body->input_count < count || condition->output_count != 1)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "both functions must take the body's %zu results, and the condition must give one", count);
    FL_TRY(check_input_count(call, condition->input_count + body->input_count - count));
    FL_TRY(check_answer(fl_function_output_type(condition, 0)));
    FL_TRY(check_inputs(condition, 0, condition->input_count, call->inputs));
    FL_TRY(check_inputs(body, 0, count, call->inputs));
    FL_TRY(check_inputs(body, count, body->input_count - count, call->inputs + condition->input_count));
    for (size_t i = 0; i < count; i++)
        FL_TRY(either_type(fl_call_type(call, i), fl_function_output_type(body, i), i, &call->types[i]));
    return FL_OK;
}

// Runs one of a loop's functions on the variables, which are in the call's outputs, and on its further inputs.
static fl_status run_part(const fl_call *call, size_t part, uint64_t round, fl_tensor **inputs, fl_tensor **outputs) {
    const fl_function *function = call->args[part].function;
    size_t count = call->output_count, further = function->input_count - count;
    for (size_t i = 0; i < count; i++) inputs[i] = call->outputs[i];
    fl_tensor *const *rest = call->inputs + (part == CONDITION ? count : call->input_count - further);
    for (size_t i = 0; i < further; i++) inputs[count + i] = rest[i];
    fl_draw draw = draw_within(call, part);
    draw.key = fl_scramble(fl_scramble(draw.key) + round);
    return fl_function_run(function, inputs, function->input_count, &draw, outputs);
}

static fl_status loop(fl_call *call, fl_tensor **inputs, fl_tensor **results) {
    for (uint64_t round = 1;; round++) {
        if (round % ROUNDS_BETWEEN_POLLS == 0) FL_TRY(fl_interrupt_poll());
        bool goes_on = false;
        FL_TRY(run_part(call, CONDITION, round, inputs, results));
        fl_status status = read_answer(results[0], &goes_on);
        fl_release(results[0]);
        if (status != FL_OK || !goes_on) return status;
        FL_TRY(run_part(call, BODY, round, inputs, results));
        fl_tensors_release(call->outputs, call->output_count);
        for (size_t i = 0; i < call->output_count; i++) call->outputs[i] = results[i];
    }
}

static fl_status while_run(fl_call *call) {
    fl_tensor **room = NULL;
    FL_TRY(FL_NEW(room, call->input_count + call->output_count + 1));
    for (size_t i = 0; i < call->output_count; i++) call->outputs[i] = fl_retain(call->inputs[i]);
    fl_status status = loop(call, room, room + call->input_count);
    free(room);
    return status;
}

static size_t fail_count_outputs(const fl_arg *args, size_t input_count) {
    return args[SPEC].spec ? args[SPEC].spec->width : 0;
}

static fl_status fail_shape(fl_call *call) {
    int64_t status = call->args[STATUS].integer;
    if (status < FL_INVALID_ARGUMENT || status > FL_UNKNOWN_ERROR)
        return fl_error_set(FL_INVALID_ARGUMENT, "%" PRId64 " is not the status of an error", status);
    for (size_t i = 0; i < call->output_count; i++) call->types[i] = call->args[SPEC].spec->types[i];
    return FL_OK;
}

static fl_status fail_run(fl_call *call) {
    return fl_error_set((fl_status)call->args[STATUS].integer, "%s", call->args[MESSAGE].string);
}

#define RUNS_FUNCTIONS(first, second) \
    .optional_inputs = FL_ANY_NUMBER, .flags = FL_OP_RUNS_FUNCTIONS | FL_OP_TAKES_HANDLES | FL_OP_SELF_CONTAINED, \
    .params = FL_PARAMS({first, FL_ARG_FUNCTION, FL_REQUIRED}, {second, FL_ARG_FUNCTION, FL_REQUIRED}), \
    .count_outputs = count_second_functions_outputs

const fl_op fl_ops_control_flow[] = {
    {"cond", .inputs = 1, RUNS_FUNCTIONS("if_true", "if_false"), .shape = cond_shape, .run = cond_run},
    {"while", RUNS_FUNCTIONS("condition", "body"), .shape = while_shape, .run = while_run},
    {"fail",
     .params = FL_PARAMS({"message", FL_ARG_STRING, FL_REQUIRED}, {"status", FL_ARG_INT, .number = FL_INVALID_ARGUMENT},
                         {"spec", FL_ARG_SPEC}),
     .flags = FL_OP_CHECKS | FL_OP_TAKES_HANDLES | FL_OP_SELF_CONTAINED, .count_outputs = fail_count_outputs,
     .shape = fail_shape, .run = fail_run},
    {0},
};
