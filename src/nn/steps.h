// Turning a network, a loss, metrics and an optimizer into the steps of a model.
#pragma once

#include "feedline/sequential.h"

typedef struct fl_network {
    fl_function *forward; ///< From one input to one output.
    fl_variable **weights;
    size_t weight_count;
    uint64_t seed;
} fl_network;

/// As fl_sequential_compile().
fl_status fl_network_compile(const fl_network *network, const fl_spec *batch, const fl_compile_options *options,
                             fl_model **out);
