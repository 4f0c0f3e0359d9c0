#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "base/checksum.h"
#include "base/memory.h"
#include "dataset/apply.h"
#include "dataset/storage/archive.h"
#include "formats/staged_file.h"
#include "tensor/stored.h"

enum {
    CHUNK_BYTES = 256 << 10,       // Worth a read and a task, and still in the cache when it is decoded.
    MOST_PENDING_BYTES = 64 << 20, // Of all shards together.
};

typedef struct open_shard {
    uint64_t number;
    fl_shard written;
    fl_block *pending;
    size_t pending_bytes;
} open_shard;

struct fl_archive_writer {
    const fl_dataset *dataset;
    const fl_function *shard_func;
    bool deflates;
    fl_staged_file *file;
    uint64_t offset, count;
    open_shard *shards; // By number.
    size_t shard_count, shard_capacity, pending_bytes;
    fl_places places;
    fl_writer plain, deflated; // Kept for their buffers.
};

// What stands for Snappy, which hardly shrinks tensors, is stored as it is.
static fl_status parse_compression(const fl_dataset *dataset, bool *deflates) {
    const char *name = fl_args_find(dataset->args, "compression")->string;
    static const char *const plain[] = {"", "NONE", "AUTO", "SNAPPY"};
    *deflates = name && (strcasecmp(name, "GZIP") == 0 || strcasecmp(name, "ZLIB") == 0);
    for (size_t i = 0; i < FL_LENGTH(plain); i++)
        if (*deflates || !name || strcasecmp(name, plain[i]) == 0) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "unknown compression '%s': use 'GZIP', 'ZLIB' or 'NONE'", name);
}

fl_status fl_archive_check_args(fl_dataset *dataset) {
    for (size_t i = 0; i < dataset->spec->width; i++)
        if (dataset->spec->types[i].dtype == FL_HANDLE)
            return fl_error_set(FL_UNSUPPORTED, "%s is a dataset, which a file cannot hold; flat_map it first",
                                fl_component_text(dataset->spec, i).text);
    FL_TRY(parse_compression(dataset, &(bool){false}));
    const fl_function *shard_func = fl_args_find(dataset->args, "shard_func")->function;
    if (!shard_func) return FL_OK;
    FL_TRY(fl_require_scalar_result(shard_func, false, "shard"));
    return fl_dataset_adopt_function(dataset, shard_func);
}

static fl_status append(fl_archive_writer *writer, const fl_writer *bytes) {
    FL_TRY(bytes->status);
    writer->offset += bytes->size;
    return fl_staged_file_write(writer->file, bytes->data, bytes->size);
}

fl_status fl_archive_writer_open(const fl_dataset *dataset, const char *path, fl_archive_writer **out) {
    fl_archive_writer *writer = *out = NULL;
    FL_TRY(FL_NEW(writer, 1));
    writer->dataset = dataset;
    writer->shard_func = fl_args_find(dataset->args, "shard_func")->function;
    fl_envelope_begin(&writer->plain, &fl_archive_format);
    fl_status status = fl_envelope_end(&writer->plain);
    if (status == FL_OK) status = parse_compression(dataset, &writer->deflates);
    if (status == FL_OK) status = fl_staged_file_open(path, &writer->file);
    if (status == FL_OK) status = append(writer, &writer->plain);
    if (status == FL_OK)
        *out = writer;
    else
        fl_archive_writer_close(writer);
    return status;
}

// Whether that made it smaller.
static bool deflate_chunk(const fl_writer *plain, fl_writer *deflated) {
    uLongf size = plain->size - 1;
    if (FL_RESERVE(deflated->data, deflated->capacity, plain->size) != FL_OK) return false;
    int result = compress2((Bytef *)deflated->data, &size, (const Bytef *)plain->data, plain->size, Z_BEST_SPEED);
    deflated->size = size;
    return result == Z_OK;
}

static fl_status flush(fl_archive_writer *writer, open_shard *shard) {
    if (!shard->pending) return FL_OK;
    fl_shard *written = &shard->written;
    FL_TRY(FL_RESERVE(written->chunks, written->capacity, written->chunk_count + 1));
    fl_writer *bytes = &writer->plain;
    bytes->size = 0;
    fl_block_seal(shard->pending);
    fl_write_chunk(bytes, &writer->dataset->layout, shard->pending, &writer->places);
    FL_TRY(bytes->status);
    if (writer->deflates && deflate_chunk(bytes, &writer->deflated)) bytes = &writer->deflated;
    written->chunks[written->chunk_count++] = (fl_chunk_entry){
        writer->offset, bytes->size, writer->plain.size, shard->pending->count, fl_crc32c(0, bytes->data, bytes->size)};
    fl_block_free(shard->pending);
    shard->pending = NULL;
    writer->pending_bytes -= shard->pending_bytes;
    shard->pending_bytes = 0;
    return append(writer, bytes);
}

static fl_status flush_all(fl_archive_writer *writer) {
    for (size_t i = 0; i < writer->shard_count; i++) FL_TRY(flush(writer, &writer->shards[i]));
    return FL_OK;
}

