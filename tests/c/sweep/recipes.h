// Recipes for test_sweep.c, which runs in a folder of its own. `test_sweep NAME` sweeps one stage.
#pragma once

#include "base/common.h"
#include "support/pipelines.h"

enum { LENGTH = 19 }; ///< Of every input, whose elements are int64 scalars.

typedef enum input_kind { PLAIN, DRAWING, CACHED, FAILING, FAILING_AND_CACHED, FOREIGN, INPUT_KINDS } input_kind;

/// Adds the stage to `*d`, leaving at most four dense components. A source replaces `*d`, and takes `kind` as a hint.
typedef void sweep_recipe(fl_dataset **d, input_kind kind);
void sweep_register(const char *stage, sweep_recipe *add);

#define RECIPE(stage) \
    static sweep_recipe with_##stage; \
    __attribute__((constructor)) static void register_##stage(void) { sweep_register(#stage, with_##stage); } \
    static void with_##stage(fl_dataset **d, input_kind kind)
