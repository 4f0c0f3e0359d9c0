#include "formats/tfrecord.h"

#include <string.h>

#include "base/checksum.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "formats/window.h"

enum { MOST_RECORDS_AT_ONCE = 4096 };

struct fl_record_reader {
    fl_window window;
    fl_compression compression;
    uint64_t offset;
    uint64_t plain_size; // UINT64_MAX if the file is compressed.
};

uint32_t fl_record_checksum(const void *bytes, size_t size) {
    uint32_t crc = fl_crc32c(0, bytes, size);
    return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

static bool matches_checksum(const char *bytes, size_t size) {
    uint32_t stored = 0;
    memcpy(&stored, bytes + size, sizeof stored);
    return stored == fl_record_checksum(bytes, size);
}

static uint64_t stated_length(const char *header) {
    uint64_t length = 0;
    memcpy(&length, header, sizeof length);
    return length;
}

static bool is_header(const char *header) { return matches_checksum(header, sizeof(uint64_t)); }

fl_status fl_record_check(fl_string record) {
    if (matches_checksum(record.data, record.size)) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "corrupted record: its %zu bytes do not match their checksum", record.size);
}

static fl_status reject_cut_header(uint64_t offset) {
    return fl_error_set(FL_DATA_LOSS, "truncated record at byte %" PRIu64 ": the file ends inside its header", offset);
}

static fl_status reject_cut_data(uint64_t offset, uint64_t length) {
    return fl_error_set(FL_DATA_LOSS,
                        "truncated record at byte %" PRIu64 ": the file ends inside its %" PRIu64 " bytes", offset,
                        length);
}

static fl_status check_header(const char *header, uint64_t offset, uint64_t plain_size) {
    if (!is_header(header))
        return fl_error_set(FL_DATA_LOSS,
                            "corrupted record at byte %" PRIu64 ": its length does not match its checksum", offset);
    uint64_t length = stated_length(header), left = plain_size - offset;
    if (left < FL_RECORD_OVERHEAD || length > left - FL_RECORD_OVERHEAD) return reject_cut_data(offset, length);
    if (length > FL_RECORD_MAX_SIZE)
        return fl_error_set(FL_RESOURCE_EXHAUSTED,
                            "the record at byte %" PRIu64 " claims %" PRIu64 " bytes, and the limit is 1 GiB", offset,
                            length);
    return FL_OK;
}

// A file that fails at its first record has most likely been given the wrong compression.
static fl_status suggest_compression(const fl_record_reader *reader, fl_status status) {
    const fl_file *file = fl_stream_file(reader->window.stream);
    char start[FL_RECORD_HEADER] = {0};
    size_t size = (size_t)FL_MIN(file->size, sizeof start);
    FL_TRY(fl_file_read(file, 0, start, size));
    fl_compression guess = is_header(start) ? FL_COMPRESSION_NONE : fl_compression_guess(start, size);
    if (guess == FL_COMPRESSION_NONE && !is_header(start))
        return fl_error_set(status, "%s. Is this a TFRecord file?", fl_last_error());
    if (guess == reader->compression) return status;
    return fl_error_set(status, "%s. The file %s compressed: pass compression_type='%s'", fl_last_error(),
                        guess == FL_COMPRESSION_NONE ? "is not" : "seems to be", fl_compression_name(guess));
}

static fl_status load_next_record(fl_record_reader *reader) {
    fl_window *window = &reader->window;
    fl_status status = fl_window_fill(window, FL_RECORD_HEADER);
    if (status == FL_END && fl_window_size(window) > 0) return reject_cut_header(reader->offset);
    FL_TRY(status);
    FL_TRY(check_header(window->at, reader->offset, reader->plain_size));
    uint64_t length = stated_length(window->at);
    status = fl_window_fill(window, (size_t)length + FL_RECORD_OVERHEAD);
    return status == FL_END ? reject_cut_data(reader->offset, length) : status;
}

