// Complex numbers from their parts, and back. A cast gives the real part.
#include <complex.h>

#include "ops/elementwise.h"

FL_LOOP(pair_up) {
    const float *reals = operands[0], *imaginaries = operands[1];
    float *parts = out;
    for (size_t i = 0; i < count; i++) parts[2 * i] = reals[i], parts[2 * i + 1] = imaginaries[i];
}

FL_LOOP(imaginary_parts) {
    for (size_t i = 0; i < count; i++) ((float *)out)[i] = ((const float *)operands[0])[2 * i + 1];
}

FL_FOR_COMPLEX(FL_UNARY, conjugate, conjf(x))

const fl_op fl_ops_complex[] = {
    FL_ELEMENTWISE("complex", 2, NULL, .loops = {[FL_FLOAT32] = pair_up}, .gives = FL_COMPLEX64),
    FL_ELEMENTWISE("imag", 1, NULL, .loops = {[FL_COMPLEX64] = imaginary_parts}, .gives = FL_FLOAT32),
    FL_ELEMENTWISE("conj", 1, NULL, .loops = {FL_COMPLEX_LOOPS(conjugate)}),
    {0},
};
