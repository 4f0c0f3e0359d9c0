// Permutations, choices, and the distributions that take an unknown number of words for each item.
#include <math.h>

#include "base/memory.h"
#include "ops/moving.h"
#include "ops/random.h"
#include "tensor/convert.h"

// random_permutation takes a count, and shuffles the numbers below it.

static fl_status permutation_shape(fl_call *call) {
    FL_TRY(fl_call_check_seed(call));
    FL_TRY(fl_call_need_scalar(call, 0, "the count"));
    FL_TRY(fl_call_read_sizes(call, 0, "the count", &call->types[0]));
    call->types[0].dtype = FL_INT64;
    fl_type_assume_rank(&call->types[0], 1);
    return FL_OK;
}

static fl_status permutation_run(fl_call *call) {
    size_t count = call->outputs[0]->count;
    int64_t *order = call->outputs[0]->data;
    fl_philox stream = fl_call_stream(call);
    for (size_t i = 0; i < count; i++) order[i] = (int64_t)i;
    for (size_t i = 0; i + 1 < count; i++) {
        size_t other = i + fl_philox_next(&stream) % (count - i);
        int64_t picked = order[other];
        order[other] = order[i], order[i] = picked;
    }
    return FL_OK;
}

// random_categorical takes rows of logits, and how many classes to draw from each.

static fl_status categorical_shape(fl_call *call) {
    fl_type logits = *fl_call_type(call, 0), samples;
    FL_TRY(fl_call_check_seed(call));
    FL_TRY(fl_call_need_scalar(call, 1, "the number of samples"));
    FL_TRY(fl_call_read_sizes(call, 1, "the number of samples", &samples));
    fl_type_assume_rank(&logits, 2);
    fl_type_assume_rank(&samples, 1);
    if (!fl_is_float(logits.dtype) || logits.rank != 2 || logits.dims[1] == 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "the logits must be floats of the shape (rows, classes), not %s",
                            fl_type_text(&logits).text);
    call->types[0] = (fl_type){FL_INT64, 2, {logits.dims[0], samples.dims[0]}};
    return FL_OK;
}

void fl_accumulate_weights(double *row, size_t classes) {
    double greatest = -INFINITY, sum = 0;
    for (size_t i = 0; i < classes; i++)
        if (isfinite(row[i])) greatest = fmax(greatest, row[i]);
    for (size_t i = 0; i < classes; i++) row[i] = sum += isfinite(row[i]) ? exp(row[i] - greatest) : 0;
}

