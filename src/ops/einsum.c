// einsum, as transposes, sums and matrix products, taking the operands from left to right; and matrices' diagonals.
#include <string.h>

#include "ops/elementwise.h"
#include "ops/moving.h"

// diag_part

enum { OFFSET, SQUARE };

static fl_status diagonal_shape(fl_call *call) {
    fl_type *type = &call->types[0];
    if (type->rank < 0) return FL_OK;
    if (type->rank < 2)
        return fl_error_set(FL_INVALID_ARGUMENT, "a diagonal needs at least two axes, not the shape %s",
                            fl_shape_text(type).text);
    int64_t k = call->args[OFFSET].integer, rows = type->dims[type->rank - 2], columns = type->dims[type->rank - 1];
    bool is_known = rows >= 0 && columns >= 0;
    if (is_known && call->args[SQUARE].integer && rows != columns)
        return fl_error_set(FL_INVALID_ARGUMENT, "axes with one label must have one size, not %" PRId64 " and %" PRId64,
                            rows, columns);
    if (is_known && k != 0 && (k <= -rows || k >= columns))
        return fl_error_set(FL_INVALID_ARGUMENT, "matrices of the shape %s have no diagonal %" PRId64,
                            fl_shape_text(type).text, k);
    type->rank--;
    type->dims[type->rank - 1] = is_known ? FL_MIN(rows + FL_MIN(k, 0), columns - FL_MAX(k, 0)) : FL_UNKNOWN_SIZE;
    return FL_OK;
}

static fl_status diagonal_run(fl_call *call) {
    fl_window window = fl_window_over(call->inputs[0]);
    int64_t k = call->args[OFFSET].integer, *row_stride = &window.strides.of[window.type.rank - 2];
    window.type = call->types[0];
    window.first_item = k < 0 ? -k * *row_stride : k;
    *row_stride += 1;
    return fl_window_read(call->inputs[0], &window, &call->outputs[0]);
}

static void diagonal_gradient(fl_backward *g) { fl_gradient_of_picking(g, "diag_part"); }

// einsum

// One character for each axis. Those of an ellipsis are digits, counted from its end.
typedef struct labels {
    char of[2 * FL_MAX_RANK + 2];
} labels;

typedef struct term {
    fl_value value;
    labels axes;
} term;

enum { CHARACTERS = 128, NO_ROWS = '<', NO_COLUMNS = '>' }; // The last two label axes of size 1 that matmul needs.