// Frames up to `most` records that are whole and have a sound header. What stops it is for the next call to word.
static size_t frame_records(fl_record_reader *reader, size_t most, fl_string *records) {
    char *at = reader->window.at, *end = reader->window.end;
    size_t count = 0;
    while (count < most && end - at >= FL_RECORD_OVERHEAD) {
        uint64_t length = stated_length(at);
        if (length > (size_t)(end - at) - FL_RECORD_OVERHEAD || !is_header(at)) break;
        records[count++] = (fl_string){at + FL_RECORD_HEADER, (size_t)length};
        at += length + FL_RECORD_OVERHEAD;
    }
    reader->offset += (uint64_t)(at - reader->window.at);
    reader->window.at = at;
    return count;
}

fl_status fl_record_reader_next(fl_record_reader *reader, size_t most, fl_tensor **records) {
    *records = NULL;
    fl_status status = load_next_record(reader);
    if (status == FL_DATA_LOSS && reader->offset == 0) return suggest_compression(reader, status);
    FL_TRY(status);

    most = FL_MIN(FL_MIN(most, MOST_RECORDS_AT_ONCE), fl_window_size(&reader->window) / FL_RECORD_OVERHEAD);
    fl_type type = fl_vector_type(FL_STRING, (int64_t)most);
    FL_TRY(fl_tensor_new(&type, records));
    fl_tensor *vector = *records;
    vector->owner = fl_retain(reader->window.buffer);
    vector->count = frame_records(reader, most, vector->data);
    vector->type.dims[0] = (int64_t)vector->count;
    return FL_OK;
}

fl_status fl_record_reader_open(const char *path, fl_compression compression, uint64_t offset, fl_record_reader **out) {
    fl_stream *stream = NULL;
    *out = NULL;
    FL_TRY(fl_stream_open(path, compression, offset, &stream));
    if (FL_NEW(*out, 1) != FL_OK) {
        fl_stream_close(stream);
        return FL_RESOURCE_EXHAUSTED;
    }
    uint64_t plain_size = compression == FL_COMPRESSION_NONE ? fl_stream_file(stream)->size : UINT64_MAX;
    **out = (fl_record_reader){{.stream = stream}, compression, offset, plain_size};
    return FL_OK;
}

uint64_t fl_record_reader_offset(const fl_record_reader *reader) { return reader->offset; }

uint64_t fl_record_reader_file_size(const fl_record_reader *reader) {
    return fl_stream_file(reader->window.stream)->size;
}

void fl_record_reader_close(fl_record_reader *reader) {
    if (!reader) return;
    fl_window_close(&reader->window);
    free(reader);
}

static fl_status read_record(const fl_file *file, uint64_t offset, fl_tensor **out) {
    char header[FL_RECORD_HEADER];
    if (offset > file->size || file->size - offset < sizeof header) return reject_cut_header(offset);
    FL_TRY(fl_file_read(file, offset, header, sizeof header));
    FL_TRY(check_header(header, offset, file->size));

    size_t length = (size_t)stated_length(header), with_checksum = length + FL_RECORD_OVERHEAD - sizeof header;
    fl_type scalar = fl_scalar_type(FL_STRING), bytes = fl_vector_type(FL_UINT8, (int64_t)with_checksum);
    FL_TRY(fl_tensor_new(&scalar, out));
    FL_TRY(fl_tensor_new(&bytes, &(*out)->owner));
    FL_TRY(fl_file_read(file, offset + sizeof header, (*out)->owner->data, with_checksum));
    fl_string *record = (*out)->data;
    *record = (fl_string){(*out)->owner->data, length};
    return fl_error_wrap(fl_record_check(*record), "at byte %" PRIu64, offset);
}

fl_status fl_record_read_at(const char *path, const uint64_t *offsets, size_t count, fl_tensor **records) {
    for (size_t i = 0; i < count; i++) records[i] = NULL;
    fl_file file;
    fl_status status = fl_file_open(path, &file);
    for (size_t i = 0; i < count && status == FL_OK; i++) {
        status = fl_interrupt_poll();
        if (status == FL_OK) status = read_record(&file, offsets[i], &records[i]);
    }
    fl_file_close(&file);
    if (status != FL_OK) fl_tensors_release(records, count);
    return status;
}
