// Recording ops: checking them, inferring their types, and computing at once whatever is constant.
#include <string.h>

#include "base/memory.h"
#include "function/program.h"
#include "tensor/convert.h"

enum { MOST_OUTPUTS = 1 << 16, LARGEST_FOLDED = 1 << 16 };
enum { IMPURE = FL_OP_RANDOM | FL_OP_READS_VARIABLE | FL_OP_WRITES_VARIABLE | FL_OP_FOREIGN };

fl_builder *fl_builder_create(void) {
    fl_builder *builder = NULL;
    if (FL_NEW(builder, 1) == FL_OK) builder->value_count = 1;
    return builder;
}

void fl_builder_release(fl_builder *builder) {
    if (!builder) return;
    for (size_t i = 1; i < builder->value_count; i++) {
        fl_release(builder->values[i].constant);
        fl_release(builder->values[i].partly_known);
    }
    for (size_t i = 0; i < builder->instruction_count; i++) {
        fl_release(builder->instructions[i].bound);
        free(builder->instructions[i].inputs);
    }
    fl_error_free(builder->error);
    free(builder->values);
    free(builder->instructions);
    free(builder->results);
    free(builder);
}

bool fl_builder_failed(const fl_builder *builder) { return !builder || builder->error; }

void fl_builder_fail(fl_builder *builder, fl_status status) {
    if (status != FL_OK && !fl_builder_failed(builder)) builder->error = fl_error_take();
}

fl_status fl_builder_check(fl_builder *builder) {
    if (!builder) return fl_error_no_memory(sizeof *builder);
    fl_error *error = builder->error;
    builder->error = NULL;
    return error ? fl_error_raise(error) : FL_OK;
}

void fl_builder_set_line(fl_builder *builder, const char *line) {
    if (builder) builder->line = line ? fl_intern(line) : NULL;
}

static const fl_value_info *info_of(const fl_builder *builder, fl_value value) {
    static const fl_value_info none = {.type.rank = FL_UNKNOWN_SIZE};
    return builder && value != FL_NO_VALUE && value < builder->value_count ? &builder->values[value] : &none;
}

fl_type fl_builder_type(const fl_builder *builder, fl_value value) { return info_of(builder, value)->type; }
fl_tensor *fl_builder_known(const fl_builder *builder, fl_value value) { return info_of(builder, value)->constant; }

fl_status fl_builder_check_values(const fl_builder *builder, const fl_value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i] == FL_NO_VALUE || values[i] >= builder->value_count)
            return fl_error_set(FL_INVALID_ARGUMENT, "value %zu of %zu was not made by this builder", i + 1, count);
    return FL_OK;
}

fl_value fl_builder_made_by(const fl_builder *builder, fl_value value, const char *op, size_t index) {
    size_t number = info_of(builder, value)->made_by;
    if (number == 0) return FL_NO_VALUE;
    const fl_instruction *maker = &builder->instructions[number - 1];
    return index < maker->input_count && strcmp(maker->bound->op->name, op) == 0 ? maker->inputs[index] : FL_NO_VALUE;
}

static fl_value add_value(fl_builder *builder, fl_value_info info) {
    if (!fl_builder_failed(builder))
        fl_builder_fail(builder, FL_RESERVE(builder->values, builder->value_capacity, builder->value_count + 1));
    if (fl_builder_failed(builder)) return FL_NO_VALUE;
    fl_retain(info.constant);
    fl_retain(info.partly_known);
    builder->values[builder->value_count] = info;
    return (fl_value)builder->value_count++;
}

fl_value fl_builder_input(fl_builder *builder, const fl_type *type) {
    fl_builder_fail(builder, fl_type_check(type));
    return add_value(builder, (fl_value_info){.type = *type, .is_input = true});
}

