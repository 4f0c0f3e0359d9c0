// A convolution as matrix products. What the window covers at one stop is a "patch", and the patches of a block of
// stops are the rows of a matrix that stays in the cache.
#include "ops/convolving.h"

#include <string.h>

#include "base/cpu.h"
#include "base/recycler.h"
#include "ops/gemm.h"
#include "ops/parts.h"

enum { MOST_PARTS = 32, MOST_PARTIAL_SUMS = 1 << 22 };
enum { FEWEST_STOPS = 96, MOST_STOPS = 240, BLOCK_ITEMS = 1 << 15 };
enum { SPARSE_STOPS = 128 };
enum { CHUNK = 32 }; // Bytes that are copied at once.

typedef struct job job;

// Some consecutive stops of the batch, for one group.
typedef struct block {
    size_t first, count, group;
    char *room;   // For its patches.
    char *result; // Of the job, or the part's term of it.
} block;

struct job {
    fl_sliding s;
    size_t item;                       // Bytes.
    size_t groups, filters, depth;     // The last two are for one group: its filters, and the items of a patch.
    size_t pixel, tap;                 // The bytes of all channels, and of those of a group.
    size_t stops, unit, block, parts;  // A part is a whole number of units of stops.
    bool relu, has_contiguous_patches; // The latter: away from the margins, each is one run of the input.
    const char *x, *kernel, *bias, *slope;
    char *result;
    void (*visit)(const job *j, const block *b);
    atomic_bool lacks_memory;
};

static void plan(job *j, const fl_convolution *c) {
    const fl_sliding *s = &c->sliding;
    size_t channels = (size_t)(s->channels / c->groups);
    j->s = *s;
    j->item = c->dtype == FL_FLOAT32 ? sizeof(float) : sizeof(double);
    j->groups = (size_t)c->groups;
    j->filters = (size_t)(c->filters / c->groups);
    j->depth = (size_t)s->rows.taps * (size_t)s->columns.taps * channels;
    j->pixel = (size_t)s->channels * j->item;
    j->tap = channels * j->item;
    j->stops = c->filters == 0 ? 0 : (size_t)s->batch * (size_t)s->rows.stops * (size_t)s->columns.stops;
    j->unit = 1;
    j->block = FL_MIN(FL_MAX(BLOCK_ITEMS / (j->depth + 1) / 12 * 12, FEWEST_STOPS), MOST_STOPS);
    j->parts = fl_count_parts(fl_saturating_mul(j->stops, j->depth * (size_t)c->filters), MOST_PARTS);
    j->relu = c->relu;
    j->has_contiguous_patches = s->rows.taps == 1 && s->columns.dilation == 1 && c->groups == 1;
}

// Patches

typedef struct stop {
    int64_t sample, row, column;
} stop;

static stop stop_at(const fl_sliding *s, size_t index) {
    int64_t line = (int64_t)index / s->columns.stops;
    return (stop){line / s->rows.stops, line % s->rows.stops, (int64_t)index % s->columns.stops};
}

static size_t pixel_at(const job *j, int64_t sample, int64_t row, int64_t column) {
    return (size_t)((sample * j->s.rows.size + row) * j->s.columns.size + column) * j->pixel;
}

// Runs of `size` bytes, one for each of `count` stops, that belong at `in_patches` and come from `in_input`.
typedef struct runs {
    size_t count, size, in_patches, in_input;
} runs;

typedef void runs_fn(const job *j, const block *b, runs r);

// Those of the stops from `from` to `to` along a row at which the taps from `first` to `last` all meet the input.
static void narrow_to_input(const fl_slide *slide, int64_t first, int64_t last, int64_t *from, int64_t *to) {
    while (*from < *to && fl_slide_position(slide, *from, first) < 0) ++*from;
    while (*from < *to && fl_slide_position(slide, *to - 1, last) < 0) --*to;
}

// `taps` adjacent taps from `tap` on, in every row of the window, at `count` stops that begin with `at`.
FL_INLINE void visit_taps(const job *j, const block *b, stop at, size_t patch, int64_t count, int64_t tap, int64_t taps,
                          runs_fn *inside) {
    const fl_slide *rows = &j->s.rows, *columns = &j->s.columns;
    for (int64_t i = 0; count > 0 && i < rows->taps; i++) {
        int64_t row = fl_slide_position(rows, at.row, i);
        if (row < 0) continue;
        inside(j, b,
               (runs){(size_t)count, (size_t)taps * j->tap,
                      patch * j->depth * j->item + (size_t)(i * columns->taps + tap) * j->tap,
                      pixel_at(j, at.sample, row, fl_slide_position(columns, at.column, tap)) + b->group * j->tap});
    }
}

