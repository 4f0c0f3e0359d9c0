#pragma once

#include "feedline/foreign.h"
#include "tensor/spec.h"
#include "tensor/tensor.h"

struct fl_foreign {
    fl_object object;
    char *name;
    fl_foreign_methods methods;
    void *context;
};

/// Holds what foreign code gave to the spec that was declared for it. Releases `outputs` if they do not fit.
fl_status fl_foreign_check_outputs(const fl_foreign *foreign, const fl_spec *spec, fl_tensor **outputs);
