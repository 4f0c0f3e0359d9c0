// Where a cache's file lies. Its name has a key that stands for the input, so a changed pipeline looks for another
// file.
//
// An input that takes epochs has many possible passes, told apart by their ledgers. The first to be completed gets the
// plain name, and serves whoever has not settled on one. Any other gets a name of its own, so none is overwritten.
#pragma once

#include "dataset/storage/archive.h"

/// The start of the names of the stage's files, for the caller to free. `prefix` is a folder if `is_folder`.
fl_status fl_cache_file_stem(const fl_dataset *dataset, const char *prefix, bool is_folder, char **out);
/// The file of the pass with this ledger, or of any if that is NULL. `*out` is NULL if there is none.
/// Its note is its ledger.
fl_status fl_cache_file_find(const fl_dataset *dataset, const char *stem, const fl_tensor *ledger, fl_archive **out);
fl_status fl_cache_file_begin(const fl_dataset *dataset, const char *stem, fl_archive_writer **out);
/// Does nothing if the same pass is there already.
fl_status fl_cache_file_publish(const fl_dataset *dataset, const char *stem, const fl_tensor *ledger,
                                fl_archive_writer *writer);
