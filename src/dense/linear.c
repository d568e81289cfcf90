/* The three matrix products of a linear layer. */
#include "dense/linear.h"

#include <cblas.h>
#include <math.h>

#include "core/numbers.h"

/* OpenBLAS maps up to 128 MiB at its first product that is not small. */
enum { BLAS_WORKSPACE_BYTES = 144 << 20, WARM_UP_SIDE = 128 };

typedef enum CBLAS_TRANSPOSE orientation;

/* c = a b + kept c, each factor as it is or transposed. */
static void multiply(sb_matrix c, sb_matrix a, orientation of_a, sb_matrix b, orientation of_b,
                     float kept)
{
    int64_t inner = of_a == CblasTrans ? a.rows : a.columns;
    cblas_sgemm(CblasRowMajor, of_a, of_b, (blasint)c.rows, (blasint)c.columns, (blasint)inner, 1,
                a.data, (blasint)a.stride, b.data, (blasint)b.stride, kept, c.data,
                (blasint)c.stride);
}

static sb_status check_room(int64_t bytes)
{
    SCOPED_ARENA(probe);
    char *room = NULL;
    return RESERVE(&probe, room, bytes);
}

/* Under a ulimit, OpenBLAS retries a failed mapping for ever. So see that there is room, and make
 * it take its workspace before the tables do. */
sb_status linear_prepare_blas(void)
{
    openblas_set_num_threads(1);
    SCOPED_ARENA(scratch);
    sb_matrix factor = {0};
    sb_matrix product = {0};
    SB_TRY(matrix_reserve(&scratch, &factor, WARM_UP_SIDE, WARM_UP_SIDE));
    SB_TRY(matrix_reserve(&scratch, &product, WARM_UP_SIDE, WARM_UP_SIDE));
    SB_TRY(status_at(check_room(BLAS_WORKSPACE_BYTES), "OpenBLAS"));
    multiply(product, factor, CblasNoTrans, factor, CblasNoTrans, 0);
    return SB_OK;
}

void linear_forward(const linear *layer, sb_matrix in, sb_matrix out, bool relu)
{
    multiply(out, in, CblasNoTrans, layer->weight->parameters.weights, CblasTrans, 0);
    if (!layer->bias) {
        return;
    }
    const float *bias = layer->bias->parameters.weights.data;
    float least = relu ? 0 : -INFINITY;
    for (int64_t row = 0; row < out.rows; row++) {
        float *values = matrix_row(out, row);
        for (int64_t i = 0; i < out.columns; i++) {
            float value = values[i] + bias[i];
            values[i] = value < least ? least : value; /* lets NaN through, to be noticed */
        }
    }
}

void linear_backward_weights(const linear *layer, sb_matrix in, sb_matrix out_gradient)
{
    const dense_tensor *weight = layer->weight;
    multiply(matrix_of(weight->gradient, weight->rows, weight->columns), out_gradient, CblasTrans,
             in, CblasNoTrans, 1);
    for (int64_t row = 0; layer->bias && row < out_gradient.rows; row++) {
        const float *gradient = matrix_row(out_gradient, row);
        float *sum = layer->bias->gradient;
        for (int64_t i = 0; i < out_gradient.columns; i++) {
            sum[i] += gradient[i];
        }
    }
}

void linear_backward_input(const linear *layer, sb_matrix out_gradient, sb_matrix in_gradient,
                           bool adds)
{
    multiply(in_gradient, out_gradient, CblasNoTrans, layer->weight->parameters.weights,
             CblasNoTrans, adds);
}
