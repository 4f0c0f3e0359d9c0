// A regular file, read at any offset. It is taken to keep the size that it had when it was opened.
#pragma once

#include "base/error.h"

typedef struct fl_file {
    int descriptor; ///< -1 when closed.
    uint64_t size;
} fl_file;

/// Refuses folders, pipes and devices without waiting for them. Its errors name the file, and leave `out` closed.
fl_status fl_file_open(const char *path, fl_file *out);
/// Reads all `size` bytes, which the caller has checked against the file's size. From any thread.
fl_status fl_file_read(const fl_file *file, uint64_t offset, void *to, size_t size);
void fl_file_close(fl_file *file);
