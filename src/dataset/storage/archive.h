// An archive: the one file format of caches, snapshots and saved datasets. It holds the elements of a pass, in shards.
//
//     head    an envelope with no contents
//     chunks  as in chunk.h, each of one shard, and deflated by zlib if that was asked for and made it smaller
//     index   an envelope with: the spec; whether elements have members; the note, a tensor; the places; the count of
//             elements; the shards, each a list of chunks: offset, size, size when inflated, elements, and CRC-32C
//     tail    the size of the index, in eight bytes
//
// Lists start with their length. Every byte is under a checksum or leads to one, and a cut file has no index.
#pragma once

#include "dataset/plan.h"
#include "dataset/storage/chunk.h"
#include "formats/file.h"

extern const fl_format fl_archive_format;
enum { FL_ARCHIVE_HEAD_SIZE = 13 };

typedef struct fl_chunk_entry {
    uint64_t offset, size, plain_size, count, checksum;
    uint64_t first; ///< How many elements of its shard come before it. Not stored.
} fl_chunk_entry;

typedef struct fl_shard {
    fl_chunk_entry *chunks;
    size_t chunk_count, capacity;
    uint64_t count;
} fl_shard;

/// An open archive, for any thread. It stays the same if its file is replaced or removed.
typedef struct fl_archive {
    fl_object object;
    const char *path; ///< Interned.
    const char *mend; ///< What to tell the user if it is damaged.
    fl_file file;
    uint32_t checksum; ///< Of the index, and so of everything.
    fl_spec *spec;
    fl_layout layout;
    fl_tensor *note; ///< Whatever its writer wanted to keep with it.
    fl_places places;
    uint64_t count;
    fl_shard *shards;
    size_t shard_count;
} fl_archive;

fl_status fl_archive_open(const char *path, const char *mend, fl_archive **out);
fl_status fl_archive_read(const fl_archive *archive, const fl_chunk_entry *chunk, fl_block **out);

typedef struct fl_archive_writer fl_archive_writer;

/// Checks that elements of `spec` can be stored, and what a stage's `compression` and `shard_func` arguments say.
fl_status fl_archive_check_args(fl_dataset *dataset);
/// For the elements of `dataset`, as those arguments say. Nothing is seen at `path` until the writer publishes.
fl_status fl_archive_writer_open(const fl_dataset *dataset, const char *path, fl_archive_writer **out);
/// After a failure of either, the writer can only be closed. `path` lies in the folder that it was opened for.
fl_status fl_archive_writer_add(fl_archive_writer *writer, fl_block *block);
fl_status fl_archive_writer_publish(fl_archive_writer *writer, const fl_tensor *note, const char *path);
void fl_archive_writer_close(fl_archive_writer *writer);
