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
    size_t leaf_count;
    const fl_spec **leaves; ///< Its dense, ragged and sparse tensors, in order.
    fl_dtype row_splits_dtype;
};

enum { FL_SPARSE_INDICES, FL_SPARSE_VALUES, FL_SPARSE_SHAPE, FL_SPARSE_PARTS }; ///< The components of a sparse tensor.

static inline bool fl_spec_is_leaf(fl_spec_kind kind) {
    return kind == FL_SPEC_TENSOR || kind == FL_SPEC_RAGGED || kind == FL_SPEC_SPARSE;
}

/// Whether it has no ragged or sparse tensor of several components.
static inline bool fl_spec_is_dense(const fl_spec *spec) { return spec->leaf_count == spec->width; }

typedef fl_status fl_leaf_rule(const fl_spec *leaf, const void *context, fl_spec **out);
/// `spec`, with what `rule` makes of each leaf.
fl_status fl_spec_map_leaves(const fl_spec *spec, fl_leaf_rule *rule, const void *context, fl_spec **out);

/// `structure` with these `count` types in place of its own. With no structure, a lone tensor or a flat tuple.
fl_status fl_spec_with_types(const fl_spec *structure, const fl_type *types, size_t count, fl_spec **out);

/// How an error names a component: "the element", or "component [1]['label']".
fl_text fl_component_text(const fl_spec *spec, size_t component);
