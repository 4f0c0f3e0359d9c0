#include "binding.h"

static PyObject *thread_count(PyObject *module, PyObject *unused) { return PyLong_FromSize_t(fl_thread_count()); }

static PyObject *set_thread_count(PyObject *module, PyObject *number) {
    size_t count = PyLong_AsSize_t(number);
    if (PyErr_Occurred()) return NULL;
    fl_set_thread_count(count);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"thread_count", thread_count, METH_NOARGS, NULL},
    {"set_thread_count", set_thread_count, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "feedline._core", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    bool complete = module && PyModule_AddStringConstant(module, "version", fl_version()) == 0;
#define BINDING_PART(name) complete = complete && add_##name(module) == 0;
#include "parts.def"
#undef BINDING_PART
    if (!complete) Py_CLEAR(module);
    return module;
}
