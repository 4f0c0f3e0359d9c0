// Variables. They are read and assigned through ops, like everything else.
#include "binding.h"

static void release(void *variable) { fl_variable_release(variable); }
const handle_kind variable_kind = {"variable", release, FL_ARG_VARIABLE};

static PyObject *variable_create(PyObject *module, PyObject *initial) {
    fl_variable *variable = NULL;
    fl_tensor *tensor = tensor_pointer(initial);
    if (!tensor) return NULL;
    fl_status status = fl_variable_create(tensor, &variable);
    return handle_or_raise(status, &variable_kind, variable);
}

int add_variables(PyObject *module) {
    static PyMethodDef methods[] = {{"variable_create", variable_create, METH_O, NULL}, {0}};
    return PyModule_AddFunctions(module, methods);
}
