// The plain bytes of a file, in order, whether or not it is compressed. Joined compressed streams read as one.
#pragma once

#include "formats/compression.h"
#include "formats/file.h"

typedef struct fl_stream fl_stream; ///< Use from one thread at a time.

/// Starts at `offset` in the plain bytes. A compressed file is inflated up to there, which can be interrupted.
/// Errors name the file.
fl_status fl_stream_open(const char *path, fl_compression compression, uint64_t offset, fl_stream **out);

/// Fills `to`, unless the bytes end or fail first. Returns FL_END with the last of them, or on the call after.
/// `*got` counts good bytes whatever the status.
fl_status fl_stream_read(fl_stream *stream, void *to, size_t size, size_t *got);

/// No more than this many bytes are left. UINT64_MAX for a compressed file.
uint64_t fl_stream_most_left(const fl_stream *stream);
const fl_file *fl_stream_file(const fl_stream *stream);
void fl_stream_close(fl_stream *stream);
