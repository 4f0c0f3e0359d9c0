// Reading TFRecord files. A record is its length (8 bytes), the length's checksum (4), its data, and the data's
// checksum (4), all little-endian. Errors give the cause and the byte offset; only those of opening name the file.
#pragma once

#include "feedline/tensor.h"
#include "formats/compression.h"

enum { FL_RECORD_HEADER = 12, FL_RECORD_OVERHEAD = 16, FL_RECORD_MAX_SIZE = 1 << 30 };

typedef struct fl_record_reader fl_record_reader; ///< Use from one thread at a time.

/// `offset` is a record's place in the plain bytes. A compressed file is inflated up to it, which can be interrupted.
fl_status fl_record_reader_open(const char *path, fl_compression compression, uint64_t offset, fl_record_reader **out);

/// A vector of 1 to `most` consecutive records, as views of one buffer, or FL_END. Their data is not yet checked.
/// The records before any damage come first, and the error with every call after. FL_INTERRUPTED loses nothing.
fl_status fl_record_reader_next(fl_record_reader *reader, size_t most, fl_tensor **records);

uint64_t fl_record_reader_offset(const fl_record_reader *reader);    ///< Of the next record.
uint64_t fl_record_reader_file_size(const fl_record_reader *reader); ///< On disk.
void fl_record_reader_close(fl_record_reader *reader);               ///< Accepts NULL.

/// Checks a view from fl_record_reader_next() against the checksum that lies just after it. From any thread.
fl_status fl_record_check(fl_string record);

/// Reads and checks the records of a plain file at `offsets`, in any order, as `count` string scalars.
fl_status fl_record_read_at(const char *path, const uint64_t *offsets, size_t count, fl_tensor **records);

/// The checksum as the format stores it.
uint32_t fl_record_checksum(const void *bytes, size_t size);