// Visits whatever of a block's patches lies within the input, in runs as long as they can be.
FL_INLINE void visit_runs(const job *j, const block *b, runs_fn *inside) {
    const fl_slide *columns = &j->s.columns;
    for (size_t done = 0; done < b->count;) {
        stop at = stop_at(&j->s, b->first + done);
        int64_t end = FL_MIN(columns->stops, at.column + (int64_t)(b->count - done)), from = at.column, to = end;
        if (columns->dilation > 1 || j->groups > 1) from = end;
        narrow_to_input(columns, 0, columns->taps - 1, &from, &to);
        visit_taps(j, b, (stop){at.sample, at.row, from}, done + (size_t)(from - at.column), to - from, 0,
                   columns->taps, inside);
        int64_t sides[2][2] = {{at.column, from}, {to, end}};
        for (int side = 0; side < 2; side++) {
            for (int64_t tap = 0; sides[side][0] < sides[side][1] && tap < columns->taps; tap++) {
                int64_t first = sides[side][0], last = sides[side][1];
                narrow_to_input(columns, tap, tap, &first, &last);
                visit_taps(j, b, (stop){at.sample, at.row, first}, done + (size_t)(first - at.column), last - first,
                           tap, 1, inside);
            }
        }
        done += (size_t)(end - at.column);
    }
}

typedef char chunk __attribute__((vector_size(CHUNK), aligned(1), may_alias)); // GCC's memcpy would move it in halves.

FL_INLINE void copy_piece(char *to, const char *from, size_t size) {
    if (size == CHUNK)
        *(chunk *)to = *(const chunk *)from;
    else
        memcpy(to, from, size);
}

// In pieces of a constant size, of which the last may overlap the one before. Calls of memcpy would cost more.
FL_INLINE void copy_in_pieces(const job *j, const block *b, runs r, size_t piece) {
    char *to = b->room + r.in_patches;
    const char *from = j->x + r.in_input;
    size_t to_step = j->depth * j->item, from_step = (size_t)j->s.columns.stride * j->pixel, last = r.size - piece;
    for (size_t i = 0; i < r.count; i++) {
        copy_piece(to + i * to_step, from + i * from_step, piece);
        for (size_t k = piece; k < last; k += piece) copy_piece(to + i * to_step + k, from + i * from_step + k, piece);
        copy_piece(to + i * to_step + last, from + i * from_step + last, piece);
    }
}

FL_INLINE void copy_runs(const job *j, const block *b, runs r) {
    if (r.size >= CHUNK)
        copy_in_pieces(j, b, r, CHUNK);
    else if (r.size >= CHUNK / 4)
        copy_in_pieces(j, b, r, CHUNK / 4);
    else
        copy_in_pieces(j, b, r, sizeof(float));
}

FL_VECTORIZED(copy_patches, (const job *j, const block *b), (j, b)) { visit_runs(j, b, copy_runs); }

