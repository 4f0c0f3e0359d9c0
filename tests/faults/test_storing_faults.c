// Whatever writes a file, under faults. Afterwards the file must be the old one or the new one, and whole.
#include <string.h>
#include <sys/stat.h>

#include "formats/record_index.h"
#include "formats/tfrecord.h"
#include "support/pipelines.h"
#include "trials.h"

enum { OLD_LENGTH = 5, NEW_LENGTH = 12 };

static fl_dataset *rows(int64_t count) {
    fl_dataset *dataset = test_range(count);
    test_map(&dataset, test_to_row);
    return dataset;
}

// Consumes the dataset, none of whose elements may fail.
static int64_t count_elements(fl_dataset *dataset) {
    transcript all = {0};
    fl_iterator *iterator = test_open(dataset, 0, 0);
    transcribe_rest(iterator, dataset, &all);
    assert_int_equal(all.failures, 0);
    fl_iterator_release(iterator);
    fl_dataset_release(dataset);
    return (int64_t)all.count;
}

static void assert_old_or_new(const trial *t, int64_t length) {
    assert_true(length == NEW_LENGTH || (length == OLD_LENGTH && t->failure[0]));
}

static fl_dataset *cached_rows(const char *stage) {
    fl_dataset *dataset = rows(NEW_LENGTH);
    if (strcmp(stage, "snapshot") == 0)
        test_then(&dataset, stage, FL_ARGS(fl_arg_string("path", "out"), fl_arg_string("compression", "GZIP")));
    else
        test_then(&dataset, "cache", strcmp(stage, "cache") == 0 ? FL_ARGS(fl_arg_string("filename", "out/a")) : NULL);
    return dataset;
}

static void fill_and_read_a_cache(trial *t) {
    test_remove("out");
    assert_int_equal(mkdir("out", 0777), 0);
    fl_dataset *dataset = cached_rows(t->context);
    trial_begin(t);
    trial_read_pass(t, dataset);
    trial_read_pass(t, dataset);
    trial_end(t);
    assert_int_equal(count_elements(dataset), NEW_LENGTH);
    assert_int_equal(count_elements(cached_rows(t->context)), NEW_LENGTH);
}

static void save_and_load(trial *t) {
    fl_dataset *old = rows(OLD_LENGTH), *new = rows(NEW_LENGTH), *loaded = NULL;
    const fl_arg *path = FL_ARGS(fl_arg_string("path", "saved"));
    assert_ok(fl_dataset_save(old, "saved", NULL));
    trial_begin(t);
    if (trial_ok(t, fl_dataset_save(new, "saved", FL_ARGS(fl_arg_string("compression", "ZLIB")))) &&
        trial_ok(t, fl_dataset_create("load", path, &loaded)))
        trial_read_pass(t, loaded);
    fl_dataset_release(loaded);
    trial_end(t);
    assert_ok(fl_dataset_create("load", path, &loaded));
    assert_old_or_new(t, count_elements(loaded));
    fl_dataset_release(old);
    fl_dataset_release(new);
}

static void save_and_load_a_plan(trial *t) {
    fl_dataset *old = rows(OLD_LENGTH), *new = rows(NEW_LENGTH), *loaded = NULL;
    test_shuffle(&new, 3);
    assert_ok(fl_dataset_save_plan(old, "plan"));
    trial_begin(t);
    if (trial_ok(t, fl_dataset_save_plan(new, "plan")) && trial_ok(t, fl_dataset_load_plan("plan", &loaded)))
        trial_read_pass(t, loaded);
    fl_dataset_release(loaded);
    trial_end(t);
    assert_ok(fl_dataset_load_plan("plan", &loaded));
    assert_old_or_new(t, count_elements(loaded));
    fl_dataset_release(old);
    fl_dataset_release(new);
}

