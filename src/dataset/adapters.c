// For stages that work an element at a time.
#include "dataset/stage.h"

enum { WORTH_PASSING_ON = 64, ENOUGH_BYTES = 512 << 10 }; // Elements in a block, and bytes in a joined one.

static fl_status join(const fl_cursor *cursor, fl_block **table, fl_block *part, size_t *bytes) {
    *bytes += fl_block_bytes(part);
    fl_status status = fl_block_append(table, &cursor->dataset->layout, part, fl_rows_from(0), part->count, FL_MOVE);
    fl_block_free(part);
    return status;
}

fl_status fl_cursor_gather(fl_cursor *cursor, fl_want want, fl_step *step, fl_block **out) {
    fl_block *part = NULL;
    FL_TRY(step(cursor, want, &part));
    if (part->count >= FL_MIN(want.most, WORTH_PASSING_ON)) {
        *out = part;
        return FL_OK;
    }
    size_t bytes = 0;
    fl_status status = join(cursor, out, part, &bytes);
    fl_want ahead = fl_want_ahead(want, 0);
    while (status == FL_OK && (*out)->count < want.most && bytes < ENOUGH_BYTES) {
        size_t count = (*out)->count;
        part = NULL;
        status =
            step(cursor, (fl_want){want.most - count, want.need - FL_MIN(want.need, count), ahead.deadline}, &part);
        if (status == FL_OK) status = join(cursor, out, part, &bytes);
    }
    if (*out) fl_block_seal(*out);
    return status;
}

fl_status fl_inbox_fill(fl_inbox *inbox, fl_cursor *input, fl_want want) {
    if (inbox->block && inbox->row < inbox->block->count) return FL_OK;
    fl_block_free(inbox->block);
    inbox->row = 0;
    return fl_cursor_next(input, want, &inbox->block);
}

fl_status fl_inbox_save(const fl_inbox *inbox, const fl_cursor *input, fl_state *state) {
    fl_block *rows = NULL;
    if (inbox->block)
        FL_TRY(fl_cursor_save_rows(input, inbox->block, fl_rows_from(inbox->row), inbox->block->count - inbox->row,
                                   &rows));
    return fl_state_put_rows(state, "inbox", rows);
}

fl_status fl_inbox_restore(fl_inbox *inbox, const fl_cursor *input, const fl_state *saved) {
    return fl_cursor_restore_rows(input, fl_state_rows(saved, "inbox"), &inbox->block);
}
