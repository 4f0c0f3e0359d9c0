// Random numbers. Words become numbers as they do in TensorFlow, and each item has a fixed place in the stream, so any
// part of a tensor can be drawn on any thread.
#include "ops/random.h"

#include <math.h>

#include "base/pool.h"
#include "ops/moving.h"
#include "tensor/convert.h"

enum { DTYPE = 1 };
enum { SHAPE, MINVAL, MAXVAL };
enum { CHUNK = 256, PART = 32 * CHUNK }; // Items. Multiples of 4, so that each starts on a block of the stream.

fl_status fl_call_check_seed(const fl_call *call) {
    if (call->op->flags & FL_OP_RANDOM) return FL_OK;
    const fl_type *seed = fl_call_type(call, call->input_count - 1);
    fl_type wanted = fl_vector_type(seed->dtype, call->args[0].integer ? 3 : 2);
    if (fl_is_integer(seed->dtype) && fl_shapes_agree(seed, &wanted)) return FL_OK;
    return fl_error_set(fl_is_integer(seed->dtype) ? FL_INVALID_ARGUMENT : FL_WRONG_TYPE,
                        "the seed must be integers of the shape %s, not %s", fl_shape_text(&wanted).text,
                        fl_type_text(seed).text);
}

fl_philox fl_call_stream(const fl_call *call) {
    if (call->op->flags & FL_OP_RANDOM) return fl_call_random(call, &call->args[0]);
    const fl_tensor *seed = call->inputs[call->input_count - 1];
    uint64_t first = (uint64_t)fl_tensor_int(seed, 0), second = (uint64_t)fl_tensor_int(seed, 1);
    if (call->args[0].integer) return fl_philox_at((uint64_t)fl_tensor_int(seed, 2), second, 4 * first);
    return fl_stateless_stream(first, second);
}

// Draws items `first` to `first + count - 1` of a tensor, at most CHUNK, and may write on to the next multiple of 4.
typedef void sampler(fl_philox stream, size_t first, size_t count, void *items);

typedef struct distribution {
    sampler *halves, *bfloats, *floats, *doubles; // Halves are drawn as float32.
} distribution;

// Writes on to the end of the last block.
static void read_words(fl_philox stream, size_t first, size_t count, uint32_t *words) {
    stream.position += first;
    for (size_t i = 0; i < count; i += 4, stream.position += 4) {
        fl_philox_load_block(&stream);
        for (size_t j = 0; j < 4; j++) words[i + j] = stream.block[j];
    }
}

static float unit_float(uint32_t word) { return (float)(int32_t)(word & 0x7FFFFF) * 0x1p-23F; }

static void uniform_halves(fl_philox stream, size_t first, size_t count, void *items) {
    uint32_t words[CHUNK];
    read_words(stream, first, count, words);
    for (size_t i = 0; i < count; i++) ((float *)items)[i] = (float)(words[i] & 0x3FF) * 0x1p-10F;
}

static void uniform_bfloats(fl_philox stream, size_t first, size_t count, void *items) {
    uint32_t words[CHUNK];
    read_words(stream, first, count, words);
    for (size_t i = 0; i < count; i++) ((float *)items)[i] = (float)(words[i] & 0x7F) * 0x1p-7F;
}

static void uniform_floats(fl_philox stream, size_t first, size_t count, void *items) {
    uint32_t words[CHUNK];
    read_words(stream, first, count, words);
    for (size_t i = 0; i < count; i++) ((float *)items)[i] = unit_float(words[i]);
}

static void uniform_doubles(fl_philox stream, size_t first, size_t count, void *items) {
    stream.position += 2 * first;
    for (size_t i = 0; i < count; i++) ((double *)items)[i] = fl_next_double(&stream);
}

