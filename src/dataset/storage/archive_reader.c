#include <string.h>
#include <zlib.h>

#include "base/checksum.h"
#include "base/memory.h"
#include "dataset/storage/archive.h"
#include "tensor/stored.h"

const fl_format fl_archive_format = {"a stored dataset", "FLDATSET", 1};

enum { MOST_INFLATION = 1032 }; // What deflate can reach.

static void destroy(void *self) {
    fl_archive *archive = self;
    fl_file_close(&archive->file);
    fl_release(archive->spec);
    fl_release(archive->note);
    for (size_t i = 0; i < archive->shard_count; i++) free(archive->shards[i].chunks);
    free(archive->shards);
    free(archive->places.names);
    free(archive->layout.types);
    free(archive);
}

static fl_status blame(const fl_archive *archive, fl_status status) {
    if (status != FL_DATA_LOSS) return fl_error_wrap(status, "reading '%s'", archive->path);
    return fl_error_note(fl_error_wrap(status, "the file '%s' is damaged", archive->path), "%s", archive->mend);
}

static fl_status read_bytes(const fl_archive *archive, uint64_t offset, uint64_t size, fl_tensor **out) {
    FL_TRY(fl_tensor_new(&(fl_type){FL_UINT8, 1, {(int64_t)size}}, out));
    return fl_file_read(&archive->file, offset, (*out)->data, size);
}

static fl_status read_layout(fl_archive *archive, fl_reader *reader) {
    archive->spec = fl_read_spec(reader);
    bool has_members = fl_read_varint(reader);
    FL_TRY(reader->status);
    fl_layout *layout = &archive->layout;
    layout->width = FL_FIRST_COMPONENT + archive->spec->width;
    FL_TRY(FL_NEW(layout->types, layout->width));
    layout->types[FL_TAGS] = fl_tag_type;
    if (has_members) layout->types[FL_MEMBERS] = fl_members_type;
    for (size_t i = 0; i < archive->spec->width; i++) {
        layout->types[FL_FIRST_COMPONENT + i] = archive->spec->types[i];
        if (archive->spec->types[i].dtype == FL_HANDLE) fl_reader_reject(reader, "its elements hold datasets");
    }
    return reader->status;
}

static fl_status read_places(fl_places *places, fl_reader *reader) {
    places->count = fl_read_count(reader);
    FL_TRY(FL_NEW(places->names, places->count));
    for (size_t i = 0; i < places->count; i++)
        if (!(places->names[i] = fl_intern(fl_read_text(reader)))) return FL_RESOURCE_EXHAUSTED;
    return reader->status;
}

static fl_status read_shard(fl_shard *shard, fl_reader *reader, uint64_t chunks_end) {
    shard->chunk_count = fl_read_count(reader);
    FL_TRY(FL_NEW(shard->chunks, shard->chunk_count));
    for (fl_chunk_entry *chunk = shard->chunks; chunk < shard->chunks + shard->chunk_count; chunk++) {
        chunk->offset = fl_read_varint(reader);
        chunk->size = fl_read_varint(reader);
        chunk->plain_size = fl_read_varint(reader);
        chunk->count = fl_read_varint(reader);
        chunk->checksum = fl_read_varint(reader);
        if (chunk->offset > chunks_end || chunk->size > chunks_end - chunk->offset || chunk->count == 0 ||
            chunk->count > FL_LARGEST_BLOCK || chunk->plain_size / MOST_INFLATION > chunk->size)
            return fl_reader_reject(reader, "a chunk's place or size is not valid");
        chunk->first = shard->count;
        shard->count += chunk->count;
    }
    return reader->status;
}

