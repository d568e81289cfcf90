/* The dense model's arithmetic: the part of a kernel set that works on a block of rows. */
#ifndef SB_KERNEL_DENSE_KERNELS_H
#define SB_KERNEL_DENSE_KERNELS_H

#include "kernel/activation.h"
#include "kernel/typed_matrix.h"

/* Row i is the matrix's row index[i]. A NULL index is the identity. */
typedef struct indexed_rows {
    sb_matrix matrix;
    const uint32_t *index;
} indexed_rows;

static inline float *indexed_row(indexed_rows rows, int64_t row)
{
    return matrix_row(rows.matrix, index_at(rows.index, row));
}

/* Where a gradient goes. Rows with no data want none. With an index it always adds. */
typedef struct gradient_sink {
    indexed_rows rows;
    bool adds; /* to the old contents, which are otherwise not read */
} gradient_sink;

/* What becomes of a product. `adds` needs an fp32 result, no bias and no ReLU. */
typedef struct epilogue {
    bool adds; /* to the result's old contents, which are otherwise not read */
    bool relu;
} epilogue;

/* The right factor of a product, cut into panels of `panel_columns`, the last filled up with zeros.
 * The panels follow each other, and so do the rows within each. */
typedef struct panel_factor {
    const float *data;
    const float *bias; /* or NULL */
} panel_factor;

enum { MOST_NARROW_COLUMNS = 128 };

static inline int64_t pairs_among(int64_t vector_count)
{
    return vector_count * (vector_count - 1) / 2;
}

/* The product of vectors i < j is at pairs_of(i, vector_count) + j. */
static inline int64_t pairs_of(int64_t i, int64_t vector_count)
{
    return i * (2 * vector_count - i - 3) / 2 - 1;
}

/* How far a tile of pairs may reach outside the vectors, and before the products. */
enum { PAIR_MARGIN = 16 };

/* The vectors of a dot interaction, all of one dim, and room to work on one row of them. */
typedef struct vector_list {
    const indexed_rows *items;
    int64_t count;
    const float **addresses; /* [count + 2 PAIR_MARGIN] */
    float *products;         /* [pairs_among + PAIR_MARGIN] */
    int64_t shared_count;    /* the pairs among this many last ones are left out; below `count` */
} vector_list;

/* How many of the vectors can be the first of a pair. */
static inline int64_t count_firsts(vector_list vectors)
{
    return vectors.count - vectors.shared_count;
}

/* Which elements dropout zeroes: a function of the stream, the sample and the column alone. */
typedef struct dropout_mask {
    double rate;
    uint64_t stream;
    int64_t first_sample; /* the position of the first row in the batch of all ranks */
} dropout_mask;

typedef struct cross_gradients {
    gradient_sink x0;
    typed_matrix gate;
    bool x_is_x0;
} cross_gradients;

/* Some rows of experts' outputs, and of a gate that has a column for each expert. */
typedef struct mixture {
    sb_matrix gate;
    const typed_matrix *experts;
} mixture;

/* What a run of attention's pairs is made from, or the gradients of that. */
typedef struct run_factors {
    float *query;   /* one row for all pairs */
    sb_matrix keys; /* a row for each */
} run_factors;

typedef struct bag_weights {
    const float *data;
    int64_t stride; /* 1, or 0 if all of the bag's rows have one weight */
} bag_weights;

/* ReLU lets NaN through, so that it is noticed. bf16 results are rounded to the nearest. */
typedef struct dense_kernels {
    /* out = in x factor + bias. A row's result does not depend on the other rows. The reference set
     * has none of these six members, and leaves products to OpenBLAS. */
    void (*multiply)(sb_matrix out, sb_matrix in, panel_factor factor, epilogue then);
    int64_t panel_columns;

    /* Whether `in` has so many zeros that multiply, by it or its transpose, gains by skipping them.
     */
    bool (*skips_zeros)(sb_matrix in, int64_t out_columns);

    /* out += left' x right, for factors of up to MOST_NARROW_COLUMNS. */
    void (*add_narrow_product)(sb_matrix out, sb_matrix left, sb_matrix right);

    /* Writes the panels of the weights, or of their transpose. */
    void (*pack)(float *panels, sb_matrix weights, bool is_transposed);

    void (*transpose)(sb_matrix out, sb_matrix in);

    /* out[i] = in[index[i]], in any pair of types. A NULL index is the identity. */
    void (*convert)(typed_matrix out, typed_matrix in, const uint32_t *index);

    /* out = the sum of the terms, with ReLU if asked. `out` may be one of them. */
    void (*add_rows)(typed_matrix out, const indexed_rows *terms, int64_t count, bool relu);

    /* The backward of a bias and ReLU: out = the gradient where `activated` is above zero, and else
     * 0. Adds those rows to bias_gradient. With no data in `activated` there is no ReLU, and with
     * no bias_gradient no bias. `out` may be the gradient. A bf16 gradient needs a bf16 `out`, and
     * that a bf16 `activated`. */
    void (*deactivate)(typed_matrix out, typed_matrix gradient, typed_matrix activated,
                       float *bias_gradient);

    /* Zeroes the mask's elements and scales up the others. It is its own backward. */
    void (*drop_out)(typed_matrix rows, dropout_mask mask);

    /* Each row of `products` gets the dot products of all pairs i < j, for one i after another. */
    void (*interact)(sb_matrix products, vector_list vectors);

    /* The backward of interact, with a sink for each vector. It writes them in order. */
    void (*interact_backward)(const gradient_sink *sinks, vector_list vectors,
                              sb_matrix product_gradient);

    /* out = x0 * gate + x */
    void (*cross)(sb_matrix out, sb_matrix x0, typed_matrix gate, sb_matrix x);

    /* The backward of cross. The gradient of an x other than x0 is that of `out`. */
    void (*cross_backward)(cross_gradients to, sb_matrix out_gradient, sb_matrix x0,
                           typed_matrix gate);

    /* Replaces the gate's logits by their softmax. out = the sum of each expert times its share. */
    void (*mix)(sb_matrix out, mixture m);

    /* The backward of mix, for the gate as that left it, with a sink for each expert. */
    void (*mix_backward)(sb_matrix gate_gradient, const gradient_sink *sinks,
                         sb_matrix out_gradient, mixture m);

    /* out[i] = query * keys[i]. Its backward adds to `sums`, whose query may be NULL. */
    void (*multiply_pairs)(typed_matrix out, run_factors factors);
    void (*multiply_pairs_backward)(run_factors sums, sb_matrix gradient, run_factors factors);

    /* out[i] = ReLU(own[i] + query + keys[i]). Its backward turns `gradient`, which has the type of
     * `out`, into that of `own`, and adds to `sums`. */
    void (*add_shares)(typed_matrix out, sb_matrix own, run_factors shares);
    void (*add_shares_backward)(run_factors sums, typed_matrix gradient, typed_matrix out);

    /* out = the sum of the rows, each times its weight. The next two are its backward:
     * bag[i] += weights[i] * row, and out[i] = the dot product of bag[i] and the row. */
    void (*weigh_bag)(float *out, sb_matrix bag, bag_weights weights);
    void (*spread_over_bag)(sb_matrix bag, const float *row, bag_weights weights);
    void (*dot_with_bag)(float *out, sb_matrix bag, const float *row);
} dense_kernels;

#endif
