// parse_example: serialized Examples, in a tensor of any rank, into a tensor for each feature.
//
// `features` is a dict of each key's dtype and shape. A first dimension of FL_UNKNOWN_SIZE means any length, padded to
// the longest among the Examples. `defaults[i]` belongs to feature number `defaulted[i]`: it stands in for a missing
// feature of fixed length, and is the scalar that pads one of any length. The features whose numbers are in `sparse`
// give three results in place of one: indices, values and dense shape.
#include "base/memory.h"
#include "base/recycler.h"
#include "ops/blame.h"
#include "ops/example_features.h"
#include "tensor/copy.h"
#include "tensor/spec.h"

enum { FEATURES, DEFAULTS, DEFAULTED, SPARSE };
static const fl_param params[] = {
    [FEATURES] = {"features", FL_ARG_SPEC, FL_REQUIRED},
    [DEFAULTS] = {"defaults", FL_ARG_TENSORS},
    [DEFAULTED] = {"defaulted", FL_ARG_INTS},
    [SPARSE] = {"sparse", FL_ARG_INTS},
    {0},
};

typedef enum layout { FIXED, PADDED, COORDINATES } layout;

typedef struct feature {
    fl_list_kind kind;
    layout layout;
    size_t step;   // Items in the shape, leaving out a dimension of any length.
    size_t output; // The first of its results.
    size_t item_size;
    const fl_tensor *fallback; // Its default, or NULL.
    const char *key;
    const fl_type *type;
} feature;

typedef struct schema {
    fl_key_set *keys;
    size_t count, varying_count;
    int most_axes;
    feature features[];
} schema;

// Compiling the arguments

static fl_status describe(feature *f, const fl_spec *spec) {
    FL_TRY(fl_feature_kind(spec, &f->kind));
    fl_type step = *(f->type = spec->types);
    f->item_size = fl_dtype_size(step.dtype);
    f->layout = fl_has_any_length(&step) ? PADDED : FIXED;
    if (f->layout == PADDED) fl_type_remove_axis(&step, 0);
    int64_t items = fl_type_count(&step);
    if (items < (f->layout == PADDED))
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "in the shape %s only the first dimension may be unknown, and then no other may be 0",
                            fl_shape_text(f->type).text);
    f->step = (size_t)items;
    return FL_OK;
}

static fl_status set_default(feature *f, const fl_tensor *value) {
    size_t wanted = f->layout == FIXED ? f->step : 1;
    f->fallback = value;
    if (value->type.dtype == f->type->dtype && value->count == wanted) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the default of the feature '%s' must have %zu values of %s, and it is %s",
                        f->key, wanted, fl_dtype_name(f->type->dtype), fl_type_text(&value->type).text);
}

static fl_status set_sparse(feature *f) {
    if (f->layout != PADDED || f->type->rank != 1 || f->fallback)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "the sparse feature '%s' must be named once, and have the shape (None,) and no default",
                            f->key);
    f->layout = COORDINATES;
    return FL_OK;
}

static fl_status apply_options(schema *s, const fl_arg *args) {
    FL_TRY(fl_check_feature_numbers(&args[DEFAULTED], s->count));
    FL_TRY(fl_check_feature_numbers(&args[SPARSE], s->count));
    if (args[DEFAULTS].count != args[DEFAULTED].count)
        return fl_error_set(FL_INVALID_ARGUMENT, "`defaulted` must give the feature's number for each of `defaults`");
    for (size_t i = 0; i < args[DEFAULTS].count; i++)
        FL_TRY(set_default(&s->features[args[DEFAULTED].ints[i]], args[DEFAULTS].tensors[i]));
    for (size_t i = 0; i < args[SPARSE].count; i++) FL_TRY(set_sparse(&s->features[args[SPARSE].ints[i]]));
    return FL_OK;
}

static fl_status prepare(const fl_arg *args, void **prepared) {
    const fl_spec *spec = args[FEATURES].spec;
    FL_TRY(fl_check_features(spec));
    schema *s = *prepared = fl_allocate(1, sizeof *s + spec->child_count * sizeof(feature));
    if (!s) return FL_RESOURCE_EXHAUSTED;
    s->count = spec->child_count;
    for (size_t i = 0; i < s->count; i++) {
        s->features[i].key = spec->keys[i];
        FL_TRY(fl_error_wrap(describe(&s->features[i], spec->children[i]), "the feature '%s'", spec->keys[i]));
    }
    FL_TRY(apply_options(s, args));
    for (size_t i = 0, output = 0; i < s->count; i++) {
        feature *f = &s->features[i];
        f->output = output;
        output += f->layout == COORDINATES ? FL_SPARSE_PARTS : 1;
        s->varying_count += f->layout != FIXED;
        s->most_axes = FL_MAX(s->most_axes, f->type->rank);
    }
    return fl_key_set_create((const char *const *)spec->keys, s->count, &s->keys);
}

static void forget(void *prepared) {
    free(((schema *)prepared)->keys);
    free(prepared);
}

