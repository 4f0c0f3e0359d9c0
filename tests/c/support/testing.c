#include "support/testing.h"

#include <string.h>

#include "base/philox.h"
#include "tensor/tensor.h"

void assert_message_has(const char *words) {
    if (!strstr(fl_last_error(), words)) fail_msg("the message lacks \"%s\": %s", words, fl_last_error());
}

fl_tensor *test_tensor(fl_type type, const void *items) {
    fl_tensor *tensor = NULL;
    assert_ok(fl_tensor_create(&type, items, &tensor));
    return tensor;
}

bool test_tensors_equal(const fl_tensor *a, const fl_tensor *b) {
    if (!fl_type_fits(&a->type, &b->type)) return false;
    if (a->type.dtype != FL_STRING) return memcmp(a->data, b->data, fl_tensor_bytes(a)) == 0;
    const fl_string *ours = a->data, *theirs = b->data;
    for (size_t i = 0; i < a->count; i++)
        if (ours[i].size != theirs[i].size || (ours[i].size && memcmp(ours[i].data, theirs[i].data, ours[i].size) != 0))
            return false;
    return true;
}

uint64_t test_random(uint64_t *state) { return fl_scramble(*state += UINT64_C(0x9E3779B97F4A7C15)); }
