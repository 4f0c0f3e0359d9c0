// Arrays of tensors, for loops to collect results in. An array is a handle, and never changes: it is its latest write,
// which points to the array that it was made from. So a write costs the same however long the array is.
//
// `element` is the spec of one tensor. Places that were never written hold zeros, if its shape or a write tells how
// many.
#include "base/memory.h"
#include "ops/op.h"
#include "tensor/spec.h"

typedef struct array {
    fl_object object;
    struct array *before;
    int64_t size, index;
    fl_tensor *value; // NULL in an array that has had no write.
} array;

static void destroy(void *self) {
    for (array *write = self, *before = NULL; write; write = before) { // A recursion would be as deep as the array.
        before = write->before;
        fl_release(write->value);
        free(write);
        if (before && atomic_fetch_sub_explicit(&before->object.references, 1, memory_order_acq_rel) != 1) return;
    }
}

static fl_status give_array(fl_call *call, array *before, int64_t size, int64_t index, fl_tensor *value) {
    array *made = NULL;
    FL_TRY(FL_NEW(made, 1));
    *made = (array){.before = fl_retain(before), .size = size, .index = index, .value = fl_retain(value)};
    fl_object_init(&made->object, destroy);
    fl_status status = fl_tensor_from_handle(FL_ARG_TENSORS, made, &call->outputs[0]);
    fl_release(made);
    return status;
}

static fl_status read_array(const fl_call *call, array **out) {
    *out = fl_tensor_handle(call->inputs[0], FL_ARG_TENSORS);
    return *out ? FL_OK : fl_error_set(FL_WRONG_TYPE, "the first input must be an array of tensors");
}

static fl_status read_number(const fl_tensor *tensor, const char *what, int64_t limit, int64_t *out) {
    if (!fl_is_integer(tensor->type.dtype) || tensor->type.rank != 0)
        return fl_error_set(FL_INVALID_ARGUMENT, "the %s must be one integer, not %s", what,
                            fl_type_text(&tensor->type).text);
    *out = fl_tensor_int(tensor, 0);
    if (*out >= 0 && *out < limit) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the %s must be at least 0 and less than %" PRId64 ", not %" PRId64, what,
                        limit, *out);
}

static fl_status handle_shape(fl_call *call) {
    call->types[0] = fl_scalar_type(FL_HANDLE);
    return FL_OK;
}

static fl_status create_run(fl_call *call) {
    int64_t size = 0;
    FL_TRY(read_number(call->inputs[0], "size", INT32_MAX, &size));
    return give_array(call, NULL, size, -1, NULL);
}

static fl_status write_run(fl_call *call) {
    array *before = NULL;
    int64_t index = 0;
    FL_TRY(read_array(call, &before));
    FL_TRY(read_number(call->inputs[1], "index", call->args[0].integer ? INT32_MAX : before->size, &index));
    if (call->inputs[2]->type.dtype == FL_HANDLE) return fl_error_set(FL_WRONG_TYPE, "an array holds only tensors");
    return give_array(call, before, FL_MAX(before->size, index + 1), index, call->inputs[2]);
}

static fl_status size_shape(fl_call *call) {
    call->types[0] = fl_scalar_type(FL_INT32);
    return FL_OK;
}

static fl_status size_run(fl_call *call) {
    array *self = NULL;
    FL_TRY(read_array(call, &self));
    *(int32_t *)call->outputs[0]->data = (int32_t)self->size;
    return FL_OK;
}

static fl_status element_shape(fl_call *call) {
    const fl_spec *spec = call->args[0].spec;
    if (spec->width != 1 || spec->types[0].dtype == FL_HANDLE)
        return fl_error_set(FL_INVALID_ARGUMENT, "`element` must be the spec of one tensor");
    call->types[0] = spec->types[0];
    return FL_OK;
}

static fl_status check_element(const fl_call *call, const fl_tensor *value) {
    const fl_type *declared = call->args[0].spec->types;
    if (fl_type_fits(&value->type, declared)) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "the array's elements should be %s, but one is %s",
                        fl_type_text(declared).text, fl_type_text(&value->type).text);
}

