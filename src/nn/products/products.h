/* The three matrix products of a linear layer, as a table for each way to compute them. Each runs
 * on the thread that calls it, and sums in fp32.
 *
 *     forward           out             = in W' + bias     multiply, with W packed TRANSPOSED
 *     input gradient    in's gradient   = out's gradient W multiply, with W packed AS_IT_IS
 *     weight gradient   W's gradient    = out's gradient' in     multiply_transposed
 *
 * A back end with a `padding` above 1 works on whole tiles, and so needs more of its matrices:
 * 1. A stride is exactly the columns, rounded up to the padding.
 * 2. There is room for the rows, rounded up likewise. The back end may overwrite the extra rows of
 *    any matrix, and they may hold anything, even NaN.
 * 3. The extra columns of a bf16 matrix hold zeros, before a product and after it. Those of an fp32
 *    one may hold anything. */
#ifndef SB_NN_PRODUCTS_PRODUCTS_H
#define SB_NN_PRODUCTS_PRODUCTS_H

#include "kernel/kernels.h"

typedef enum orientation { AS_IT_IS, TRANSPOSED } orientation;

/* The right factor of a product, and what is added to each row of the result. */
typedef struct factor {
    sb_matrix weights;
    orientation orientation;
    const float *bias; /* or NULL */
} factor;

static inline int64_t factor_rows(factor f)
{
    return f.orientation == TRANSPOSED ? f.weights.columns : f.weights.rows;
}

static inline int64_t factor_columns(factor f)
{
    return f.orientation == TRANSPOSED ? f.weights.rows : f.weights.columns;
}

/* A factor as one back end reads it best. It starts as zero, and can be packed again with any shape
 * by the same back end. Any number of threads may multiply by it at once. */
typedef struct packed_factor {
    arena memory;
    factor plain; /* whose arrays must last, unchanged, for as long as this is used */
    void *packed; /* the back end's, from `memory` */
} packed_factor;

/* What one thread keeps for one back end between products. It starts as zero but for `kernels`. */
typedef struct product_workspace {
    arena memory;
    const kernel_set *kernels;
    void *kept; /* the back end's, from `memory` */
} product_workspace;

/* No matrix is empty. Once a shape has been seen, a call takes nothing more from an arena. */
typedef struct product_backend {
    const char *name;
    sb_dtype operand_type; /* of `in`, `left` and `right` below; weights are rounded to it */
    int64_t padding;

    /* The multiply-adds that take as long as it takes to copy one float from a group to a sample,
     * and add its gradient back. */
    int64_t products_per_copy;

    /* Sets `to` from to->plain. */
    sb_status (*pack)(product_workspace *w, packed_factor *to);

    /* out = in x factor. `out` is fp32, or has the operands' type. */
    sb_status (*multiply)(product_workspace *w, typed_matrix out, typed_matrix in,
                          const packed_factor *by, epilogue then);

    /* out = left' x right, or with `adds`, out += that. */
    sb_status (*multiply_transposed)(product_workspace *w, sb_matrix out, typed_matrix left,
                                     typed_matrix right, bool adds);
} product_backend;

#endif
