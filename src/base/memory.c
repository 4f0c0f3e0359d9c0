#include "base/memory.h"

#include <string.h>

#include "base/checksum.h"
#include "base/process.h"

void *fl_allocate(size_t count, size_t item_size) {
    size_t size = fl_saturating_mul(count, item_size);
    void *memory = size <= PTRDIFF_MAX ? calloc(1, FL_MAX(size, 1)) : NULL;
    if (!memory) fl_error_no_memory(size);
    return memory;
}

fl_status fl_reserve(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return FL_OK;
    size_t count = FL_MAX(needed, FL_MAX(2 * *capacity, 8)), size = fl_saturating_mul(count, item_size);
    void *items = NULL;
    memcpy(&items, array, sizeof items);
    items = size <= PTRDIFF_MAX ? realloc(items, FL_MAX(size, 1)) : NULL;
    if (!items) return fl_error_no_memory(size);
    memcpy(array, &items, sizeof items);
    *capacity = count;
    return FL_OK;
}

void *fl_duplicate(const void *bytes, size_t size) {
    void *copy = fl_allocate(size, 1);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

char *fl_duplicate_text(const char *text) { return fl_duplicate(text, strlen(text) + 1); }

typedef struct text_set {
    char **slots; // Open addressing, at most half full.
    size_t capacity, count;
} text_set;

static char **slot_for(const text_set *set, const char *text) {
    size_t at = fl_crc32c(0, text, strlen(text)) & (set->capacity - 1);
    while (set->slots[at] && strcmp(set->slots[at], text) != 0) at = (at + 1) & (set->capacity - 1);
    return &set->slots[at];
}

static fl_status make_room(text_set *set) {
    if (2 * set->count < set->capacity) return FL_OK;
    text_set larger = {.capacity = FL_MAX(2 * set->capacity, 64), .count = set->count};
    FL_TRY(FL_NEW(larger.slots, larger.capacity));
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i]) *slot_for(&larger, set->slots[i]) = set->slots[i];
    free(set->slots);
    *set = larger;
    return FL_OK;
}

const char *fl_intern(const char *text) {
    static text_set interned;
    const char *found = NULL;
    fl_lock(FL_LOCK_NAMES);
    if (make_room(&interned) == FL_OK) {
        char **slot = slot_for(&interned, text);
        if (!*slot && (*slot = fl_duplicate_text(text))) interned.count++;
        found = *slot;
    }
    fl_unlock(FL_LOCK_NAMES);
    return found;
}
