#include "formats/compression.h"

#include <strings.h>
#include <zlib.h>

static const char *const names[] = {
    [FL_COMPRESSION_NONE] = "", [FL_COMPRESSION_GZIP] = "GZIP", [FL_COMPRESSION_ZLIB] = "ZLIB"};

fl_status fl_compression_parse(const char *name, fl_compression *out) {
    *out = FL_COMPRESSION_NONE;
    for (size_t i = 0; i < FL_LENGTH(names); i++) {
        if (strcasecmp(name ? name : "", names[i]) != 0) continue;
        *out = (fl_compression)i;
        return FL_OK;
    }
    return fl_error_set(FL_INVALID_ARGUMENT, "unknown compression_type '%s': use 'GZIP', 'ZLIB', or '' for none", name);
}

const char *fl_compression_name(fl_compression compression) { return names[compression]; }

fl_compression fl_compression_guess(const void *start, size_t size) {
    const uint8_t *bytes = start;
    if (size < 2) return FL_COMPRESSION_NONE;
    if (bytes[0] == 0x1F && bytes[1] == 0x8B) return FL_COMPRESSION_GZIP;
    bool is_zlib = (bytes[0] & 0x8F) == Z_DEFLATED && (bytes[0] << 8 | bytes[1]) % 31 == 0; // RFC 1950, 2.2.
    return is_zlib ? FL_COMPRESSION_ZLIB : FL_COMPRESSION_NONE;
}

int fl_compression_window_bits(fl_compression compression) {
    return compression == FL_COMPRESSION_GZIP ? MAX_WBITS + 16 : MAX_WBITS;
}