// Two normals from two uniforms, after Box and Muller.
static void float_pair(fl_philox *stream, float pair[2]) {
    float radius = sqrtf(-2 * logf(fmaxf(unit_float(fl_philox_next(stream)), 1e-7F)));
    float angle = (float)(2 * M_PI * unit_float(fl_philox_next(stream)));
    pair[0] = radius * sinf(angle), pair[1] = radius * cosf(angle);
}

static void double_pair(fl_philox *stream, double pair[2]) {
    double radius = sqrt(-2 * log(fmax(fl_next_double(stream), 1e-7)));
    double angle = 2 * M_PI * fl_next_double(stream);
    pair[0] = radius * sin(angle), pair[1] = radius * cos(angle);
}

// A truncated normal is drawn again until it lies within two deviations. That takes an unknown number of words, so
// each group of items, 16 bytes of them, starts on a stretch of the stream that is its own.
enum { WORDS_PER_TRUNCATED = 256 };

#define DEFINE_NORMALS(T) \
    static void normal_##T##s(fl_philox stream, size_t first, size_t count, void *items) { \
        stream.position += first * sizeof(T) / sizeof(uint32_t); \
        for (size_t i = 0; i < count; i += 2) T##_pair(&stream, (T *)items + i); \
    } \
    static void truncated_##T##s(fl_philox stream, size_t first, size_t count, void *items) { \
        uint64_t origin = stream.position; \
        for (size_t i = 0; i < count;) { \
            stream.position = origin + (first + i) * WORDS_PER_TRUNCATED; \
            for (size_t end = i + 16 / sizeof(T); i < end;) { \
                T pair[2]; \
                T##_pair(&stream, pair); \
                for (size_t j = 0; j < 2 && i < end; j++) \
                    if (pair[j] > -2 && pair[j] < 2) ((T *)items)[i++] = pair[j]; \
            } \
        } \
    }
DEFINE_NORMALS(float)
DEFINE_NORMALS(double)

static fl_status floats_shape(fl_call *call) {
    fl_dtype *dtype = &call->types[0].dtype;
    FL_TRY(fl_call_check_seed(call));
    FL_TRY(fl_resolve_dtype(call->args[DTYPE].integer, dtype));
    if (!fl_is_float(*dtype))
        return fl_error_set(FL_WRONG_TYPE, "the dtype must be a float, not %s", fl_dtype_name(*dtype));
    return fl_call_read_sizes(call, SHAPE, "the shape", &call->types[0]);
}

static void draw_part(void *context, size_t part) {
    const fl_call *call = context;
    const fl_tensor *out = call->outputs[0];
    const distribution *samplers = call->op->data;
    fl_dtype dtype = out->type.dtype;
    sampler *sample = dtype == FL_FLOAT64    ? samplers->doubles
                      : dtype == FL_FLOAT32  ? samplers->floats
                      : dtype == FL_BFLOAT16 ? samplers->bfloats
                                             : samplers->halves;
    fl_philox stream = fl_call_stream(call);
    union {
        float floats[CHUNK];
        double doubles[CHUNK];
    } items;
    for (size_t first = part * PART, end = FL_MIN(first + PART, out->count); first < end; first += CHUNK) {
        size_t count = FL_MIN(CHUNK, end - first);
        sample(stream, first, count, &items);
        fl_convert(fl_item_at(out, (int64_t)first), dtype, &items, dtype == FL_FLOAT64 ? dtype : FL_FLOAT32, count);
    }
}

static fl_status floats_run(fl_call *call) {
    fl_parallel_for(fl_ceil_div(call->outputs[0]->count, PART), draw_part, call);
    return FL_OK;
}

// random_integers takes a shape, the least value and one past the greatest. Each bound is a scalar or has that shape.