static fl_status parse_index(fl_archive *archive, const fl_tensor *index, uint64_t chunks_end) {
    fl_reader reader;
    FL_TRY(fl_envelope_open(&fl_archive_format, index->data, index->count, &reader));
    memcpy(&archive->checksum, reader.end, sizeof archive->checksum);
    FL_TRY(read_layout(archive, &reader));
    archive->note = fl_read_tensor(&reader);
    FL_TRY(read_places(&archive->places, &reader));
    uint64_t count = fl_read_varint(&reader);
    size_t shard_count = fl_read_count(&reader);
    FL_TRY(FL_NEW(archive->shards, shard_count));
    archive->shard_count = shard_count;
    for (size_t i = 0; i < shard_count; i++) {
        FL_TRY(read_shard(&archive->shards[i], &reader, chunks_end));
        archive->count += archive->shards[i].count;
    }
    return archive->count == count ? reader.status : fl_reader_reject(&reader, "its counts do not add up");
}

static fl_status read_index(fl_archive *archive) {
    char head[FL_ARCHIVE_HEAD_SIZE];
    uint64_t size = 0;
    if (archive->file.size < sizeof head + sizeof size) return fl_error_set(FL_DATA_LOSS, "it is cut short");
    uint64_t end = archive->file.size - sizeof size;
    FL_TRY(fl_file_read(&archive->file, 0, head, sizeof head));
    FL_TRY(fl_envelope_open(&fl_archive_format, head, sizeof head, &(fl_reader){0}));
    FL_TRY(fl_file_read(&archive->file, end, &size, sizeof size));
    // The magic is looked at first, so that a wrong size takes no memory.
    bool fits = size >= sizeof head && size <= end - sizeof head;
    if (fits) FL_TRY(fl_file_read(&archive->file, end - size, head, sizeof head));
    if (!fits || memcmp(head, fl_archive_format.magic, strlen(fl_archive_format.magic)) != 0)
        return fl_error_set(FL_DATA_LOSS, "it does not end with its index, so it may be cut short");
    fl_tensor *index = NULL;
    fl_status status = read_bytes(archive, end - size, size, &index);
    if (status == FL_OK) status = parse_index(archive, index, end - size);
    fl_release(index);
    return status;
}

fl_status fl_archive_open(const char *path, const char *mend, fl_archive **out) {
    fl_archive *archive = *out = NULL;
    FL_TRY(FL_NEW(archive, 1));
    fl_object_init(&archive->object, destroy);
    archive->mend = mend;
    fl_status status = fl_file_open(path, &archive->file);
    if (status == FL_OK && !(archive->path = fl_intern(path))) status = FL_RESOURCE_EXHAUSTED;
    if (status == FL_OK) status = blame(archive, read_index(archive));
    if (status == FL_OK)
        *out = archive;
    else
        fl_release(archive);
    return status;
}

static fl_status inflate_chunk(fl_tensor **bytes, uint64_t plain_size) {
    fl_tensor *plain = NULL;
    FL_TRY(fl_tensor_new(&(fl_type){FL_UINT8, 1, {(int64_t)plain_size}}, &plain));
    uLongf size = plain_size;
    int result = uncompress(plain->data, &size, (*bytes)->data, (*bytes)->count);
    fl_release(*bytes);
    *bytes = plain;
    if (result == Z_MEM_ERROR) return fl_error_no_memory(plain_size);
    return result == Z_OK && size == plain_size ? FL_OK : fl_error_set(FL_DATA_LOSS, "a chunk cannot be inflated");
}

fl_status fl_archive_read(const fl_archive *archive, const fl_chunk_entry *chunk, fl_block **out) {
    fl_tensor *bytes = NULL;
    *out = NULL;
    fl_status status = read_bytes(archive, chunk->offset, chunk->size, &bytes);
    if (status == FL_OK && fl_crc32c(0, bytes->data, bytes->count) != chunk->checksum)
        status =
            fl_error_set(FL_DATA_LOSS, "the checksum of the %" PRIu64 " elements at byte %" PRIu64 " does not match",
                         chunk->count, chunk->offset);
    if (status == FL_OK && chunk->plain_size != chunk->size) status = inflate_chunk(&bytes, chunk->plain_size);
    if (status == FL_OK) status = fl_read_chunk(bytes, &archive->layout, chunk->count, &archive->places, out);
    fl_release(bytes);
    return blame(archive, status);
}
