/* Attention's kernels, which are plain loops as in dense_loops.h. */
#include "kernel/dense_loops.h"

INLINE void multiply_typed_pairs(sb_dtype type, typed_matrix out, run_factors factors)
{
    for (int64_t row = 0; row < out.rows; row++) {
        void *to = typed_at(out, row, 0);
        const float *key = matrix_row(factors.keys, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            set_element(type, to, i, factors.query[i] * key[i]);
        }
    }
}

KERNEL void multiply_pairs(typed_matrix out, run_factors factors)
{
    FOR_TYPE(multiply_typed_pairs, out.type, out, factors);
}

INLINE void add_row_products(float *sum, const float *a, const float *b, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        sum[i] += a[i] * b[i];
    }
}

KERNEL void multiply_pairs_backward(run_factors sums, sb_matrix gradient, run_factors factors)
{
    for (int64_t row = 0; row < gradient.rows; row++) {
        const float *given = matrix_row(gradient, row);
        add_row_products(matrix_row(sums.keys, row), given, factors.query, gradient.columns);
        if (sums.query) {
            add_row_products(sums.query, given, matrix_row(factors.keys, row), gradient.columns);
        }
    }
}

INLINE void add_typed_shares(sb_dtype type, typed_matrix out, sb_matrix own, run_factors shares)
{
    for (int64_t row = 0; row < out.rows; row++) {
        void *to = typed_at(out, row, 0);
        const float *of_pair = matrix_row(own, row);
        const float *of_key = matrix_row(shares.keys, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            float sum = of_pair[i] + shares.query[i] + of_key[i];
            set_element(type, to, i, sum < 0 ? 0 : sum);
        }
    }
}

KERNEL void add_shares(typed_matrix out, sb_matrix own, run_factors shares)
{
    FOR_TYPE(add_typed_shares, out.type, out, own, shares);
}

INLINE void add_typed_shares_backward(sb_dtype type, run_factors sums, typed_matrix gradient,
                                      typed_matrix out)
{
    for (int64_t row = 0; row < out.rows; row++) {
        void *given = typed_at(gradient, row, 0);
        const void *activated = typed_at(out, row, 0);
        float *of_key = matrix_row(sums.keys, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            float whole = element(type, given, i);
            float passed = element(type, activated, i) <= 0 ? 0 : whole;
            set_element(type, given, i, passed);
            sums.query[i] += passed;
            of_key[i] += passed;
        }
    }
}

KERNEL void add_shares_backward(run_factors sums, typed_matrix gradient, typed_matrix out)
{
    assert(gradient.type == out.type);
    FOR_TYPE(add_typed_shares_backward, out.type, sums, gradient, out);
}

KERNEL void weigh_bag(float *out, sb_matrix bag, bag_weights weights)
{
    memset(out, 0, (size_t)bag.columns * sizeof *out);
    for (int64_t i = 0; i < bag.rows; i++) {
        add_multiple(SB_FP32, out, true, weights.data[i * weights.stride], matrix_row(bag, i),
                     bag.columns);
    }
}

KERNEL void spread_over_bag(sb_matrix bag, const float *row, bag_weights weights)
{
    for (int64_t i = 0; i < bag.rows; i++) {
        add_multiple(SB_FP32, matrix_row(bag, i), true, weights.data[i * weights.stride], row,
                     bag.columns);
    }
}

KERNEL void dot_with_bag(float *out, sb_matrix bag, const float *row)
{
    for (int64_t i = 0; i < bag.rows; i++) {
        out[i] = dot_of_rows(SB_FP32, matrix_row(bag, i), row, bag.columns);
    }
}

/* The members of dense_kernels that this file has. */
#define ATTENTION_LOOPS \
    .multiply_pairs = multiply_pairs, .multiply_pairs_backward = multiply_pairs_backward, \
    .add_shares = add_shares, .add_shares_backward = add_shares_backward, .weigh_bag = weigh_bag, \
    .spread_over_bag = spread_over_bag, .dot_with_bag = dot_with_bag
