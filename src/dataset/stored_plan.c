// Plans as bytes, for the datasets that turn up inside elements. Reading builds the stages again, which checks them.
#include "base/memory.h"
#include "base/process.h"
#include "dataset/stage.h"
#include "function/function.h"

void fl_write_plan(fl_writer *writer, void *self) {
    const fl_dataset *dataset = self;
    fl_write_text(writer, dataset->stage->name);
    fl_write_text(writer, dataset->line ? dataset->line : "");
    fl_epoch first = dataset->first_epoch;
    if (!dataset->is_transient) { // It is read back as a copy, which goes on from here by itself.
        fl_lock(FL_LOCK_RUN_STATE);
        first = dataset->run.next_epoch;
        fl_unlock(FL_LOCK_RUN_STATE);
    }
    fl_write_varint(writer, first.number);
    fl_write_varint(writer, first.seed[0]);
    fl_write_varint(writer, first.seed[1]);
    fl_write_args(writer, dataset->stage->params, dataset->args);
}

void *fl_read_plan(fl_reader *reader) {
    const fl_stage *stage = fl_stage_find(fl_read_text(reader));
    const char *line = fl_read_text(reader);
    fl_epoch first = {.number = fl_read_varint(reader)};
    first.seed[0] = fl_read_varint(reader);
    first.seed[1] = fl_read_varint(reader);
    fl_arg *args = fl_read_args(reader);
    fl_dataset *dataset = NULL;
    if (!stage)
        fl_reader_reject(reader, "a dataset has an unknown stage");
    else if (reader->status == FL_OK)
        reader->status = fl_dataset_build(stage, args, *line ? fl_intern(line) : NULL, &dataset);
    fl_args_free(args);
    if (dataset) fl_dataset_make_transient(dataset, first);
    return dataset;
}