fl_value fl_builder_constant(fl_builder *builder, fl_tensor *tensor) {
    if (tensor) return add_value(builder, (fl_value_info){.type = tensor->type, .constant = tensor});
    fl_builder_fail(builder, fl_error_set(FL_INVALID_ARGUMENT, "a constant is NULL"));
    return FL_NO_VALUE;
}

static fl_value constant_from(fl_builder *builder, fl_type type, const void *items) {
    fl_tensor *tensor = NULL;
    fl_builder_fail(builder, fl_tensor_create(&type, items, &tensor));
    fl_value value = fl_builder_constant(builder, tensor);
    fl_release(tensor);
    return value;
}

fl_value fl_builder_scalar(fl_builder *builder, fl_dtype dtype, double value) {
    uint64_t item = 0;
    if (fl_is_arithmetic(dtype) || dtype == FL_BOOL)
        fl_convert(&item, dtype, &value, FL_FLOAT64, 1);
    else
        fl_builder_fail(builder, fl_error_set(FL_WRONG_TYPE, "a dtype for numbers is needed here"));
    return fl_builder_failed(builder) ? FL_NO_VALUE : constant_from(builder, fl_scalar_type(dtype), &item);
}

fl_value fl_builder_ints(fl_builder *builder, const int64_t *ints, size_t count) {
    return constant_from(builder, fl_vector_type(FL_INT64, (int64_t)count), ints);
}

static bool mentions(const fl_arg *args, const fl_variable *variable) {
    for (; args->name; args++)
        if (args->kind == FL_ARG_VARIABLE && args->variable == variable) return true;
    return false;
}

fl_value fl_builder_read(fl_builder *builder, fl_variable *variable) {
    for (size_t i = builder ? builder->instruction_count : 0; i-- > 0;) {
        const fl_bound_op *bound = builder->instructions[i].bound;
        if (bound->flags & FL_OP_RUNS_FUNCTIONS && bound->flags & FL_OP_WRITES_VARIABLE) break;
        if (!mentions(bound->args, variable)) continue;
        if (bound->op->flags & FL_OP_WRITES_VARIABLE) break;
        if (strcmp(bound->op->name, "read_variable") == 0) return builder->instructions[i].first_output;
    }
    return fl_builder_apply(builder, "read_variable", NULL, 0, FL_ARGS(fl_arg_variable("variable", variable)));
}

static void destroy_bound_op(void *self) {
    fl_bound_op *bound = self;
    if (bound->prepared) bound->op->forget(bound->prepared);
    fl_args_free(bound->args);
    free(bound);
}

static fl_status bind_op(const fl_op *op, size_t input_count, const fl_arg *args, fl_bound_op **out) {
    size_t least = (size_t)op->inputs;
    if (input_count < least ||
        (op->optional_inputs != FL_ANY_NUMBER && input_count > least + (size_t)op->optional_inputs))
        return fl_error_set(FL_INVALID_ARGUMENT, "it takes %zu%s inputs, not %zu", least,
                            op->optional_inputs ? " or more" : "", input_count);
    FL_TRY(FL_NEW(*out, 1));
    fl_object_init(&(*out)->object, destroy_bound_op);
    (*out)->op = op;
    (*out)->flags = op->flags;
    FL_TRY(fl_args_bind(op->params, args, &(*out)->args));
    for (const fl_arg *arg = (*out)->args; op->flags & FL_OP_RUNS_FUNCTIONS && arg->name; arg++)
        if (arg->kind == FL_ARG_FUNCTION)
            (*out)->flags |= arg->function->flags & (IMPURE | FL_OP_CHECKS | FL_OP_READS_DATASET);
    return op->prepare ? op->prepare((*out)->args, &(*out)->prepared) : FL_OK;
}

// A call as the builder sees it, with room for everything that it points to.
typedef struct rehearsal {
    fl_call call;
    fl_tensor *stand_ins, **inputs, **partly_known;
    bool is_interrupted; // Unlike a failure, that would not come again at run time.
} rehearsal;

