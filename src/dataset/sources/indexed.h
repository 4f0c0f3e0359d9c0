// The cursor of a source that can make any of its elements from the number alone. Such a source needs only a `build`
// that sets its cardinality, and a `fetch`.
#pragma once

#include "dataset/stage.h"

fl_status fl_indexed_open(fl_cursor *cursor, const fl_state *saved);
fl_status fl_indexed_next(fl_cursor *cursor, fl_want want, fl_block **out);
fl_status fl_indexed_save(const fl_cursor *cursor, fl_state *state);

/// For any stage whose cursor is one number, its position.
#define FL_COUNTING_CURSOR .cursor_size = sizeof(uint64_t), .open = fl_indexed_open, .save = fl_indexed_save
#define FL_INDEXED_CURSOR FL_COUNTING_CURSOR, .next = fl_indexed_next
