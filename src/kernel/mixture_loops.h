/* The kernels that mix experts. They are plain loops, as in dense_loops.h. */
#include "kernel/dense_loops.h"
#include "kernel/softmax.h"

KERNEL void mix(sb_matrix out, mixture m)
{
    for (int64_t row = 0; row < out.rows; row++) {
        softmax_in_place(matrix_row(m.gate, row), m.gate.columns);
    }
    for (int64_t row = 0; row < out.rows; row++) {
        for (int64_t e = 0; e < m.gate.columns; e++) {
            FOR_TYPE(add_multiple, m.experts[e].type, matrix_row(out, row), e > 0,
                     matrix_row(m.gate, row)[e], typed_at(m.experts[e], row, 0), out.columns);
        }
    }
}

KERNEL void mix_backward(sb_matrix gate_gradient, const gradient_sink *sinks,
                         sb_matrix out_gradient, mixture m)
{
    int64_t width = out_gradient.columns;
    for (int64_t row = 0; row < out_gradient.rows; row++) {
        const float *given = matrix_row(out_gradient, row);
        const float *shares = matrix_row(m.gate, row);
        float *slopes = matrix_row(gate_gradient, row);
        for (int64_t e = 0; e < m.gate.columns; e++) {
            slopes[e] = FOR_TYPE(dot_of_rows, m.experts[e].type, typed_at(m.experts[e], row, 0),
                                 given, width);
            add_multiple(SB_FP32, indexed_row(sinks[e].rows, row), sinks[e].adds, shares[e], given,
                         width);
        }
        softmax_backward(slopes, shares, m.gate.columns);
    }
}

#define MIXTURE_LOOPS .mix = mix, .mix_backward = mix_backward
