// docs/ops.md and docs/stages.md end with tables that are made from the library's own. To bring them up to date, run
// this test with FEEDLINE_UPDATE_DOCS=1.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/stage.h"
#include "ops/op.h"
#include "support/testing.h"

static void print_params(FILE *out, const fl_param *params) {
    static const char *const kinds[] = {"",        "int",  "float",    "string",   "ints",    "tensor",
                                        "tensors", "spec", "function", "variable", "foreign", "dataset"};
    for (const fl_param *param = params; param && param->name; param++) {
        bool is_number = param->kind == FL_ARG_INT || param->kind == FL_ARG_FLOAT;
        (void)fprintf(out, "%s`%s` %s", param == params ? "" : ", ", param->name, kinds[param->kind]);
        if (param->flags & FL_REQUIRED) continue;
        if (param->text)
            (void)fprintf(out, " = \"%s\"", param->text);
        else if (is_number && !(param->flags & FL_OPTIONAL))
            (void)fprintf(out, " = %g", param->number);
        else
            (void)fputs("?", out);
    }
    (void)fputs(" |\n", out);
}

static void print_ops(FILE *out) {
    for (size_t i = 0; fl_op_at(i); i++) {
        const fl_op *op = fl_op_at(i);
        if (strstr(op->name, "_gradient") && strcmp(op->name, "stop_gradient") != 0) continue; // Private.
        (void)fprintf(out, "| `%s` | %d", op->name, op->inputs);
        if (op->optional_inputs == FL_ANY_NUMBER)
            (void)fputs(" or more", out);
        else if (op->optional_inputs)
            (void)fprintf(out, " to %d", op->inputs + op->optional_inputs);
        (void)fputs(" | ", out);
        print_params(out, op->params);
    }
}

static void print_stages(FILE *out) {
    for (size_t i = 0; fl_stage_at(i); i++) {
        (void)fprintf(out, "| `%s` | ", fl_stage_at(i)->name);
        print_params(out, fl_stage_at(i)->params);
    }
}

static void check_page(const char *path, void (*print_rows)(FILE *out)) {
    static char page[1 << 17];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    assert_int_equal(fclose(file), 0);
    char *rule = strstr(page, "\n|--"), *rows = NULL;
    assert_non_null(rule);
    size_t head_size = (size_t)(rule - page) + strcspn(rule + 1, "\n") + 2, size = 0;

    FILE *expected = open_memstream(&rows, &size);
    print_rows(expected);
    assert_int_equal(fclose(expected), 0);
    if (getenv("FEEDLINE_UPDATE_DOCS")) {
        file = fopen(path, "w");
        assert_true(file && fprintf(file, "%.*s%s", (int)head_size, page, rows) > 0 && fclose(file) == 0);
    } else if (strcmp(page + head_size, rows) != 0) {
        fail_msg("%s is out of date: run this test with FEEDLINE_UPDATE_DOCS=1", path);
    }
    free(rows);
}

static void the_tables_in_the_docs_are_current(void **state) {
    check_page(SAMPLES "/../../docs/ops.md", print_ops);
    check_page(SAMPLES "/../../docs/stages.md", print_stages);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_tables_in_the_docs_are_current)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
