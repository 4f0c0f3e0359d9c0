// Every registered stage, over several kinds of input and before several kinds of consumer, must give the same
// elements, failures and later epochs at any thread count and block size, after a restore at any position, and under
// interrupts. A stage without a recipe here fails the sweep.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "dataset/cursor.h"
#include "support/pipelines.h"

enum { LENGTH = 19 };
static const int64_t seed[] = {1, 2};

static fl_value fail_at_some(fl_builder *b, fl_value x) { // Divides by zero.
    fl_value divisor = FL_APPLY(b, "minimum", FL_APPLY(b, "floormod", x, test_int(b, 6)), test_int(b, 1));
    return FL_APPLY(b, "floordiv", x, divisor);
}
static fl_value is_kept(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "not_equal", FL_APPLY(b, "floormod", x, test_int(b, 3)), test_int(b, 1));
}
static fl_value to_row(fl_builder *b, fl_value x) {
    return FL_APPLY(b, "range", x, FL_APPLY(b, "add", x, FL_APPLY(b, "floormod", x, test_int(b, 5))), test_int(b, 1));
}
static fl_value size_of(fl_builder *b, fl_value x) { return FL_APPLY(b, "size", x); }

static void shuffle(fl_dataset **d, int64_t size) {
    test_then(d, "shuffle", FL_ARGS(fl_arg_int("buffer_size", size), fl_arg_ints("seed", seed, 2)));
}

// Inputs

typedef enum input_kind { PLAIN, DRAWING, CACHED, FAILING, FAILING_AND_CACHED, FOREIGN, INPUT_KINDS } input_kind;

static fl_dataset *make_input(input_kind kind) {
    fl_dataset *d = kind == FOREIGN ? test_generator(LENGTH, false, NULL) : test_range(LENGTH);
    if (kind == DRAWING || kind == CACHED) shuffle(&d, 5);
    if (kind == DRAWING || kind == CACHED) test_map(&d, test_add_noise);
    if (kind == FAILING || kind == FAILING_AND_CACHED) test_map(&d, fail_at_some);
    if (kind == CACHED || kind == FAILING_AND_CACHED) test_then(&d, "cache", NULL);
    return d;
}

// Recipes. A source replaces the input, and takes only its kind as a hint.

static void with_batch(fl_dataset **d, input_kind kind) { test_then(d, "batch", FL_ARGS(fl_arg_int("batch_size", 3))); }
static void with_cache(fl_dataset **d, input_kind kind) { test_then(d, "cache", NULL); }
static void with_filter(fl_dataset **d, input_kind kind) {
    test_then_function(d, "filter", "predicate", is_kept, NULL);
}
static void with_map(fl_dataset **d, input_kind kind) { test_map(d, test_add_noise); }
static void with_options(fl_dataset **d, input_kind kind) {
    test_then(d, "with_options", FL_ARGS(fl_arg_int("ram_budget", 64)));
}
static void with_prefetch(fl_dataset **d, input_kind kind) {
    test_then(d, "prefetch", FL_ARGS(fl_arg_int("buffer_size", 4)));
}
static void with_repeat(fl_dataset **d, input_kind kind) { test_then(d, "repeat", FL_ARGS(fl_arg_int("count", 2))); }
static void with_shuffle(fl_dataset **d, input_kind kind) { shuffle(d, 6); }
static void with_skip(fl_dataset **d, input_kind kind) { test_then(d, "skip", FL_ARGS(fl_arg_int("count", 7))); }
static void with_take(fl_dataset **d, input_kind kind) { test_then(d, "take", FL_ARGS(fl_arg_int("count", 11))); }

static void with_padded_batch(fl_dataset **d, input_kind kind) {
    test_map(d, to_row);
    test_then(d, "padded_batch", FL_ARGS(fl_arg_int("batch_size", 2)));
}

static void with_buckets(fl_dataset **d, input_kind kind) {
    test_map(d, to_row);
    test_then_function(d, "bucket_by_sequence_length", "element_length_func", size_of,
                       FL_ARGS(fl_arg_ints("bucket_boundaries", (int64_t[]){2, 4}, 2),
                               fl_arg_ints("bucket_batch_sizes", (int64_t[]){3, 2, 4}, 3)));
}

static void with_range(fl_dataset **d, input_kind kind) {
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create("range",
                                FL_ARGS(fl_arg_int("start", 40), fl_arg_int("stop", kind), fl_arg_int("step", -3)), d));
}

static void with_generator(fl_dataset **d, input_kind kind) {
    fl_dataset_release(*d);
    *d = test_generator(LENGTH, kind % 2, NULL);
}

