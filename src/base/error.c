#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_SIZE = 2048 };

struct fl_error {
    fl_status status;
    int64_t row;
    bool blames_input;
    void *cause;
    void (*release_cause)(void *);
    char message[MESSAGE_SIZE]; // Fixed, so that running out of memory can be reported too.
};

static _Thread_local fl_error latest;
static fl_error unkeepable = {.status = FL_RESOURCE_EXHAUSTED, .row = -1, .message = "out of memory"};

static void drop_cause(fl_error *error) {
    void *cause = error->cause;
    error->cause = NULL;
    if (cause) error->release_cause(cause);
}

static void append(const char *text) {
    size_t used = strlen(latest.message);
    size_t size = FL_MIN(strlen(text), MESSAGE_SIZE - 1 - used);
    memcpy(latest.message + used, text, size);
    latest.message[used + size] = '\0';
}

// Formats into a buffer of its own, since an argument may be the latest message itself.
#define FORMAT(buffer, format) \
    char buffer[MESSAGE_SIZE]; \
    va_list arguments; \
    va_start(arguments, format); \
    (void)vsnprintf(buffer, MESSAGE_SIZE, format, arguments); \
    va_end(arguments)

const char *fl_last_error(void) { return latest.message; }
fl_status fl_error_status(void) { return latest.status; }
int64_t fl_error_row(void) { return latest.row; }

fl_status fl_error_set(fl_status status, const char *format, ...) {
    FORMAT(text, format);
    drop_cause(&latest);
    latest.status = status;
    latest.row = -1;
    latest.blames_input = false;
    latest.message[0] = '\0';
    append(text);
    return status;
}

fl_status fl_error_wrap(fl_status status, const char *format, ...) {
    if (!fl_is_failure(status)) return status;
    FORMAT(context, format);
    char inner[MESSAGE_SIZE];
    memcpy(inner, latest.message, MESSAGE_SIZE);
    latest.message[0] = '\0';
    append(context);
    append(": ");
    append(inner);
    return status;
}

fl_status fl_error_note(fl_status status, const char *format, ...) {
    if (!fl_is_failure(status)) return status;
    FORMAT(note, format);
    append("\n  ");
    append(note);
    return status;
}

static fl_status status_for(int error_number) {
    switch (error_number) {
    case ENOENT:
    case ENOTDIR: return FL_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS: return FL_PERMISSION_DENIED;
    case EAGAIN:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return FL_RESOURCE_EXHAUSTED;
    case EHOSTDOWN:
    case EIO:
    case ENOTCONN:
    case ESTALE:
    case ETIMEDOUT: return FL_UNAVAILABLE;
    case EISDIR:
    case ESPIPE: return FL_FAILED_PRECONDITION;
    default: return FL_UNKNOWN_ERROR;
    }
}

fl_status fl_error_system(int error_number, const char *format, ...) {
    FORMAT(context, format);
    char reason[128];
    return fl_error_set(status_for(error_number), "%s: %s", context, strerror_r(error_number, reason, sizeof reason));
}

fl_status fl_error_no_memory(size_t bytes) {
    return fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory: could not get %zu bytes", bytes);
}

fl_status fl_error_no_memory_for(const char *purpose) {
    return fl_error_set(FL_RESOURCE_EXHAUSTED, "out of memory for %s", purpose);
}

bool fl_error_is_circumstantial(void) {
    return (latest.status == FL_RESOURCE_EXHAUSTED || latest.status == FL_UNAVAILABLE) && !latest.blames_input;
}

void fl_error_blame_input(void) { latest.blames_input = true; }

fl_status fl_error_set_row(fl_status status, int64_t row) {
    latest.row = row;
    return status;
}

void fl_error_attach(void *cause, void (*release)(void *)) {
    drop_cause(&latest);
    latest.cause = cause;
    latest.release_cause = release;
}

void *fl_error_detach(void (*release)(void *)) {
    if (latest.release_cause != release) return NULL;
    void *cause = latest.cause;
    latest.cause = NULL;
    return cause;
}

fl_error *fl_error_take(void) {
    fl_error *error = malloc(sizeof *error);
    if (!error) return &unkeepable;
    *error = latest;
    latest.cause = NULL;
    return error;
}

fl_status fl_error_raise(fl_error *error) {
    drop_cause(&latest);
    latest = *error;
    if (error != &unkeepable) free(error);
    return latest.status;
}

void fl_error_free(fl_error *error) {
    if (!error || error == &unkeepable) return;
    drop_cause(error);
    free(error);
}

fl_status fl_error_get_status(const fl_error *error) { return error->status; }
const char *fl_error_get_message(const fl_error *error) { return error->message; }
bool fl_error_get_blames_input(const fl_error *error) { return error->blames_input; }