static bool has(const labels *list, char label) { return strchr(list->of, label) != NULL; }
static int length(const labels *list) { return (int)strlen(list->of); }
static int64_t place(const labels *list, char label) { return strchr(list->of, label) - list->of; }
static void append(labels *list, char label) { list->of[length(list)] = label; }
static bool is_letter(int c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static fl_status refuse(const char *why) { return fl_error_set(FL_INVALID_ARGUMENT, "the equation %s", why); }

// Reads letters and an ellipsis, which stands for `spread` axes or, if that is negative, for what is left of `rank`.
static fl_status read_labels(const char **text, int rank, int spread, labels *out) {
    const char *start = *text, *dots = NULL;
    int letters = 0;
    for (; is_letter(**text) || **text == ' ' || (!dots && strncmp(*text, "...", 3) == 0); ++*text) {
        letters += is_letter(**text);
        if (**text == '.') dots = *text, *text += 2;
    }
    bool is_operand = spread < 0;
    if (is_operand && (dots ? letters > rank : letters != rank))
        return fl_error_set(FL_INVALID_ARGUMENT, "'%.*s' does not fit an operand with %d axes", (int)(*text - start),
                            start, rank);
    if (is_operand) spread = rank - letters;
    if (spread > 0 && !dots) return refuse("needs an ellipsis in its result, as its operands have one");
    if (letters + spread > FL_MAX_RANK) return refuse("gives its result more axes than a tensor can have");
    *out = (labels){0};
    for (const char *at = start; at < *text; at++) {
        if (is_letter(*at)) append(out, *at);
        for (int back = spread; at == dots && back > 0; back--) append(out, (char)('0' + back));
    }
    return FL_OK;
}

static fl_status read_operand(const fl_expansion *e, const char **text, size_t index, term *out) {
    if (index > 0 && *(*text)++ != ',') return refuse("needs labels for each operand, between commas");
    out->value = e->inputs[index];
    fl_type type = fl_builder_type(e->builder, out->value);
    if (!fl_is_arithmetic(type.dtype)) return fl_refuse_dtype(type.dtype);
    if (type.rank < 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "the rank of each operand must be known; use ensure_shape");
    return read_labels(text, type.rank, -1, &out->axes);
}

// Without an arrow, the result has the ellipsis and then each letter that is used once, in order.
static fl_status read_result(const char *text, const int *uses, labels *out) {
    int spread = 0;
    while (spread < FL_MAX_RANK && uses['1' + spread]) spread++;
    char implied[CHARACTERS] = "->...";
    for (int c = 'A'; c <= 'z'; c++)
        if (uses[c] == 1) implied[strlen(implied)] = (char)c;
    if (!*text) text = implied;
    if (strncmp(text, "->", 2) != 0)
        return refuse("must have letters for each operand, and then only '->' and the result's");
    text += 2;
    FL_TRY(read_labels(&text, 0, spread, out));
    if (*text) return refuse("must end with the labels of its result");
    for (const char *at = out->of; *at; at++)
        if (!uses[(int)*at] || strchr(at + 1, *at))
            return refuse("must give its result distinct labels of its operands");
    return FL_OK;
}

static fl_value transposed(fl_builder *b, fl_value x, const int64_t *order, int rank) {
    bool moves = false;
    for (int axis = 0; axis < rank; axis++) moves |= order[axis] != axis;
    return moves ? FL_APPLY_WITH(b, "transpose", FL_ARGS(fl_arg_ints("perm", order, (size_t)rank)), x) : x;
}

// Replaces each two axes that have one label by their diagonal.
static term without_repeats(fl_builder *b, term x) {
    int rank = length(&x.axes), second = 0;
    while (second < rank && place(&x.axes, x.axes.of[second]) == second) second++;
    if (second == rank) return x;
    int64_t first = place(&x.axes, x.axes.of[second]), order[FL_MAX_RANK] = {0};
    term rest = {0};
    for (int axis = 0; axis < rank; axis++) {
        if (axis == first || axis == second) continue;
        order[length(&rest.axes)] = axis;
        append(&rest.axes, x.axes.of[axis]);
    }
    order[rank - 2] = first, order[rank - 1] = second;
    append(&rest.axes, x.axes.of[second]);
    rest.value =
        FL_APPLY_WITH(b, "diag_part", FL_ARGS(fl_arg_int("square", true)), transposed(b, x.value, order, rank));
    return without_repeats(b, rest);
}

// Sums over the axes whose labels have no `uses` left, and are not among `others`.
static term sum_unused(fl_builder *b, term x, const int *uses, const labels *others) {
    int64_t axes[FL_LENGTH(x.axes.of)];
    size_t count = 0;
    term rest = {x.value};
    for (int axis = 0; x.axes.of[axis]; axis++)
        if (uses[(int)x.axes.of[axis]] || has(others, x.axes.of[axis]))
            append(&rest.axes, x.axes.of[axis]);
        else
            axes[count++] = axis;
    if (count) rest.value = FL_APPLY_WITH(b, "reduce_sum", FL_ARGS(fl_arg_ints("axes", axes, count)), x.value);
    return rest;
}

// Puts the axes in the order of `wanted`, with size 1 for labels that `x` lacks. Of those that would come first, it
// leaves to broadcasting all but the ones that make up `least_rank`.
static fl_value arranged(fl_builder *b, term x, const labels *wanted, int least_rank) {
    const char *first = wanted->of;
    while ((int)strlen(first) > least_rank && !has(&x.axes, *first)) first++;
    int64_t order[FL_LENGTH(wanted->of)];
    int rank = 0;
    for (const char *at = first; *at; at++)
        if (has(&x.axes, *at)) order[rank++] = place(&x.axes, *at);
    fl_value value = transposed(b, x.value, order, rank);
    for (const char *at = first; *at; at++)
        if (!has(&x.axes, *at)) value = FL_APPLY_WITH(b, "expand_dims", FL_ARGS(fl_arg_int("axis", at - first)), value);
    return value;
}

static labels followed_by(labels list, char first, char second) {
    append(&list, first);
    append(&list, second);
    return list;
}

// One label is summed over by matmul, and one of each side's own makes its rows and columns. The rest are its batch.
static term multiplied(fl_builder *b, term left, term right, const int *uses) {
    char inner = 0, rows = NO_ROWS, columns = NO_COLUMNS;
    labels all = left.axes, batch = {0};
    for (const char *at = right.axes.of; *at; at++)
        if (!has(&left.axes, *at))
            append(&all, columns = *at);
        else if (!uses[(int)*at])
            inner = *at;
    if (!inner) {
        fl_value factor = arranged(b, left, &all, 0);
        return (term){FL_APPLY(b, "multiply", factor, arranged(b, right, &all, 0)), all};
    }
    for (const char *at = left.axes.of; *at; at++)
        if (!has(&right.axes, *at)) rows = *at;
    for (const char *at = all.of; *at; at++)
        if (*at != inner && *at != rows && *at != columns) append(&batch, *at);
    labels left_axes = followed_by(batch, rows, inner), right_axes = followed_by(batch, inner, columns);
    fl_value matrices = arranged(b, left, &left_axes, 2);
    return (term){FL_APPLY(b, "matmul", matrices, arranged(b, right, &right_axes, 2)),
                  followed_by(batch, rows, columns)};
}

static void count_uses(int *uses, const labels *list, int change) {
    for (const char *at = list->of; *at; at++) uses[(int)*at] += change;
}

static fl_status einsum(fl_expansion *e) {
    fl_builder *b = e->builder;
    const char *equation = e->args[0].string, *text = equation;
    int uses[CHARACTERS] = {0}; // By the operands still to come, and by the result.
    term total = {0}, next = {0};
    labels result = {0}, none = {0};
    for (size_t i = 0; i < e->input_count; i++) {
        FL_TRY(read_operand(e, &text, i, &next));
        count_uses(uses, &next.axes, 1);
    }
    FL_TRY(read_result(text, uses, &result));
    count_uses(uses, &result, 1);

    text = equation;
    for (size_t i = 0; i < e->input_count && !fl_builder_failed(b); i++) {
        FL_TRY(read_operand(e, &text, i, &next));
        count_uses(uses, &next.axes, -1);
        next = sum_unused(b, without_repeats(b, next), uses, &total.axes);
        total = i == 0 ? next : sum_unused(b, multiplied(b, total, next, uses), uses, &none);
    }
    e->outputs[0] = arranged(b, total, &result, 0);
    return FL_OK;
}

const fl_op fl_ops_einsum[] = {
    {"diag_part", .inputs = 1, .params = FL_PARAMS([OFFSET] = {"k", FL_ARG_INT}, [SQUARE] = {"square", FL_ARG_INT}),
     .flags = FL_OP_ALLOCATES, .shape = diagonal_shape, .run = diagonal_run, .gradient = diagonal_gradient},
    {"einsum", .inputs = 1, .optional_inputs = FL_ANY_NUMBER,
     .params = FL_PARAMS({"equation", FL_ARG_STRING, FL_REQUIRED}), .expand = einsum},
    {0},
};
