// assert_cardinality: the same elements, with a known cardinality. A pass that finds another fails once, and ends.
#include "dataset/sources/indexed.h"

enum { INPUT, EXPECTED };

static fl_status assert_build(fl_dataset *dataset) {
    dataset->cardinality = dataset->args[EXPECTED].integer;
    dataset->fetchable = dataset->input->fetchable;
    if (dataset->cardinality >= FL_INFINITE_CARDINALITY) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "`expected_cardinality` must be a count or INFINITE_CARDINALITY, not %" PRId64,
                        dataset->cardinality);
}

static fl_status assert_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    uint64_t *position = cursor->own, expected = (uint64_t)cursor->args[EXPECTED].integer;
    bool is_complete = *position >= expected;
    fl_status status =
        fl_cursor_next(cursor->input, fl_want_at_most(want, is_complete ? 1 : expected - *position), out);
    if (status == FL_OK) *position += (*out)->count;
    if (status != (is_complete ? FL_OK : FL_END)) return status;
    cursor->ended = true;
    if (is_complete)
        return fl_block_keep_if_ok(fl_error_set(FL_FAILED_PRECONDITION,
                                                "the dataset has more than the %" PRIu64 " elements that were asserted",
                                                expected),
                                   out);
    if (cursor->args[EXPECTED].integer == FL_INFINITE_CARDINALITY)
        return fl_error_set(FL_FAILED_PRECONDITION,
                            "the dataset was asserted to be infinite, but has %" PRIu64 " elements", *position);
    return fl_error_set(FL_FAILED_PRECONDITION,
                        "the dataset has %" PRIu64 " elements, not the %" PRIu64 " that were asserted", *position,
                        expected);
}

const fl_stage fl_stage_assert_cardinality = {
    .name = "assert_cardinality",
    .params = FL_PARAMS(FL_INPUT_PARAM, {"expected_cardinality", FL_ARG_INT, FL_REQUIRED}),
    .build = assert_build,
    FL_COUNTING_CURSOR,
    .next = assert_next,
};
