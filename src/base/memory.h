// Allocation. Running out of memory is an ordinary error: these word it, and leave the caller to return the status.
#pragma once

#include <stdlib.h>

#include "base/error.h"

/// Zeroed room for `count` items, to be freed with free(). Not NULL for a count of 0.
void *fl_allocate(size_t count, size_t item_size);

/// Sets `pointer` to `count` zeroed items of the type that it points to, and gives the status.
#define FL_NEW(pointer, count) \
    (((pointer) = fl_allocate(count, sizeof(__typeof__(*(pointer))))) ? FL_OK : FL_RESOURCE_EXHAUSTED)

/// Grows the array that `*array` points to, by doubling, until it has room for `needed` items.
fl_status fl_reserve(void *array, size_t *capacity, size_t needed, size_t item_size);
#define FL_RESERVE(array, capacity, needed) fl_reserve(&(array), &(capacity), needed, sizeof(__typeof__(*(array))))

void *fl_duplicate(const void *bytes, size_t size);
char *fl_duplicate_text(const char *text);

/// The one copy of `text` that the process keeps for good, so that names can outlive whatever they name.
/// The same text gives the same pointer. NULL when memory runs out.
const char *fl_intern(const char *text);
