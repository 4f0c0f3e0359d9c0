// An error is worded where it happens and gains context on the way up.
#pragma once

#include "base/common.h"

/// Puts "context: " before the message. FL_OK, FL_END and FL_INTERRUPTED pass through untouched.
fl_status fl_error_wrap(fl_status status, const char *format, ...) FL_PRINTF(2);
/// Adds a line after the message. The same statuses pass through.
fl_status fl_error_note(fl_status status, const char *format, ...) FL_PRINTF(2);
/// Words a failed system call as "context: reason", with the status that suits `error_number`.
fl_status fl_error_system(int error_number, const char *format, ...) FL_PRINTF(2);
fl_status fl_error_no_memory(size_t bytes);
/// The same where the size is not known, as within a library.
fl_status fl_error_no_memory_for(const char *purpose);

/// "Not now": the work would have to wait or have an effect, and nothing is lost. It never leaves the library.
#define FL_DEFERRED ((fl_status)-1)

static inline bool fl_is_failure(fl_status status) { return (int)status > FL_INTERRUPTED; }
/// Whether the latest failure lies with the machine or the network, and so says nothing about the element that met it.
bool fl_error_is_circumstantial(void);
void fl_error_blame_input(void); ///< Says that the latest does not, whatever its status.
fl_status fl_error_status(void); ///< Of this thread's latest failure.

/// Says which index of its input's first axis the latest failure is about. If that input is a batch, the pipeline or
/// the training loop then names the row's file and record. Returns `status`.
fl_status fl_error_set_row(fl_status status, int64_t row);
int64_t fl_error_row(void); ///< -1 if no row was named.

/// A failure taken off its thread, to be raised later or on another.
typedef struct fl_error fl_error;

fl_error *fl_error_take(void);             ///< Never NULL.
fl_status fl_error_raise(fl_error *error); ///< Consumes `error`.
void fl_error_free(fl_error *error);
fl_status fl_error_get_status(const fl_error *error);
const char *fl_error_get_message(const fl_error *error);
bool fl_error_get_blames_input(const fl_error *error);
