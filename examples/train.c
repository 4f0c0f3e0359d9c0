// Trains a text classifier from TFRecord files, and tests it on texts that it has not seen.
//
//     train [TRAINING_FILE... HELD_OUT_FILE]
//
// A record is a tf.train.Example with `tokens`, which are ids below 20,000, and a `label` of 0 or 1. Given no files,
// this makes up a small set of its own.
#define _POSIX_C_SOURCE 200809L // NOLINT(bugprone-reserved-identifier): for mkstemp.

#include <feedline/feedline.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { VOCABULARY_SIZE = 20000, BATCH_SIZE = 32, EPOCHS = 2, SEED = 1 };
enum { TOKENS, LABEL, FEATURE_COUNT };
static const char *const KEYS[] = {[TOKENS] = "tokens", [LABEL] = "label"};

static void check(fl_status status) {
    if (status == FL_OK) return;
    fprintf(stderr, "train: %s\n", fl_last_error());
    exit(EXIT_FAILURE);
}

// The pipeline

// From a record to its tokens, as int32, and its label.
static fl_function *make_parser(void) {
    fl_spec *features[FEATURE_COUNT] = {0}, *schema = NULL;
    check(fl_spec_tensor(&(fl_type){FL_INT64, 1, {FL_UNKNOWN_SIZE}}, &features[TOKENS]));
    check(fl_spec_tensor(&(fl_type){FL_INT64, 0, {0}}, &features[LABEL]));
    check(fl_spec_dict(KEYS, features, FEATURE_COUNT, &schema));

    fl_builder *b = fl_builder_create();
    FL_APPLY_WITH(b, "parse_example", FL_ARGS(fl_arg_spec("features", schema)),
                  fl_builder_input(b, &(fl_type){FL_STRING, 0, {0}}));
    check(fl_builder_check(b));
    fl_value example[FEATURE_COUNT];
    memcpy(example, fl_builder_results(b, &(size_t){0}), sizeof example);
    example[TOKENS] = FL_APPLY_WITH(b, "cast", FL_ARGS(fl_arg_int("dtype", FL_INT32)), example[TOKENS]);

    fl_function *parser = NULL;
    check(fl_builder_finish(b, example, FEATURE_COUNT, &parser));
    fl_builder_release(b);
    fl_spec_release(schema);
    for (int i = 0; i < FEATURE_COUNT; i++) fl_spec_release(features[i]);
    return parser;
}

// From what `parser` returns to the number of tokens.
static fl_function *make_ruler(const fl_function *parser) {
    fl_builder *b = fl_builder_create();
    fl_value tokens = fl_builder_input(b, fl_function_output_type(parser, TOKENS));
    fl_builder_input(b, fl_function_output_type(parser, LABEL));
    fl_value length = FL_APPLY(b, "size", tokens);
    fl_function *ruler = NULL;
    check(fl_builder_finish(b, &length, 1, &ruler));
    fl_builder_release(b);
    return ruler;
}

