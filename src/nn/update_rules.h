// Update rules. The optimizer NAME is the op NAME_update (gradient, learning_rate, iterations), whose `data` is a rule.
// It changes `variable` and its slots in place, and has no result.
#pragma once

#include "ops/op.h"

enum { FL_MOST_SLOTS = 3 };
/// The parameters of such an op. The rule's own come last.
enum { FL_UPDATED_VARIABLE, FL_FIRST_SLOT, FL_WEIGHT_DECAY = FL_FIRST_SLOT + FL_MOST_SLOTS, FL_FIRST_SETTING };

/// Some items of one variable, at one step.
typedef struct fl_update {
    const fl_arg *args;
    float learning_rate;
    int64_t iterations; ///< The steps before this one.
    size_t count;
    const float *gradient;
    float *values, *slots[FL_MOST_SLOTS];
} fl_update;

typedef struct fl_update_rule {
    double learning_rate; ///< The default.
    /// Names the slots that these arguments call for, and leaves the others NULL. Slots start as zeros.
    void (*name_slots)(const fl_arg *args, const char **names);
    void (*update)(const fl_update *update);
} fl_update_rule;

const fl_op *fl_find_update_op(const char *optimizer); ///< NULL if there is none.
