#include "dataset/fold.h"

#include "base/memory.h"
#include "function/function.h"

fl_status fl_fold_check_state(const fl_function *function, size_t index, const fl_type *value) {
    const fl_type *taken = fl_function_input_type(function, index);
    if (fl_type_fits(value, taken)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "tensor %zu of the state is %s, where the function takes %s", index,
                        fl_type_text(value).text, fl_type_text(taken).text);
}

fl_status fl_fold_check(const fl_function *function, size_t width) {
    if (fl_function_input_count(function) < width || fl_function_output_count(function) < width)
        return fl_error_set(FL_INVALID_ARGUMENT, "the function must take and give the %zu tensors of the state", width);
    for (size_t i = 0; i < width; i++) FL_TRY(fl_fold_check_state(function, i, fl_function_output_type(function, i)));
    return FL_OK;
}

fl_status fl_fold_open(fl_fold *fold, const fl_function *function, fl_tensor *const *initial, size_t width) {
    size_t input_count = fl_function_input_count(function);
    *fold = (fl_fold){function, width, input_count - width};
    FL_TRY(FL_NEW(fold->state, input_count + fl_function_output_count(function)));
    fold->outputs = fold->state + input_count + width;
    for (size_t i = 0; initial && i < width; i++) fold->state[i] = fl_retain(initial[i]);
    return FL_OK;
}

void fl_fold_close(fl_fold *fold) {
    if (fold->state) fl_tensors_release(fold->state, fold->state_width + fold->element_width);
    free(fold->state);
}

// Kernels count on the shapes that a function declares, which its own results need not be known to have.
static fl_status keep_new_state(fl_fold *fold, fl_tensor **results) {
    fl_status status = FL_OK;
    for (size_t i = 0; i < fold->state_width && status == FL_OK; i++)
        status = fl_fold_check_state(fold->function, i, &results[i]->type);
    if (status != FL_OK) fl_tensors_release(results, fl_function_output_count(fold->function));
    for (size_t i = 0; i < fold->state_width && status == FL_OK; i++) {
        fl_release(fold->state[i]);
        fold->state[i] = results[i];
    }
    return status;
}

fl_status fl_fold_advance(fl_fold *fold, const fl_draw *draw) {
    fl_tensor **results = fl_fold_element(fold) + fold->element_width;
    fl_status status = fl_function_run_unchecked(fold->function, fold->state, draw, results);
    fl_tensors_release(fl_fold_element(fold), fold->element_width);
    return status == FL_OK ? keep_new_state(fold, results) : status;
}

fl_status fl_fold_step(fl_fold *fold, const fl_epoch *epoch, const fl_block *block, size_t row) {
    fl_draw draw = {{epoch->seed[0], epoch->seed[1]}, epoch->number, fl_block_tags(block)[row].key};
    fl_status status = FL_OK;
    for (size_t i = 0; i < fold->element_width && status == FL_OK; i++)
        status = fl_block_get(block, FL_FIRST_COMPONENT + i, row, &fl_fold_element(fold)[i]);
    if (status == FL_OK)
        status = fl_fold_advance(fold, &draw);
    else
        fl_tensors_release(fl_fold_element(fold), fold->element_width);
    return fl_is_failure(status) ? fl_block_blame(block, row, status) : status;
}

fl_status fl_fold_save(fl_tensor *const *state, size_t width, fl_state *saved) {
    for (size_t i = 0; i < width; i++) {
        fl_state *part = NULL;
        FL_TRY(fl_state_add_inner(saved, "carried", &part));
        FL_TRY(fl_state_put_tensor(part, "value", fl_retain(state[i])));
    }
    return FL_OK;
}

fl_status fl_fold_restore(const fl_function *function, const fl_state *saved, fl_tensor **state, size_t width) {
    for (size_t i = 0, at = 0; i < width; i++) {
        fl_tensor *value = fl_state_tensor(fl_state_next_inner(saved, "carried", &at), "value");
        FL_TRY(fl_state_require(value && fl_type_fits(&value->type, fl_function_input_type(function, i))));
        state[i] = fl_retain(value);
    }
    return FL_OK;
}
