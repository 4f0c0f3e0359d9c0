// Undoing each kind of compression behind one interface. Joined streams read as one.
#pragma once

#include "formats/compression.h"

typedef struct fl_inflater fl_inflater;

/// What is left to read, and the room that is left to fill.
typedef struct fl_flow {
    const char *in;
    size_t in_size;
    char *out;
    size_t out_size;
} fl_flow;

fl_status fl_inflater_create(fl_compression compression, fl_inflater **out);
void fl_inflater_free(fl_inflater *inflater); ///< Accepts NULL.

/// Moves `flow` on until its input is used up or its output is full. Damage is FL_DATA_LOSS, with only its kind for a
/// message. Every call after a failure gives that again.
fl_status fl_inflater_run(fl_inflater *inflater, fl_flow *flow);

/// Whether the input so far is one or more whole streams, all of whose bytes have been given.
bool fl_inflater_may_end(const fl_inflater *inflater);
