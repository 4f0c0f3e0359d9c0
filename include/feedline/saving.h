// Saving a dataset's elements in a folder, from which the `load` stage reads them. Every later release reads them too.
#ifndef FEEDLINE_SAVING_H
#define FEEDLINE_SAVING_H

#include "feedline/dataset.h"

/// Reads one pass and writes it to the folder `path`, which is made if need be. What was saved there before is replaced
/// at once and whole, or after a failure or an interrupt, not at all. `args` may have:
///
///     compression  string: "GZIP" or "ZLIB" to deflate
///     shard_func   function: an integer for each element. Those with the same one make a shard.
///     note         string: kept with the elements
FL_API fl_status fl_dataset_save(fl_dataset *dataset, const char *path, const fl_arg *args);

/// The spec of what was saved in `path`, and its note, as a string scalar.
FL_API fl_status fl_saved_dataset_inspect(const char *path, fl_spec **spec, fl_tensor **note);

#endif
