#pragma once

#include "base/common.h"

/// CRC-32C (Castagnoli) of `bytes`, continuing from `crc`, which is 0 at the start.
uint32_t fl_crc32c(uint32_t crc, const void *bytes, size_t size);

/// 64 bits that tell contents apart, continuing from `hash`. Stored in files, so it never changes. Not cryptographic.
uint64_t fl_fingerprint(uint64_t hash, const void *bytes, size_t size);
