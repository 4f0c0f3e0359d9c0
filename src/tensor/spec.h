#pragma once

#include "base/object.h"
#include "feedline/spec.h"
#include "tensor/type.h"

enum { FL_MAX_NESTING = 64 };

struct fl_spec {
    fl_object object;
    fl_spec_kind kind;
    int depth;
    size_t child_count, width;
    fl_spec **children;
    char **keys;
    fl_type *types;
};

/// `structure` with these `count` types in place of its own. With no structure, a lone tensor or a flat tuple.
fl_status fl_spec_with_types(const fl_spec *structure, const fl_type *types, size_t count, fl_spec **out);

/// How an error names a component: "the element", or "component [1]['label']".
fl_text fl_component_text(const fl_spec *spec, size_t component);
