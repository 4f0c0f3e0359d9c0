// A model as the loop sees it.
#pragma once

#include "train/logs.h"

struct fl_model {
    fl_model_methods methods;
    void *context;
    fl_log_table evaluated; ///< What fl_evaluate() last lent to its caller.
};
