#include <errno.h>
#include <string.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"
#include "base/size_limits.h"
#include "feedline/records.h"
#include "formats/compression.h"
#include "formats/output.h"
#include "formats/tfrecord.h"

enum { BUFFER_SIZE = 128 << 10, ZLIB_MEMORY_LEVEL = 9 };

/// How much of what it has been given a compressor must put out.
typedef enum urgency { WHEN_READY, ALL_SO_FAR, ALL_AND_END } urgency;

struct fl_record_writer {
    fl_output output;
    void (*put)(fl_record_writer *writer, const void *bytes, size_t size, urgency how);
    z_stream zlib;
    ZSTD_CCtx *zstd;
    size_t buffered;
    Bytef buffer[BUFFER_SIZE];
};

// Returns whether the buffer was full.
static bool drain_if_full(fl_record_writer *writer) {
    if (writer->buffered < BUFFER_SIZE) return false;
    fl_output_write(&writer->output, writer->buffer, writer->buffered);
    writer->buffered = 0;
    return true;
}

static void put_plain(fl_record_writer *writer, const void *bytes, size_t size, urgency how) {
    for (size_t done = 0; done < size; drain_if_full(writer)) {
        size_t piece = FL_MIN(size - done, BUFFER_SIZE - writer->buffered);
        memcpy(writer->buffer + writer->buffered, (const char *)bytes + done, piece);
        writer->buffered += piece;
        done += piece;
    }
}

// Deflating cannot fail once it has started, and is complete when it leaves room in the buffer.
static void put_deflated(fl_record_writer *writer, const void *bytes, size_t size, urgency how) {
    static const int modes[] = {[WHEN_READY] = Z_NO_FLUSH, [ALL_SO_FAR] = Z_SYNC_FLUSH, [ALL_AND_END] = Z_FINISH};
    z_stream *zlib = &writer->zlib;
    zlib->next_in = bytes;
    do {
        uInt offered = zlib->avail_in = (uInt)FL_MIN(size, UINT32_MAX);
        zlib->next_out = writer->buffer + writer->buffered;
        zlib->avail_out = (uInt)(BUFFER_SIZE - writer->buffered);
        deflate(zlib, modes[how]);
        size -= offered - zlib->avail_in;
        writer->buffered = BUFFER_SIZE - zlib->avail_out;
    } while (drain_if_full(writer) || size > 0);
}

static void put_zstd(fl_record_writer *writer, const void *bytes, size_t size, urgency how) {
    static const ZSTD_EndDirective modes[] = {
        [WHEN_READY] = ZSTD_e_continue, [ALL_SO_FAR] = ZSTD_e_flush, [ALL_AND_END] = ZSTD_e_end};
    ZSTD_inBuffer in = {bytes, size, 0};
    for (bool is_done = false; !is_done && !writer->output.error_number; drain_if_full(writer)) {
        ZSTD_outBuffer out = {writer->buffer, BUFFER_SIZE, writer->buffered};
        size_t held = ZSTD_compressStream2(writer->zstd, &out, &in, modes[how]);
        if (ZSTD_isError(held)) writer->output.error_number = ENOMEM; // Its only way to fail.
        writer->buffered = out.pos;
        is_done = how == WHEN_READY ? in.pos == size : held == 0;
    }
}

static void put_with_checksum(fl_record_writer *writer, const void *bytes, size_t size) {
    uint32_t checksum = fl_record_checksum(bytes, size);
    writer->put(writer, bytes, size, WHEN_READY);
    writer->put(writer, &checksum, sizeof checksum, WHEN_READY);
}

static void put_rest(fl_record_writer *writer, urgency how) {
    writer->put(writer, NULL, 0, how);
    fl_output_write(&writer->output, writer->buffer, writer->buffered);
    writer->buffered = 0;
}

static void destroy(fl_record_writer *writer) {
    if (writer->put == put_deflated) deflateEnd(&writer->zlib);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

static bool start_compressor(fl_record_writer *writer, fl_compression compression, int level) {
    if (compression == FL_COMPRESSION_NONE) {
        writer->put = put_plain;
        return true;
    }
    if (compression != FL_COMPRESSION_ZSTD) {
        writer->put = put_deflated;
        return deflateInit2(&writer->zlib, level, Z_DEFLATED, fl_compression_window_bits(compression),
                            ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    }
    writer->put = put_zstd;
    if (!(writer->zstd = ZSTD_createCCtx())) return false;
    if (level >= 0) ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, FL_MAX(level, 1));
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
    return true;
}

fl_status fl_record_writer_open(const char *path, const char *compression, int level, fl_record_writer **out) {
    fl_record_writer *writer = *out = NULL;
    fl_compression parsed = FL_COMPRESSION_NONE;
    FL_TRY(fl_compression_parse(compression, &parsed));
    if (level < FL_DEFAULT_COMPRESSION_LEVEL || level > Z_BEST_COMPRESSION)
        return fl_error_set(FL_INVALID_ARGUMENT, "the compression level must be from 0 to 9, not %d", level);
    FL_TRY(FL_NEW(writer, 1));
    fl_status status = start_compressor(writer, parsed, level) ? fl_output_open(path, &writer->output)
                                                               : fl_error_no_memory_for("compressing");
    if (status == FL_OK)
        *out = writer;
    else
        destroy(writer);
    return status;
}

fl_status fl_record_writer_write(fl_record_writer *writer, const void *bytes, size_t size) {
    FL_TRY(fl_limit_check(FL_LIMIT_RECORD_BYTES, size, "the record"));
    uint64_t length = size;
    put_with_checksum(writer, &length, sizeof length);
    put_with_checksum(writer, bytes, size);
    return fl_output_status(&writer->output);
}

fl_status fl_record_writer_flush(fl_record_writer *writer) {
    put_rest(writer, ALL_SO_FAR);
    return fl_output_status(&writer->output);
}

fl_status fl_record_writer_close(fl_record_writer *writer) {
    if (!writer) return FL_OK;
    put_rest(writer, ALL_AND_END);
    fl_status status = fl_output_close(&writer->output);
    destroy(writer);
    return status;
}