static fl_status set_up_rehearsal(rehearsal *r, const fl_builder *builder, const fl_value *inputs) {
    size_t count = r->call.input_count;
    FL_TRY(FL_NEW(r->stand_ins, count));
    FL_TRY(FL_NEW(r->inputs, count));
    FL_TRY(FL_NEW(r->partly_known, count));
    FL_TRY(FL_NEW(r->call.types, r->call.output_count + 1));
    FL_TRY(FL_NEW(r->call.outputs, r->call.output_count + 1));
    for (size_t i = 0; i < count; i++) {
        const fl_value_info *info = &builder->values[inputs[i]];
        r->stand_ins[i].type = info->type;
        r->inputs[i] = info->constant ? info->constant : &r->stand_ins[i];
        r->partly_known[i] = info->partly_known;
    }
    r->call.inputs = r->inputs;
    r->call.partly_known = r->partly_known;
    if (count > 0) r->call.types[0] = r->inputs[0]->type;
    return FL_OK;
}

static void end_rehearsal(rehearsal *r) {
    if (r->call.outputs) fl_tensors_release(r->call.outputs, r->call.output_count);
    free(r->call.outputs);
    free(r->call.types);
    free(r->stand_ins);
    free(r->inputs);
    free(r->partly_known);
}

static bool may_be_a_shape(const fl_type *type) {
    int64_t count = fl_type_count(type);
    return (type->dtype == FL_INT32 || type->dtype == FL_INT64) && type->rank <= 1 && count >= 0 &&
           count <= FL_MAX_RANK;
}

// Runs the kernel without touching the inferred types. A failure is left for run time, which may never come.
static bool try_kernel(rehearsal *r) {
    fl_call call = r->call;
    call.types = fl_duplicate(r->call.types, (call.output_count + 1) * sizeof(fl_type));
    fl_status status = call.types ? fl_call_run(&call) : FL_RESOURCE_EXHAUSTED;
    free(call.types);
    r->is_interrupted = status == FL_INTERRUPTED;
    return status == FL_OK;
}

static bool fold(rehearsal *r) {
    if (r->call.op->flags & (IMPURE | FL_OP_TAKES_HANDLES | FL_OP_READS_FILES)) return false;
    for (size_t i = 0; i < r->call.input_count; i++)
        if (!r->inputs[i]->data) return false;
    for (size_t i = 0; i < r->call.output_count; i++) {
        bool is_view = r->call.input_count > 0 && fl_type_count(&r->call.types[i]) <= (int64_t)r->inputs[0]->count;
        if (!is_view && fl_type_count(&r->call.types[i]) > LARGEST_FOLDED) return false;
    }
    return try_kernel(r);
}

// Follows a shape through the ops that only move its items, with -1 standing for the unknown ones.
static bool fold_partly(rehearsal *r) {
    static const int64_t holes[FL_MAX_RANK] = {-1, -1, -1, -1, -1, -1, -1, -1}; // As int32 too.
    unsigned flags = r->call.op->flags;
    if (r->call.output_count != 1 || !may_be_a_shape(&r->call.types[0])) return false;
    if (flags & FL_OP_GIVES_SHAPE) return try_kernel(r);
    if (!(flags & (FL_OP_MOVES_FIRST | FL_OP_MOVES_ALL))) return false;

    fl_tensor *unknown[FL_MAX_RANK] = {0};
    bool possible = r->call.input_count <= FL_LENGTH(unknown);
    for (size_t i = 0; possible && i < r->call.input_count; i++) {
        const fl_type *type = &r->inputs[i]->type;
        if (r->inputs[i]->data) continue;
        possible = (i == 0 || flags & FL_OP_MOVES_ALL) && may_be_a_shape(type) &&
                   fl_tensor_create(type, holes, &unknown[i]) == FL_OK;
        r->inputs[i] = r->partly_known[i] ? r->partly_known[i] : unknown[i];
    }
    possible = possible && try_kernel(r);
    fl_tensors_release(unknown, FL_LENGTH(unknown));
    return possible;
}

