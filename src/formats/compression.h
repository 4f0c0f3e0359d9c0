// The ways in which a file may be compressed.
#pragma once

#include "base/error.h"

typedef enum fl_compression { FL_COMPRESSION_NONE = 0, FL_COMPRESSION_GZIP, FL_COMPRESSION_ZLIB } fl_compression;

/// "GZIP" or "ZLIB" in any letter case. "" and NULL are none.
fl_status fl_compression_parse(const char *name, fl_compression *out);
const char *fl_compression_name(fl_compression compression);

/// What a file that starts with these bytes seems to be. Only a guess, for wording errors.
fl_compression fl_compression_guess(const void *start, size_t size);

/// The `windowBits` that makes zlib read or write this format.
int fl_compression_window_bits(fl_compression compression);
