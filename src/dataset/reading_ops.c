// Ops that read a dataset, which is their first input.
//
// reduce_dataset folds the elements into a state. Its further inputs are the first state, and then values for the last
// inputs of `function`. get_single_element gives the only element.
#include "base/interrupt.h"
#include "base/memory.h"
#include "dataset/fold.h"
#include "feedline/iterator.h"
#include "ops/op.h"

enum { ELEMENTS_BETWEEN_POLLS = 64 };

static fl_status not_a_dataset(void) { return fl_error_set(FL_WRONG_TYPE, "the first input must be a dataset"); }

static size_t state_width(const fl_arg *args, size_t input_count) { return fl_function_output_count(args[0].function); }

static fl_status reduce_shape(fl_call *call) {
    const fl_function *function = call->args[0].function;
    if (fl_call_type(call, 0)->dtype != FL_HANDLE) return not_a_dataset();
    if (call->input_count <= call->output_count || call->input_count - 1 > fl_function_input_count(function))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "%zu inputs after the dataset do not suit a function from %zu tensors to %zu",
                            call->input_count - 1, fl_function_input_count(function), call->output_count);
    FL_TRY(fl_fold_check(function, call->output_count));
    for (size_t i = 0; i < call->output_count; i++) {
        FL_TRY(fl_fold_check_state(function, i, fl_call_type(call, 1 + i)));
        call->types[i] = *fl_function_input_type(function, i);
    }
    return FL_OK;
}

static fl_status fold_all(const fl_call *call, fl_iterator *iterator, fl_fold *fold) {
    fl_draw draw = call->draw ? *call->draw : (fl_draw){0};
    uint64_t key = fl_mixed_key(draw.key, call->draw_number);
    for (uint64_t count = 1;; count++) {
        fl_status status = fl_iterator_next(iterator, fl_fold_element(fold));
        if (status != FL_OK) return status == FL_END ? FL_OK : status;
        draw.key = fl_mixed_key(key, count);
        FL_TRY(fl_iterator_blame(iterator, fl_fold_advance(fold, &draw)));
        if (count % ELEMENTS_BETWEEN_POLLS == 0) FL_TRY(fl_interrupt_poll());
    }
}

static fl_status reduce_run(fl_call *call) {
    fl_dataset *dataset = fl_dataset_in_tensor(call->inputs[0]);
    if (!dataset) return not_a_dataset();
    size_t width = call->output_count;
    fl_function *function = NULL;
    fl_iterator *iterator = NULL;
    fl_fold fold = {0};
    FL_TRY(
        fl_function_bind(call->args[0].function, call->inputs + 1 + width, call->input_count - 1 - width, &function));
    fl_status status = fl_check_function_takes(function, width, dataset->spec);
    if (status == FL_OK) status = fl_fold_open(&fold, function, call->inputs + 1, width);
    if (status == FL_OK) status = fl_iterator_open(dataset, NULL, &iterator);
    if (status == FL_OK) status = fold_all(call, iterator, &fold);
    for (size_t i = 0; i < width && status == FL_OK; i++) call->outputs[i] = fl_retain(fold.state[i]);
    fl_iterator_release(iterator);
    fl_fold_close(&fold);
    fl_release(function);
    return status;
}

static size_t element_width(const fl_arg *args, size_t input_count) { return args[0].spec->width; }

static fl_status single_shape(fl_call *call) {
    for (size_t i = 0; i < call->output_count; i++) call->types[i] = call->args[0].spec->types[i];
    return fl_call_type(call, 0)->dtype == FL_HANDLE ? FL_OK : not_a_dataset();
}

static fl_status read_single(fl_iterator *iterator, fl_tensor **components, size_t width) {
    fl_status status = fl_iterator_next(iterator, components);
    if (status == FL_END) return fl_error_set(FL_INVALID_ARGUMENT, "one element is needed, and the dataset is empty");
    FL_TRY(status);
    fl_tensor **second = NULL;
    FL_TRY(FL_NEW(second, width));
    status = fl_iterator_next(iterator, second);
    fl_tensors_release(second, width);
    free(second);
    if (status == FL_OK) return fl_error_set(FL_INVALID_ARGUMENT, "the dataset has more than one element");
    return status == FL_END ? FL_OK : status;
}

static fl_status single_run(fl_call *call) {
    fl_dataset *dataset = fl_dataset_in_tensor(call->inputs[0]);
    if (!dataset) return not_a_dataset();
    FL_TRY(fl_check_spec_fits(dataset->spec, call->args[0].spec));
    fl_iterator *iterator = NULL;
    FL_TRY(fl_iterator_open(dataset, NULL, &iterator));
    fl_status status = read_single(iterator, call->outputs, call->output_count);
    fl_iterator_release(iterator);
    return status;
}

enum { READS = FL_OP_READS_DATASET | FL_OP_TAKES_HANDLES | FL_OP_ALLOCATES };

const fl_op fl_ops_dataset_reading[] = {
    {"reduce_dataset", .inputs = 1, .optional_inputs = FL_ANY_NUMBER,
     .params = FL_PARAMS({"function", FL_ARG_FUNCTION, FL_REQUIRED}), .flags = READS | FL_OP_RUNS_FUNCTIONS,
     .count_outputs = state_width, .shape = reduce_shape, .run = reduce_run},
    {"get_single_element", .inputs = 1, .params = FL_PARAMS({"spec", FL_ARG_SPEC, FL_REQUIRED}), .flags = READS,
     .count_outputs = element_width, .shape = single_shape, .run = single_run},
    {0},
};
