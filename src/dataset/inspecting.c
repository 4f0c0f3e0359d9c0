// Ops that say something about a dataset without reading it.
#include "dataset/plan.h"
#include "ops/op.h"

static fl_status answer_shape(fl_call *call) {
    call->types[0] = fl_scalar_type(*(const fl_dtype *)call->op->data);
    return FL_OK;
}

static fl_status get_dataset(const fl_call *call, fl_dataset **out) {
    *out = fl_dataset_in_tensor(call->inputs[0]);
    return *out ? FL_OK : fl_error_set(FL_WRONG_TYPE, "the input must be a dataset");
}

static fl_status fingerprint_run(fl_call *call) {
    fl_dataset *dataset = NULL;
    FL_TRY(get_dataset(call, &dataset));
    return fl_dataset_fingerprint(dataset, call->outputs[0]->data);
}

// Whether it draws anew for each pass.
static fl_status varies_run(fl_call *call) {
    fl_dataset *dataset = NULL;
    FL_TRY(get_dataset(call, &dataset));
    *(bool *)call->outputs[0]->data = dataset->all_traits & FL_TAKES_EPOCHS;
    return FL_OK;
}

#define ANSWERS(dtype) \
    .inputs = 1, .flags = FL_OP_TAKES_HANDLES, .data = &(const fl_dtype){dtype}, .shape = answer_shape

const fl_op fl_ops_inspecting[] = {
    {"dataset_fingerprint", ANSWERS(FL_UINT64), .run = fingerprint_run},
    {"dataset_varies", ANSWERS(FL_BOOL), .run = varies_run},
    {0},
};