static fl_status find_shard(fl_archive_writer *writer, uint64_t number, open_shard **out) {
    size_t low = 0;
    for (size_t high = writer->shard_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (writer->shards[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == writer->shard_count || writer->shards[low].number != number) {
        FL_TRY(FL_RESERVE(writer->shards, writer->shard_capacity, writer->shard_count + 1));
        memmove(writer->shards + low + 1, writer->shards + low, (writer->shard_count++ - low) * sizeof(open_shard));
        writer->shards[low] = (open_shard){number};
    }
    *out = &writer->shards[low];
    return FL_OK;
}

static fl_status add_rows(fl_archive_writer *writer, uint64_t number, fl_block *block, size_t row, size_t end,
                          size_t bytes_each) {
    open_shard *shard = NULL;
    FL_TRY(find_shard(writer, number, &shard));
    while (row < end) {
        size_t room = FL_MIN(FL_LARGEST_BLOCK - (shard->pending ? shard->pending->count : 0),
                             fl_ceil_div(CHUNK_BYTES - shard->pending_bytes, bytes_each));
        size_t count = FL_MIN(room, end - row);
        // With many shards, rows may wait for long.
        FL_TRY(fl_block_append(&shard->pending, &writer->dataset->layout, block, fl_rows_from(row), count,
                               writer->shard_func ? FL_UNPIN : FL_COPY));
        row += count;
        shard->pending_bytes += count * bytes_each;
        writer->pending_bytes += count * bytes_each;
        if (count == room) FL_TRY(flush(writer, shard));
    }
    return writer->pending_bytes < MOST_PENDING_BYTES ? FL_OK : flush_all(writer);
}

// Adds some elements from `*row` on, and moves that past them.
static fl_status add_to_shards(fl_archive_writer *writer, fl_block *block, size_t *row, size_t bytes_each) {
    fl_block *rest = NULL, *numbers = NULL;
    FL_TRY(fl_block_slice(block, *row, block->count - *row, FL_COPY, &rest));
    // Draws follow from the keys alone, so that a pass that is written again has the same shards.
    fl_status status = fl_block_apply(writer->shard_func, &(fl_epoch){0}, rest, 0, &numbers);
    if (status == FL_DEFERRED) status = FL_OK;
    for (size_t i = 0; status == FL_OK && i < numbers->count; i++, ++*row)
        status = add_rows(writer, (uint64_t)fl_block_scalar(numbers, 0, i), block, *row, *row + 1, bytes_each);
    fl_block_free(numbers);
    fl_block_free(rest);
    return status;
}

fl_status fl_archive_writer_add(fl_archive_writer *writer, fl_block *block) {
    size_t bytes_each = fl_block_bytes(block) / block->count;
    writer->count += block->count;
    if (!writer->shard_func) return add_rows(writer, 0, block, 0, block->count, bytes_each);
    for (size_t row = 0; row < block->count;) FL_TRY(add_to_shards(writer, block, &row, bytes_each));
    return FL_OK;
}

static void write_shard(fl_writer *index, const fl_shard *shard) {
    fl_write_varint(index, shard->chunk_count);
    for (const fl_chunk_entry *chunk = shard->chunks; chunk < shard->chunks + shard->chunk_count; chunk++) {
        fl_write_varint(index, chunk->offset);
        fl_write_varint(index, chunk->size);
        fl_write_varint(index, chunk->plain_size);
        fl_write_varint(index, chunk->count);
        fl_write_varint(index, chunk->checksum);
    }
}

fl_status fl_archive_writer_publish(fl_archive_writer *writer, const fl_tensor *note, const char *path) {
    FL_TRY(flush_all(writer));
    fl_writer *index = &writer->plain;
    index->size = 0;
    fl_envelope_begin(index, &fl_archive_format);
    fl_write_spec(index, writer->dataset->spec);
    fl_write_varint(index, writer->dataset->layout.types[FL_MEMBERS].dtype != 0);
    fl_write_tensor(index, note);
    fl_write_varint(index, writer->places.count);
    for (size_t i = 0; i < writer->places.count; i++) fl_write_text(index, writer->places.names[i]);
    fl_write_varint(index, writer->count);
    fl_write_varint(index, writer->shard_count);
    for (size_t i = 0; i < writer->shard_count; i++) write_shard(index, &writer->shards[i].written);
    FL_TRY(fl_envelope_end(index));
    uint64_t size = index->size;
    fl_write_raw(index, &size, sizeof size);
    FL_TRY(append(writer, index));
    return fl_staged_file_publish(writer->file, path);
}

void fl_archive_writer_close(fl_archive_writer *writer) {
    if (!writer) return;
    fl_staged_file_close(writer->file);
    for (size_t i = 0; i < writer->shard_count; i++) {
        fl_block_free(writer->shards[i].pending);
        free(writer->shards[i].written.chunks);
    }
    free(writer->shards);
    free(writer->places.names);
    free(writer->plain.data);
    free(writer->deflated.data);
    free(writer);
}
