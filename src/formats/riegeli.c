#include "formats/riegeli.h"

#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/size_limits.h"
#include "formats/highway_hash.h"
#include "formats/varint.h"

enum { SIMPLE = 'r', TRANSPOSED = 't', SIGNATURE = 's' };
enum { UNCOMPRESSED = 0, ZSTD = 'z', BROTLI = 'b', SNAPPY = 's' };
enum { BLOCK = FL_RIEGELI_BLOCK_SIZE, BLOCK_HEADER = FL_RIEGELI_BLOCK_HEADER_SIZE, HASH_SIZE = 8 };

typedef struct chunk_header {
    uint64_t hash, data_size, data_hash;
    uint64_t type_and_count; // One byte and seven.
    uint64_t decoded_size;
} chunk_header;
_Static_assert(sizeof(chunk_header) == FL_RIEGELI_CHUNK_HEADER_SIZE, "it is read as it lies in the file");

uint64_t fl_riegeli_hash(const void *bytes, size_t size) {
    static const union {
        char text[33];
        uint64_t lanes[4];
    } key = {"Riegeli/records\nRiegeli/records\n"};
    return fl_highway_hash(key.lanes, bytes, size);
}

fl_status fl_riegeli_refuse(const char *option) {
    return fl_error_set(FL_UNSUPPORTED,
                        "it was written with the option '%s', which feedline cannot read: write it with options such "
                        "as 'group_size:1,zstd' or 'group_size:1,uncompressed'",
                        option);
}

static fl_status malformed(const char *reason) { return fl_error_set(FL_DATA_LOSS, "it is malformed: %s", reason); }

// Framing

// Either kind of header starts with a hash of the rest.
static fl_status check_header(const void *header, size_t size, const char *kind, uint64_t offset) {
    uint64_t hash = fl_riegeli_hash((const char *)header + HASH_SIZE, size - HASH_SIZE);
    if (memcmp(header, &hash, HASH_SIZE) == 0) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "the %s header at byte %" PRIu64 " is damaged: its hash does not match", kind,
                        offset);
}

// Bytes of the file from `offset` on.
typedef struct extent {
    char *at;
    size_t size;
    uint64_t offset;
} extent;

static fl_status advance(extent *from, size_t size) {
    if (size > from->size) return malformed("a chunk is longer than its room");
    *from = (extent){from->at + size, from->size - size, from->offset + size};
    return FL_OK;
}

// Moves the next `size` bytes that are no block headers to `to`, which may be where they start.
static fl_status take(extent *from, char *to, size_t size) {
    while (size > 0) {
        if (from->offset % BLOCK == 0) {
            FL_TRY(advance(from, BLOCK_HEADER));
            FL_TRY(check_header(from->at - BLOCK_HEADER, BLOCK_HEADER, "block", from->offset - BLOCK_HEADER));
        }
        size_t part = FL_MIN(size, BLOCK - from->offset % BLOCK);
        FL_TRY(advance(from, part));
        if (to != from->at - part) memmove(to, from->at - part, part);
        to += part;
        size -= part;
    }
    return FL_OK;
}

static fl_status take_header(extent *from, chunk_header *out) {
    uint64_t offset = from->offset;
    FL_TRY(take(from, (char *)out, sizeof *out));
    return check_header(out, sizeof *out, "chunk", offset);
}

// The most that block headers add to `size` bytes.
static uint64_t with_block_headers(uint64_t size) { return size + (size / (BLOCK - BLOCK_HEADER) + 1) * BLOCK_HEADER; }

// A writer pads a chunk until it has a byte for each record, so `room` bounds both of its sizes.
static fl_status check_sizes(const chunk_header *header, uint64_t room) {
    uint8_t type = (uint8_t)header->type_and_count;
    if (type == TRANSPOSED) return fl_riegeli_refuse("transpose");
    if (type != SIMPLE) return malformed("a chunk of records was expected");
    if (header->data_size > room || header->type_and_count >> 8 > room)
        return malformed("a chunk is longer than its room");
    return fl_limit_check(FL_LIMIT_RECORD_BYTES, header->decoded_size, "a chunk of records");
}

fl_status fl_riegeli_frame(char *bytes, size_t size, uint64_t offset, fl_riegeli_chunk *out) {
    extent from = {bytes, size, offset};
    chunk_header header = {0};
    FL_TRY(take_header(&from, &header));
    FL_TRY(check_sizes(&header, size));
    *out = (fl_riegeli_chunk){from.at, header.data_size, header.type_and_count >> 8, header.decoded_size};
    FL_TRY(take(&from, from.at, out->size));
    if (fl_riegeli_hash(out->data, out->size) == header.data_hash) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "the chunk at byte %" PRIu64 " is damaged: its hash does not match", offset);
}

static fl_status read_header(const fl_file *file, uint64_t offset, uint64_t end, chunk_header *out) {
    char bytes[BLOCK_HEADER + sizeof *out];
    extent from = {bytes, FL_MIN(sizeof bytes, end - offset), offset};
    FL_TRY(fl_file_read(file, offset, bytes, from.size));
    return take_header(&from, out);
}

fl_status fl_riegeli_check_signature(const fl_file *file) {
    chunk_header header = {0};
    fl_status status = read_header(file, 0, file->size, &header);
    if (status != FL_DATA_LOSS && (status != FL_OK || header.type_and_count == SIGNATURE)) return status;
    return fl_error_set(FL_DATA_LOSS, "it is cut, damaged or no ArrayRecord file: it lacks the signature at its start");
}

