// Types, tensors and specs inside our stored formats. A reader's own status tells whether reading worked.
#pragma once

#include "base/bytes.h"
#include "tensor/spec.h"
#include "tensor/tensor.h"

void fl_write_type(fl_writer *writer, const fl_type *type);
void fl_write_tensor(fl_writer *writer, const fl_tensor *tensor);
void fl_write_spec(fl_writer *writer, const fl_spec *spec);
/// The type and a hash of the items, where only a fingerprint is wanted.
void fl_write_tensor_digest(fl_writer *writer, const fl_tensor *tensor);

fl_type fl_read_type(fl_reader *reader);
fl_tensor *fl_read_tensor(fl_reader *reader);
fl_spec *fl_read_spec(fl_reader *reader);

/// Closes the envelope, frees the writer and gives its bytes as a string scalar.
fl_status fl_envelope_to_tensor(fl_writer *writer, fl_tensor **out);
