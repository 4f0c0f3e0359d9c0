#include <inttypes.h>

#include "base/recycler.h"
#include "formats/inflater.h"
#include "formats/stream.h"

enum { LARGEST_PIECE = 64 << 10, LEAST_PIECE = 4 << 10, PIECES_IN_A_SHARE = 8 };
enum { DECODER_BYTES = 96 << 10 }; // Roughly. A zstd window comes on top.

typedef struct inflating_stream {
    fl_stream stream;
    fl_compression compression;
    fl_inflater *inflater;
    char *piece;
    size_t piece_size, held;
    fl_flow flow;
} inflating_stream;

// A file that fails in its first piece may have been given the wrong compression.
static fl_status advise(const inflating_stream *self, fl_status status) {
    uint64_t size = self->stream.inner->offset;
    if (self->stream.offset > 0 || size > self->piece_size || size < FL_LONGEST_MAGIC) return status;
    fl_compression guess = fl_compression_guess(self->piece, (size_t)size);
    if (guess == self->compression) return status;
    return fl_error_set(status, "%s. The file %s compressed: pass compression_type='%s'", fl_last_error(),
                        guess == FL_COMPRESSION_NONE ? "is not" : "seems to be", fl_compression_name(guess));
}

static fl_status read_inflated(fl_stream *stream, char *to, size_t size, size_t *got) {
    inflating_stream *self = (inflating_stream *)stream;
    const char *name = fl_compression_name(self->compression);
    for (;;) {
        self->flow.out = to;
        self->flow.out_size = size;
        fl_status status = fl_inflater_run(self->inflater, &self->flow);
        if ((*got = size - self->flow.out_size) > 0) return FL_OK;
        uint64_t place = stream->inner->offset - self->flow.in_size;
        if (status == FL_DATA_LOSS)
            return advise(self, fl_error_set(FL_DATA_LOSS, "corrupted %s data before byte %" PRIu64 " (%s)", name,
                                             place, fl_last_error()));
        FL_TRY(status);
        self->flow.in = self->piece;
        status = fl_stream_read(stream->inner, self->piece, self->piece_size, &self->flow.in_size);
        if (status == FL_END && self->flow.in_size == 0 && !fl_inflater_may_end(self->inflater))
            return advise(
                self,
                fl_error_set(FL_DATA_LOSS, "truncated %s data: the file ends too soon, at byte %" PRIu64, name, place));
        if (status == FL_INTERRUPTED || self->flow.in_size == 0) return status;
    }
}

static void close_inflating(fl_stream *stream) {
    inflating_stream *self = (inflating_stream *)stream;
    fl_inflater_free(self->inflater);
    fl_recycler_give(self->piece, self->piece_size);
    fl_budget_hold_for_file(stream->budget, &self->held, 0);
}

fl_status fl_stream_add_inflating(fl_stream **stream, fl_compression compression) {
    inflating_stream *self = fl_stream_push(stream, sizeof *self, (fl_stream){read_inflated, NULL, close_inflating});
    if (!self) return FL_RESOURCE_EXHAUSTED;
    size_t share = fl_budget_file_share(self->stream.budget, PIECES_IN_A_SHARE);
    self->piece_size = FL_MAX(FL_MIN(share, LARGEST_PIECE), LEAST_PIECE);
    if (!(self->flow.in = self->piece = fl_recycler_take(self->piece_size))) return FL_RESOURCE_EXHAUSTED;
    fl_budget_hold_for_file(self->stream.budget, &self->held, self->piece_size + DECODER_BYTES);
    self->compression = compression;
    return fl_inflater_create(compression, &self->inflater);
}
