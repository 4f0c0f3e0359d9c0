#include "dataset/plan.h"

#include <string.h>

#include "base/checksum.h"
#include "base/memory.h"
#include "base/process.h"
#include "dataset/stage.h"
#include "function/function.h"

#define FL_STAGE(name) extern const fl_stage fl_stage_##name;
#include "dataset/stages.def"
#undef FL_STAGE

static const fl_stage *const stages[] = {
#define FL_STAGE(name) &fl_stage_##name,
#include "dataset/stages.def"
#undef FL_STAGE
};

const fl_stage *fl_stage_at(size_t index) { return index < FL_LENGTH(stages) ? stages[index] : NULL; }

static void destroy(void *self) {
    fl_dataset *dataset = self;
    fl_release(dataset->run.cache);
    fl_release(dataset->run.cache_ledger);
    fl_release(dataset->spec);
    fl_release(dataset->input);
    fl_args_free(dataset->args);
    free(dataset->layout.types);
    free(dataset);
}

static void inherit(fl_dataset *dataset, fl_dataset *input) {
    dataset->input = fl_retain(input);
    dataset->spec = fl_retain(input->spec);
    dataset->cardinality = input->cardinality;
    dataset->max_threads = input->max_threads;
    dataset->ram_budget = input->ram_budget;
}

static fl_status complete(fl_dataset *dataset) {
    const fl_dataset *input = dataset->input;
    dataset->all_traits = dataset->traits | (input ? input->all_traits : 0);
    dataset->depth = 1 + (input ? input->depth : 0);
    if (dataset->depth > FL_MAX_STAGES)
        return fl_error_set(FL_RESOURCE_EXHAUSTED, "a pipeline has at most %d stages", FL_MAX_STAGES);

    fl_layout *layout = &dataset->layout;
    layout->width = FL_FIRST_COMPONENT + dataset->spec->width;
    FL_TRY(FL_NEW(layout->types, layout->width));
    layout->types[FL_TAGS] = fl_tag_type;
    if (dataset->traits & FL_BATCHES)
        layout->types[FL_MEMBERS] = fl_members_type;
    else if (input && !dataset->stage->fetch)
        layout->types[FL_MEMBERS] = input->layout.types[FL_MEMBERS];
    memcpy(layout->types + FL_FIRST_COMPONENT, dataset->spec->types, dataset->spec->width * sizeof(fl_type));
    return FL_OK;
}

fl_status fl_dataset_build(const fl_stage *stage, const fl_arg *args, const char *line, fl_dataset **out) {
    fl_dataset *dataset = *out = NULL;
    FL_TRY(FL_NEW(dataset, 1));
    fl_object_init(&dataset->object, destroy);
    dataset->stage = stage;
    dataset->line = line;
    dataset->cardinality = FL_UNKNOWN_CARDINALITY;

    fl_status status = fl_args_bind(stage->params, args, &dataset->args);
    fl_dataset *input = fl_args_find(dataset->args, "input")->dataset;
    if (status == FL_OK && input) inherit(dataset, input);
    if (status == FL_OK) status = stage->build(dataset);
    if (status == FL_OK) status = complete(dataset);
    fl_dataset_blame(dataset, status);
    if (status == FL_OK)
        *out = dataset;
    else
        fl_release(dataset);
    return status;
}

// Takes `line` out of the arguments, and puts `input` in if there is one.
static fl_status create(const char *name, const fl_arg *args, fl_dataset *input, fl_dataset **out) {
    const fl_stage *stage = NULL;
    for (size_t i = 0; i < FL_LENGTH(stages); i++)
        if (strcmp(stages[i]->name, name) == 0) stage = stages[i];
    *out = NULL;
    if (!stage) return fl_error_set(FL_NOT_FOUND, "there is no stage named '%s'", name);

    size_t count = 0, kept = 0;
    while (args && args[count].name) count++;
    fl_arg *own = NULL;
    FL_TRY(FL_NEW(own, count + 2));
    const char *line = NULL;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(args[i].name, "line") != 0)
            own[kept++] = args[i];
        else if (args[i].kind == FL_ARG_STRING && args[i].string)
            line = fl_intern(args[i].string);
    }
    if (input) own[kept] = fl_arg_dataset("input", input);
    fl_status status = fl_dataset_build(stage, own, line, out);
    free(own);
    return status;
}

fl_status fl_dataset_create(const char *stage, const fl_arg *args, fl_dataset **out) {
    return create(stage, args, NULL, out);
}

