// Plans as bytes, for the datasets that turn up inside the elements of a pipeline's state.
#pragma once

#include "dataset/run_states.h"

/// A stage of the pipeline itself is stored by its place in `own` if a copy would not do: a copy would count epochs
/// apart from it, and foreign code cannot be copied. The owner frees `own.stages`.
typedef struct fl_plan_writer {
    fl_writer bytes;
    fl_stage_list own;
} fl_plan_writer;

typedef struct fl_plan_reader {
    fl_reader bytes;
    fl_stage_list own;
} fl_plan_reader;

/// These let `bytes` take datasets. A failure becomes its status.
void fl_plan_writer_begin(fl_plan_writer *writer, fl_dataset *pipeline);
void fl_plan_reader_begin(fl_plan_reader *reader, fl_dataset *pipeline);
