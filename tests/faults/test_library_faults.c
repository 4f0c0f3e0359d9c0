// The ops that hand their work to a library or the system, each of which has its own way to say that it failed.
#include <string.h>

#include "base/common.h"
#include "trials.h"

typedef struct call {
    const char *op;
    fl_tensor *inputs[3];
    const fl_arg *args;
} call;

// The inputs are no constants. An op of constants that fails as it is built is run again later, which hides a fault.
static fl_status build(const call *c, size_t input_count, fl_function **out) {
    fl_builder *builder = fl_builder_create();
    fl_value inputs[FL_LENGTH(c->inputs)];
    for (size_t i = 0; i < input_count; i++) inputs[i] = fl_builder_input(builder, fl_tensor_type(c->inputs[i]));
    fl_builder_apply(builder, c->op, inputs, input_count, c->args);
    size_t count = 0;
    const fl_value *results = fl_builder_results(builder, &count);
    fl_status status = fl_builder_finish(builder, results, count, out);
    fl_builder_release(builder);
    return status;
}

static void run_op(trial *t) {
    const call *c = t->context;
    fl_function *function = NULL;
    fl_tensor *outputs[4];
    size_t input_count = 0;
    while (input_count < FL_LENGTH(c->inputs) && c->inputs[input_count]) input_count++;
    trial_begin(t);
    if (trial_ok(t, build(c, input_count, &function)) &&
        trial_ok(t, fl_function_run(function, c->inputs, input_count, NULL, outputs)))
        for (size_t i = 0; i < fl_function_output_count(function); i++) trial_take(t, outputs[i]);
    fl_function_release(function);
    trial_end(t);
}

static fl_tensor *text(const char *bytes) {
    return test_tensor((fl_type){FL_STRING}, &(fl_string){bytes, strlen(bytes)});
}

#define FIXTURE(name) test_read_sample("../conformance/fixtures/" name)
#define SEED(name) test_read_sample("../fuzz/seeds/" name)

static fl_tensor *pixels(void) { return test_tensor((fl_type){FL_UINT8, 3, {9, 7, 3}}, NULL); }

static fl_tensor *zstd_records(void) {
    fl_record_writer *writer = NULL;
    fl_tensor *name = text("zstd"), *bytes = NULL;
    assert_ok(fl_record_writer_open("zstd", "ZSTD", 1, &writer));
    assert_ok(fl_record_writer_write(writer, "a record", strlen("a record")));
    assert_ok(fl_record_writer_close(writer));
    assert_ok(fl_op_run("read_file", &name, 1, NULL, NULL, &bytes, &(size_t){1}));
    fl_tensor_release(name);
    return bytes;
}

static void libraries_survive_faults(void **state) {
    fl_spec *number = NULL, *features = NULL;
    assert_ok(fl_spec_tensor(&(fl_type){FL_INT64}, &number));
    assert_ok(fl_spec_dict((const char *[]){"n"}, &number, 1, &features));
    assert_ok(fl_file_write("a/1/x", "one", 3));
    assert_ok(fl_file_write("a/2/x", "two", 3));
    fl_tensor *dashes = text("[-]+");
    call calls[] = {
        {"decode_jpeg", {FIXTURE("baseline.jpg")}},
        {"decode_jpeg", {FIXTURE("progressive.jpg")}},
        {"decode_and_crop_jpeg",
         {FIXTURE("subsampled.jpg"), test_tensor((fl_type){FL_INT32, 1, {4}}, (int32_t[]){1, 2, 3, 4})}},
        {"decode_png", {FIXTURE("palette.png")}},
        {"decode_image", {FIXTURE("alpha.png")}},
        {"decode_gif", {SEED("decode_image/animation.gif")}},
        {"encode_png", {pixels()}},
        {"encode_jpeg", {pixels(), test_tensor((fl_type){FL_INT32}, &(int32_t){90})}},
        {"decode_compressed", {FIXTURE("words.tfrecord.gz")}, FL_ARGS(fl_arg_string("compression_type", "GZIP"))},
        {"decode_compressed", {FIXTURE("words.tfrecord.zlib")}, FL_ARGS(fl_arg_string("compression_type", "ZLIB"))},
        {"decode_compressed", {zstd_records()}, FL_ARGS(fl_arg_string("compression_type", "ZSTD"))},
        {"regex_replace", {text("a-b--c"), text("+"), text("(-)+")}},
        {"regex_replace", {text("aaaaaaaaaaaa!ab"), text("+"), text("(a+)+b")}},
        {"regex_replace", {text("a-b--c"), text("+")}, FL_ARGS(fl_arg_tensor("pattern", dashes))},
        {"regex_full_match", {text("abc"), text("\\w+")}},
        {"parse_json",
         {text("{\"a key of some length\": [\"and its value, no shorter\"], \"n\": 7}")},
         FL_ARGS(fl_arg_spec("features", features))},
        {"matching_files", {text("a/*/?")}},
        {"read_file", {text("a/1/x")}},
        {"write_file", {text("a/3"), text("three")}},
    };
    size_t wrong = 0;
    for (call *c = calls; c < calls + FL_LENGTH(calls); c++) {
        wrong += try_every_fault(c->op, run_op, c);
        for (size_t i = 0; i < FL_LENGTH(c->inputs); i++) fl_tensor_release(c->inputs[i]);
    }
    fl_tensor_release(dashes);
    fl_spec_release(features);
    fl_spec_release(number);
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(libraries_survive_faults)};
    return cmocka_run_group_tests(tests, trials_set_up, trials_tear_down);
}
