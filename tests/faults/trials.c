#include "trials.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/error.h"
#include "tensor/tensor.h"

enum { MOST_COMPONENTS = 8, MOST_ELEMENTS = 5000, MOST_REPORTS = 3, WATCHDOG_SECONDS = 120 };

static const struct {
    const char *name;
    fault first;
    bool is_harmless;
} sweeps[] = {
    {"a failed allocation", {NO_MEMORY}},
    {"no more memory", {NO_MEMORY, .lasts = true}},
    {"no more threads", {NO_THREAD, .lasts = true}},
    {"a failed call", {FAILED_CALL}},
    {"a failed disk", {FAILED_CALL, .lasts = true}},
    {"short transfers", {SHORT_TRANSFER, .lasts = true}, true},
    {"an interrupted call", {INTERRUPTED_CALL}, true},
};
static size_t faults_struck, errors_given;

void trial_begin(trial *t) {
    fl_error_set(FL_UNKNOWN_ERROR, "the failure has no message of its own");
    fault_arm(t->planned);
}

void trial_end(trial *t) { t->has_struck = fault_disarm(); }

bool trial_ok(trial *t, fl_status status) {
    if (status == FL_OK || t->failure[0]) return status == FL_OK;
    (void)snprintf(t->failure, sizeof t->failure, "%s.", fl_last_error());
    t->blames_input = status != FL_RESOURCE_EXHAUSTED && status != FL_UNAVAILABLE;
    return false;
}

static void mix_in(trial *t, const void *bytes, size_t size) { t->digest = fl_fingerprint(t->digest, bytes, size); }

void trial_take(trial *t, fl_tensor *result) {
    const fl_string *strings = result->data;
    mix_in(t, result->type.dims, (size_t)result->type.rank * sizeof *result->type.dims);
    if (result->type.dtype == FL_STRING)
        for (size_t i = 0; i < result->count; i++) mix_in(t, strings[i].data, strings[i].size);
    else
        mix_in(t, result->data, fl_tensor_bytes(result));
    fl_tensor_release(result);
}

void trial_read(trial *t, fl_iterator *iterator, const fl_dataset *dataset, size_t most) {
    fl_tensor *components[MOST_COMPONENTS];
    for (size_t faults_left = 20; most > 0 && faults_left > 0; most--) {
        fl_status status = fl_iterator_next(iterator, components);
        mix_in(t, &status, sizeof status);
        if (status == FL_END) return;
        if (status == FL_OK) {
            for (size_t i = 0; i < fl_spec_width(fl_dataset_spec(dataset)); i++) trial_take(t, components[i]);
        } else if (names_a_fault(fl_last_error())) {
            trial_ok(t, status);
            faults_left--;
        }
    }
}

void trial_read_pass(trial *t, fl_dataset *dataset) {
    fl_iterator *iterator = NULL;
    if (trial_ok(t, fl_iterator_open(dataset, NULL, &iterator))) trial_read(t, iterator, dataset, MOST_ELEMENTS);
    fl_iterator_release(iterator);
}

static uint64_t open_descriptors(void) {
    uint64_t bits = 0;
    for (int i = 0; i < 16; i++) bits |= (uint64_t)(fcntl(i, F_GETFD) >= 0) << i;
    return bits;
}

static const char *what_is_wrong(const trial *t, const trial *sound, bool is_harmless, uint64_t descriptors) {
    if (open_descriptors() != descriptors) return "a file stays open";
    if (!t->failure[0]) return t->digest == sound->digest ? NULL : "another result, and no error that names the fault";
    return is_harmless || t->blames_input || !names_a_fault(t->failure) ? t->failure : NULL;
}

bool is_thorough(void) { return getenv("FEEDLINE_TEST_THOROUGHLY") != NULL; }

size_t try_every_fault(const char *name, trial_work *work, const void *context) {
    trial sound = {context, .planned.after = SIZE_MAX};
    work(&sound);
    if (sound.failure[0]) fail_msg("%s fails without a fault: %s", name, sound.failure);
    uint64_t descriptors = open_descriptors(), bits = sound.digest;
    size_t wrong = 0;
    for (size_t i = 0; i < FL_LENGTH(sweeps); i++)
        for (fault planned = sweeps[i].first; wrong < MOST_REPORTS;) {
            trial t = {context, planned};
            alarm(WATCHDOG_SECONDS);
            work(&t);
            const char *complaint = what_is_wrong(&t, &sound, sweeps[i].is_harmless, descriptors);
            if (complaint) {
                print_error("%s, with %s after %zu: %s\n", name, sweeps[i].name, planned.after, complaint);
                fault_print_stack();
                descriptors = open_descriptors();
                wrong++;
            }
            if (!t.has_struck) break;
            faults_struck++;
            errors_given += t.failure[0] != '\0';
            planned.after += 1 + (is_thorough() ? 0 : test_random(&bits) % (1 + planned.after / 2));
        }
    return wrong;
}

int trials_set_up(void **state) {
    fl_set_thread_count(3);
    return test_enter_scratch_folder(state);
}

int trials_tear_down(void **state) {
    print_message("%zu faults struck, and %zu of them gave errors\n", faults_struck, errors_given);
    assert_true(errors_given > 0);
    return test_remove_scratch_folder(state);
}
