// Decoding and encoding PNG with libpng, whose failures jump back to a setjmp().
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/size_limits.h"
#include "formats/image/image.h"

enum { ROWS_PER_POLL = 256 };
enum { DEFLATE_BEST_RATIO = 1032 };

static void on_read_error(png_structp png, const char *message) {
    fl_error_set(FL_INVALID_ARGUMENT, "the PNG is invalid: %s", message);
    png_longjmp(png, 1);
}

static void on_write_error(png_structp png, const char *message) {
    fl_error_set(FL_INVALID_ARGUMENT, "the image cannot be a PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {}

// libpng reports a lack of memory as it does damage, or goes on without a chunk. So the refused size is noted.
static png_voidp allocate(png_structp png, png_alloc_size_t size) {
    void *memory = malloc(size);
    if (!memory) *(size_t *)png_get_mem_ptr(png) = size;
    return memory;
}

// Decoding

typedef struct decoder {
    png_structp png;
    png_infop info;
    fl_string file;
    size_t offset;
    int channels;
    fl_dtype dtype;
    fl_tensor *pixels;
} decoder;

static fl_status refuse_cut(const decoder *d) {
    return fl_error_set(FL_INVALID_ARGUMENT, "the PNG is truncated: it breaks off after %zu bytes", d->file.size);
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
    decoder *d = png_get_io_ptr(png);
    if (size > d->file.size - d->offset) {
        refuse_cut(d);
        png_longjmp(png, 1);
    }
    memcpy(to, d->file.data + d->offset, size);
    d->offset += size;
}

// Asks libpng for the wanted channels, at 8 bits or the file's 16.
static void choose_conversions(decoder *d) {
    png_structp png = d->png;
    int colours = png_get_color_type(png, d->info);
    bool has_colour = colours & PNG_COLOR_MASK_COLOR, has_key = png_get_valid(png, d->info, PNG_INFO_tRNS);
    if (d->channels == 0)
        d->channels = colours == PNG_COLOR_TYPE_PALETTE ? 3 + has_key : png_get_channels(png, d->info);

    png_set_expand(png); // Palettes, narrow greys and transparent colours.
    if (d->channels % 2)
        png_set_strip_alpha(png);
    else if (!has_key && !(colours & PNG_COLOR_MASK_ALPHA))
        png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
    if (has_colour && d->channels < 3) png_set_rgb_to_gray(png, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
    if (!has_colour && d->channels >= 3) png_set_gray_to_rgb(png);
    if (d->dtype == FL_UINT8)
        png_set_strip_16(png);
    else
        png_set_swap(png);
}

// In place, so from the end.
static void widen_bytes(fl_tensor *pixels) {
    const uint8_t *bytes = pixels->data;
    uint16_t *words = pixels->data;
    for (size_t i = pixels->count; i-- > 0;) words[i] = (uint16_t)(bytes[i] * 0x101);
}

static fl_status read_file(decoder *d) {
    png_structp png = d->png;
    png_set_read_fn(png, d, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // Our own limit is on their product.
    // Texts change no pixel, and inflating them is work that a small file could multiply.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, (png_const_bytep) "zTXt\0iTXt\0tEXt", 3);
    png_read_info(png, d->info);
    uint32_t height = png_get_image_height(png, d->info), width = png_get_image_width(png, d->info);
    FL_TRY(fl_limit_check(FL_LIMIT_IMAGE_PIXELS, (uint64_t)height * width, "the image"));
    if (png_get_rowbytes(png, d->info) * height / DEFLATE_BEST_RATIO > d->file.size) return refuse_cut(d);

    choose_conversions(d);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, d->info);
    FL_TRY(fl_image_new(d->dtype, height, width, d->channels, &d->pixels));
    size_t row_size = png_get_rowbytes(png, d->info);
    if (png_get_channels(png, d->info) != d->channels) png_error(png, "its channels cannot be converted");
    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < height; y++) {
            if (y % ROWS_PER_POLL == ROWS_PER_POLL - 1) FL_TRY(fl_interrupt_poll());
            png_read_row(png, (png_bytep)d->pixels->data + y * row_size, NULL);
        }
    }
    png_read_end(png, NULL);
    if (d->dtype == FL_UINT16 && png_get_bit_depth(png, d->info) == 8) widen_bytes(d->pixels);
    return FL_OK;
}

static fl_status read_or_jump(decoder *d) {
    if (setjmp(png_jmpbuf(d->png))) return FL_INVALID_ARGUMENT;
    return read_file(d);
}

fl_status fl_png_decode(fl_string file, int channels, fl_dtype dtype, fl_tensor **out) {
    decoder d = {.file = file, .channels = channels, .dtype = dtype};
    size_t refused = 0;
    d.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, NULL, on_read_error, on_warning, &refused, allocate, NULL);
    d.info = png_create_info_struct(d.png);
    fl_status status = d.info ? read_or_jump(&d) : FL_OK;
    if (!d.info || refused) status = fl_error_no_memory(refused);
    png_destroy_read_struct(&d.png, &d.info, NULL);
    if (status != FL_OK) fl_tensors_release(&d.pixels, 1);
    *out = d.pixels;
    return status;
}

// Encoding

typedef struct encoder {
    png_structp png;
    png_infop info;
    const uint8_t *pixels;
    const fl_type *type;
    int compression;
    fl_writer *file;
} encoder;

static void write_bytes(png_structp png, png_bytep bytes, size_t size) {
    if (size) fl_write_raw(png_get_io_ptr(png), bytes, size);
}

static void flush_nothing(png_structp png) {}

static fl_status write_file(const encoder *e) {
    static const int colours[] = {
        [1] = PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    png_structp png = e->png;
    const int64_t *dims = e->type->dims;
    png_set_write_fn(png, e->file, write_bytes, flush_nothing);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_compression_level(png, e->compression);
    png_set_compression_mem_level(png, 9);
    png_set_IHDR(png, e->info, (uint32_t)FL_MIN(dims[1], UINT32_MAX), (uint32_t)FL_MIN(dims[0], UINT32_MAX),
                 8 * (int)fl_dtype_size(e->type->dtype), colours[dims[2]], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, e->info);
    png_set_swap(png);
    for (size_t y = 0; y < (size_t)dims[0]; y++) {
        if (y % ROWS_PER_POLL == ROWS_PER_POLL - 1) FL_TRY(fl_interrupt_poll());
        png_write_row(png, e->pixels + y * png_get_rowbytes(png, e->info));
    }
    png_write_end(png, NULL);
    return e->file->status;
}

static fl_status write_or_jump(const encoder *e) {
    if (setjmp(png_jmpbuf(e->png))) return FL_INVALID_ARGUMENT;
    return write_file(e);
}

fl_status fl_png_encode(const void *pixels, const fl_type *type, int compression, fl_writer *file) {
    encoder e = {.pixels = pixels, .type = type, .compression = compression, .file = file};
    size_t refused = 0;
    e.png =
        png_create_write_struct_2(PNG_LIBPNG_VER_STRING, NULL, on_write_error, on_warning, &refused, allocate, NULL);
    e.info = png_create_info_struct(e.png);
    fl_status status = e.info ? write_or_jump(&e) : FL_OK;
    if (!e.info || refused) status = fl_error_no_memory(refused);
    png_destroy_write_struct(&e.png, &e.info);
    return status;
}