static void write_and_read_weights(trial *t) {
    static const char *const names[] = {"kernel"}, path[] = "model/weights.safetensors";
    fl_tensor *old = test_tensor((fl_type){FL_FLOAT32, 1, {OLD_LENGTH}}, NULL),
              *new = test_tensor((fl_type){FL_FLOAT32, 1, {NEW_LENGTH}}, NULL), *read = NULL;
    fl_weights_options options = {sizeof options, &(fl_metadata){"format", "a value of some length"}, 1, true};
    fl_weights *file = NULL;
    assert_ok(fl_weights_write(path, names, &old, 1, &options));
    trial_begin(t);
    if (trial_ok(t, fl_weights_write(path, names, &new, 1, &options)) && trial_ok(t, fl_weights_open(path, &file)) &&
        trial_ok(t, fl_weights_verify(file)) && trial_ok(t, fl_weights_read(file, "kernel", &read)))
        trial_take(t, read);
    fl_weights_release(file);
    trial_end(t);
    assert_ok(fl_weights_open(path, &file));
    assert_ok(fl_weights_verify(file));
    assert_old_or_new(t, fl_weights_type(file, 0)->dims[0]);
    fl_weights_release(file);
    fl_tensor_release(old);
    fl_tensor_release(new);
}

static fl_status write_records(const char *compression) {
    fl_record_writer *writer = NULL;
    FL_TRY(fl_record_writer_open("records", compression, 1, &writer));
    // Closing must report any earlier failure again.
    for (size_t i = 0; i < NEW_LENGTH; i++) (void)fl_record_writer_write(writer, "a record of some length", i);
    (void)fl_record_writer_flush(writer);
    return fl_record_writer_close(writer);
}

static void write_index_and_read_records(trial *t) {
    const char *compression = t->context;
    fl_tensor *name = test_tensor((fl_type){FL_STRING, 1, {1}}, &(fl_string){"records", 7});
    fl_dataset *records = NULL;
    int64_t length = 0;
    test_remove(FL_INDEX_FOLDER);
    assert_ok(fl_dataset_create(
        "tfrecord", FL_ARGS(fl_arg_tensor("filenames", name), fl_arg_string("compression_type", compression)),
        &records));
    trial_begin(t);
    if (trial_ok(t, write_records(compression)) &&
        (*compression || trial_ok(t, fl_record_index_make("records", &fl_tfrecord_framing, &(fl_scan_progress){0}))) &&
        trial_ok(t, fl_dataset_length(records, &length)))
        trial_read_pass(t, records);
    trial_end(t);
    t->digest += (uint64_t)length;
    fl_dataset_release(records);
    fl_tensor_release(name);
}

static void read_compressed_as_lines(trial *t) {
    fl_tensor *name = test_tensor((fl_type){FL_STRING, 1, {1}}, &(fl_string){"records", 7});
    fl_dataset *lines = NULL;
    assert_ok(write_records(t->context));
    assert_ok(fl_dataset_create("text_lines", FL_ARGS(fl_arg_tensor("filenames", name)), &lines));
    trial_begin(t);
    trial_read_pass(t, lines);
    trial_end(t);
    fl_dataset_release(lines);
    fl_tensor_release(name);
}

static void explain_and_profile(trial *t) {
    fl_dataset *dataset = cached_rows("memory");
    fl_tensor *text = NULL;
    fl_profile *profile = NULL;
    trial_begin(t);
    if (trial_ok(t, fl_dataset_explain(dataset, &text))) trial_take(t, text);
    if (trial_ok(t, fl_profile_run(dataset, &(fl_profile_options){sizeof(fl_profile_options), 0, "trace"}, &profile)))
        t->digest += fl_profile_stage(profile, 1)->elements + (fl_profile_advice(profile, 0) != NULL);
    fl_profile_release(profile);
    trial_end(t);
    fl_dataset_release(dataset);
}

static void writers_survive_faults(void **state) {
    size_t wrong = try_every_fault("a cache in memory", fill_and_read_a_cache, "memory");
    wrong += try_every_fault("a cache", fill_and_read_a_cache, "cache");
    wrong += try_every_fault("a snapshot", fill_and_read_a_cache, "snapshot");
    wrong += try_every_fault("a saved dataset", save_and_load, NULL);
    wrong += try_every_fault("a plan", save_and_load_a_plan, NULL);
    wrong += try_every_fault("weights", write_and_read_weights, NULL);
    wrong += try_every_fault("records", write_index_and_read_records, "");
    wrong += try_every_fault("zlib records", write_index_and_read_records, "ZLIB");
    wrong += try_every_fault("zstd records", write_index_and_read_records, "ZSTD");
    wrong += try_every_fault("a forgotten compression", read_compressed_as_lines, "GZIP");
    wrong += try_every_fault("a profile", explain_and_profile, NULL);
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(writers_survive_faults)};
    return cmocka_run_group_tests(tests, trials_set_up, trials_tear_down);
}
