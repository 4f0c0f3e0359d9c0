// The inside of builders and functions. Both hold a program: instructions in the order in which they run, each of which
// reads earlier values and defines a run of new ones.
#pragma once

#include "ops/op.h"

/// An op with its arguments bound, shared by a builder and the functions that it makes.
typedef struct fl_bound_op {
    fl_object object;
    const fl_op *op;
    fl_arg *args;
    void *prepared;
    unsigned flags; ///< The op's, and the effects of the functions that it runs.
} fl_bound_op;

typedef struct fl_instruction {
    fl_bound_op *bound;
    const char *label; ///< The op that the user applied, which may have been expanded into this one.
    const char *line;  ///< Interned, or NULL.
    size_t input_count, output_count;
    fl_value *inputs;
    fl_value first_output;
    // Set only in a function:
    uint64_t draw_number; ///< Counts the random ops.
    size_t last_use_count;
    fl_value *last_uses; ///< What can be released once this has run.
} fl_instruction;

typedef struct fl_value_info {
    fl_type type;
    fl_tensor *constant;
    fl_tensor *partly_known; ///< A small integer tensor with -1 for the items that are not known.
    bool is_input;
    size_t made_by; ///< The number of its instruction, from 1. 0 for inputs and constants.
} fl_value_info;

struct fl_builder {
    fl_value_info *values; ///< Indexed by fl_value, so the first is unused.
    size_t value_count, value_capacity;
    fl_instruction *instructions;
    size_t instruction_count, instruction_capacity;
    fl_value *results;
    size_t result_count;
    const char *line, *label;
    fl_error *error;
};

struct fl_function {
    fl_object object;
    fl_function *base;  ///< Set if this only binds some inputs of that one. It then owns nothing but its constants.
    size_t value_count; ///< Numbered from 1, inputs first.
    fl_type *types;
    bool *is_read;         ///< For each value: whether an instruction reads it.
    fl_tensor **constants; ///< For each value. NULL where it is no constant.
    size_t input_count, output_count, instruction_count;
    fl_value *outputs;
    fl_instruction *instructions;
    size_t most_inputs, most_outputs; ///< Of any one instruction.
    unsigned flags;                   ///< Those of all its ops together.
    bool rowwise;                     ///< Whether fl_function_run_unchecked() may be given whole columns.
};

/// Refuses a value that `builder` did not make.
fl_status fl_builder_check_values(const fl_builder *builder, const fl_value *values, size_t count);

/// Shape rule, allocation and kernel, on real inputs. `outputs` start as NULL, and are so again after a failure.
fl_status fl_call_run(fl_call *call);
/// Says in the latest failure which op it came from.
fl_status fl_blame_op(fl_status status, const char *label, const char *line);

fl_status fl_function_check_input_count(const fl_function *function, size_t count);
fl_status fl_function_check_input(const fl_function *function, size_t index, const fl_type *type);