static bool has_holes(const fl_tensor *tensor) {
    for (size_t i = 0; i < tensor->count; i++)
        if (fl_tensor_int(tensor, i) == FL_UNKNOWN_SIZE) return true;
    return false;
}

static fl_status append(fl_builder *builder, fl_bound_op *bound, const fl_value *inputs, const fl_call *call,
                        fl_value *outputs) {
    FL_TRY(FL_RESERVE(builder->instructions, builder->instruction_capacity, builder->instruction_count + 1));
    FL_TRY(FL_RESERVE(builder->values, builder->value_capacity, builder->value_count + call->output_count));
    fl_value *copy = fl_duplicate(inputs, call->input_count * sizeof *inputs);
    if (!copy) return FL_RESOURCE_EXHAUSTED;
    builder->instructions[builder->instruction_count++] =
        (fl_instruction){.bound = fl_retain(bound),
                         .label = builder->label,
                         .line = builder->line,
                         .input_count = call->input_count,
                         .output_count = call->output_count,
                         .inputs = copy,
                         .first_output = (fl_value)builder->value_count};
    for (size_t i = 0; i < call->output_count; i++) {
        fl_value_info info = {
            .type = call->types[i], .partly_known = call->outputs[i], .made_by = builder->instruction_count};
        outputs[i] = add_value(builder, info);
    }
    return FL_OK;
}

static fl_status record(fl_builder *builder, fl_bound_op *bound, const fl_expansion *use) {
    rehearsal r = {.call = {.op = bound->op,
                            .args = bound->args,
                            .prepared = bound->prepared,
                            .input_count = use->input_count,
                            .output_count = use->output_count}};
    fl_status status = set_up_rehearsal(&r, builder, use->inputs);
    if (status == FL_OK) status = bound->op->shape(&r.call);
    for (size_t i = 0; i < use->output_count && status == FL_OK; i++) status = fl_type_check(&r.call.types[i]);
    if (status == FL_OK && (fold(&r) || (!r.is_interrupted && fold_partly(&r) && !has_holes(r.call.outputs[0])))) {
        for (size_t i = 0; i < use->output_count; i++)
            use->outputs[i] = fl_builder_constant(builder, r.call.outputs[i]);
    } else if (status == FL_OK) {
        status = r.is_interrupted ? FL_INTERRUPTED : append(builder, bound, use->inputs, &r.call, use->outputs);
    }
    end_rehearsal(&r);
    return status;
}

static fl_status check_inputs(const fl_builder *builder, const fl_expansion *use) {
    FL_TRY(fl_builder_check_values(builder, use->inputs, use->input_count));
    for (size_t i = 0; i < use->input_count && !(use->op->flags & FL_OP_TAKES_HANDLES); i++)
        if (builder->values[use->inputs[i]].type.dtype == FL_HANDLE)
            return fl_error_set(FL_WRONG_TYPE, "input %zu is a dataset, not a tensor", i);
    return FL_OK;
}

static fl_status apply(fl_builder *builder, fl_expansion *use, const fl_arg *args) {
    const fl_op *op = use->op;
    fl_bound_op *bound = NULL;
    fl_status status = check_inputs(builder, use);
    if (status == FL_OK) status = bind_op(op, use->input_count, args, &bound);
    if (status == FL_OK) {
        use->args = bound->args;
        use->output_count = op->count_outputs ? op->count_outputs(bound->args, use->input_count) : 1;
        if (use->output_count > MOST_OUTPUTS)
            status = fl_error_set(FL_INVALID_ARGUMENT, "it cannot have that many results");
    }
    if (status == FL_OK) status = FL_NEW(use->outputs, use->output_count + 1);
    if (status == FL_OK) status = op->expand ? op->expand(use) : record(builder, bound, use);
    fl_release(bound);
    return status;
}

