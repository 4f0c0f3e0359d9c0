// Decoding GIF with giflib. The file is walked twice: once without decompressing, to learn the size of the result, and
// once to paint. So nothing is allocated for a frame before the limit is checked.
#include <errno.h>
#include <gif_lib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/size_limits.h"
#include "formats/image/image.h"

enum { RGB = 3 };

typedef struct decoder {
    fl_string file;
    size_t offset;
    bool is_cut;
    GifFileType *gif;
    GraphicsControlBlock control; // Of the frame that is being read.
    size_t frame_count, height, width;
    uint8_t *canvas, *indices; // What the next frame is painted over, and room for one of its rows.
    fl_tensor *frames;
} decoder;

static int read_bytes(GifFileType *gif, GifByteType *to, int wanted) {
    decoder *d = gif->UserData;
    size_t size = FL_MIN((size_t)wanted, d->file.size - d->offset);
    memcpy(to, d->file.data + d->offset, size);
    d->offset += size;
    d->is_cut |= size < (size_t)wanted;
    return (int)size;
}

static fl_status refuse(const decoder *d, const char *reason) {
    if (d->is_cut)
        return fl_error_set(FL_INVALID_ARGUMENT, "the GIF is truncated: it breaks off after %zu bytes", d->file.size);
    return fl_error_set(FL_INVALID_ARGUMENT, "the GIF is invalid: %s", reason ? reason : "its data is corrupt");
}

// giflib has other names for some of its failed allocations, so errno is asked.
static fl_status report(const decoder *d, int error) {
    return errno == ENOMEM ? fl_error_no_memory_for("a GIF") : refuse(d, GifErrorString(error));
}

static fl_status check(const decoder *d, int result) { return result == GIF_OK ? FL_OK : report(d, d->gif->Error); }

static fl_status read_extension(decoder *d) {
    int kind = 0;
    GifByteType *block = NULL; // Its length, and then its bytes.
    FL_TRY(check(d, DGifGetExtension(d->gif, &kind, &block)));
    if (block && kind == GRAPHICS_EXT_FUNC_CODE) DGifExtensionToGCB(block[0], block + 1, &d->control);
    while (block) FL_TRY(check(d, DGifGetExtensionNext(d->gif, &block)));
    return FL_OK;
}

// Reads up to the pixels of the next frame, or gives FL_END.
static fl_status find_frame(decoder *d) {
    d->control = (GraphicsControlBlock){.TransparentColor = NO_TRANSPARENT_COLOR};
    for (;;) {
        GifRecordType record = UNDEFINED_RECORD_TYPE;
        FL_TRY(check(d, DGifGetRecordType(d->gif, &record)));
        if (record == TERMINATE_RECORD_TYPE) return FL_END;
        if (record == IMAGE_DESC_RECORD_TYPE) break;
        FL_TRY(read_extension(d));
    }
    // giflib would keep a description of every frame.
    GifFreeSavedImages(d->gif);
    d->gif->ImageCount = 0;
    return check(d, DGifGetImageDesc(d->gif));
}

static fl_status measure_frame(decoder *d, size_t index) {
    const GifImageDesc *frame = &d->gif->Image;
    if (frame->Height <= 0 || frame->Width <= 0) return refuse(d, "a frame is empty");
    d->frame_count = index + 1;
    d->height = (size_t)FL_MAX(FL_MAX(d->gif->SHeight, frame->Height), (int)d->height);
    d->width = (size_t)FL_MAX(FL_MAX(d->gif->SWidth, frame->Width), (int)d->width);
    FL_TRY(fl_limit_check(FL_LIMIT_IMAGE_PIXELS, d->frame_count * d->height * d->width, "the GIF, over its frames,"));
    GifByteType *block = NULL;
    do FL_TRY(check(d, DGifGetCodeNext(d->gif, &block)));
    while (block);
    return FL_OK;
}

static size_t visible_width(const decoder *d) {
    size_t left = (size_t)d->gif->Image.Left;
    return left < d->width ? FL_MIN((size_t)d->gif->Image.Width, d->width - left) : 0;
}

static fl_status paint_row(decoder *d, uint8_t *picture, size_t y) {
    const GifImageDesc *frame = &d->gif->Image;
    const ColorMapObject *palette = frame->ColorMap ? frame->ColorMap : d->gif->SColorMap;
    if (!palette) return refuse(d, "a frame has no palette");
    FL_TRY(check(d, DGifGetLine(d->gif, d->indices, frame->Width)));
    size_t first = y * d->width + (size_t)frame->Left, width = y < d->height ? visible_width(d) : 0;
    for (size_t x = 0; x < width; x++) {
        int index = d->indices[x];
        if (index == d->control.TransparentColor) continue;
        if (index >= palette->ColorCount) return refuse(d, "a pixel's colour is not in its palette");
        memcpy(picture + (first + x) * RGB, &palette->Colors[index], RGB);
    }
    return FL_OK;
}

static fl_status paint_frame(decoder *d, size_t index) {
    static const struct pass {
        int first, step;
    } in_order[] = {{0, 1}, {0}}, interlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0}};

    const GifImageDesc *frame = &d->gif->Image;
    size_t size = d->height * d->width * RGB, top = (size_t)frame->Top;
    uint8_t *picture = memcpy((uint8_t *)d->frames->data + index * size, d->canvas, size);
    for (const struct pass *pass = frame->Interlace ? interlaced : in_order; pass->step; pass++)
        for (int y = pass->first; y < frame->Height; y += pass->step) FL_TRY(paint_row(d, picture, top + (size_t)y));

    if (d->control.DisposalMode != DISPOSE_PREVIOUS) memcpy(d->canvas, picture, size);
    if (d->control.DisposalMode == DISPOSE_BACKGROUND && visible_width(d) > 0)
        for (size_t y = top; y < FL_MIN(top + (size_t)frame->Height, d->height); y++)
            memset(d->canvas + (y * d->width + (size_t)frame->Left) * RGB, 0, visible_width(d) * RGB);
    return fl_interrupt_poll();
}

static fl_status walk(decoder *d, size_t most_frames, fl_status (*visit)(decoder *d, size_t index)) {
    int error = errno = 0;
    d->offset = 0;
    if (!(d->gif = DGifOpen(d, read_bytes, &error))) return report(d, error);
    fl_status status = FL_OK;
    for (size_t i = 0; i < most_frames && status == FL_OK; i++)
        if ((status = find_frame(d)) == FL_OK) status = visit(d, i);
    DGifCloseFile(d->gif, &error);
    return status == FL_END ? FL_OK : status;
}

static fl_status read_file(decoder *d, size_t most_frames) {
    FL_TRY(walk(d, most_frames, measure_frame));
    if (d->frame_count == 0) return refuse(d, "it has no frame");
    fl_type type = {FL_UINT8, 4, {(int64_t)d->frame_count, (int64_t)d->height, (int64_t)d->width, RGB}};
    FL_TRY(fl_tensor_new(&type, &d->frames));
    FL_TRY(FL_NEW(d->canvas, d->height * d->width * RGB));
    FL_TRY(FL_NEW(d->indices, d->width));
    return walk(d, d->frame_count, paint_frame);
}

fl_status fl_gif_decode(fl_string file, size_t most_frames, fl_tensor **out) {
    decoder d = {.file = file};
    fl_status status = read_file(&d, most_frames);
    free(d.canvas);
    free(d.indices);
    if (status != FL_OK) fl_tensors_release(&d.frames, 1);
    *out = d.frames;
    return status;
}
