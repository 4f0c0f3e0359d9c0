#include "formats/compression.h"

#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "formats/inflater.h"

enum { TRIAL_SIZE = 1024 };

static const char *const names[] = {[FL_COMPRESSION_NONE] = "",
                                    [FL_COMPRESSION_GZIP] = "GZIP",
                                    [FL_COMPRESSION_ZLIB] = "ZLIB",
                                    [FL_COMPRESSION_ZSTD] = "ZSTD"};

fl_status fl_compression_parse(const char *name, fl_compression *out) {
    *out = FL_COMPRESSION_NONE;
    for (size_t i = 0; i < FL_LENGTH(names); i++) {
        if (strcasecmp(name ? name : "", names[i]) != 0) continue;
        *out = (fl_compression)i;
        return FL_OK;
    }
    return fl_error_set(FL_INVALID_ARGUMENT,
                        "unknown compression_type '%s': use 'GZIP', 'ZLIB', 'ZSTD', or '' for none", name);
}

const char *fl_compression_name(fl_compression compression) { return names[compression]; }

static bool starts_with(const void *start, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

fl_compression fl_compression_guess(const void *start, size_t size) {
    const uint8_t *bytes = start;
    if (starts_with(start, size, "\x1F\x8B\x08")) return FL_COMPRESSION_GZIP;
    // The second is a skippable frame, which pzstd puts first.
    if (starts_with(start, size, "\x28\xB5\x2F\xFD") || starts_with(start, size, "\x50\x2A\x4D\x18"))
        return FL_COMPRESSION_ZSTD;
    bool is_zlib = size >= 2 && (bytes[0] & 0x8F) == Z_DEFLATED && (bytes[0] << 8 | bytes[1]) % 31 == 0; // RFC 1950.
    return is_zlib ? FL_COMPRESSION_ZLIB : FL_COMPRESSION_NONE;
}

// Plain data may start with zlib's two bytes by chance, as "x^2" does, but it does not go on to inflate.
static fl_status refuse_if_inflates(fl_compression compression, const char *start, size_t size) {
    fl_inflater *inflater = NULL;
    FL_TRY(fl_inflater_create(compression, &inflater));
    char dropped[16 << 10];
    fl_flow flow = {start, FL_MIN(size, TRIAL_SIZE), dropped, sizeof dropped};
    fl_status status = fl_inflater_run(inflater, &flow);
    bool is_enough =
        compression != FL_COMPRESSION_ZLIB || size >= TRIAL_SIZE || flow.out_size == 0 || fl_inflater_may_end(inflater);
    fl_inflater_free(inflater);
    if (status == FL_RESOURCE_EXHAUSTED) return status;
    if (status != FL_OK || !is_enough) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "the file seems to be compressed: pass compression_type='%s'",
                        names[compression]);
}

static const char *other_packing(const char *start, size_t size) {
    if (starts_with(start, size, "BZh") && size > 4 && starts_with(start + 4, size - 4, "1AY&SY")) return "bzip2";
    if (starts_with(start, size, "\3757zXZ")) return "xz";
    return starts_with(start, size, "PK\3\4") ? "zip (as spreadsheets are)" : NULL;
}

fl_status fl_require_uncompressed(const void *start, size_t size) {
    fl_compression guess = fl_compression_guess(start, size);
    if (guess != FL_COMPRESSION_NONE) FL_TRY(refuse_if_inflates(guess, start, size));
    const char *other = other_packing(start, size);
    if (!other) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "the file is packed with %s: unpack it, or compress it with gzip or zstd", other);
}

int fl_compression_window_bits(fl_compression compression) {
    return compression == FL_COMPRESSION_GZIP ? MAX_WBITS + 16 : MAX_WBITS;
}