static void with_slices(fl_dataset **d, input_kind kind) {
    static const fl_string words[] = {{"a", 1}, {"", 0}, {"bc", 2}, {"def", 3}, {"g", 1}, {"hi", 2}, {"j", 1}};
    int64_t wide[7 * 40];
    for (size_t i = 0; i < FL_LENGTH(wide); i++) wide[i] = (int64_t)i;
    fl_tensor *tensors[] = {test_tensor((fl_type){FL_INT64, 2, {7, kind % 2 ? 40 : 2}}, wide),
                            test_tensor((fl_type){FL_STRING, 1, {7}}, words)};
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create("from_tensor_slices", FL_ARGS(fl_arg_tensors("tensors", tensors, 2)), d));
    fl_tensors_release(tensors, 2);
}

static void write_records(const char *name, const char *compression, int count) {
    fl_record_writer *writer = NULL;
    assert_ok(fl_record_writer_open(name, compression, FL_DEFAULT_COMPRESSION_LEVEL, &writer));
    for (char record[32]; count-- > 0;)
        assert_ok(
            fl_record_writer_write(writer, record, (size_t)snprintf(record, sizeof record, "%s %d", name, count)));
    assert_ok(fl_record_writer_close(writer));
}

static const char *const file_names[] = {"plain", "empty", "other", "gzip", "spoilt", "cut"};

static void write_files(void) {
    write_records("plain", "", 9);
    write_records("empty", "", 0);
    write_records("other", "", 4);
    write_records("gzip", "GZIP", 6);
    write_records("spoilt", "", 5);
    write_records("cut", "", 5);
    assert_int_equal(truncate("cut", 70), 0);
    FILE *file = fopen("spoilt", "r+");
    assert_true(file && fseek(file, 38, SEEK_SET) == 0 && fputc('!', file) == '!' && fclose(file) == 0);
}

static void with_tfrecord(fl_dataset **d, input_kind kind) {
    static const fl_string whole[] = {{"plain", 5}, {"empty", 5}, {"other", 5}, {"plain", 5}};
    static const fl_string damaged[] = {{"spoilt", 6}, {"absent", 6}, {"cut", 3}, {"other", 5}};
    static const fl_string packed[] = {{"gzip", 4}, {"gzip", 4}, {"gzip", 4}, {"gzip", 4}};
    fl_tensor *names = test_tensor((fl_type){FL_STRING, 1, {4}}, kind / 2 == 0   ? whole
                                                                 : kind / 2 == 1 ? damaged
                                                                                 : packed);
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create("tfrecord",
                                FL_ARGS(fl_arg_tensor("filenames", names),
                                        fl_arg_string("compression_type", kind / 2 == 2 ? "GZIP" : ""),
                                        fl_arg_int("num_parallel_reads", kind % 2 ? 3 : 1)),
                                d));
    fl_tensor_release(names);
}

static const struct recipe {
    const char *stage;
    void (*add)(fl_dataset **d, input_kind kind);
} recipes[] = {
    {"batch", with_batch},
    {"bucket_by_sequence_length", with_buckets},
    {"cache", with_cache},
    {"filter", with_filter},
    {"from_generator", with_generator},
    {"from_tensor_slices", with_slices},
    {"map", with_map},
    {"padded_batch", with_padded_batch},
    {"prefetch", with_prefetch},
    {"range", with_range},
    {"repeat", with_repeat},
    {"shuffle", with_shuffle},
    {"skip", with_skip},
    {"take", with_take},
    {"tfrecord", with_tfrecord},
    {"with_options", with_options},
};

// Consumers: none; one that holds elements and so must save or fetch them; and one that does so across passes.

typedef enum consumer_kind { ALONE, HELD, HELD_ACROSS_PASSES, CONSUMER_KINDS } consumer_kind;

typedef struct pipeline {
    const struct recipe *recipe;
    input_kind input;
    consumer_kind consumer;
} pipeline;

static fl_dataset *build(pipeline p) {
    fl_dataset *d = make_input(p.input);
    p.recipe->add(&d, p.input);
    if (p.consumer == HELD_ACROSS_PASSES) with_repeat(&d, p.input);
    if (p.consumer != ALONE) shuffle(&d, 4);
    if (p.consumer == HELD_ACROSS_PASSES) test_then(&d, "padded_batch", FL_ARGS(fl_arg_int("batch_size", 2)));
    return d;
}

static const struct setting {
    size_t threads, max_block;
} settings[] = {{1, 1}, {2, 3}, {8, 0}, {1, 0}, {2, 1}, {8, 2}, {1, 7}, {2, 0}, {8, 5}};

static fl_iterator *open_with(fl_dataset *dataset, size_t setting) {
    setting %= FL_LENGTH(settings);
    return test_open(dataset, settings[setting].threads, settings[setting].max_block);
}

static void transcribe_epoch(fl_dataset *dataset, size_t setting, transcript *out) {
    fl_iterator *iterator = open_with(dataset, setting);
    transcribe_rest(iterator, dataset, out);
    fl_iterator_release(iterator);
}

