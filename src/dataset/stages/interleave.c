// interleave and flat_map: a function makes a dataset of each element, and `cycle_length` of those take turns,
// `block_length` elements at a time. flat_map is a cycle of one. Each inner dataset reads ahead by itself.
//
// A state holds the outer elements, from which the function makes the inner datasets again.
#include "base/memory.h"
#include "dataset/apply.h"
#include "dataset/run_states.h"
#include "dataset/stage.h"

enum { INPUT, FUNCTION, SPEC, DRAWN_SEED, CYCLE_LENGTH, BLOCK_LENGTH };
enum {
    AUTOTUNED_CYCLE = 16,
    LONGEST_CYCLE = 1 << 20
}; // The former is fixed, as the order must not depend on the machine.
#define FLAT_MAP_PARAMS \
    FL_INPUT_PARAM, {"function", FL_ARG_FUNCTION, FL_REQUIRED}, {"spec", FL_ARG_SPEC, FL_REQUIRED}, FL_DRAWN_SEED_PARAM

// Filled in this order, with a possible deferral between the steps.
typedef struct slot {
    fl_block *element;
    fl_dataset *inner;
    fl_cursor *cursor;
} slot;

typedef struct interleaver {
    fl_inbox inbox;
    slot *slots;
    size_t cycle, block, used, turn;
    size_t given; // In this turn.
    bool input_ended;
} interleaver;

static fl_status flat_map_build(fl_dataset *dataset) {
    const fl_function *function = dataset->args[FUNCTION].function;
    if (fl_function_output_count(function) != 1 || fl_function_output_type(function, 0)->dtype != FL_HANDLE)
        return fl_error_set(FL_WRONG_TYPE, "the function must return one dataset");
    FL_TRY(fl_dataset_adopt_function(dataset, function));
    fl_release(dataset->spec);
    dataset->spec = fl_retain(dataset->args[SPEC].spec);
    if (dataset->cardinality != 0) dataset->cardinality = FL_UNKNOWN_CARDINALITY;
    return FL_OK;
}

static fl_status interleave_build(fl_dataset *dataset) {
    int64_t cycle = dataset->args[CYCLE_LENGTH].integer;
    if (cycle != -1 && (cycle < 1 || cycle > LONGEST_CYCLE))
        return fl_error_set(FL_INVALID_ARGUMENT, "`cycle_length` must be AUTOTUNE or from 1 to %d, not %" PRId64,
                            LONGEST_CYCLE, cycle);
    FL_TRY(fl_require_positive(&dataset->args[BLOCK_LENGTH]));
    return flat_map_build(dataset);
}

static void empty(interleaver *self, slot *s) {
    self->used -= s->element != NULL;
    fl_cursor_close(s->cursor);
    fl_release(s->inner);
    fl_block_free(s->element);
    *s = (slot){0};
}

static fl_status make_inner(const fl_cursor *cursor, slot *s) {
    fl_block *result = NULL;
    FL_TRY(fl_block_apply(cursor->args[FUNCTION].function, &cursor->epoch, s->element, 0, &result));
    s->inner = fl_retain(fl_dataset_in_tensor(result->columns[0].items[0]));
    fl_block_free(result);
    if (!s->inner) return fl_error_set(FL_WRONG_TYPE, "the function must return a dataset");
    return fl_error_wrap(fl_check_spec_fits(s->inner->spec, cursor->dataset->spec),
                         "in the dataset that the function returned");
}

static fl_status open_inner(fl_cursor *cursor, slot *s, fl_want want, const fl_state *saved) {
    return fl_cursor_open_branch(cursor, s->inner, fl_block_tags(s->element)->key, want, saved, &s->cursor);
}

// Leaves the slot empty if the input has ended. An element whose dataset cannot be made is a failure in its place.
static fl_status fill(fl_cursor *cursor, slot *s, fl_want want) {
    interleaver *self = cursor->own;
    if (!s->element) {
        fl_want outer = {FL_MIN(want.most, 256), FL_MIN(want.need, 1), want.deadline};
        fl_status status = self->input_ended ? FL_END : fl_inbox_fill(&self->inbox, cursor->input, outer);
        if ((self->input_ended = status == FL_END)) return FL_OK;
        FL_TRY(status);
        FL_TRY(fl_block_append(&s->element, &cursor->input->dataset->layout, self->inbox.block,
                               fl_rows_from(self->inbox.row), 1, FL_MOVE));
        self->inbox.row++;
        self->used++;
    }
    fl_status status = s->inner                                   ? FL_OK
                       : fl_allows_effects(want, cursor->dataset) ? make_inner(cursor, s)
                                                                  : FL_DEFERRED;
    if (status == FL_OK) status = open_inner(cursor, s, want, NULL);
    if (!fl_is_failure(status)) return status;
    fl_block_blame(s->element, 0, status);
    empty(self, s);
    return status;
}

// An inner element that comes from no file takes the outer one's origin.
static fl_status adopt(fl_block *block, const fl_tag *outer) {
    fl_block_drop_members(block);
    FL_TRY(fl_block_mix_keys(block, outer->key));
    for (fl_tag *tag = fl_block_tags(block); tag < fl_block_tags(block) + block->count; tag++)
        if (!tag->place) *tag = (fl_tag){tag->key, outer->record, outer->offset, outer->place};
    return FL_OK;
}

static void pass_turn(interleaver *self) {
    self->turn = (self->turn + 1) % self->cycle;
    self->given = 0;
}

