// Specs, described in Python by a type for a tensor, None, a list for a tuple, or a dict.
#include "binding.h"

static void release(void *spec) { fl_spec_release(spec); }
const handle_kind spec_kind = {"spec", release, FL_ARG_SPEC};

static fl_status build(PyObject *description, fl_spec **out);

static fl_status build_group(PyObject *names, PyObject *items, fl_spec **out) {
    size_t count = (size_t)PyList_Size(items);
    fl_spec **children = PyMem_Calloc(count + 1, sizeof(fl_spec *));
    const char **keys = PyMem_Calloc(count + 1, sizeof *keys);
    fl_status status = children && keys ? FL_OK : fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory");
    for (size_t i = 0; children && keys && i < count && status == FL_OK; i++) {
        if (names && !(keys[i] = PyUnicode_AsUTF8AndSize(PyList_GetItem(names, (Py_ssize_t)i), NULL)))
            status = FL_WRONG_TYPE;
        else
            status = build(PyList_GetItem(items, (Py_ssize_t)i), &children[i]);
    }
    if (status == FL_OK)
        status = names ? fl_spec_dict(keys, children, count, out) : fl_spec_tuple(children, count, out);
    for (size_t i = 0; children && i < count; i++) fl_spec_release(children[i]);
    PyMem_Free(children);
    PyMem_Free(keys);
    return status;
}

// A failure that comes from Python is left raised, and raise_status() keeps it.
static fl_status build(PyObject *description, fl_spec **out) {
    fl_type type;
    if (description == Py_None) return fl_spec_none(out);
    if (PyList_Check(description)) return build_group(NULL, description, out);
    if (!PyDict_Check(description))
        return type_from_python(description, &type) ? fl_spec_tensor(&type, out) : FL_WRONG_TYPE;
    PyObject *names = PyDict_Keys(description), *items = PyDict_Values(description);
    fl_status status = names && items ? build_group(names, items, out) : FL_RESOURCE_EXHAUSTED;
    Py_XDECREF(names);
    Py_XDECREF(items);
    return status;
}

static PyObject *spec_create(PyObject *module, PyObject *description) {
    fl_spec *spec = NULL;
    fl_status status = build(description, &spec);
    return handle_or_raise(status, &spec_kind, spec);
}

int add_specs(PyObject *module) {
    static PyMethodDef methods[] = {{"spec_create", spec_create, METH_O, NULL}, {0}};
    return PyModule_AddFunctions(module, methods);
}
