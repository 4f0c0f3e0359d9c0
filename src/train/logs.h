// The loop's own copy of some logs, which outlasts the model's next call and can be added to.
#pragma once

#include "feedline/train.h"

typedef struct fl_log_table {
    const char **names; ///< Interned.
    double *values;
    size_t count, name_capacity, value_capacity;
} fl_log_table;

/// Adds or replaces each of `logs`, with `prefix` before its name.
fl_status fl_log_table_merge(fl_log_table *table, const char *prefix, fl_logs logs);
void fl_log_table_free(fl_log_table *table);

static inline fl_logs fl_log_table_view(const fl_log_table *table) {
    return (fl_logs){table->count, table->names, table->values};
}