static fl_status interleave_step(fl_cursor *cursor, fl_want want, fl_block **out) {
    interleaver *self = cursor->own;
    for (;; pass_turn(self)) {
        slot *s = &self->slots[self->turn];
        if (!s->cursor) FL_TRY(fill(cursor, s, want));
        if (self->used == 0) return FL_END;
        if (!s->cursor) continue;
        fl_status status = fl_cursor_next(s->cursor, fl_want_at_most(want, self->block - self->given), out);
        if (status == FL_END) {
            empty(self, s);
            continue;
        }
        FL_TRY(status);
        if ((self->given += (*out)->count) == self->block) pass_turn(self);
        return fl_block_keep_if_ok(adopt(*out, fl_block_tags(s->element)), out);
    }
}

static fl_status interleave_next(fl_cursor *cursor, fl_want want, fl_block **out) {
    return fl_cursor_gather(cursor, want, interleave_step, out);
}

static fl_status save_slot(const fl_cursor *cursor, size_t index, fl_state *all) {
    const slot *s = &((const interleaver *)cursor->own)->slots[index];
    fl_state *state = NULL, *run_states = NULL;
    fl_block *rows = NULL;
    FL_TRY(fl_state_add_inner(all, "slot", &state));
    FL_TRY(fl_state_put_number(state, "index", index));
    FL_TRY(fl_cursor_save_rows(cursor->input, s->element, fl_rows_from(0), 1, &rows));
    FL_TRY(fl_state_put_rows(state, "element", rows));
    if (s->cursor) FL_TRY(fl_run_states_save(s->inner, true, &run_states));
    FL_TRY(fl_state_put_state(state, "run_states", run_states));
    return fl_cursor_save_branch(s->cursor, state, "cursor");
}

static fl_status interleave_save(const fl_cursor *cursor, fl_state *state) {
    const interleaver *self = cursor->own;
    FL_TRY(fl_state_put_number(state, "turn", self->turn));
    FL_TRY(fl_state_put_number(state, "given_in_turn", self->given));
    for (size_t i = 0; i < self->cycle; i++)
        if (self->slots[i].element) FL_TRY(save_slot(cursor, i, state));
    return fl_inbox_save(&self->inbox, cursor->input, state);
}

static fl_status restore_slot(fl_cursor *cursor, const fl_state *saved) {
    interleaver *self = cursor->own;
    uint64_t index = fl_state_number(saved, "index");
    fl_block *rows = fl_state_rows(saved, "element");
    FL_TRY(fl_state_require(index < self->cycle && !self->slots[index].element && rows && rows->count == 1));
    slot *s = &self->slots[index];
    FL_TRY(fl_cursor_restore_rows(cursor->input, rows, &s->element));
    self->used++;
    if (!fl_state_inner(saved, "cursor")) return FL_OK;
    FL_TRY(make_inner(cursor, s));
    fl_run_states_undo undo = {0};
    fl_status status = fl_run_states_restore(s->inner, true, fl_state_inner(saved, "run_states"), &undo);
    fl_run_states_settle(&undo, true);
    return status == FL_OK ? open_inner(cursor, s, FL_WAITING, fl_state_inner(saved, "cursor")) : status;
}

static fl_status open_cycle(fl_cursor *cursor, const fl_state *saved, size_t cycle, size_t block) {
    interleaver *self = cursor->own;
    FL_TRY(FL_NEW(self->slots, cycle));
    self->cycle = cycle;
    self->block = cycle == 1 ? SIZE_MAX : block; // One dataset has nobody to take turns with.
    self->turn = fl_state_number(saved, "turn") % cycle;
    self->given = fl_state_number(saved, "given_in_turn") % self->block;
    size_t at = 0;
    for (const fl_state *one = NULL; (one = fl_state_next_inner(saved, "slot", &at));)
        FL_TRY(restore_slot(cursor, one));
    return fl_inbox_restore(&self->inbox, cursor->input, saved);
}

static fl_status flat_map_open(fl_cursor *cursor, const fl_state *saved) { return open_cycle(cursor, saved, 1, 1); }

static fl_status interleave_open(fl_cursor *cursor, const fl_state *saved) {
    int64_t cycle = cursor->args[CYCLE_LENGTH].integer;
    return open_cycle(cursor, saved, cycle < 0 ? AUTOTUNED_CYCLE : (size_t)cycle,
                      (size_t)cursor->args[BLOCK_LENGTH].integer);
}

static void interleave_close(fl_cursor *cursor) {
    interleaver *self = cursor->own;
    for (size_t i = 0; i < self->cycle; i++) empty(self, &self->slots[i]);
    free(self->slots);
    fl_inbox_close(&self->inbox);
}

#define METHODS \
    .cursor_size = sizeof(interleaver), .next = interleave_next, .save = interleave_save, .close = interleave_close, \
    .drops_members = true

const fl_stage fl_stage_flat_map = {
    .name = "flat_map", .params = FL_PARAMS(FLAT_MAP_PARAMS), .build = flat_map_build, .open = flat_map_open, METHODS};

const fl_stage fl_stage_interleave = {
    .name = "interleave",
    .params = FL_PARAMS(FLAT_MAP_PARAMS, {"cycle_length", FL_ARG_INT, .number = -1},
                        {"block_length", FL_ARG_INT, .number = 1}),
    .build = interleave_build,
    .open = interleave_open,
    METHODS,
};