static fl_status make_zeros(const fl_call *call, const array *self, fl_tensor **out) {
    if (self->value) FL_TRY(check_element(call, self->value));
    const fl_type *type = self->value ? &self->value->type : call->args[0].spec->types;
    if (fl_type_count(type) >= 0) return fl_tensor_create(type, NULL, out);
    return fl_error_set(FL_INVALID_ARGUMENT, "nothing was written to the array, and its `element_shape` is not known");
}

static fl_status read_run(fl_call *call) {
    array *self = NULL;
    int64_t index = 0;
    FL_TRY(read_array(call, &self));
    FL_TRY(read_number(call->inputs[1], "index", self->size, &index));
    const array *write = self;
    while (write->value && write->index != index) write = write->before;
    if (!write->value) return make_zeros(call, self, &call->outputs[0]);
    call->outputs[0] = fl_retain(write->value);
    return check_element(call, write->value);
}

static fl_status join_shape(fl_call *call) {
    FL_TRY(element_shape(call));
    fl_type *type = &call->types[0];
    if (!call->args[1].integer) return fl_type_insert_axis(type, 0, FL_UNKNOWN_SIZE);
    if (type->rank == 0) return fl_error_set(FL_INVALID_ARGUMENT, "scalars cannot be concatenated; stack them");
    if (type->rank > 0) type->dims[0] = FL_UNKNOWN_SIZE;
    return FL_OK;
}

static fl_status list_values(const fl_call *call, const array *self, fl_tensor **values, fl_tensor **zeros) {
    for (const array *write = self; write->value; write = write->before)
        if (!values[write->index]) values[write->index] = write->value;
    for (int64_t i = 0; i < self->size; i++) {
        if (!values[i] && !*zeros) FL_TRY(make_zeros(call, self, zeros));
        if (!values[i]) values[i] = *zeros;
        FL_TRY(check_element(call, values[i]));
    }
    return FL_OK;
}

static fl_status join_run(fl_call *call) {
    array *self = NULL;
    FL_TRY(read_array(call, &self));
    if (self->size == 0) {
        fl_type type = call->types[0].rank < 0 ? fl_vector_type(call->types[0].dtype, 0) : call->types[0];
        for (int axis = 0; axis < type.rank; axis++) type.dims[axis] = FL_MAX(type.dims[axis], 0);
        return fl_tensor_create(&type, NULL, &call->outputs[0]);
    }
    fl_tensor **values = NULL, *zeros = NULL;
    FL_TRY(FL_NEW(values, (size_t)self->size));
    fl_status status = list_values(call, self, values, &zeros);
    if (status == FL_OK)
        status = fl_op_run(call->args[1].integer ? "concat" : "stack", values, (size_t)self->size,
                           FL_ARGS(fl_arg_int("axis", 0)), NULL, call->outputs, &(size_t){1});
    fl_release(zeros);
    free(values);
    return status;
}

enum { ON_ARRAYS = FL_OP_TAKES_HANDLES | FL_OP_ALLOCATES };

const fl_op fl_ops_tensor_array[] = {
    {"array_create", .inputs = 1, .flags = ON_ARRAYS, .shape = handle_shape, .run = create_run},
    {"array_write", .inputs = 3, .params = FL_PARAMS({"may_grow", FL_ARG_INT}), .flags = ON_ARRAYS,
     .shape = handle_shape, .run = write_run},
    {"array_size", .inputs = 1, .flags = FL_OP_TAKES_HANDLES, .shape = size_shape, .run = size_run},
    {"array_read", .inputs = 2, .params = FL_PARAMS({"element", FL_ARG_SPEC, FL_REQUIRED}), .flags = ON_ARRAYS,
     .shape = element_shape, .run = read_run},
    {"array_join", .inputs = 1, .params = FL_PARAMS({"element", FL_ARG_SPEC, FL_REQUIRED}, {"concatenate", FL_ARG_INT}),
     .flags = ON_ARRAYS, .shape = join_shape, .run = join_run},
    {0},
};
