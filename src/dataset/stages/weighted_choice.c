// weighted_choice: for each element, which starts with two int64 seeds, a number below `count`, drawn as TensorFlow
// draws it. The chances are in proportion to `weights`, or without that argument, to the element's second component.
#include <math.h>

#include "base/memory.h"
#include "dataset/stage.h"
#include "ops/random.h"
#include "tensor/convert.h"

enum { INPUT, COUNT, WEIGHTS };
enum { SEEDS_COLUMN = FL_FIRST_COMPONENT, WEIGHTS_COLUMN };

static fl_status check_weights(const fl_type *type, int64_t count) {
    if (type->dtype != FL_FLOAT32 && type->dtype != FL_FLOAT64)
        return fl_error_set(FL_WRONG_TYPE, "`weights` must be float32 or float64, not %s", fl_dtype_name(type->dtype));
    fl_type vector = fl_vector_type(type->dtype, count);
    if (fl_shapes_agree(type, &vector)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "`weights` must have one number for each of %" PRId64 " datasets, not the shape %s", count,
                        fl_shape_text(type).text);
}

// The detour through logarithms rounds as TensorFlow does.
static fl_status running_sums(const fl_tensor *weights, int64_t count, double *sums) {
    FL_TRY(check_weights(&weights->type, count));
    bool has_weight = false;
    for (size_t i = 0; i < weights->count; i++) {
        double weight = fl_tensor_real(weights, i);
        if (!isfinite(weight) || weight < 0)
            return fl_error_set(FL_INVALID_ARGUMENT, "`weights` must be finite and not negative, and one is %g",
                                weight);
        sums[i] = weights->type.dtype == FL_FLOAT32 ? logf((float)weight) : log(weight);
        has_weight |= weight > 0;
    }
    if (!has_weight) return fl_error_set(FL_INVALID_ARGUMENT, "`weights` cannot all be 0");
    fl_accumulate_weights(sums, weights->count);
    return FL_OK;
}

static fl_status choice_build(fl_dataset *dataset) {
    const fl_spec *spec = dataset->input->spec;
    const fl_tensor *weights = dataset->args[WEIGHTS].tensor;
    fl_type seeds = fl_vector_type(FL_INT64, 2);
    FL_TRY(fl_require_positive(&dataset->args[COUNT]));
    if (spec->width != (weights ? 1 : 2) || spec->types[0].dtype != FL_INT64 || !fl_same_shape(spec->types, &seeds))
        return fl_error_set(
            FL_WRONG_TYPE,
            "an element must be two int64 seeds, and then one tensor of weights unless `weights` is given");
    FL_TRY(check_weights(weights ? &weights->type : &spec->types[1], dataset->args[COUNT].integer));
    return fl_dataset_set_spec(dataset, NULL, &(fl_type){.dtype = FL_INT64}, 1);
}

static fl_status draw_all(const fl_dataset *dataset, const fl_block *in, double *sums, int64_t *choices) {
    int64_t count = dataset->args[COUNT].integer;
    const fl_tensor *fixed = dataset->args[WEIGHTS].tensor;
    const fl_column *seeds = &in->columns[SEEDS_COLUMN];
    if (fixed) FL_TRY(running_sums(fixed, count, sums));
    for (size_t row = 0; row < in->count; row++) {
        if (!fixed) {
            fl_tensor *own = NULL;
            FL_TRY(fl_block_get(in, WEIGHTS_COLUMN, row, &own));
            fl_status status = running_sums(own, count, sums);
            fl_release(own);
            FL_TRY(status);
        }
        const uint64_t *pair = seeds->dense ? (const uint64_t *)seeds->dense->data + 2 * row : seeds->items[row]->data;
        fl_philox stream = fl_stateless_stream(pair[0], pair[1]);
        choices[row] = (int64_t)fl_draw_class(&stream, sums, (size_t)count);
    }
    return FL_OK;
}

static fl_status choice_transform(const fl_dataset *dataset, const fl_epoch *epoch, fl_block *in, fl_block **out) {
    double *sums = NULL;
    FL_TRY(fl_block_new(dataset->layout.width, in->count, out));
    fl_status status = fl_block_share_column(*out, FL_TAGS, in, FL_TAGS);
    if (status == FL_OK) status = fl_block_make_column(*out, FL_FIRST_COMPONENT, dataset->spec->types);
    if (status == FL_OK) status = FL_NEW(sums, (size_t)dataset->args[COUNT].integer);
    if (status == FL_OK) status = draw_all(dataset, in, sums, (*out)->columns[FL_FIRST_COMPONENT].dense->data);
    free(sums);
    return fl_block_keep_if_ok(status, out);
}

const fl_stage fl_stage_weighted_choice = {
    .name = "weighted_choice",
    .params = FL_PARAMS(FL_INPUT_PARAM, {"count", FL_ARG_INT, FL_REQUIRED}, {"weights", FL_ARG_TENSOR}),
    .build = choice_build,
    .transform = choice_transform,
    .drops_members = true,
};
