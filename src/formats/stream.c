#include "formats/stream.h"

#include <inttypes.h>
#include <limits.h>
#include <zlib.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/recycler.h"

enum { PIECE_SIZE = 64 << 10 };

struct fl_stream {
    fl_file file;
    uint64_t file_offset; // Of the next read.
    fl_compression compression;
    z_stream zlib;
    Bytef *compressed;  // PIECE_SIZE bytes.
    bool inside_member; // Of the joined streams, so that the file must not end here.
};

static fl_status read_plain(fl_stream *stream, void *to, size_t size, size_t *got) {
    size = (size_t)FL_MIN(size, stream->file.size - stream->file_offset);
    FL_TRY(fl_file_read(&stream->file, stream->file_offset, to, size));
    stream->file_offset += size;
    *got = size;
    return stream->file_offset == stream->file.size ? FL_END : FL_OK;
}

static fl_status load_compressed(fl_stream *stream) {
    size_t got = 0;
    fl_status status = read_plain(stream, stream->compressed, PIECE_SIZE, &got);
    stream->zlib.next_in = stream->compressed;
    stream->zlib.avail_in = (uInt)got;
    return status == FL_END ? FL_OK : status;
}

static fl_status inflate_some(fl_stream *stream) {
    z_stream *zlib = &stream->zlib;
    if (zlib->avail_in == 0) FL_TRY(load_compressed(stream));
    if (!stream->inside_member) {
        if (zlib->avail_in == 0) return FL_END;
        inflateReset(zlib);
    }
    int result = inflate(zlib, Z_NO_FLUSH);
    stream->inside_member = result != Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END) return FL_OK;
    if (result == Z_MEM_ERROR) return fl_error_no_memory(1 << MAX_WBITS);

    const char *name = fl_compression_name(stream->compression);
    uint64_t place = stream->file_offset - zlib->avail_in;
    if (result == Z_BUF_ERROR)
        return fl_error_set(FL_DATA_LOSS, "truncated %s data: the file ends too soon, at byte %" PRIu64, name, place);
    return fl_error_set(FL_DATA_LOSS, "corrupted %s data before byte %" PRIu64 " (%s)", name, place,
                        zlib->msg ? zlib->msg : "it asks for a dictionary");
}

fl_status fl_stream_read(fl_stream *stream, void *to, size_t size, size_t *got) {
    *got = 0;
    if (stream->compression == FL_COMPRESSION_NONE) return read_plain(stream, to, size, got);
    fl_status status = FL_OK;
    stream->zlib.next_out = to;
    while (status == FL_OK && *got < size) {
        stream->zlib.avail_out = (uInt)FL_MIN(size - *got, UINT_MAX);
        status = inflate_some(stream);
        *got = (size_t)(stream->zlib.next_out - (Bytef *)to);
    }
    return status;
}

static fl_status reject_offset(uint64_t offset) {
    return fl_error_set(FL_DATA_LOSS, "the data ends before byte %" PRIu64 ", where reading was to start", offset);
}

static fl_status start_plain(fl_stream *stream, uint64_t offset) {
    stream->file_offset = offset;
    return offset <= stream->file.size ? FL_OK : reject_offset(offset);
}

static fl_status start_compressed(fl_stream *stream, uint64_t offset) {
    if (!(stream->compressed = fl_recycler_take(PIECE_SIZE))) return FL_RESOURCE_EXHAUSTED;
    if (inflateInit2(&stream->zlib, fl_compression_window_bits(stream->compression)) != Z_OK)
        return fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory: could not start zlib");
    char passed[16 << 10];
    for (uint64_t left = offset; left > 0;) {
        size_t wanted = (size_t)FL_MIN(left, sizeof passed), got = 0;
        FL_TRY(fl_interrupt_poll());
        fl_status status = fl_stream_read(stream, passed, wanted, &got);
        // Damage just after the last byte is for the next read to meet again.
        if (got < wanted) return status == FL_END ? reject_offset(offset) : status;
        left -= got;
    }
    return FL_OK;
}

fl_status fl_stream_open(const char *path, fl_compression compression, uint64_t offset, fl_stream **out) {
    fl_stream *stream = *out = NULL;
    FL_TRY(FL_NEW(stream, 1));
    stream->compression = compression;
    fl_status status = fl_file_open(path, &stream->file);
    if (status == FL_OK) {
        status = compression == FL_COMPRESSION_NONE ? start_plain(stream, offset) : start_compressed(stream, offset);
        fl_error_wrap(status, "opening '%s'", path);
    }
    if (status == FL_OK)
        *out = stream;
    else
        fl_stream_close(stream);
    return status;
}

uint64_t fl_stream_most_left(const fl_stream *stream) {
    return stream->compression == FL_COMPRESSION_NONE ? stream->file.size - stream->file_offset : UINT64_MAX;
}

const fl_file *fl_stream_file(const fl_stream *stream) { return &stream->file; }

void fl_stream_close(fl_stream *stream) {
    if (!stream) return;
    if (stream->compressed) {
        inflateEnd(&stream->zlib);
        fl_recycler_give(stream->compressed, PIECE_SIZE);
    }
    fl_file_close(&stream->file);
    free(stream);
}
