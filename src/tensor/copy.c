#include "tensor/copy.h"

#include <string.h>

fl_strides fl_dense_strides(const fl_type *type) {
    fl_strides strides = {{0}};
    uint64_t step = 1; // May wrap for a shape with no items, whose strides are never used.
    for (int axis = type->rank - 1; axis >= 0; step *= (uint64_t)type->dims[axis--]) strides.of[axis] = (int64_t)step;
    return strides;
}

FL_INLINE void copy_sized(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, size);
}

// Steps are in bytes. The cases give the compiler a constant size, which makes each copy one move.
static void copy_line(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count, size_t size) {
    if (to_step == (int64_t)size && from_step == 0) {
        fl_fill(to, from, size, (size_t)count);
        return;
    }
    switch (size) {
    case 1: copy_sized(to, to_step, from, from_step, count, 1); break;
    case 2: copy_sized(to, to_step, from, from_step, count, 2); break;
    case 4: copy_sized(to, to_step, from, from_step, count, 4); break;
    case 8: copy_sized(to, to_step, from, from_step, count, 8); break;
    default: copy_sized(to, to_step, from, from_step, count, size);
    }
}

typedef struct axis_walk {
    int64_t size, to_step, from_step;
} axis_walk;

static void walk(const axis_walk *axes, int depth, char *to, const char *from, size_t size) {
    const axis_walk *axis = &axes[depth];
    if (depth == 0) copy_line(to, axis->to_step, from, axis->from_step, axis->size, size);
    for (int64_t i = 0; depth > 0 && i < axis->size; i++)
        walk(axes, depth - 1, to + i * axis->to_step, from + i * axis->from_step, size);
}

void fl_copy_box(const fl_type *box, void *to, const fl_strides *to_strides, const void *from,
                 const fl_strides *from_strides) {
    if (fl_type_count(box) == 0) return;
    // From the innermost axis out: contiguous axes join into one large item, and evenly spaced ones into one axis.
    int64_t item = (int64_t)fl_dtype_size(box->dtype), run = item;
    axis_walk axes[FL_MAX_RANK];
    int count = 0;
    for (int i = box->rank - 1; i >= 0; i--) {
        if (box->dims[i] == 1) continue;
        axis_walk axis = {box->dims[i], to_strides->of[i] * item, from_strides->of[i] * item};
        axis_walk *inner = count ? &axes[count - 1] : NULL;
        if (!inner && axis.to_step == run && axis.from_step == run)
            run *= axis.size;
        else if (inner && axis.to_step == inner->size * inner->to_step &&
                 axis.from_step == inner->size * inner->from_step)
            inner->size *= axis.size;
        else
            axes[count++] = axis;
    }
    if (count == 0)
        memcpy(to, from, (size_t)run);
    else
        walk(axes, count - 1, to, from, (size_t)run);
}

void fl_copy_broadcast(fl_tensor *to, const fl_tensor *from) {
    fl_strides dense = fl_dense_strides(&to->type), own = fl_dense_strides(&from->type), spread = {{0}};
    int missing = to->type.rank - from->type.rank;
    for (int axis = 0; axis < from->type.rank; axis++)
        spread.of[missing + axis] = from->type.dims[axis] == 1 ? 0 : own.of[axis];
    fl_copy_box(&to->type, to->data, &dense, from->data, &spread);
}

FL_INLINE void fill_small(char *to, const void *pattern, size_t size, size_t count) {
    char local[8]; // Cannot overlap `to`, so the loop is vectorised.
    memcpy(local, pattern, size);
    for (size_t i = 0; i < count; i++) memcpy(to + i * size, local, size);
}

void fl_fill(void *to, const void *pattern, size_t size, size_t count) {
    enum { STAYS_IN_CACHE = 8192 };
    if (size == 1) {
        memset(to, *(const char *)pattern, count);
    } else if (size == 4) {
        fill_small(to, pattern, 4, count);
    } else if (size == 8) {
        fill_small(to, pattern, 8, count);
    } else if (size > 0 && count > 0) {
        memcpy(to, pattern, size);
        for (size_t done = size, step = size, total = size * count; done < total; done += step) {
            if (done <= STAYS_IN_CACHE) step = done;
            memcpy((char *)to + done, to, FL_MIN(step, total - done));
        }
    }
}