static size_t count_outputs(const fl_arg *args, size_t input_count) {
    return args[FEATURES].spec->child_count + (FL_SPARSE_PARTS - 1) * args[SPARSE].count;
}

static bool is_rowwise(const fl_arg *args) {
    const fl_spec *spec = args[FEATURES].spec;
    for (size_t i = 0; i < spec->width; i++)
        if (fl_has_any_length(&spec->types[i])) return false;
    return true;
}

// Shapes

static fl_status check_rank(const schema *s, const fl_type *examples) {
    if (examples->rank + s->most_axes <= FL_MAX_RANK) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "a tensor has at most %d axes, and a feature of these Examples needs %d",
                        FL_MAX_RANK, examples->rank + s->most_axes);
}

static void set_dense_type(fl_type *type, const feature *f, const fl_type *examples, int64_t steps) {
    *type = *examples;
    type->dtype = f->type->dtype;
    if (examples->rank < 0) return;
    for (int axis = 0; axis < f->type->rank; axis++) type->dims[type->rank++] = f->type->dims[axis];
    if (f->layout != FIXED) type->dims[examples->rank] = steps;
}

static void set_sparse_types(fl_type *types, const feature *f, const fl_type *examples, int64_t total) {
    int64_t axes = examples->rank < 0 ? FL_UNKNOWN_SIZE : examples->rank + 1;
    types[FL_SPARSE_INDICES] = (fl_type){FL_INT64, 2, {total, axes}};
    types[FL_SPARSE_VALUES] = fl_vector_type(f->type->dtype, total);
    types[FL_SPARSE_SHAPE] = fl_vector_type(FL_INT64, axes);
}

static fl_status shape(fl_call *call) {
    const schema *s = call->prepared;
    const fl_type *examples = fl_call_type(call, 0);
    FL_TRY(fl_check_serialized(examples));
    FL_TRY(check_rank(s, examples));
    for (const feature *f = s->features; f < s->features + s->count; f++)
        (f->layout == COORDINATES ? set_sparse_types : set_dense_type)(&call->types[f->output], f, examples,
                                                                       FL_UNKNOWN_SIZE);
    return FL_OK;
}

// Parsing. One pass over the Examples decodes the features of fixed length and counts the others, which are decoded
// once their results have a size.

typedef struct parser {
    const schema *schema;
    fl_tensor *examples, **outputs;
    fl_finding *found;        // In the current Example, for each feature.
    fl_counted_list *varying; // For each feature of any length, for each Example.
} parser;

static fl_status count_items(const feature *f, const fl_list *list, size_t *count) {
    FL_TRY(fl_count_feature(f->key, f->kind, list, count));
    if (f->layout == FIXED ? *count == f->step : f->step == 1 || *count % f->step == 0) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the feature '%s' has %zu values, but its shape %s needs %s%zu%s", f->key,
                        *count, fl_shape_text(f->type).text, f->layout == FIXED ? "" : "a multiple of ", f->step,
                        f->layout == FIXED ? "; if its length varies, use FixedLenSequenceFeature or VarLenFeature"
                                           : "");
}

static fl_status parse_fixed(const feature *f, const fl_list *list, fl_tensor *output, size_t row) {
    size_t count = 0, size = f->step * f->item_size;
    char *to = (char *)output->data + row * size;
    if (list->kind != FL_NO_LIST) {
        FL_TRY(count_items(f, list, &count));
        return fl_list_decode(list, to, count) ? FL_OK : fl_reject_list(f->key);
    }
    if (!f->fallback)
        return fl_error_set(FL_INVALID_ARGUMENT,
                            "the feature '%s' is missing from the Example; check the key, or give it a default_value",
                            f->key);
    memcpy(to, f->fallback->data, size);
    return FL_OK;
}

static fl_status parse_row(const parser *p, size_t row) {
    fl_string example = ((const fl_string *)p->examples->data)[row];
    if (!fl_example_find(example, p->schema->keys, p->found, row)) return fl_example_reject(example);
    const feature *f = p->schema->features, *end = f + p->schema->count;
    size_t varying = row;
    for (fl_finding *found = p->found; f < end; f++, found++->place = FL_MISSING) {
        if (found->place == FL_IN_COLUMN) continue;
        fl_list list = found->place == FL_IN_LIST ? found->list : (fl_list){0};
        if (f->layout == FIXED) {
            FL_TRY(parse_fixed(f, &list, p->outputs[f->output], row));
        } else {
            p->varying[varying].list = list;
            FL_TRY(count_items(f, &list, &p->varying[varying].count));
            varying += p->examples->count;
        }
    }
    return FL_OK;
}

