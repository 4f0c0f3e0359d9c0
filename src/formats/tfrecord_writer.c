#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"
#include "feedline/records.h"
#include "formats/tfrecord.h"

enum { BUFFER_SIZE = 128 << 10, ZLIB_MEMORY_LEVEL = 9 };

struct fl_record_writer {
    char *path;
    int descriptor;
    int error_number; // Of the first failed write. The file has a gap from then on, so nothing more is written.
    bool compresses;
    z_stream zlib;
    size_t buffered;
    Bytef buffer[BUFFER_SIZE];
};

static void drain(fl_record_writer *writer) {
    for (size_t done = 0; done < writer->buffered && !writer->error_number;) {
        ssize_t written = write(writer->descriptor, writer->buffer + done, writer->buffered - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            writer->error_number = written == 0 ? EIO : errno;
    }
    writer->buffered = 0;
}

static void put_plain(fl_record_writer *writer, const char *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t piece = FL_MIN(size - done, BUFFER_SIZE - writer->buffered);
        memcpy(writer->buffer + writer->buffered, bytes + done, piece);
        writer->buffered += piece;
        done += piece;
        if (writer->buffered == BUFFER_SIZE) drain(writer);
    }
}

// Deflating cannot fail once it has started, and is complete when it leaves room in the buffer.
static void put_deflated(fl_record_writer *writer, const void *bytes, size_t size, int flush_mode) {
    z_stream *zlib = &writer->zlib;
    zlib->next_in = bytes;
    zlib->avail_in = (uInt)size;
    do {
        zlib->next_out = writer->buffer + writer->buffered;
        zlib->avail_out = (uInt)(BUFFER_SIZE - writer->buffered);
        deflate(zlib, flush_mode);
        writer->buffered = BUFFER_SIZE - zlib->avail_out;
        if (zlib->avail_out == 0) drain(writer);
    } while (zlib->avail_out == 0);
}

static void put(fl_record_writer *writer, const void *bytes, size_t size) {
    if (writer->compresses)
        put_deflated(writer, bytes, size, Z_NO_FLUSH);
    else
        put_plain(writer, bytes, size);
}

static void put_with_checksum(fl_record_writer *writer, const void *bytes, size_t size) {
    uint32_t checksum = fl_record_checksum(bytes, size);
    put(writer, bytes, size);
    put(writer, &checksum, sizeof checksum);
}

static void put_rest(fl_record_writer *writer, int flush_mode) {
    if (writer->compresses) put_deflated(writer, NULL, 0, flush_mode);
    drain(writer);
}

static fl_status report(const fl_record_writer *writer) {
    return writer->error_number ? fl_error_system(writer->error_number, "writing '%s'", writer->path) : FL_OK;
}

static void destroy(fl_record_writer *writer) {
    if (writer->compresses) deflateEnd(&writer->zlib);
    free(writer->path);
    free(writer);
}

static fl_status start(fl_record_writer *writer, const char *path, fl_compression compression, int level) {
    if (!(writer->path = fl_duplicate_text(path))) return FL_RESOURCE_EXHAUSTED;
    if (compression != FL_COMPRESSION_NONE) {
        writer->compresses = deflateInit2(&writer->zlib, level, Z_DEFLATED, fl_compression_window_bits(compression),
                                          ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
        if (!writer->compresses) return fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory: could not start zlib");
    }
    // With O_NONBLOCK a pipe that nobody reads is an error, not a wait. Writes do wait, so it is cleared again.
    writer->descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (writer->descriptor < 0) return fl_error_system(errno, "cannot create '%s'", path);
    fcntl(writer->descriptor, F_SETFL, 0);
    return FL_OK;
}

fl_status fl_record_writer_open(const char *path, const char *compression, int level, fl_record_writer **out) {
    fl_record_writer *writer = *out = NULL;
    fl_compression parsed = FL_COMPRESSION_NONE;
    FL_TRY(fl_compression_parse(compression, &parsed));
    if (level < FL_DEFAULT_COMPRESSION_LEVEL || level > Z_BEST_COMPRESSION)
        return fl_error_set(FL_INVALID_ARGUMENT, "the compression level must be from 0 to 9, not %d", level);
    FL_TRY(FL_NEW(writer, 1));
    fl_status status = start(writer, path, parsed, level);
    if (status == FL_OK)
        *out = writer;
    else
        destroy(writer);
    return status;
}

fl_status fl_record_writer_write(fl_record_writer *writer, const void *bytes, size_t size) {
    if (size > FL_RECORD_MAX_SIZE)
        return fl_error_set(FL_RESOURCE_EXHAUSTED, "a record has at most 1 GiB, and this one has %zu bytes", size);
    uint64_t length = size;
    put_with_checksum(writer, &length, sizeof length);
    put_with_checksum(writer, bytes, size);
    return report(writer);
}

fl_status fl_record_writer_flush(fl_record_writer *writer) {
    put_rest(writer, Z_SYNC_FLUSH);
    return report(writer);
}

fl_status fl_record_writer_close(fl_record_writer *writer) {
    if (!writer) return FL_OK;
    put_rest(writer, Z_FINISH);
    if (close(writer->descriptor) != 0 && !writer->error_number) writer->error_number = errno;
    fl_status status = report(writer);
    destroy(writer);
    return status;
}
