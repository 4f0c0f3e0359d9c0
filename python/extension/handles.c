#include "binding.h"

typedef struct handle {
    PyObject base;
    const handle_kind *kind;
    void *pointer;
} handle;

static PyTypeObject *handle_type;

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
    run_queued_decrefs();
}

PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyObject *handle_or_raise(fl_status status, const handle_kind *kind, void *pointer) {
    if (status != FL_OK) return raise_status(status);
    handle *self = (handle *)PyType_GenericAlloc(handle_type, 0);
    if (!self) {
        kind->release(pointer);
        return NULL;
    }
    self->kind = kind;
    self->pointer = pointer;
    return &self->base;
}

const handle_kind *kind_of_handle(PyObject *object) {
    return Py_TYPE(object) == handle_type ? ((handle *)object)->kind : NULL;
}

void *handle_pointer(PyObject *object, const handle_kind *kind) {
    if (kind_of_handle(object) == kind) return ((handle *)object)->pointer;
    return PyErr_Format(PyExc_TypeError, "expected the handle of a %s, not %R", kind->name, object);
}

static void handle_dealloc(PyObject *object) {
    handle *self = (handle *)object;
    self->kind->release(self->pointer);
    free_instance(object);
}

int add_handles(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, handle_dealloc}, {0}};
    static PyType_Spec spec = {"feedline._core.Handle", sizeof(handle), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (handle_type = add_type(module, &spec)) ? 0 : -1;
}