static fl_status decode_padded(const parser *p, const feature *f, const fl_counted_list *lists) {
    const void *padding = f->fallback ? f->fallback->data : fl_blank_item(f->kind);
    size_t longest = fl_longest_list(lists, p->examples->count);
    fl_type type;
    set_dense_type(&type, f, &p->examples->type, (int64_t)(f->step == 1 ? longest : longest / f->step));
    FL_TRY(fl_tensor_new(&type, &p->outputs[f->output]));
    char *to = p->outputs[f->output]->data;
    for (size_t row = 0; row < p->examples->count; row++, to += longest * f->item_size) {
        size_t count = lists[row].count;
        if (!fl_list_decode(&lists[row].list, to, count))
            return fl_blame_item(p->examples, "Example", fl_reject_list(f->key), row);
        if (count < longest) fl_fill(to + count * f->item_size, padding, f->item_size, longest - count);
    }
    return FL_OK;
}

static fl_status decode_sparse(const parser *p, const feature *f, const fl_counted_list *lists) {
    const fl_type *examples = &p->examples->type;
    size_t rows = p->examples->count, rank = (size_t)examples->rank, total = 0;
    for (size_t row = 0; row < rows; row++) total += lists[row].count;
    fl_type types[FL_SPARSE_PARTS];
    fl_tensor **parts = &p->outputs[f->output];
    set_sparse_types(types, f, examples, (int64_t)total);
    for (size_t i = 0; i < FL_SPARSE_PARTS; i++) FL_TRY(fl_tensor_new(&types[i], &parts[i]));

    int64_t *dense_shape = parts[FL_SPARSE_SHAPE]->data, *indices = parts[FL_SPARSE_INDICES]->data,
            place[FL_MAX_RANK] = {0};
    memcpy(dense_shape, examples->dims, rank * sizeof *dense_shape);
    dense_shape[rank] = (int64_t)fl_longest_list(lists, rows);
    char *to = parts[FL_SPARSE_VALUES]->data;
    for (size_t row = 0; row < rows; to += lists[row++].count * f->item_size) {
        if (!fl_list_decode(&lists[row].list, to, lists[row].count))
            return fl_blame_item(p->examples, "Example", fl_reject_list(f->key), row);
        for (size_t i = 0; i < lists[row].count; i++) {
            for (size_t axis = 0; axis < rank; axis++) *indices++ = place[axis];
            *indices++ = (int64_t)i;
        }
        for (size_t axis = rank; axis-- > 0 && ++place[axis] == dense_shape[axis];) place[axis] = 0;
    }
    return FL_OK;
}

// Strings stay views of the Examples, unless some point into the default, which the result may outlive.
static fl_status keep_strings(const parser *p, const feature *f) {
    fl_tensor *output = p->outputs[f->output + (f->layout == COORDINATES ? FL_SPARSE_VALUES : 0)];
    output->owner = fl_retain(p->examples);
    if (!f->fallback) return FL_OK;
    const fl_string *defaults = f->fallback->data;
    fl_string *strings = output->data;
    for (size_t i = 0; i < output->count; i++) {
        if (strings[i].size == 0)
            strings[i].data = "";
        else if (strings[i].data == defaults[i % f->fallback->count].data)
            return fl_tensor_own_strings(output);
    }
    return FL_OK;
}

static fl_status parse(const parser *p) {
    const feature *features = p->schema->features, *end = features + p->schema->count;
    for (const feature *f = features; f < end; f++) {
        fl_finding_start(&p->found[f - features], FL_NO_LIST, NULL);
        if (f->layout != FIXED) continue;
        fl_type type;
        set_dense_type(&type, f, &p->examples->type, 0);
        FL_TRY(fl_tensor_new(&type, &p->outputs[f->output]));
        if (f->step == 1) fl_finding_start(&p->found[f - features], f->kind, p->outputs[f->output]->data);
    }
    for (size_t row = 0; row < p->examples->count; row++) {
        fl_status status = parse_row(p, row);
        if (status != FL_OK) return fl_blame_item(p->examples, "Example", status, row);
    }
    const fl_counted_list *lists = p->varying;
    for (const feature *f = features; f < end; f++) {
        if (f->layout != FIXED) {
            FL_TRY(f->layout == PADDED ? decode_padded(p, f, lists) : decode_sparse(p, f, lists));
            lists += p->examples->count;
        }
        if (f->kind == FL_BYTES_LIST) FL_TRY(keep_strings(p, f));
    }
    return FL_OK;
}

static fl_status run(fl_call *call) {
    parser p = {.schema = call->prepared, .examples = call->inputs[0], .outputs = call->outputs};
    FL_TRY(check_rank(p.schema, &p.examples->type));
    size_t size = p.schema->count * sizeof *p.found + p.schema->varying_count * p.examples->count * sizeof *p.varying;
    if (!(p.found = fl_recycler_take(size))) return FL_RESOURCE_EXHAUSTED;
    p.varying = (fl_counted_list *)(p.found + p.schema->count);
    fl_status status = parse(&p);
    fl_recycler_give(p.found, size);
    return status;
}

const fl_op fl_ops_example[] = {
    {"parse_example", .inputs = 1, .params = params, .flags = FL_OP_SELF_CONTAINED | FL_OP_ROWWISE,
     .count_outputs = count_outputs, .shape = shape, .run = run, .prepare = prepare, .forget = forget,
     .is_rowwise = is_rowwise},
    {0},
};
