#include "dataset/sources/indexed.h"

fl_status fl_indexed_open(fl_cursor *cursor, const fl_state *saved) {
    *(uint64_t *)cursor->own = fl_state_number(saved, "position");
    return FL_OK;
}

fl_status fl_indexed_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    const fl_dataset *dataset = cursor->dataset;
    uint64_t *position = cursor->own, count = (uint64_t)dataset->cardinality;
    if (*position >= count) return FL_END;
    FL_TRY(fl_source_block(dataset, *position, FL_MIN(want.most, count - *position), out));
    FL_TRY(fl_block_keep_if_ok(dataset->stage->fetch(dataset, *out), out));
    *position += (*out)->count;
    return FL_OK;
}

fl_status fl_indexed_save(const fl_cursor *cursor, fl_state *state) {
    return fl_state_put_number(state, "position", *(const uint64_t *)cursor->own);
}
