// Reference counting. Every shared, immutable thing starts with an fl_object.
#pragma once

#include <stdatomic.h>

#include "base/common.h"

typedef struct fl_object {
    atomic_size_t references;
    void (*destroy)(void *self);
} fl_object;

static inline void fl_object_init(fl_object *object, void (*destroy)(void *self)) {
    atomic_init(&object->references, 1);
    object->destroy = destroy;
}

/// Whether the caller holds the only reference, and so may change the object.
static inline bool fl_is_unique(const void *self) {
    const fl_object *object = self;
    return atomic_load_explicit(&object->references, memory_order_acquire) == 1;
}

static inline void *fl_retain(void *self) {
    fl_object *object = self;
    if (object) atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
    return self;
}

static inline void fl_release(void *self) {
    fl_object *object = self;
    if (object &&
        (fl_is_unique(object) || atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) == 1))
        object->destroy(object);
}