fl_status fl_dataset_then(fl_dataset **dataset, const char *stage, const fl_arg *args) {
    fl_dataset *input = *dataset;
    if (!input)
        return fl_is_failure(fl_error_status()) ? fl_error_status()
                                                : fl_error_set(FL_INVALID_ARGUMENT, "the dataset is NULL");
    fl_status status = create(stage, args, input, dataset);
    fl_release(input);
    return status;
}

fl_dataset *fl_dataset_effective(fl_dataset *dataset) {
    while (dataset && dataset->traits & FL_TRANSPARENT) dataset = dataset->input;
    return dataset;
}

fl_status fl_dataset_fingerprint(fl_dataset *dataset, uint64_t *out) {
    *out = 0;
    dataset = fl_dataset_effective(dataset);
    if (!dataset || (*out = dataset->fingerprint) != 0) return FL_OK;
    uint64_t of_input = 0;
    FL_TRY(fl_dataset_fingerprint(dataset->input, &of_input));
    fl_writer writer = {0};
    fl_write_text(&writer, dataset->stage->name);
    fl_write_args_digest(&writer, dataset->stage->params, dataset->args);
    if (writer.status == FL_OK) *out = dataset->fingerprint = fl_fingerprint(of_input, writer.data, writer.size);
    free(writer.data);
    return writer.status;
}

fl_status fl_dataset_blame(const fl_dataset *dataset, fl_status status) {
    const char *name = dataset->stage->name;
    return dataset->line ? fl_error_note(status, "in stage %s at %s", name, dataset->line)
                         : fl_error_note(status, "in stage %s", name);
}

fl_status fl_dataset_set_spec(fl_dataset *dataset, const fl_spec *structure, const fl_type *types, size_t count) {
    fl_spec *spec = NULL;
    FL_TRY(fl_spec_with_types(structure, types, count, &spec));
    fl_release(dataset->spec);
    dataset->spec = spec;
    return FL_OK;
}

fl_status fl_dataset_set_seed(fl_dataset *dataset, bool new_epoch_each_pass) {
    const fl_arg *seed = fl_args_find(dataset->args, "seed");
    if (seed->kind == FL_ARG_ABSENT) seed = fl_args_find(dataset->args, "drawn_seed");
    if (seed->kind != FL_ARG_ABSENT && seed->count != 2)
        return fl_error_set(FL_INVALID_ARGUMENT, "`%s` must be two integers, not %zu", seed->name, seed->count);
    for (size_t i = 0; i < 2; i++)
        dataset->run.next_epoch.seed[i] = seed->count ? (uint64_t)seed->ints[i] : fl_entropy();
    dataset->traits |= FL_SEEDED | (new_epoch_each_pass ? FL_TAKES_EPOCHS : 0);
    return FL_OK;
}

fl_status fl_dataset_adopt_function(fl_dataset *dataset, const fl_function *function) {
    const fl_spec *spec = dataset->input->spec;
    if (fl_function_input_count(function) != spec->width)
        return fl_error_set(FL_INVALID_ARGUMENT, "the function takes %zu tensors, and an element has %zu",
                            fl_function_input_count(function), spec->width);
    for (size_t i = 0; i < spec->width; i++) {
        fl_type promised = spec->types[i];
        const fl_type *declared = fl_function_input_type(function, i);
        bool fits = fl_type_fits(&promised, declared);
        if (fits) fl_type_sharpen(&promised, declared);
        if (!fits || !fl_same_shape(&promised, &spec->types[i])) // The function may not count on more than is known.
            return fl_error_set(FL_INVALID_ARGUMENT, "the function takes %s for %s, which is %s",
                                fl_type_text(declared).text, fl_component_text(spec, i).text,
                                fl_type_text(&spec->types[i]).text);
    }
    if (fl_function_has(function, FL_OP_FOREIGN)) dataset->traits |= FL_CALLS_FOREIGN;
    if (fl_function_has(function, FL_OP_READS_VARIABLE | FL_OP_WRITES_VARIABLE)) dataset->traits |= FL_USES_VARIABLES;
    if (!fl_function_has(function, FL_OP_RANDOM)) return FL_OK;
    dataset->traits |= FL_DRAWS;
    return fl_dataset_set_seed(dataset, true);
}

fl_status fl_require_positive(const fl_arg *arg) {
    if (arg->integer > 0) return FL_OK;
    return fl_error_set(FL_INVALID_ARGUMENT, "`%s` must be at least 1, not %" PRId64, arg->name, arg->integer);
}

fl_spec *fl_dataset_spec(const fl_dataset *dataset) { return dataset->spec; }
int64_t fl_dataset_cardinality(const fl_dataset *dataset) { return dataset->cardinality; }
fl_dataset *fl_dataset_retain(fl_dataset *dataset) { return fl_retain(dataset); }
void fl_dataset_release(fl_dataset *dataset) { fl_release(dataset); }
