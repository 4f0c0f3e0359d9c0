// Named arguments, the one way to configure an op, a stage, a layer or an optimizer:
//
//     fl_dataset_create("batch", FL_ARGS(fl_arg_dataset("input", rows), fl_arg_int("batch_size", 32)), &batches);
//
// The callee copies or retains what it keeps. An unknown name or a wrong kind is an error.
#ifndef FEEDLINE_ARGS_H
#define FEEDLINE_ARGS_H

#include "feedline/spec.h"

typedef struct fl_function fl_function;
typedef struct fl_variable fl_variable;
typedef struct fl_foreign fl_foreign;
typedef struct fl_dataset fl_dataset;

/// The numbers are stored in files and never change.
typedef enum fl_arg_kind {
    FL_ARG_ABSENT = 0, ///< As if the argument had been left out.
    FL_ARG_INT = 1,    ///< Also booleans and dtypes. Accepted for a float.
    FL_ARG_FLOAT = 2,
    FL_ARG_STRING = 3,
    FL_ARG_INTS = 4,
    FL_ARG_TENSOR = 5,
    FL_ARG_TENSORS = 6,
    FL_ARG_SPEC = 7,
    FL_ARG_FUNCTION = 8,
    FL_ARG_VARIABLE = 9,
    FL_ARG_FOREIGN = 10,
    FL_ARG_DATASET = 11,
} fl_arg_kind;

/// A list of these ends with one whose name is NULL. NULL is the empty list.
typedef struct fl_arg {
    const char *name;
    fl_arg_kind kind;
    size_t count; ///< Of `ints` or `tensors`.
    union {
        int64_t integer;
        double real;
        const char *string;
        const int64_t *ints;
        fl_tensor *tensor;
        fl_tensor *const *tensors;
        fl_spec *spec;
        fl_function *function;
        fl_variable *variable;
        fl_foreign *foreign;
        fl_dataset *dataset;
        void *object; ///< Whichever single handle `kind` names.
    };
} fl_arg;

#define FL_ARGS(...) ((const fl_arg[]){__VA_ARGS__, {0}})

#define FL_ARG_MAKER(member, type, arg_kind, suffix) \
    static inline fl_arg fl_arg_##suffix(const char *name, type value) { \
        fl_arg arg = {name, arg_kind, 0, {0}}; \
        arg.member = value; \
        return arg; \
    }
FL_ARG_MAKER(integer, int64_t, FL_ARG_INT, int)
FL_ARG_MAKER(real, double, FL_ARG_FLOAT, float)
FL_ARG_MAKER(string, const char *, FL_ARG_STRING, string)
FL_ARG_MAKER(tensor, fl_tensor *, FL_ARG_TENSOR, tensor)
FL_ARG_MAKER(spec, fl_spec *, FL_ARG_SPEC, spec)
FL_ARG_MAKER(function, fl_function *, FL_ARG_FUNCTION, function)
FL_ARG_MAKER(variable, fl_variable *, FL_ARG_VARIABLE, variable)
FL_ARG_MAKER(foreign, fl_foreign *, FL_ARG_FOREIGN, foreign)
FL_ARG_MAKER(dataset, fl_dataset *, FL_ARG_DATASET, dataset)
#undef FL_ARG_MAKER

static inline fl_arg fl_arg_ints(const char *name, const int64_t *ints, size_t count) {
    fl_arg arg = {name, FL_ARG_INTS, count, {0}};
    arg.ints = ints;
    return arg;
}

static inline fl_arg fl_arg_tensors(const char *name, fl_tensor *const *tensors, size_t count) {
    fl_arg arg = {name, FL_ARG_TENSORS, count, {0}};
    arg.tensors = tensors;
    return arg;
}

#endif
