// Python functions and generators, as foreign code. The library holds only a weak reference to the Python adapter, and
// the dataset object a strong one, so that a cycle through a user's function can still be collected.
#include "binding.h"

static void release(void *foreign) { fl_foreign_release(foreign); }
const handle_kind foreign_kind = {"foreign function", release, FL_ARG_FOREIGN};

static _Thread_local int call_depth;

bool is_in_foreign_call(void) { return call_depth > 0; }

// Calls a method of the adapter, with one argument that it takes over.
static PyObject *call_adapter(void *weak_adapter, const char *method, PyObject *argument) {
    call_depth++;
    PyObject *adapter = argument ? PyObject_CallNoArgs(weak_adapter) : NULL;
    PyObject *result = adapter ? PyObject_CallMethod(adapter, method, "(O)", argument) : NULL;
    Py_XDECREF(adapter);
    Py_XDECREF(argument);
    call_depth--;
    return result;
}

// Takes over `result`, a list of tensors. None is the end.
static fl_status unpack(PyObject *result, fl_tensor **outputs, size_t count) {
    size_t found = 0;
    fl_tensor **tensors = result && result != Py_None ? tensor_pointers(result, &found) : NULL;
    fl_status status = result == Py_None ? FL_END : tensors ? FL_OK : fail_from_exception();
    for (size_t i = 0; tensors && i < count; i++) outputs[i] = i < found ? fl_tensor_retain(tensors[i]) : NULL;
    PyMem_Free(tensors);
    Py_XDECREF(result);
    return status;
}

static fl_status call(void *adapter, fl_tensor *const *inputs, size_t input_count, fl_tensor **outputs,
                      size_t output_count) {
    PyGILState_STATE gil = PyGILState_Ensure();
    for (size_t i = 0; i < input_count; i++) fl_tensor_retain(inputs[i]);
    fl_status status =
        unpack(call_adapter(adapter, "call", tensors_to_list(inputs, input_count)), outputs, output_count);
    PyGILState_Release(gil);
    return status;
}

// A pass is known to the adapter by the address of a byte that is allocated for it.
static fl_status open_pass(void *adapter, void **pass) {
    if (!(*pass = malloc(1))) return fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory");
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = call_adapter(adapter, "open", PyLong_FromVoidPtr(*pass));
    fl_status status = result ? FL_OK : fail_from_exception();
    Py_XDECREF(result);
    PyGILState_Release(gil);
    if (status != FL_OK) free(*pass);
    return status;
}

static fl_status next_of_pass(void *adapter, void *pass, fl_tensor **outputs, size_t output_count) {
    PyGILState_STATE gil = PyGILState_Ensure();
    fl_status status = unpack(call_adapter(adapter, "next", PyLong_FromVoidPtr(pass)), outputs, output_count);
    PyGILState_Release(gil);
    return status;
}

static void close_pass(void *adapter, void *pass) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback); // An iterator may be dropped while an exception unwinds.
    Py_XDECREF(call_adapter(adapter, "close", PyLong_FromVoidPtr(pass))); // Fails only if the adapter went first.
    PyErr_Restore(type, exception, traceback);
    PyGILState_Release(gil);
    free(pass);
}

// foreign_create(name, adapter)
static PyObject *foreign_create(PyObject *module, PyObject *args) {
    static const fl_foreign_methods methods = {sizeof methods, call, open_pass, next_of_pass, close_pass, decref_later};
    const char *name = NULL;
    PyObject *adapter = NULL, *weak_adapter = NULL;
    if (!PyArg_ParseTuple(args, "sO", &name, &adapter) || !(weak_adapter = PyWeakref_NewRef(adapter, NULL)))
        return NULL;
    fl_foreign *foreign = NULL;
    fl_status status = fl_foreign_create(name, &methods, weak_adapter, &foreign);
    return handle_or_raise(status, &foreign_kind, foreign);
}

int add_foreign(PyObject *module) {
    static PyMethodDef methods[] = {{"foreign_create", foreign_create, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, methods);
}