fl_status fl_riegeli_read(const fl_file *file, uint64_t offset, uint64_t end, fl_tensor **records) {
    chunk_header header = {0};
    FL_TRY(read_header(file, offset, end, &header));
    FL_TRY(check_sizes(&header, end - offset));
    size_t size = with_block_headers(sizeof header + FL_MAX(header.data_size, header.type_and_count >> 8));
    size = FL_MIN(size, end - offset);
    fl_type type = fl_vector_type(FL_UINT8, (int64_t)size);
    fl_tensor *bytes = NULL;
    fl_riegeli_chunk chunk = {0};
    FL_TRY(fl_tensor_new(&type, &bytes));
    fl_status status = fl_file_read(file, offset, bytes->data, size);
    if (status == FL_OK) status = fl_riegeli_frame(bytes->data, size, offset, &chunk);
    if (status == FL_OK) status = fl_riegeli_decode(&chunk, 1, records);
    fl_release(bytes);
    return status;
}

// Decoding. A chunk's data is a codec's letter, the length of the first buffer, and two buffers: of sizes and of bytes.

static size_t left_in(const fl_reader *reader) { return (size_t)(reader->end - reader->at); }

// The size that a buffer expands to, which a compressed one starts with.
static uint64_t read_plain_size(fl_reader *buffer, char codec) {
    return codec == UNCOMPRESSED ? left_in(buffer) : fl_read_varint(buffer);
}

static fl_status expand(ZSTD_DCtx **zstd, char codec, fl_reader buffer, char *to, size_t size) {
    if (read_plain_size(&buffer, codec) != size) return malformed("the sizes in a chunk disagree");
    FL_TRY(buffer.status);
    if (codec == UNCOMPRESSED) {
        memcpy(to, buffer.at, size);
        return FL_OK;
    }
    if (!*zstd && !(*zstd = ZSTD_createDCtx())) return fl_error_no_memory_for("decompressing");
    size_t made = ZSTD_decompressDCtx(*zstd, to, size, buffer.at, left_in(&buffer));
    if (made == size) return FL_OK;
    return fl_error_set(FL_DATA_LOSS, "a chunk cannot be decompressed: %s",
                        ZSTD_isError(made) ? ZSTD_getErrorName(made) : "it is shorter than it claims");
}

static fl_status split(fl_reader sizes, fl_reader values, fl_string *records, size_t count) {
    for (size_t i = 0; i < count; i++) {
        records[i].size = fl_read_varint(&sizes);
        records[i].data = fl_read_raw(&values, records[i].size);
    }
    bool agree = sizes.status == FL_OK && values.status == FL_OK && left_in(&sizes) == 0 && left_in(&values) == 0;
    return agree ? FL_OK : malformed("the sizes in a chunk disagree");
}

static fl_status decode_chunk(ZSTD_DCtx **zstd, const fl_riegeli_chunk *chunk, char *values, fl_string *records) {
    fl_reader data = {chunk->data, chunk->data + chunk->size};
    const char *codec = fl_read_raw(&data, 1);
    size_t sizes_length = fl_read_count(&data);
    fl_reader sizes = {data.at, data.at + sizes_length};
    fl_read_raw(&data, sizes_length);
    FL_TRY(data.status);
    if (*codec == BROTLI || *codec == SNAPPY) return fl_riegeli_refuse(*codec == BROTLI ? "brotli" : "snappy");
    if (*codec != UNCOMPRESSED && *codec != ZSTD)
        return fl_error_set(FL_UNSUPPORTED, "a chunk has the unknown compression %d", (uint8_t)*codec);
    FL_TRY(expand(zstd, *codec, data, values, chunk->decoded_size));
    if (chunk->record_count == 1) { // The usual case, whose one size the header has told already.
        *records = (fl_string){values, chunk->decoded_size};
        return FL_OK;
    }

    uint64_t plain_size = read_plain_size(&(fl_reader){sizes.at, sizes.end}, *codec);
    if (plain_size > chunk->record_count * FL_VARINT_MAX_SIZE) return malformed("the sizes in a chunk disagree");
    char *plain = NULL;
    FL_TRY(FL_NEW(plain, plain_size));
    fl_status status = expand(zstd, *codec, sizes, plain, plain_size);
    if (status == FL_OK)
        status = split((fl_reader){plain, plain + plain_size}, (fl_reader){values, values + chunk->decoded_size},
                       records, chunk->record_count);
    free(plain);
    return status;
}

fl_status fl_riegeli_decode(const fl_riegeli_chunk *chunks, size_t count, fl_tensor **records) {
    fl_type strings = fl_vector_type(FL_STRING, 0), bytes = fl_vector_type(FL_UINT8, 0);
    for (size_t i = 0; i < count; i++) {
        strings.dims[0] += (int64_t)chunks[i].record_count;
        bytes.dims[0] += (int64_t)chunks[i].decoded_size;
    }
    FL_TRY(fl_tensor_new(&strings, records));
    fl_status status = fl_tensor_new(&bytes, &(*records)->owner);
    ZSTD_DCtx *zstd = NULL;
    for (size_t i = 0, byte = 0, record = 0; i < count && status == FL_OK; i++) {
        status = decode_chunk(&zstd, &chunks[i], (char *)(*records)->owner->data + byte,
                              (fl_string *)(*records)->data + record);
        byte += chunks[i].decoded_size;
        record += chunks[i].record_count;
    }
    ZSTD_freeDCtx(zstd);
    if (status != FL_OK) fl_tensors_release(records, 1);
    return status;
}
