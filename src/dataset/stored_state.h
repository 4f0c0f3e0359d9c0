// Trees of cursor states as bytes.
#pragma once

#include "base/bytes.h"
#include "dataset/state.h"

/// Also pins the size of each file that a tag in the tree names.
void fl_write_state(fl_writer *writer, const fl_state *state);
fl_state *fl_read_state(fl_reader *reader);

void fl_write_file_size(fl_writer *writer, const char *path);
/// Fails the reader unless the file still has the size that was written, or is still missing.
void fl_check_file_size(fl_reader *reader, const char *path);