static fl_tensor *make_strings(char *const *texts, int count) {
    fl_string *strings = calloc((size_t)count, sizeof *strings);
    if (!strings) check(fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory"));
    for (int i = 0; i < count; i++) strings[i] = (fl_string){texts[i], strlen(texts[i])};
    fl_tensor *tensor = NULL;
    check(fl_tensor_create(&(fl_type){FL_STRING, 1, {count}}, strings, &tensor));
    free(strings);
    return tensor;
}

// Texts of like length share a batch, so that little of it is padding.
static fl_dataset *read_batches(char *const *paths, int count, bool shuffle) {
    enum { BUCKETS = 5 };
    static const int64_t boundaries[BUCKETS - 1] = {64, 128, 256, 512};
    static const int64_t sizes[BUCKETS] = {BATCH_SIZE, BATCH_SIZE, BATCH_SIZE, BATCH_SIZE, BATCH_SIZE};
    fl_tensor *filenames = make_strings(paths, count);
    fl_function *parser = make_parser(), *ruler = make_ruler(parser);

    fl_dataset *data = NULL;
    fl_dataset_create("tfrecord", FL_ARGS(fl_arg_tensor("filenames", filenames)), &data);
    fl_dataset_then(&data, "map", FL_ARGS(fl_arg_function("function", parser)));
    if (shuffle)
        fl_dataset_then(&data, "shuffle",
                        FL_ARGS(fl_arg_int("buffer_size", 10000), fl_arg_ints("seed", (int64_t[]){SEED, 0}, 2)));
    check(fl_dataset_then(&data, "bucket_by_sequence_length",
                          FL_ARGS(fl_arg_function("element_length_func", ruler),
                                  fl_arg_ints("bucket_boundaries", boundaries, BUCKETS - 1),
                                  fl_arg_ints("bucket_batch_sizes", sizes, BUCKETS))));
    fl_function_release(ruler);
    fl_function_release(parser);
    fl_tensor_release(filenames);
    return data;
}

// The model

static fl_model *make_classifier(const fl_spec *batch) {
    fl_sequential *stack = NULL;
    check(fl_sequential_create(&(fl_type){FL_INT32, 2, {FL_UNKNOWN_SIZE, FL_UNKNOWN_SIZE}}, SEED, &stack));
    check(fl_sequential_add(stack, "embedding",
                            FL_ARGS(fl_arg_int("input_dim", VOCABULARY_SIZE), fl_arg_int("output_dim", 16))));
    check(fl_sequential_add(stack, "conv1d",
                            FL_ARGS(fl_arg_int("filters", 32), fl_arg_int("kernel_size", 3),
                                    fl_arg_string("padding", "same"), fl_arg_string("activation", "relu"))));
    check(fl_sequential_add(stack, "global_average_pooling1d", NULL));
    check(fl_sequential_add(stack, "dense", FL_ARGS(fl_arg_int("units", 1), fl_arg_string("activation", "sigmoid"))));

    fl_compile_options options = {.size = sizeof options,
                                  .loss = "binary_crossentropy",
                                  .metrics = (const char *[]){"accuracy"},
                                  .metric_count = 1};
    check(fl_optimizer_create("adam", FL_ARGS(fl_arg_float("learning_rate", 2e-3)), &options.optimizer));
    fl_model *model = NULL;
    check(fl_sequential_compile(stack, batch, &options, &model));
    fl_optimizer_release(options.optimizer);
    fl_sequential_release(stack);
    return model;
}

static fl_status print(void *file, const char *text) {
    return fputs(text, file) >= 0 && fflush(file) == 0 ? FL_OK : fl_error_set(FL_UNKNOWN_ERROR, "cannot print");
}

// The last file is held out.
static void train(char *const *paths, int count) {
    fl_dataset *training = read_batches(paths, count - 1, true), *held_out = read_batches(paths + count - 1, 1, false);
    fl_model *model = make_classifier(fl_dataset_spec(training));
    fl_progress_options display = {.size = sizeof display,
                                   .write = print,
                                   .context = stdout,
                                   .style = isatty(STDOUT_FILENO) ? FL_PROGRESS_TERMINAL : FL_PROGRESS_LOG};
    fl_progress *progress = NULL;
    check(fl_progress_create(&display, &progress));
    fl_callback callback = fl_progress_callback(progress);
    fl_fit_options options = {.size = sizeof options,
                              .epochs = EPOCHS,
                              .validation_data = held_out,
                              .callbacks = &callback,
                              .callback_count = 1};
    check(fl_fit(model, training, &options));

    fl_logs logs; // The loss, then the metrics.
    check(fl_evaluate(model, held_out, NULL, &logs));
    printf("Held-out accuracy: %.1f%%\n", 100 * logs.values[1]);
    fl_progress_release(progress);
    fl_model_release(model);
    fl_dataset_release(held_out);
    fl_dataset_release(training);
}

// A set to stand in for real data

static char made_up_paths[2][4096];

static void remove_made_up_files(void) {
    for (int i = 0; i < 2; i++) remove(made_up_paths[i]);
}

static int64_t draw_below(int64_t limit) {
    static uint64_t state = SEED;
    state = state * 6364136223846793005U + 1442695040888963407U; // Knuth's linear congruential generator.
    return (int64_t)(state >> 33) % limit;
}

// One token in ten is among the twenty that lean towards the text's label. The others say nothing.
static fl_tensor *make_up_example(void) {
    int64_t tokens[300], length = 20 + draw_below(280), label = draw_below(2);
    for (int64_t i = 0; i < length; i++)
        tokens[i] = draw_below(10) == 0 ? 1 + 20 * label + draw_below(20) : 1 + draw_below(1000);
    fl_tensor *features[FEATURE_COUNT] = {0}, *example = NULL;
    check(fl_tensor_create(&(fl_type){FL_INT64, 1, {length}}, tokens, &features[TOKENS]));
    check(fl_tensor_create(&(fl_type){FL_INT64, 0, {0}}, &label, &features[LABEL]));
    check(fl_example_encode(KEYS, features, FEATURE_COUNT, &example));
    for (int i = 0; i < FEATURE_COUNT; i++) fl_tensor_release(features[i]);
    return example;
}

static char *make_up_file(int index, int examples) {
    char *path = made_up_paths[index];
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof made_up_paths[index], "%s/feedline-example-XXXXXX", folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0 || close(descriptor) != 0) check(fl_error_set(FL_UNKNOWN_ERROR, "cannot create '%s'", path));

    fl_record_writer *writer = NULL;
    check(fl_record_writer_open(path, NULL, FL_DEFAULT_COMPRESSION_LEVEL, &writer));
    for (int i = 0; i < examples; i++) {
        fl_tensor *example = make_up_example();
        const fl_string *bytes = fl_tensor_items(example);
        check(fl_record_writer_write(writer, bytes->data, bytes->size));
        fl_tensor_release(example);
    }
    check(fl_record_writer_close(writer));
    return path;
}

int main(int argc, char **argv) {
    if (argc == 2) {
        fputs("usage: train [TRAINING_FILE... HELD_OUT_FILE]\n", stderr);
        return EXIT_FAILURE;
    }
    if (argc > 2) {
        train(argv + 1, argc - 1);
    } else {
        atexit(remove_made_up_files);
        char *training = make_up_file(0, 4000), *held_out = make_up_file(1, 1000);
        train((char *[]){training, held_out}, 2);
    }
    return EXIT_SUCCESS;
}
