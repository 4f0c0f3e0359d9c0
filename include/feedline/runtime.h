// Settings of the whole process, and interrupts.
#ifndef FEEDLINE_RUNTIME_H
#define FEEDLINE_RUNTIME_H

#include "feedline/status.h"

/// The library's version, as "major.minor.patch".
FL_API const char *fl_version(void);

/// How many threads share native work, the calling one included. Results never depend on it.
/// The default is FEEDLINE_THREADS, or else what the CPU affinity and the cgroup's quota allow.
FL_API size_t fl_thread_count(void);

/// Changes that number, at any time. 0 restores the default.
FL_API void fl_set_thread_count(size_t count);

/// Returns true to make the running call return FL_INTERRUPTED.
typedef bool fl_interrupt_hook(void);

/// Sets the hook that this thread's long calls ask, about every 50 ms. Returns the one before. NULL removes it.
FL_API fl_interrupt_hook *fl_set_interrupt_hook(fl_interrupt_hook *hook);

#endif
