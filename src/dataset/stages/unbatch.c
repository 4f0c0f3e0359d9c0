// unbatch: the rows of each element. Dense rows are views. If an element still has as many rows as it was joined from,
// each row gets its own origin back.
#include "base/memory.h"
#include "dataset/splitting.h"
#include "dataset/stage.h"

typedef struct unbatcher {
    fl_inbox inbox;
    size_t given; // Rows of the element in hand.
    bool is_open; // Whether that element has been checked, and is in `components`.
    fl_tensor **components;
    size_t row_count; // Of that element, or of the one before.
} unbatcher;

static fl_status unbatch_build(fl_dataset *dataset) {
    int64_t each = fl_static_row_count(dataset->input->spec), *count = &dataset->cardinality;
    if (*count >= 0 && (each < 0 || __builtin_mul_overflow(*count, each, count))) *count = FL_UNKNOWN_CARDINALITY;
    return fl_dataset_set_row_spec(dataset, dataset->input->spec);
}

static fl_status open_element(unbatcher *self, const fl_spec *spec) {
    const fl_inbox *inbox = &self->inbox;
    fl_tensors_release(self->components, spec->width);
    for (size_t i = 0; i < spec->width; i++)
        FL_TRY(fl_block_get(inbox->block, FL_FIRST_COMPONENT + i, inbox->row, &self->components[i]));
    fl_status status = fl_count_rows(spec, self->components, &self->row_count);
    self->is_open = status == FL_OK;
    return self->is_open ? FL_OK : fl_block_blame(inbox->block, inbox->row, status);
}

static void skip_element(unbatcher *self) {
    self->inbox.row++;
    self->given = 0;
    self->is_open = false;
}

// Goes on until the element in hand has a row to give.
static fl_status find_rows(fl_cursor *cursor, fl_want want) {
    unbatcher *self = cursor->own;
    while (!self->is_open || self->given >= self->row_count) {
        if (self->is_open) skip_element(self);
        // One element may have all the rows that are needed.
        size_t most = self->row_count ? fl_ceil_div(want.most, self->row_count) : 1;
        FL_TRY(fl_inbox_fill(&self->inbox, cursor->input, (fl_want){most, FL_MIN(want.need, 1), want.deadline}));
        fl_status status = open_element(self, cursor->dataset->input->spec);
        if (status != FL_OK) skip_element(self);
        FL_TRY(status);
    }
    return FL_OK;
}

// NULL unless the element in hand has one member for each row.
static const fl_tag *members_of(const unbatcher *self) {
    const fl_column *column = &self->inbox.block->columns[FL_MEMBERS];
    size_t row = self->inbox.row, count = self->row_count;
    if (column->items) return (size_t)column->items[row]->type.dims[0] == count ? column->items[row]->data : NULL;
    if (!column->dense || (size_t)column->dense->type.dims[1] != count) return NULL;
    return (const fl_tag *)column->dense->data + row * count;
}

// Writes the tags of the next `count` rows, and moves past them. They may span elements with as many rows each.
static void pass_rows(unbatcher *self, fl_tag *tags, size_t count) {
    for (const fl_tag *end = tags + count; tags < end;) {
        const fl_tag *whole = &fl_block_tags(self->inbox.block)[self->inbox.row], *members = members_of(self);
        for (; tags < end && self->given < self->row_count; tags++, self->given++) {
            *tags = members ? members[self->given] : *whole;
            tags->key = fl_mixed_key(whole->key, self->given);
        }
        if (self->given == self->row_count) skip_element(self);
    }
}

// Then the rows of all its elements lie end to end. Rows with no items are left out, as their number may not fit.
static bool is_dense(const fl_block *block, const fl_spec *spec) {
    for (size_t i = FL_FIRST_COMPONENT; i < block->width; i++)
        if (!block->columns[i].dense || block->columns[i].dense->count == 0) return false;
    return fl_spec_is_dense(spec);
}

static fl_status view_rows(const fl_block *in, size_t first, fl_block *out) {
    for (size_t i = FL_FIRST_COMPONENT; i < in->width; i++) {
        fl_tensor *column = in->columns[i].dense;
        fl_type type = column->type;
        size_t row_items = column->count / in->count / (size_t)type.dims[1];
        fl_type_remove_axis(&type, 0);
        type.dims[0] = (int64_t)out->count;
        FL_TRY(fl_tensor_view(column, &type, first * row_items, &out->columns[i].dense));
    }
    return FL_OK;
}

static fl_status unbatch_step(fl_cursor *cursor, fl_want want, fl_block **out) {
    unbatcher *self = cursor->own;
    FL_TRY(find_rows(cursor, want));
    const fl_spec *spec = cursor->dataset->input->spec;
    const fl_block *in = self->inbox.block;
    bool spans = is_dense(in, spec);
    size_t left = self->row_count * (spans ? in->count - self->inbox.row : 1) - self->given;
    FL_TRY(fl_block_new_tagged(cursor->dataset->layout.width, FL_MIN(want.most, left), out));
    fl_status status = spans ? view_rows(in, self->inbox.row * self->row_count + self->given, *out)
                             : fl_split_rows(spec, self->components, fl_rows_from(self->given), *out);
    if (status == FL_OK) pass_rows(self, fl_block_tags(*out), (*out)->count);
    return fl_block_keep_if_ok(status, out);
}

static fl_status unbatch_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    return fl_cursor_gather(cursor, want, unbatch_step, out);
}

static fl_status unbatch_open(fl_cursor *cursor, const fl_state *saved) {
    unbatcher *self = cursor->own;
    self->given = fl_state_number(saved, "given");
    FL_TRY(FL_NEW(self->components, cursor->dataset->input->spec->width));
    return fl_inbox_restore(&self->inbox, cursor->input, saved);
}

static fl_status unbatch_save(const fl_cursor *cursor, fl_state *state) {
    const unbatcher *self = cursor->own;
    FL_TRY(fl_state_put_number(state, "given", self->given));
    return fl_inbox_save(&self->inbox, cursor->input, state);
}

static void unbatch_close(fl_cursor *cursor) {
    unbatcher *self = cursor->own;
    if (self->components) fl_tensors_release(self->components, cursor->dataset->input->spec->width);
    free(self->components);
    fl_inbox_close(&self->inbox);
}

const fl_stage fl_stage_unbatch = {
    .name = "unbatch",
    .params = FL_PARAMS(FL_INPUT_PARAM),
    .build = unbatch_build,
    .cursor_size = sizeof(unbatcher),
    .open = unbatch_open,
    .next = unbatch_next,
    .save = unbatch_save,
    .close = unbatch_close,
    .drops_members = true,
};