// Takes `results`, which has room for one more than `count`.
static fl_value set_results(fl_builder *builder, fl_value *results, size_t count) {
    free(builder->results);
    builder->results = results;
    builder->result_count = fl_builder_failed(builder) ? 0 : count;
    return builder->result_count ? results[0] : FL_NO_VALUE;
}

fl_value fl_builder_apply(fl_builder *builder, const char *op, const fl_value *inputs, size_t input_count,
                          const fl_arg *args) {
    if (fl_builder_failed(builder)) return FL_NO_VALUE;
    fl_value *own_inputs = fl_duplicate(inputs, input_count * sizeof *inputs); // They may be the last results.
    fl_expansion use = {.builder = builder, .op = fl_op_find(op), .input_count = input_count, .inputs = own_inputs};
    const char *outer_label = builder->label;
    if (!use.op) {
        fl_builder_fail(builder, fl_error_set(FL_NOT_FOUND, "there is no op named '%s'", op));
    } else {
        if (!outer_label) builder->label = use.op->name;
        fl_status status = own_inputs ? apply(builder, &use, args) : FL_RESOURCE_EXHAUSTED;
        fl_builder_fail(builder, fl_blame_op(status, builder->label, builder->line));
    }
    builder->label = outer_label;
    free(own_inputs);
    return set_results(builder, use.outputs, use.output_count);
}

static void replay(fl_builder *builder, const fl_instruction *instruction, fl_value *renamed) {
    fl_value *inputs = NULL;
    fl_builder_fail(builder, FL_NEW(inputs, instruction->input_count));
    for (size_t i = 0; inputs && i < instruction->input_count; i++) inputs[i] = renamed[instruction->inputs[i]];
    builder->label = instruction->label;
    builder->line = instruction->line;
    const fl_bound_op *bound = instruction->bound;
    if (strcmp(bound->op->name, "read_variable") == 0) {
        renamed[instruction->first_output] = fl_builder_read(builder, bound->args[0].variable);
    } else if (fl_builder_apply(builder, bound->op->name, inputs, instruction->input_count, bound->args)) {
        memcpy(renamed + instruction->first_output, builder->results, builder->result_count * sizeof *renamed);
    }
    free(inputs);
}

static fl_status check_arguments(const fl_builder *builder, const fl_function *function, const fl_value *inputs,
                                 size_t count) {
    FL_TRY(fl_function_check_input_count(function, count));
    FL_TRY(fl_builder_check_values(builder, inputs, count));
    for (size_t i = 0; i < count; i++) FL_TRY(fl_function_check_input(function, i, &builder->values[inputs[i]].type));
    return FL_OK;
}

fl_value fl_builder_call(fl_builder *builder, const fl_function *function, const fl_value *inputs, size_t input_count) {
    if (fl_builder_failed(builder)) return FL_NO_VALUE;
    fl_value *renamed = NULL, *results = NULL;
    fl_builder_fail(builder, check_arguments(builder, function, inputs, input_count));
    fl_builder_fail(builder, FL_NEW(renamed, function->value_count));
    fl_builder_fail(builder, FL_NEW(results, function->output_count + 1));
    if (renamed && results && !builder->error) {
        const char *label = builder->label, *line = builder->line;
        for (size_t i = 0; i < input_count; i++) renamed[i + 1] = inputs[i];
        for (size_t i = 1; i < function->value_count; i++)
            if (function->constants[i]) renamed[i] = fl_builder_constant(builder, function->constants[i]);
        for (size_t i = 0; i < function->instruction_count; i++) replay(builder, &function->instructions[i], renamed);
        for (size_t i = 0; i < function->output_count; i++) results[i] = renamed[function->outputs[i]];
        builder->label = label;
        builder->line = line;
    }
    free(renamed);
    return set_results(builder, results, function->output_count);
}

const fl_value *fl_builder_results(const fl_builder *builder, size_t *count) {
    *count = fl_builder_failed(builder) ? 0 : builder->result_count;
    return *count ? builder->results : NULL;
}
