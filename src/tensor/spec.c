#include "tensor/spec.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static void destroy(void *self) {
    fl_spec *spec = self;
    for (size_t i = 0; i < spec->child_count; i++) {
        fl_release(spec->children[i]);
        if (spec->keys) free(spec->keys[i]);
    }
    free(spec->children);
    free(spec->keys);
    free(spec->types);
    free(spec);
}

static fl_status adopt(fl_spec *spec, const char *const *keys, fl_spec *const *children, size_t count) {
    FL_TRY(FL_NEW(spec->children, count));
    if (spec->kind == FL_SPEC_DICT) FL_TRY(FL_NEW(spec->keys, count));
    spec->child_count = count;
    for (size_t i = 0, at = 0; i < count; at += children[i++]->width) {
        spec->children[i] = fl_retain(children[i]);
        spec->depth = FL_MAX(spec->depth, children[i]->depth + 1);
        memcpy(spec->types + at, children[i]->types, children[i]->width * sizeof(fl_type));
        if (spec->keys && !(spec->keys[i] = fl_duplicate_text(keys[i]))) return FL_RESOURCE_EXHAUSTED;
    }
    if (spec->depth > FL_MAX_NESTING)
        return fl_error_set(FL_INVALID_ARGUMENT, "the structure is nested more than %d deep", FL_MAX_NESTING);
    return FL_OK;
}

static fl_status create(fl_spec_kind kind, const char *const *keys, fl_spec *const *children, size_t count,
                        fl_spec **out) {
    fl_spec *spec = *out = NULL;
    FL_TRY(FL_NEW(spec, 1));
    fl_object_init(&spec->object, destroy);
    spec->kind = kind;
    spec->width = kind == FL_SPEC_TENSOR;
    for (size_t i = 0; i < count; i++) spec->width += children[i]->width;
    fl_status status = FL_NEW(spec->types, spec->width);
    if (status == FL_OK) status = adopt(spec, keys, children, count);
    if (status == FL_OK)
        *out = spec;
    else
        fl_release(spec);
    return status;
}

fl_status fl_spec_tensor(const fl_type *type, fl_spec **out) {
    *out = NULL;
    FL_TRY(fl_type_check(type));
    FL_TRY(create(FL_SPEC_TENSOR, NULL, NULL, 0, out));
    (*out)->types[0] = *type;
    return FL_OK;
}

fl_status fl_spec_none(fl_spec **out) { return create(FL_SPEC_NONE, NULL, NULL, 0, out); }

fl_status fl_spec_tuple(fl_spec *const *children, size_t count, fl_spec **out) {
    return create(FL_SPEC_TUPLE, NULL, children, count, out);
}

fl_status fl_spec_dict(const char *const *keys, fl_spec *const *children, size_t count, fl_spec **out) {
    return create(FL_SPEC_DICT, keys, children, count, out);
}

fl_status fl_spec_with_types(const fl_spec *structure, const fl_type *types, size_t count, fl_spec **out) {
    *out = NULL;
    if (structure && structure->width != count)
        return fl_error_set(FL_INVALID_ARGUMENT, "the structure has %zu components, for %zu tensors", structure->width,
                            count);
    if (structure ? structure->kind == FL_SPEC_TENSOR : count == 1) return fl_spec_tensor(types, out);

    size_t child_count = structure ? structure->child_count : count;
    fl_spec **children = NULL;
    fl_status status = FL_NEW(children, child_count);
    for (size_t i = 0; i < child_count && status == FL_OK; i++) {
        const fl_spec *child = structure ? structure->children[i] : NULL;
        size_t width = child ? child->width : 1;
        status = fl_spec_with_types(child, types, width, &children[i]);
        types += width;
    }
    const char *const *keys = structure ? (const char *const *)structure->keys : NULL;
    if (status == FL_OK) status = create(structure ? structure->kind : FL_SPEC_TUPLE, keys, children, child_count, out);
    for (size_t i = 0; children && i < child_count; i++) fl_release(children[i]);
    free(children);
    return status;
}

fl_text fl_component_text(const fl_spec *spec, size_t component) {
    if (spec->kind == FL_SPEC_TENSOR) return (fl_text){"the element"};
    fl_text out = {"component "};
    while (spec->kind != FL_SPEC_TENSOR) {
        size_t child = 0, used = strlen(out.text);
        while (component >= spec->children[child]->width) component -= spec->children[child++]->width;
        if (spec->keys)
            (void)snprintf(out.text + used, sizeof out.text - used, "['%s']", spec->keys[child]);
        else
            (void)snprintf(out.text + used, sizeof out.text - used, "[%zu]", child);
        spec = spec->children[child];
    }
    return out;
}

fl_spec_kind fl_spec_get_kind(const fl_spec *spec) { return spec->kind; }
size_t fl_spec_child_count(const fl_spec *spec) { return spec->child_count; }
fl_spec *fl_spec_child(const fl_spec *spec, size_t index) { return spec->children[index]; }
const char *fl_spec_key(const fl_spec *spec, size_t index) { return spec->keys ? spec->keys[index] : NULL; }
size_t fl_spec_width(const fl_spec *spec) { return spec->width; }
const fl_type *fl_spec_types(const fl_spec *spec) { return spec->types; }
fl_spec *fl_spec_retain(fl_spec *spec) { return fl_retain(spec); }
void fl_spec_release(fl_spec *spec) { fl_release(spec); }
