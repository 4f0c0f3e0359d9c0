#include <stdio.h>
#include <unistd.h>

#include "sweep/recipes.h"
#include "tensor/tensor.h"

RECIPE(range) {
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create("range",
                                FL_ARGS(fl_arg_int("start", 40), fl_arg_int("stop", kind), fl_arg_int("step", -3)), d));
}

RECIPE(from_generator) {
    fl_dataset_release(*d);
    *d = test_generator(LENGTH, kind % 2, NULL);
}

RECIPE(from_tensor_slices) {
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

static void write_files(void) {
    if (access("cut", F_OK) == 0) return;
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

RECIPE(tfrecord) {
    write_files();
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

RECIPE(from_list) {
    static const int64_t items[] = {1, 2, 3, 4, 5, 6, 7, 8};
    fl_tensor *rows[8];
    for (int64_t i = 0; i < 8; i++) rows[i] = test_tensor((fl_type){FL_INT64, 1, {i}}, items);
    fl_spec *spec = NULL;
    assert_ok(fl_spec_tensor(&(fl_type){FL_INT64, 1, {FL_UNKNOWN_SIZE}}, &spec));
    fl_dataset_release(*d);
    assert_ok(fl_dataset_create(
        "from_list", FL_ARGS(fl_arg_tensors("tensors", rows, 8), fl_arg_spec("spec", spec), fl_arg_int("count", 8)),
        d));
    fl_spec_release(spec);
    fl_tensors_release(rows, 8);
}