static fl_status integers_shape(fl_call *call) {
    fl_type *out = &call->types[0];
    FL_TRY(fl_call_check_seed(call));
    FL_TRY(fl_call_same_dtype(call, MINVAL, 2));
    out->dtype = fl_call_type(call, MINVAL)->dtype;
    if (out->dtype != FL_INT32 && out->dtype != FL_INT64)
        return fl_error_set(FL_WRONG_TYPE, "random integers are int32 or int64, not %s; cast them afterwards",
                            fl_dtype_name(out->dtype));
    FL_TRY(fl_call_read_sizes(call, SHAPE, "the shape", out));
    for (size_t i = MINVAL; i <= MAXVAL; i++)
        if (fl_call_type(call, i)->rank != 0 && !fl_shapes_agree(fl_call_type(call, i), out))
            return fl_error_set(FL_INVALID_ARGUMENT, "a bound must be a scalar or have the shape %s, not %s",
                                fl_shape_text(out).text, fl_shape_text(fl_call_type(call, i)).text);
    return FL_OK;
}

static int64_t bound_at(const fl_tensor *bound, size_t index) {
    return fl_tensor_int(bound, bound->type.rank ? index : 0);
}

static fl_status integers_run(fl_call *call) {
    const fl_tensor *out = call->outputs[0];
    fl_philox stream = fl_call_stream(call);
    for (size_t i = 0; i < out->count; i++) {
        int64_t low = bound_at(call->inputs[MINVAL], i), high = bound_at(call->inputs[MAXVAL], i);
        if (low >= high)
            return fl_error_set(FL_INVALID_ARGUMENT,
                                "minval must be less than maxval, but they are %" PRId64 " and %" PRId64, low, high);
        uint64_t width = (uint64_t)high - (uint64_t)low;
        uint32_t word = fl_philox_next(&stream);
        if (out->type.dtype == FL_INT32)
            ((uint32_t *)out->data)[i] = (uint32_t)low + word % (uint32_t)width;
        else
            ((uint64_t *)out->data)[i] = (uint64_t)low + ((uint64_t)fl_philox_next(&stream) << 32 | word) % width;
    }
    return FL_OK;
}

// random_bits draws integers from all that their dtype holds.

static fl_status bits_shape(fl_call *call) {
    fl_dtype *dtype = &call->types[0].dtype;
    FL_TRY(fl_call_check_seed(call));
    FL_TRY(fl_resolve_dtype(call->args[DTYPE].integer, dtype));
    if (!fl_is_integer(*dtype) || fl_dtype_size(*dtype) < sizeof(uint32_t))
        return fl_error_set(FL_WRONG_TYPE, "the dtype must be an integer of 32 or 64 bits, not %s",
                            fl_dtype_name(*dtype));
    return fl_call_read_sizes(call, SHAPE, "the shape", &call->types[0]);
}

static fl_status bits_run(fl_call *call) {
    const fl_tensor *out = call->outputs[0];
    fl_philox stream = fl_call_stream(call);
    bool is_wide = fl_dtype_size(out->type.dtype) == sizeof(uint64_t);
    for (size_t i = 0; i < out->count; i++) {
        uint32_t word = fl_philox_next(&stream);
        if (is_wide)
            ((uint64_t *)out->data)[i] = (uint64_t)fl_philox_next(&stream) << 32 | word;
        else
            ((uint32_t *)out->data)[i] = word;
    }
    return FL_OK;
}

#define FLOATS(name, ...) \
    FL_RANDOM_OPS(name, 1, FL_FLOAT32, .data = &(const distribution){__VA_ARGS__}, .shape = floats_shape, \
                  .run = floats_run)

const fl_op fl_ops_random[] = {
    FLOATS("random_uniform", uniform_halves, uniform_bfloats, uniform_floats, uniform_doubles),
    FLOATS("random_normal", normal_floats, normal_floats, normal_floats, normal_doubles),
    FLOATS("truncated_normal", truncated_floats, truncated_floats, truncated_floats, truncated_doubles),
    FL_RANDOM_OPS("random_integers", 3, 0, .shape = integers_shape, .run = integers_run),
    FL_RANDOM_OPS("random_bits", 1, FL_INT32, .shape = bits_shape, .run = bits_run),
    {0},
};