static void expect_same(pipeline p, const char *what, size_t number, const transcript *got, const transcript *want,
                        size_t from) {
    if (got->count == want->count - from &&
        memcmp(got->entries, want->entries + from, got->count * sizeof(uint64_t)) == 0)
        return;
    fail_msg("%s, input %d, consumer %d: differs %s %zu", p.recipe->stage, p.input, p.consumer, what, number);
}

// Each position of the first two epochs is restored in a new pipeline, which must give the rest of three.
static void check_restores(pipeline p, const transcript *want) {
    fl_dataset *original = build(p);
    transcript seen = {0};
    for (size_t epoch = 0; epoch < 2; epoch++) {
        fl_iterator *iterator = open_with(original, p.input + p.consumer + 4 * epoch);
        do {
            fl_tensor *state = test_get_state(iterator);
            fl_dataset *twin = build(p);
            fl_iterator *resumed = open_with(twin, seen.count);
            transcript rest = {0};
            assert_ok(test_set_state(resumed, state));
            transcribe_rest(resumed, twin, &rest);
            for (size_t later = epoch + 1; later < 3; later++) transcribe_epoch(twin, 3, &rest);
            expect_same(p, "after a restore at", seen.count, &rest, want, seen.count);
            fl_iterator_release(resumed);
            fl_dataset_release(twin);
            fl_tensor_release(state);
        } while (transcribe_next(iterator, original, &seen) != FL_END);
        fl_iterator_release(iterator);
    }
    fl_dataset_release(original);
}

static atomic_bool interrupting, finished;

static void *flicker(void *unused) {
    for (uint64_t bits = 1; !finished; usleep(1)) interrupting = test_random(&bits) % 4 == 0;
    return NULL;
}

// Saves and restores after every element and every interrupt, each time from the state that the last restore led to.
static void check_chain(pipeline p, const transcript *want) {
    fl_dataset *dataset = build(p);
    transcript seen = {0};
    for (size_t epoch = 0; epoch < 3; epoch++) {
        fl_iterator *iterator = open_with(dataset, p.input + epoch);
        for (fl_status status = FL_OK; status != FL_END;) {
            fl_interrupt_watch(&interrupting);
            status = transcribe_next(iterator, dataset, &seen);
            fl_interrupt_watch(NULL);
            if (status == FL_INTERRUPTED && seen.count % 2) continue;
            fl_tensor *state = test_get_state(iterator);
            assert_ok(test_set_state(iterator, state));
            fl_tensor_release(state);
        }
        fl_iterator_release(iterator);
    }
    expect_same(p, "in a chain of restores and interrupts, of length", seen.count, &seen, want, 0);
    fl_dataset_release(dataset);
}

static void check_pipeline(pipeline p, size_t *failures) {
    transcript want = {0};
    for (size_t setting = 0; setting < FL_LENGTH(settings); setting++) {
        transcript got = {0};
        fl_dataset *dataset = build(p);
        for (size_t epoch = 0; epoch < 3; epoch++) transcribe_epoch(dataset, setting, setting ? &got : &want);
        if (setting) expect_same(p, "under setting", setting, &got, &want, 0);
        fl_dataset_release(dataset);
    }
    assert_true(want.count > want.failures);
    *failures += want.failures;
    check_restores(p, &want);
    check_chain(p, &want);
}

static void every_stage_is_deterministic_and_resumable(void **state) {
    size_t failures = 0;
    for (size_t i = 0; fl_stage_at(i); i++) {
        const struct recipe *recipe = recipes;
        while (recipe < recipes + FL_LENGTH(recipes) && strcmp(recipe->stage, fl_stage_at(i)->name) != 0) recipe++;
        if (recipe == recipes + FL_LENGTH(recipes))
            fail_msg("the stage %s needs a recipe in this file", fl_stage_at(i)->name);
        for (input_kind input = 0; input < INPUT_KINDS; input++)
            for (consumer_kind consumer = 0; consumer < CONSUMER_KINDS; consumer++)
                check_pipeline((pipeline){recipe, input, consumer}, &failures);
    }
    assert_true(failures > 0);
}

static char folder[] = "/tmp/feedline-sweep-XXXXXX";
static pthread_t flickerer;

static int set_up(void **state) {
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    write_files();
    fl_set_thread_count(8);
    fl_threads_always_pay = true;
    return pthread_create(&flickerer, NULL, flicker, NULL);
}

static int tear_down(void **state) {
    finished = true;
    pthread_join(flickerer, NULL);
    for (size_t i = 0; i < FL_LENGTH(file_names); i++) unlink(file_names[i]);
    return rmdir(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_stage_is_deterministic_and_resumable)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
