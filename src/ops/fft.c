// Stockham's mixed-radix transform, with Bluestein's convolution for lengths that have a prime factor above 7.
//
// Up to eight rows are transformed side by side: point i of row r is item i * lanes + r of a plane of real parts and of
// one of imaginary parts. Every inner loop is then a run of neighbours with one twiddle factor, and needs no shuffles.
#include "ops/fft.h"

#include <math.h>
#include <string.h>

#include "base/cpu.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/recycler.h"
#include "ops/parts.h"

enum { LANES = 8, LARGEST_RADIX = 7 };

// A loop writes to several runs of one plane, and the compiler cannot see that they never overlap.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" // Under a sanitizer these loops stay as they are.
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#define UNROLLED FL_UNROLLED(8)
#endif

// C's own complex product calls a function to sort out infinities, which keeps a loop from being vectorised.
typedef struct point {
    float re, im;
} point;

FL_INLINE point plus(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
FL_INLINE point minus(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
FL_INLINE point times(point a, point b) { return (point){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
FL_INLINE point scaled(point a, float factor) { return (point){a.re * factor, a.im * factor}; }
FL_INLINE point times_i(point a) { return (point){-a.im, a.re}; }
FL_INLINE point conjugate(point a) { return (point){a.re, -a.im}; }

typedef struct planes {
    float *re, *im;
} planes;

FL_INLINE point get(planes from, size_t i) { return (point){from.re[i], from.im[i]}; }
FL_INLINE void put(planes to, size_t i, point value) { to.re[i] = value.re, to.im[i] = value.im; }

/// Each step reads `now` and writes `next`, and then they change places.
typedef struct workspace {
    planes now, next;
    size_t lanes;
} workspace;

static void advance(workspace *work) { *work = (workspace){work->next, work->now, work->lanes}; }

// Doing this before and after a forward transform makes it a backward one.
static void swap_parts(workspace *work) { work->now = (planes){work->now.im, work->now.re}; }

// A little more than is needed, lest all four planes compete for the same sets of the cache.
static size_t plane_size(size_t points, size_t lanes) { return (points + 2) * lanes; }

static workspace lay_out(float *memory, size_t points, size_t lanes) {
    size_t size = plane_size(points, lanes);
    return (workspace){{memory, memory + size}, {memory + 2 * size, memory + 3 * size}, lanes};
}

// Mixed radix

// `roots` are the radix's own.
FL_INLINE void butterfly(size_t radix, const point *roots, const point *x, point *y) {
    if (radix == 2) {
        y[0] = plus(x[0], x[1]), y[1] = minus(x[0], x[1]);
    } else if (radix == 4) {
        point even_sum = plus(x[0], x[2]), even_gap = minus(x[0], x[2]);
        point odd_sum = plus(x[1], x[3]), odd_gap = times_i(minus(x[1], x[3]));
        y[0] = plus(even_sum, odd_sum), y[1] = minus(even_gap, odd_gap);
        y[2] = minus(even_sum, odd_sum), y[3] = plus(even_gap, odd_gap);
    } else {
        y[0] = x[0];
        UNROLLED for (size_t k = 1; k <= radix / 2; k++) {
            point cosines = x[0], sines = {-0.F, -0.F}; // Adding these costs nothing.
            UNROLLED for (size_t j = 1; j <= radix / 2; j++) {
                cosines = plus(cosines, scaled(plus(x[j], x[radix - j]), roots[j * k % radix].re));
                sines = plus(sines, scaled(minus(x[j], x[radix - j]), roots[j * k % radix].im));
            }
            y[0] = plus(y[0], plus(x[k], x[radix - k]));
            y[k] = plus(cosines, times_i(sines)), y[radix - k] = minus(cosines, times_i(sines));
        }
    }
}

/// Turns `run` transforms of `radix * groups` points into `radix * run` transforms of `groups` points.
typedef struct pass {
    planes from, to;
    size_t radix, groups, run;
    const point *roots;
    size_t root_step; ///< From one root of the order `radix * groups` to the next.
} pass;

FL_INLINE void pass_of_radix(pass p, size_t radix, size_t run) {
    point roots[LARGEST_RADIX], twiddles[LARGEST_RADIX];
    UNROLLED for (size_t j = 0; j < radix; j++) roots[j] = p.roots[j * p.groups * p.root_step];
    for (size_t group = 0; group < p.groups; group++) {
        UNROLLED for (size_t j = 0; j < radix; j++) twiddles[j] = p.roots[j * group * p.root_step];
        INDEPENDENT for (size_t i = 0; i < run; i++) {
            point x[LARGEST_RADIX], y[LARGEST_RADIX];
            UNROLLED for (size_t j = 0; j < radix; j++) x[j] = get(p.from, (j * p.groups + group) * run + i);
            butterfly(radix, roots, x, y);
            UNROLLED for (size_t j = 0; j < radix; j++)
                put(p.to, (group * radix + j) * run + i, j ? times(y[j], twiddles[j]) : y[j]);
        }
    }
}

FL_VECTORIZED_WIDE(run_pass, (pass p), (p)) {
    switch (p.radix) {
    case 2: pass_of_radix(p, 2, p.run); break;
    case 3: pass_of_radix(p, 3, p.run); break;
    case 4: p.run == LANES ? pass_of_radix(p, 4, LANES) : pass_of_radix(p, 4, p.run); break;
    case 5: pass_of_radix(p, 5, p.run); break;
    default: pass_of_radix(p, LARGEST_RADIX, p.run);
    }
}

// 0 if none divides `points`.
static size_t choose_radix(size_t points) {
    static const size_t radices[] = {4, 2, 3, 5, LARGEST_RADIX};
    for (size_t i = 0; i < FL_LENGTH(radices); i++)
        if (points % radices[i] == 0) return radices[i];
    return 0;
}

static bool has_small_factors(size_t points) {
    for (size_t radix = 0; (radix = choose_radix(points));) points /= radix;
    return points == 1;
}

// Plans

/// What depends on the length alone. A real row of even length is transformed as half as many complex points.
typedef struct plan {
    size_t length;
    bool is_halved;
    size_t points;
    size_t padded;      ///< The points of the mixed-radix transform. Bluestein's method needs more.
    point *roots;       ///< Of unity, of the order `padded`.
    point *half_roots;  ///< If it is halved: the first `points + 1` of the order `length`.
    point *chirp;       ///< For Bluestein's method, as is
    point *chirp_image; ///< the transform of its conjugate.
    point tables[];
} plan;

static void transform_padded(const plan *p, workspace *work) {
    for (size_t done = 1; done < p->padded; advance(work)) {
        size_t radix = choose_radix(p->padded / done);
        run_pass((pass){work->now, work->next, radix, p->padded / done / radix, done * work->lanes, p->roots, done});
        done *= radix;
    }
}

static point root_of_unity(size_t power, size_t order) {
    static const point quarters[] = {{1, 0}, {0, -1}, {-1, 0}, {0, 1}};
    if (4 * power % order == 0) return quarters[4 * power / order % 4];
    double angle = -2 * M_PI * (double)(power % order) / (double)order;
    return (point){(float)cos(angle), (float)sin(angle)};
}

static fl_status make_chirp(plan *p) {
    float *memory = NULL;
    FL_TRY(FL_NEW(memory, 4 * plane_size(p->padded, 1)));
    workspace work = lay_out(memory, p->padded, 1);
    for (size_t i = 0; i < p->points; i++) {
        p->chirp[i] = root_of_unity(i * i % (2 * p->points), 2 * p->points);
        put(work.now, i, conjugate(p->chirp[i]));
        put(work.now, i ? p->padded - i : 0, conjugate(p->chirp[i]));
    }
    transform_padded(p, &work);
    for (size_t i = 0; i < p->padded; i++) p->chirp_image[i] = scaled(get(work.now, i), 1 / (float)p->padded);
    free(memory);
    return FL_OK;
}

// NULL when memory runs out.
static plan *make_plan(size_t length, bool is_halved) {
    size_t points = is_halved ? length / 2 : length, padded = has_small_factors(points) ? points : 2 * points - 1;
    while (!has_small_factors(padded)) padded++;
    size_t half_roots = is_halved ? points + 1 : 0, chirps = padded > points ? points + padded : 0;
    plan *p = fl_allocate(1, sizeof(plan) + (padded + half_roots + chirps) * sizeof(point));
    if (!p) return NULL;
    *p = (plan){length, is_halved, points, padded, .roots = p->tables, .half_roots = p->tables + padded};
    for (size_t i = 0; i < padded; i++) p->roots[i] = root_of_unity(i, padded);
    for (size_t i = 0; i < half_roots; i++) p->half_roots[i] = root_of_unity(i, length);
    if (!chirps) return p;
    p->chirp = p->half_roots + half_roots;
    p->chirp_image = p->chirp + points;
    if (make_chirp(p) == FL_OK) return p;
    free(p);
    return NULL;
}

// The first plans are kept for good, which needs no lock. A program with ever new lengths makes the rest for each call.
enum { MOST_KEPT_PLANS = 256, MOST_KEPT_POINTS = 1 << 21 };
static _Atomic(plan *) kept_plans[MOST_KEPT_PLANS];

// Sets `*to_free` unless the plan is kept.
static const plan *find_plan(size_t length, bool is_halved, plan **to_free) {
    size_t slot = 0, kept_points = 0;
    for (const plan *kept = NULL; slot < MOST_KEPT_PLANS && (kept = kept_plans[slot]); slot++) {
        if (kept->length == length && kept->is_halved == is_halved) return kept;
        kept_points += kept->padded;
    }
    plan *made = make_plan(length, is_halved), *none = NULL;
    bool has_room = made && slot < MOST_KEPT_PLANS && kept_points + made->padded <= MOST_KEPT_POINTS;
    if (!has_room || !atomic_compare_exchange_strong(&kept_plans[slot], &none, made)) *to_free = made;
    return made;
}

// Any length

FL_VECTORIZED(multiply_points, (planes x, const point *factors, size_t points, size_t lanes),
              (x, factors, points, lanes)) {
    for (size_t k = 0; k < points; k++) {
        point factor = factors[k];
        INDEPENDENT for (size_t i = k * lanes; i < (k + 1) * lanes; i++) put(x, i, times(get(x, i), factor));
    }
}

static void transform(const plan *p, workspace *work) {
    if (p->chirp) {
        multiply_points(work->now, p->chirp, p->points, work->lanes);
        for (size_t i = p->points * work->lanes; i < p->padded * work->lanes; i++) put(work->now, i, (point){0});
    }
    transform_padded(p, work);
    if (!p->chirp) return;
    multiply_points(work->now, p->chirp_image, p->padded, work->lanes);
    swap_parts(work);
    transform_padded(p, work);
    swap_parts(work);
    multiply_points(work->now, p->chirp, p->points, work->lanes);
}

// Real rows. With the even samples as real parts and the odd ones as imaginary parts, each point of the spectrum
// follows from two opposite points of the half-length transform, and the other way round.

FL_INLINE void mix_opposites(const plan *p, workspace work, size_t lanes, bool is_backward) {
    size_t points = p->points;
    float scale = is_backward ? 1 : 0.5F;
    for (size_t k = 0; k <= points / 2; k++) {
        point twiddle = times_i(is_backward ? conjugate(p->half_roots[k]) : scaled(p->half_roots[k], -1));
        size_t opposite = k == 0 && !is_backward ? 0 : points - k;
        INDEPENDENT for (size_t i = 0; i < lanes; i++) {
            point a = get(work.now, k * lanes + i), b = conjugate(get(work.now, opposite * lanes + i));
            point even = plus(a, b), odd = times(minus(a, b), twiddle);
            put(work.next, k * lanes + i, scaled(plus(even, odd), scale));
            // The conjugate of the difference, written so that a real point has +0 as its imaginary part.
            put(work.next, (points - k) * lanes + i, scaled((point){even.re - odd.re, odd.im - even.im}, scale));
        }
    }
}

FL_VECTORIZED(mix_halves, (const plan *p, workspace work, bool is_backward), (p, work, is_backward)) {
    work.lanes == LANES ? mix_opposites(p, work, LANES, is_backward) : mix_opposites(p, work, work.lanes, is_backward);
}

// Rows of odd length are transformed as complex ones.

static void widen_samples(float *row, size_t length) {
    for (size_t i = length; i-- > 0;) row[2 * i] = row[i], row[2 * i + 1] = 0;
}

static void narrow_samples(float *row, size_t length) {
    for (size_t i = 0; i < length; i++) row[i] = row[2 * i];
}

static void mirror_spectrum(float *row, size_t length) {
    for (size_t k = length / 2 + 1; k < length; k++)
        row[2 * k] = row[2 * (length - k)], row[2 * k + 1] = -row[2 * (length - k) + 1];
}

// From rows to planes and back

typedef float eight __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

FL_INLINE void transpose_eight(eight *v) {
    eight t[LANES], u[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i += 2) {
        t[i] = __builtin_shufflevector(v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        t[i + 1] = __builtin_shufflevector(v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    UNROLLED for (size_t i = 0; i < LANES; i += 2) {
        size_t first = i - i % 4 / 2;
        u[i] = __builtin_shufflevector(t[first], t[first + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        u[i + 1] = __builtin_shufflevector(t[first], t[first + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    UNROLLED for (size_t i = 0; i < LANES / 2; i++) {
        v[i] = __builtin_shufflevector(u[i], u[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        v[i + 4] = __builtin_shufflevector(u[i], u[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

FL_INLINE float *lanes_at(planes x, size_t column, size_t lanes) {
    return (column % 2 ? x.im : x.re) + column / 2 * lanes;
}

// `rows` has a row of `width` floats for each lane.
FL_VECTORIZED(rows_to_planes, (const float *rows, size_t width, planes to, size_t lanes), (rows, width, to, lanes)) {
    size_t column = 0;
    for (eight v[LANES]; lanes == LANES && column + LANES <= width; column += LANES) {
        UNROLLED for (size_t i = 0; i < LANES; i++) v[i] = *(const eight *)(rows + i * width + column);
        transpose_eight(v);
        UNROLLED for (size_t i = 0; i < LANES; i++) * (eight *)lanes_at(to, column + i, LANES) = v[i];
    }
    for (; column < width; column++)
        for (size_t i = 0; i < lanes; i++) lanes_at(to, column, lanes)[i] = rows[i * width + column];
}

FL_VECTORIZED(planes_to_rows, (float *rows, size_t width, planes from, size_t lanes), (rows, width, from, lanes)) {
    size_t column = 0;
    for (eight v[LANES]; lanes == LANES && column + LANES <= width; column += LANES) {
        UNROLLED for (size_t i = 0; i < LANES; i++) v[i] = *(const eight *)lanes_at(from, column + i, LANES);
        transpose_eight(v);
        UNROLLED for (size_t i = 0; i < LANES; i++) * (eight *)(rows + i * width + column) = v[i];
    }
    for (; column < width; column++)
        for (size_t i = 0; i < lanes; i++) rows[i * width + column] = lanes_at(from, column, lanes)[i];
}

// The idle planes are neighbours, and have room for the rows.
static float *idle_rows(const workspace *work) { return FL_MIN(work->next.re, work->next.im); }

static void load_rows(const fl_fft *fft, const plan *p, size_t first, size_t count, const workspace *work) {
    size_t width = 2 * (p->points + (p->is_halved && fft->kind == FL_FFT_TO_REAL));
    float *row = idle_rows(work);
    for (size_t i = 0; i < count; i++, row += width) {
        fft->read(fft->context, first + i, row);
        if (fft->kind == FL_FFT_FROM_REAL && !p->is_halved) widen_samples(row, p->length);
        if (fft->kind != FL_FFT_TO_REAL) continue;
        row[1] = 0; // The ends of a real signal's spectrum are real.
        if (p->is_halved)
            row[width - 1] = 0;
        else
            mirror_spectrum(row, p->length);
    }
    memset(row, 0, (work->lanes - count) * width * sizeof *row);
    rows_to_planes(idle_rows(work), width, work->now, work->lanes);
}

static void store_rows(const fl_fft *fft, const plan *p, size_t first, size_t count, const workspace *work) {
    size_t width = 2 * (fft->kind == FL_FFT_FROM_REAL ? p->length / 2 + 1 : p->points);
    float *row = idle_rows(work);
    planes_to_rows(row, width, work->now, work->lanes);
    for (size_t i = 0; i < count; i++, row += width) {
        if (fft->kind == FL_FFT_TO_REAL && !p->is_halved) narrow_samples(row, p->length);
        fft->write(fft->context, first + i, row);
    }
}

// Running

static void transform_rows(const fl_fft *fft, const plan *p, size_t first, size_t count, workspace work) {
    bool is_backward = fft->kind == FL_FFT_BACKWARD || fft->kind == FL_FFT_TO_REAL;
    load_rows(fft, p, first, count, &work);
    if (p->is_halved && is_backward) mix_halves(p, work, true), advance(&work);
    if (is_backward) swap_parts(&work);
    transform(p, &work);
    if (is_backward) swap_parts(&work);
    if (p->is_halved && !is_backward) mix_halves(p, work, false), advance(&work);
    store_rows(fft, p, first, count, &work);
}

typedef struct job {
    const fl_fft *fft;
    const plan *plan;
    size_t lanes, groups, parts, memory_size;
    atomic_bool lacks_memory;
} job;

static void run_part(void *context, size_t part) {
    job *j = context;
    float *memory = fl_recycler_take(j->memory_size);
    if (!memory) {
        j->lacks_memory = true;
        return;
    }
    size_t end = FL_MIN(fl_part_start(j->groups, j->parts, part + 1) * j->lanes, j->fft->rows);
    for (size_t first = fl_part_start(j->groups, j->parts, part) * j->lanes; first < end; first += j->lanes)
        transform_rows(j->fft, j->plan, first, FL_MIN(j->lanes, end - first),
                       lay_out(memory, j->plan->padded, j->lanes));
    fl_recycler_give(memory, j->memory_size);
}

fl_status fl_fft_run(const fl_fft *fft) {
    enum {
        COST_OF_A_POINT = 32
    }; // In multiplications of a matrix product, and low, so that a clip stays on one thread.
    if (fft->rows == 0 || fft->length == 0) return FL_OK;
    bool is_real = fft->kind == FL_FFT_FROM_REAL || fft->kind == FL_FFT_TO_REAL;
    plan *to_free = NULL;
    job j = {fft, find_plan(fft->length, is_real && fft->length % 2 == 0, &to_free)};
    if (!j.plan) return FL_RESOURCE_EXHAUSTED;
    j.lanes = fft->rows < LANES / 2 ? 1 : LANES;
    j.groups = fl_ceil_div(fft->rows, j.lanes);
    j.parts = fl_count_parts(fl_saturating_mul(fft->rows, j.plan->padded * COST_OF_A_POINT), j.groups);
    j.memory_size = 4 * plane_size(j.plan->padded, j.lanes) * sizeof(float);
    fl_parallel_for(j.parts, run_part, &j);
    free(to_free);
    return j.lacks_memory ? fl_error_no_memory(j.memory_size) : FL_OK;
}
