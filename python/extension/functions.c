// Building and running functions. In Python a value is its number.
#include "binding.h"

static void release_builder(void *builder) { fl_builder_release(builder); }
static void release_function(void *function) { fl_function_release(function); }
static const handle_kind builder_kind = {"builder", release_builder, FL_ARG_ABSENT};
const handle_kind function_kind = {"function", release_function, FL_ARG_FUNCTION};

int builder_from_python(PyObject *object, void *out) {
    return (*(void **)out = handle_pointer(object, &builder_kind)) != NULL;
}

fl_value *values_from_list(PyObject *list, size_t *count) {
    Py_ssize_t length = PyList_Size(list);
    if (length < 0) return NULL;
    fl_value *values = PyMem_Calloc((size_t)length + 1, sizeof *values);
    if (!values) PyErr_NoMemory();
    for (*count = 0; values && *count < (size_t)length && !PyErr_Occurred(); ++*count)
        values[*count] = (fl_value)PyLong_AsUnsignedLong(PyList_GetItem(list, (Py_ssize_t)*count));
    if (!PyErr_Occurred()) return values;
    PyMem_Free(values);
    return NULL;
}

static PyObject *values_to_list(const fl_value *values, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *number = PyLong_FromUnsignedLong(values[i]);
        if (!number || PyList_SetItem(list, (Py_ssize_t)i, number) != 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *checked_value(fl_builder *builder, fl_value value) {
    fl_status status = fl_builder_check(builder);
    return status == FL_OK ? PyLong_FromUnsignedLong(value) : raise_status(status);
}

static PyObject *builder_create(PyObject *module, PyObject *unused) {
    fl_builder *builder = fl_builder_create();
    return handle_or_raise(fl_builder_check(builder), &builder_kind, builder);
}

static PyObject *builder_input(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    fl_type type;
    if (!PyArg_ParseTuple(args, "O&O&", builder_from_python, &builder, type_from_python, &type)) return NULL;
    return checked_value(builder, fl_builder_input(builder, &type));
}

// builder_capture(builder, tensor or variable)
static PyObject *builder_capture(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    PyObject *source = NULL;
    if (!PyArg_ParseTuple(args, "O&O", builder_from_python, &builder, &source)) return NULL;
    if (kind_of_handle(source) == &variable_kind)
        return checked_value(builder, fl_builder_read(builder, handle_pointer(source, &variable_kind)));
    fl_tensor *tensor = tensor_pointer(source);
    return tensor ? checked_value(builder, fl_builder_constant(builder, tensor)) : NULL;
}

static PyObject *latest_results(fl_builder *builder) {
    size_t count = 0;
    const fl_value *values = fl_builder_results(builder, &count);
    fl_status status = fl_builder_check(builder);
    return status == FL_OK ? values_to_list(values, count) : raise_status(status);
}

// An op of constants is computed as it is built, which is how eager ops run. Most are not worth dropping the GIL for.
static bool may_take_long(const fl_builder *builder, const fl_value *inputs, size_t count) {
    enum { MANY_ITEMS = 4096 };
    for (size_t i = 0; i < count; i++) {
        const fl_tensor *known = fl_builder_known(builder, inputs[i]);
        if (known && (fl_tensor_type(known)->dtype == FL_STRING || fl_tensor_count(known) >= MANY_ITEMS)) return true;
    }
    return false;
}

// builder_apply(builder, op, inputs, args, line)
static PyObject *builder_apply(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    const char *op = NULL, *line = NULL;
    PyObject *list = NULL, *dict = NULL, *results = NULL;
    if (!PyArg_ParseTuple(args, "O&sOOz", builder_from_python, &builder, &op, &list, &dict, &line)) return NULL;
    size_t count = 0;
    fl_value *inputs = values_from_list(list, &count);
    fl_arg *named = inputs ? args_from_dict(dict) : NULL;
    if (named) {
        fl_builder_set_line(builder, line);
        if (may_take_long(builder, inputs, count))
            WITHOUT_GIL(fl_builder_apply(builder, op, inputs, count, named));
        else
            fl_builder_apply(builder, op, inputs, count, named);
        results = latest_results(builder);
    }
    free_args(named);
    PyMem_Free(inputs);
    return results;
}

// builder_describe(builder, value) gives the constant, or else the type.
static PyObject *builder_describe(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    fl_value value = FL_NO_VALUE;
    if (!PyArg_ParseTuple(args, "O&I", builder_from_python, &builder, &value)) return NULL;
    fl_tensor *known = fl_builder_known(builder, value);
    fl_type type = fl_builder_type(builder, value);
    return known ? tensor_to_python(fl_tensor_retain(known)) : type_to_python(&type);
}

// builder_gradients(builder, ys, weights, xs, ranges)
static PyObject *builder_gradients(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    PyObject *lists[4] = {0}, *results = NULL;
    if (!PyArg_ParseTuple(args, "O&OOOO", builder_from_python, &builder, lists, lists + 1, lists + 2, lists + 3))
        return NULL;
    fl_value *values[4] = {0};
    size_t counts[4] = {0};
    for (size_t i = 0; i < 4 && !PyErr_Occurred(); i++) values[i] = values_from_list(lists[i], &counts[i]);
    if (!PyErr_Occurred() && counts[0] != counts[1]) PyErr_SetString(PyExc_ValueError, "each y needs a weight, or 0");
    if (!PyErr_Occurred()) {
        fl_gradient_request request = {sizeof request, values[0], values[2], counts[0],
                                       counts[2],      values[1], values[3], counts[3]};
        fl_status status = fl_builder_differentiate(builder, &request, values[2]);
        results = status == FL_OK ? values_to_list(values[2], counts[2]) : raise_status(status);
    }
    for (size_t i = 0; i < 4; i++) PyMem_Free(values[i]);
    return results;
}

// builder_call(builder, function, inputs)
static PyObject *builder_call(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    PyObject *handle = NULL, *list = NULL;
    if (!PyArg_ParseTuple(args, "O&OO", builder_from_python, &builder, &handle, &list)) return NULL;
    size_t count = 0;
    const fl_function *function = handle_pointer(handle, &function_kind);
    fl_value *inputs = function ? values_from_list(list, &count) : NULL;
    if (!inputs) return NULL;
    if (may_take_long(builder, inputs, count))
        WITHOUT_GIL(fl_builder_call(builder, function, inputs, count));
    else
        fl_builder_call(builder, function, inputs, count);
    PyMem_Free(inputs);
    return latest_results(builder);
}

static PyObject *builder_finish(PyObject *module, PyObject *args) {
    fl_builder *builder = NULL;
    PyObject *list = NULL;
    size_t count = 0;
    if (!PyArg_ParseTuple(args, "O&O", builder_from_python, &builder, &list)) return NULL;
    fl_value *outputs = values_from_list(list, &count);
    if (!outputs) return NULL;
    fl_function *function = NULL;
    fl_status status = fl_builder_finish(builder, outputs, count, &function);
    PyMem_Free(outputs);
    return handle_or_raise(status, &function_kind, function);
}

static PyObject *run(const fl_function *function, fl_tensor **inputs, size_t input_count, const fl_draw *draw) {
    size_t count = fl_function_output_count(function);
    fl_tensor **outputs = PyMem_Calloc(count + 1, sizeof(fl_tensor *));
    if (!outputs) return PyErr_NoMemory();
    fl_status status = FL_OK;
    WITHOUT_GIL(status = fl_function_run(function, inputs, input_count, draw, outputs));
    PyObject *results = status == FL_OK ? tensors_to_list(outputs, count) : raise_status(status);
    PyMem_Free(outputs);
    return results;
}

// function_run(function, inputs, (seed, seed, key) or None)
static PyObject *function_run(PyObject *module, PyObject *args) {
    PyObject *handle = NULL, *list = NULL, *given = Py_None;
    unsigned long long seed[2] = {0}, key = 0;
    if (!PyArg_ParseTuple(args, "OO|O", &handle, &list, &given)) return NULL;
    if (given != Py_None && !PyArg_ParseTuple(given, "KKK", &seed[0], &seed[1], &key)) return NULL;
    size_t count = 0;
    const fl_function *function = handle_pointer(handle, &function_kind);
    fl_tensor **inputs = function ? tensor_pointers(list, &count) : NULL;
    fl_draw draw = {.seed = {seed[0], seed[1]}, .key = key};
    PyObject *results = inputs ? run(function, inputs, count, given == Py_None ? NULL : &draw) : NULL;
    PyMem_Free(inputs);
    return results;
}

// function_bind(function, values)
static PyObject *function_bind(PyObject *module, PyObject *args) {
    PyObject *handle = NULL, *list = NULL;
    size_t count = 0;
    fl_function *function =
                    PyArg_ParseTuple(args, "OO", &handle, &list) ? handle_pointer(handle, &function_kind) : NULL,
                *bound = NULL;
    fl_tensor **values = function ? tensor_pointers(list, &count) : NULL;
    if (!values) return NULL;
    fl_status status = fl_function_bind(function, values, count, &bound);
    PyMem_Free(values);
    return handle_or_raise(status, &function_kind, bound);
}

int add_functions(PyObject *module) {
    static PyMethodDef methods[] = {
        {"builder_create", builder_create, METH_NOARGS, NULL},
        {"builder_input", builder_input, METH_VARARGS, NULL},
        {"builder_capture", builder_capture, METH_VARARGS, NULL},
        {"builder_apply", builder_apply, METH_VARARGS, NULL},
        {"builder_describe", builder_describe, METH_VARARGS, NULL},
        {"builder_gradients", builder_gradients, METH_VARARGS, NULL},
        {"builder_call", builder_call, METH_VARARGS, NULL},
        {"builder_finish", builder_finish, METH_VARARGS, NULL},
        {"function_run", function_run, METH_VARARGS, NULL},
        {"function_bind", function_bind, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, methods);
}
