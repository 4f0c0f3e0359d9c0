#include "train/logs.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static const char *intern_joined(const char *prefix, const char *name) {
    size_t size = strlen(prefix) + strlen(name) + 1;
    char *joined = fl_allocate(size, 1);
    if (!joined) return NULL;
    snprintf(joined, size, "%s%s", prefix, name);
    const char *interned = fl_intern(joined);
    free(joined);
    return interned;
}

fl_status fl_log_table_merge(fl_log_table *table, const char *prefix, fl_logs logs) {
    for (size_t i = 0; i < logs.count; i++) {
        const char *name = intern_joined(prefix, logs.names[i]);
        if (!name) return FL_RESOURCE_EXHAUSTED;
        size_t at = 0;
        while (at < table->count && table->names[at] != name) at++;
        FL_TRY(FL_RESERVE(table->names, table->name_capacity, at + 1));
        FL_TRY(FL_RESERVE(table->values, table->value_capacity, at + 1));
        table->names[at] = name;
        table->values[at] = logs.values[i];
        table->count = FL_MAX(table->count, at + 1);
    }
    return FL_OK;
}

void fl_log_table_free(fl_log_table *table) {
    free((void *)table->names);
    free(table->values);
    *table = (fl_log_table){0};
}