size_t fl_draw_class(fl_philox *stream, const double *sums, size_t classes) {
    double point = fl_next_double(stream) * sums[classes - 1];
    size_t low = 0;
    for (size_t high = classes; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sums[middle] > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static fl_status categorical_run(fl_call *call) {
    const fl_tensor *logits = call->inputs[0], *out = call->outputs[0];
    size_t classes = (size_t)logits->type.dims[1], samples = (size_t)out->type.dims[1];
    fl_philox stream = fl_call_stream(call);
    double *sums = NULL;
    if (out->count == 0) return FL_OK;
    FL_TRY(FL_NEW(sums, classes));
    for (size_t row = 0; row < out->count / samples; row++) {
        fl_convert(sums, FL_FLOAT64, fl_item_at(logits, (int64_t)(row * classes)), logits->type.dtype, classes);
        fl_accumulate_weights(sums, classes);
        int64_t *picks = (int64_t *)out->data + row * samples;
        for (size_t i = 0; i < samples; i++) picks[i] = (int64_t)fl_draw_class(&stream, sums, classes);
    }
    free(sums);
    return FL_OK;
}

// The rest take parameters of one shape, and draw a float64 for each item: NaN where they define no distribution.

enum { FEW = 16 }; // Below this many events, counting them one by one is quickest.

static double next_positive(fl_philox *stream) { return 1 - fl_next_double(stream); }

static double next_normal(fl_philox *stream) {
    double radius = sqrt(-2 * log(next_positive(stream)));
    return radius * cos(2 * M_PI * fl_next_double(stream));
}

// After Marsaglia and Tsang (2000), for an alpha of at least 1.
static double next_gamma(fl_philox *stream, double alpha) {
    double d = alpha - 1.0 / 3, c = 1 / (3 * sqrt(d));
    for (;;) {
        double x = next_normal(stream), root = 1 + c * x, v = root * root * root;
        if (v > 0 && log(next_positive(stream)) < x * x / 2 + d * (1 - v + log(v))) return d * v;
    }
}

// Counts the uniforms below `chance`. Their median has a beta distribution, and drawing it settles half of them.
static double next_binomial(fl_philox *stream, double trials, double chance) {
    double successes = 0;
    while (trials > FEW) {
        double rank = floor(trials / 2) + 1, below = next_gamma(stream, rank);
        double median = 1 / (1 + next_gamma(stream, trials + 1 - rank) / below);
        if (median < chance)
            successes += rank, trials -= rank, chance = (chance - median) / (1 - median);
        else
            trials = rank - 1, chance /= median;
    }
    for (int i = 0; i < (int)trials; i++) successes += fl_next_double(stream) < chance;
    return successes;
}

// Counts the arrivals within `time`. The wait for a number of them has a gamma distribution, so they are skipped at
// once.
static double next_poisson(fl_philox *stream, double time) {
    double arrivals = 0;
    while (time > FEW) {
        double skipped = floor(time * 0.875), wait = next_gamma(stream, skipped);
        if (wait >= time) return arrivals + next_binomial(stream, skipped - 1, time / wait);
        arrivals += skipped, time -= wait;
    }
    double least = exp(-time), product = fl_next_double(stream);
    while (product > least) arrivals++, product *= fl_next_double(stream);
    return arrivals;
}

typedef struct distribution {
    double (*draw)(fl_philox *stream, const double *parameters);
    size_t parameter_count;
} distribution;

static double draw_gamma(fl_philox *stream, const double *parameters) {
    double alpha = parameters[0];
    if (!(alpha > 0 && isfinite(alpha))) return NAN;
    double sample = next_gamma(stream, alpha < 1 ? alpha + 1 : alpha);
    return alpha < 1 ? sample * pow(next_positive(stream), 1 / alpha) : sample;
}

static double draw_poisson(fl_philox *stream, const double *parameters) {
    double rate = parameters[0];
    return !(rate >= 0) ? NAN : isinf(rate) ? rate : next_poisson(stream, rate);
}

static double draw_binomial(fl_philox *stream, const double *parameters) {
    double trials = floor(parameters[0]), chance = parameters[1];
    return trials >= 0 && isfinite(trials) && !isnan(chance) ? next_binomial(stream, trials, chance) : NAN;
}

static fl_status samples_shape(fl_call *call) {
    const distribution *source = call->op->data;
    FL_TRY(fl_call_check_seed(call));
    for (size_t i = 0; i < source->parameter_count; i++) {
        const fl_type *type = fl_call_type(call, i);
        if (!fl_is_float(type->dtype) && !fl_is_integer(type->dtype))
            return fl_error_set(FL_WRONG_TYPE, "the parameters must be real numbers, not %s",
                                fl_dtype_name(type->dtype));
        if (!fl_shapes_agree(type, &call->types[0]))
            return fl_error_set(FL_INVALID_ARGUMENT, "the parameters must have one shape, not %s and %s",
                                fl_shape_text(&call->types[0]).text, fl_shape_text(type).text);
    }
    call->types[0].dtype = FL_FLOAT64;
    return FL_OK;
}

static fl_status samples_run(fl_call *call) {
    const distribution *source = call->op->data;
    fl_philox stream = fl_call_stream(call);
    for (size_t i = 0; i < call->outputs[0]->count; i++) {
        double parameters[2] = {0};
        for (size_t j = 0; j < source->parameter_count; j++) parameters[j] = fl_tensor_real(call->inputs[j], i);
        ((double *)call->outputs[0]->data)[i] = source->draw(&stream, parameters);
    }
    return FL_OK;
}

#define SAMPLES(name, draw, count) \
    FL_RANDOM_OPS(name, count, 0, .data = &(const distribution){draw, count}, .shape = samples_shape, \
                  .run = samples_run)

const fl_op fl_ops_sampling[] = {
    FL_RANDOM_OPS("random_permutation", 1, 0, .shape = permutation_shape, .run = permutation_run),
    FL_RANDOM_OPS("random_categorical", 2, 0, .shape = categorical_shape, .run = categorical_run),
    SAMPLES("random_gamma", draw_gamma, 1),
    SAMPLES("random_poisson", draw_poisson, 1),
    SAMPLES("random_binomial", draw_binomial, 2),
    {0},
};
