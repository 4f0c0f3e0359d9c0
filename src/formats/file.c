#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

static fl_status measure(fl_file *file, const char *path) {
    struct stat about;
    if (fstat(file->descriptor, &about) != 0) return fl_error_system(errno, "cannot open '%s'", path);
    if (S_ISDIR(about.st_mode))
        return fl_error_set(FL_FAILED_PRECONDITION, "'%s' is a directory: pass the files in it", path);
    if (!S_ISREG(about.st_mode))
        return fl_error_set(FL_FAILED_PRECONDITION, "'%s' is a pipe or a device: copy it to a regular file", path);
    file->size = (uint64_t)about.st_size;
    return FL_OK;
}

fl_status fl_file_open(const char *path, fl_file *out) {
    // Without O_NONBLOCK, opening a pipe waits for a writer.
    *out = (fl_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    if (out->descriptor < 0) return fl_error_system(errno, "cannot open '%s'", path);
    fl_status status = measure(out, path);
    if (status != FL_OK) fl_file_close(out);
    return status;
}

fl_status fl_file_read(const fl_file *file, uint64_t offset, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file->descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno != EINTR) return fl_error_system(errno, "reading at byte %" PRIu64, offset + done);
        if (got == 0)
            return fl_error_set(FL_DATA_LOSS, "the file was truncated while it was read: byte %" PRIu64 " is gone",
                                offset + done);
        if (got > 0) done += (size_t)got;
    }
    return FL_OK;
}

void fl_file_close(fl_file *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
}