#define DEFINE_ADDING(name, item_type) \
    FL_INLINE void name##_runs(const job *j, const block *b, runs r) { \
        typedef item_type item; \
        size_t depth = j->depth, step = (size_t)(j->s.columns.stride * j->s.channels); \
        for (size_t i = 0; i < r.count; i++) { \
            item *restrict to = (item *)(b->result + r.in_input) + i * step; \
            const item *restrict from = (const item *)(b->room + r.in_patches) + i * depth; \
            for (size_t k = 0; k < r.size / sizeof(item); k++) to[k] += from[k]; \
        } \
    } \
    FL_VECTORIZED(name, (const job *j, const block *b), (j, b)) { visit_runs(j, b, name##_runs); }
DEFINE_ADDING(add_patches_f32, float)
DEFINE_ADDING(add_patches_f64, double)

static bool meets_margins(const fl_slide *slide) {
    return slide->margin > 0 || fl_slide_position(slide, slide->stops - 1, slide->taps - 1) < 0;
}

// In float64 jobs, the pointers of matrices and products are to doubles.
static fl_matrix matrix(const void *items, size_t row_stride) { return (fl_matrix){items, row_stride, 1}; }

static fl_matrix patches_of(const job *j, const block *b) {
    stop at = stop_at(&j->s, b->first);
    const fl_slide *columns = &j->s.columns;
    int64_t last = at.column + (int64_t)b->count - 1;
    if (j->has_contiguous_patches && last < columns->stops) {
        int64_t row = fl_slide_position(&j->s.rows, at.row, 0), column = fl_slide_position(columns, at.column, 0);
        if (row >= 0 && column >= 0 && fl_slide_position(columns, last, columns->taps - 1) >= 0)
            return matrix(j->x + pixel_at(j, at.sample, row, column), (size_t)(columns->stride * j->s.channels));
    }
    if (meets_margins(&j->s.rows) || meets_margins(columns)) memset(b->room, 0, b->count * j->depth * j->item);
    if (j->depth > 0) copy_patches(j, b);
    return matrix(b->room, j->depth);
}

// Blocks

static size_t first_stop(const job *j, size_t part) {
    return fl_part_start(j->stops / j->unit, j->parts, part) * j->unit;
}

// Long rows end their blocks, so that these can be read in place.
static size_t block_length(const job *j, size_t first, size_t end) {
    size_t row = (size_t)j->s.columns.stops, count = FL_MIN(j->block, end - first);
    return j->has_contiguous_patches && row >= FEWEST_STOPS ? FL_MIN(count, row - first % row) : count;
}

static void visit_blocks(job *j, size_t part, void *result) {
    size_t size = fl_saturating_mul(FL_MIN(j->block, j->stops), j->depth * j->item) | 1; // Never empty.
    block b = {.first = first_stop(j, part), .room = fl_recycler_take(size), .result = result};
    if (!b.room) {
        j->lacks_memory = true;
        return;
    }
    for (size_t end = first_stop(j, part + 1); b.first < end; b.first += b.count) {
        b.count = block_length(j, b.first, end);
        for (b.group = 0; b.group < j->groups; b.group++) j->visit(j, &b);
    }
    fl_recycler_give(b.room, size);
}

static fl_status outcome(const job *j) {
    return j->lacks_memory ? fl_error_no_memory_for("a convolution's patches") : FL_OK;
}

static void multiply(const job *j, const fl_product *p) {
    if (j->item == sizeof(float)) {
        fl_gemm(p);
        return;
    }
    const double *a = (const void *)p->a.items, *b = (const void *)p->b.items, *start = (const void *)p->start;
    for (size_t row = 0; row < p->rows; row++) {
        double *c = (double *)(void *)p->c + row * p->c_stride;
        for (size_t i = 0; i < p->columns; i++) c[i] = start ? start[row * p->start_stride + i] : 0;
        for (size_t k = 0; k < p->depth; k++)
            for (size_t i = 0; i < p->columns; i++)
                c[i] +=
                    a[row * p->a.row_stride + k * p->a.column_stride] * b[k * p->b.row_stride + i * p->b.column_stride];
    }
}

// The kernel, the bias, the result and its slope all have a row of this many items, of which each group has a share.
static size_t width(const job *j) { return j->groups * j->filters; }
static size_t share_of(const job *j, const block *b, size_t row) {
    return (row * width(j) + b->group * j->filters) * j->item;
}

// The convolution

FL_VECTORIZED(rectify, (void *items, size_t count, size_t item), (items, count, item)) {
    float *floats = items;
    double *doubles = items;
    if (item == sizeof(float))
        for (size_t i = 0; i < count; i++) floats[i] = floats[i] <= 0 ? 0 : floats[i];
    else
        for (size_t i = 0; i < count; i++) doubles[i] = doubles[i] <= 0 ? 0 : doubles[i];
}

static void convolve_block(const job *j, const block *b) {
    multiply(j, &(fl_product){b->count, j->filters, j->depth, patches_of(j, b),
                              matrix(j->kernel + share_of(j, b, 0), width(j)),
                              (void *)(b->result + share_of(j, b, b->first)), width(j),
                              .start = j->bias ? (const void *)(j->bias + share_of(j, b, 0)) : NULL});
    if (j->relu && b->group + 1 == j->groups)
        rectify(b->result + b->first * width(j) * j->item, b->count * width(j), j->item);
}

static void convolve_part(void *context, size_t part) {
    job *j = context;
    visit_blocks(j, part, j->result);
}

fl_status fl_convolve(const fl_convolution *c, const void *x, const void *kernel, const void *bias, void *y) {
    job j = {.x = x, .kernel = kernel, .bias = bias, .result = y, .visit = convolve_block};
    plan(&j, c);
    fl_parallel_for(j.parts, convolve_part, &j);
    return outcome(&j);
}

// After a relu or a max pool, most of a slope is zeros. The products that skip these work along the patches, and so on
// a kernel, or its slope, that has a row for each filter.

static size_t kernel_bytes(const job *j) { return j->depth * width(j) * j->item; }

// Room for such a kernel, if skipping pays. Without it we are only slower.
static float *plan_skipping(job *j) {
    if (j->item != sizeof(float) || j->stops < SPARSE_STOPS) return NULL;
    if (!fl_gemm_sparse_pays((const void *)j->slope, j->stops * width(j), j->depth)) return NULL;
    j->block = SPARSE_STOPS;
    return fl_recycler_take(kernel_bytes(j));
}

static void transpose(float *restrict to, const float *restrict from, size_t rows, size_t columns) {
    enum { BAND = 16 }; // A cache line of each row of the result.
    for (size_t first = 0; first < rows; first += BAND)
        for (size_t column = 0; column < columns; column++)
            for (size_t row = first; row < FL_MIN(first + BAND, rows); row++)
                to[column * rows + row] = from[row * columns + column];
}

// The slope of the input. Patches overlap, so parts own whole samples.

static fl_matrix slope_of(const job *j, const block *b) {
    return matrix(j->slope + share_of(j, b, b->first), width(j));
}

static void add_block_to_input_slope(const job *j, const block *b) {
    fl_matrix kernel = fl_matrix_transposed(matrix(j->kernel + share_of(j, b, 0), width(j)));
    multiply(j, &(fl_product){b->count, j->depth, j->filters, slope_of(j, b), kernel, (void *)b->room, j->depth});
    (j->item == sizeof(float) ? add_patches_f32 : add_patches_f64)(j, b);
}

static void add_sparse_block_to_input_slope(const job *j, const block *b) {
    fl_matrix kernel = matrix(j->kernel + b->group * j->filters * j->depth * j->item, j->depth);
    fl_gemm_sparse(&(fl_product){b->count, j->depth, j->filters, slope_of(j, b), kernel, (void *)b->room, j->depth});
    add_patches_f32(j, b);
}

static void input_slope_part(void *context, size_t part) {
    job *j = context;
    size_t start = pixel_at(j, (int64_t)fl_part_start((size_t)j->s.batch, j->parts, part), 0, 0);
    size_t end = pixel_at(j, (int64_t)fl_part_start((size_t)j->s.batch, j->parts, part + 1), 0, 0);
    memset(j->result + start, 0, end - start);
    visit_blocks(j, part, j->result);
}

fl_status fl_convolution_input_slope(const fl_convolution *c, const void *kernel, const void *slope, void *x_slope) {
    job j = {.kernel = kernel, .slope = slope, .result = x_slope, .visit = add_block_to_input_slope};
    plan(&j, c);
    j.unit = FL_MAX(j.stops / (size_t)j.s.batch, 1);
    j.parts = FL_MIN(j.parts, (size_t)j.s.batch);
    float *by_filter = plan_skipping(&j);
    if (by_filter) {
        transpose(by_filter, kernel, j.depth, width(&j));
        j.kernel = (const char *)by_filter;
        j.visit = add_sparse_block_to_input_slope;
    }
    fl_parallel_for(j.parts, input_slope_part, &j);
    if (by_filter) fl_recycler_give(by_filter, kernel_bytes(&j));
    return outcome(&j);
}

// The slope of the kernel, as a sum of one term for each part.

static void add_block_to_kernel_slope(const job *j, const block *b) {
    void *sums = b->result + share_of(j, b, 0);
    multiply(j, &(fl_product){j->depth, j->filters, b->count, fl_matrix_transposed(patches_of(j, b)), slope_of(j, b),
                              sums, width(j), sums, width(j)});
}

static void add_sparse_block_to_kernel_slope(const job *j, const block *b) {
    void *sums = b->result + b->group * j->filters * j->depth * j->item;
    fl_gemm_sparse(&(fl_product){j->filters, j->depth, b->count, fl_matrix_transposed(slope_of(j, b)), patches_of(j, b),
                                 sums, j->depth, sums, j->depth});
}

static void kernel_slope_part(void *context, size_t part, float *term) {
    job *j = context;
    memset(term, 0, kernel_bytes(j));
    visit_blocks(j, part, term);
}

fl_status fl_convolution_kernel_slope(const fl_convolution *c, const void *x, const void *slope, void *kernel_slope) {
    job j = {.x = x, .slope = slope, .visit = add_block_to_kernel_slope};
    plan(&j, c);
    size_t count = j.depth * width(&j);
    j.parts =
        c->dtype == FL_FLOAT32 ? FL_MIN(j.parts, MOST_PARTIAL_SUMS / (count + 1) + 2) : 1; // Only floats are summed.
    float *by_filter = plan_skipping(&j);
    if (by_filter) j.visit = add_sparse_block_to_kernel_slope;
    fl_status status = fl_parallel_sum(j.parts, kernel_slope_part, &j, by_filter ? by_filter : kernel_slope, count);
    if (by_filter && status == FL_OK) transpose(kernel_slope, by_filter, width(&j), j.depth);
    if (by_filter) fl_recycler_give(by_filter, kernel_bytes(&j));
    return status == FL_OK ? outcome(&j) : status;
}
