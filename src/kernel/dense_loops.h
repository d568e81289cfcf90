/* The dense kernels that are plain loops over a row. Every set compiles them for its own
 * instructions, after it has defined KERNEL and INLINE. An INLINE function gets its types and flags
 * as constants, so that its loop has no branch. */
#ifndef SB_KERNEL_DENSE_LOOPS_H
#define SB_KERNEL_DENSE_LOOPS_H

#include "base/bf16.h"
#include "kernel/kernels.h"

/* Calls function(type, ...) with the type as a constant. */
#define FOR_TYPE(function, type, ...) \
    ((type) == SB_BF16 ? function(SB_BF16, __VA_ARGS__) : function(SB_FP32, __VA_ARGS__))

INLINE float element(sb_dtype type, const void *row, int64_t i)
{
    return type == SB_BF16 ? bf16_widen(((const uint16_t *)row)[i]) : ((const float *)row)[i];
}

INLINE void set_element(sb_dtype type, void *row, int64_t i, float value)
{
    if (type == SB_BF16) {
        ((uint16_t *)row)[i] = bf16_nearest(value);
    } else {
        ((float *)row)[i] = value;
    }
}

/* Without `adds`, it sets the sum. */
INLINE void add_multiple(sb_dtype type, float *sum, bool adds, float multiple, const void *row,
                         int64_t width)
{
    if (adds) { // NOLINT(bugprone-branch-clone): it does not look inside OpenMP's loops
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            sum[i] += multiple * element(type, row, i);
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            sum[i] = multiple * element(type, row, i);
        }
    }
}

INLINE float dot_of_rows(sb_dtype type, const void *row, const float *other, int64_t width)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < width; i++) {
        sum += other[i] * element(type, row, i);
    }
    return sum;
}

/* A row of a lookup's output is seldom in the cache, and too short for the hardware to prefetch. */
enum { CONVERTED_AHEAD = 8 };

INLINE void convert_rows(sb_dtype to_type, sb_dtype from_type, typed_matrix out, typed_matrix in,
                         const uint32_t *index)
{
    for (int64_t row = 0; row < out.rows; row++) {
        void *to = typed_at(out, row, 0);
        const void *from = typed_at(in, index_at(index, row), 0);
        __builtin_prefetch(
            typed_at(in, index_at(index, min64(row + CONVERTED_AHEAD, out.rows - 1)), 0));
        if (to_type == from_type) {
            memcpy(to, from, (size_t)typed_bytes(to_type, out.columns));
            continue;
        }
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            set_element(to_type, to, i, element(from_type, from, i));
        }
    }
}

KERNEL void convert(typed_matrix out, typed_matrix in, const uint32_t *index)
{
    if (in.type == SB_BF16) {
        FOR_TYPE(convert_rows, out.type, SB_BF16, out, in, index);
    } else {
        FOR_TYPE(convert_rows, out.type, SB_FP32, out, in, index);
    }
}

/* The columns that are summed at once. */
enum { SUM_FLOATS = 512 };

INLINE void add_up(float *sum, const indexed_rows *terms, int64_t count, int64_t row, range columns)
{
    memcpy(sum, indexed_row(terms[0], row) + columns.begin,
           (size_t)range_size(columns) * sizeof *sum);
    for (int64_t t = 1; t < count; t++) {
        const float *term = indexed_row(terms[t], row) + columns.begin;
#pragma omp simd
        for (int64_t i = 0; i < range_size(columns); i++) {
            sum[i] += term[i];
        }
    }
}

INLINE void add_typed_rows(sb_dtype type, typed_matrix out, const indexed_rows *terms,
                           int64_t count, float least)
{
    float sum[SUM_FLOATS];
    for (int64_t row = 0; row < out.rows; row++) {
        for (int64_t first = 0; first < out.columns; first += SUM_FLOATS) {
            range columns = {first, min64(first + SUM_FLOATS, out.columns)};
            void *to = typed_at(out, row, first);
            add_up(sum, terms, count, row, columns);
#pragma omp simd
            for (int64_t i = 0; i < range_size(columns); i++) {
                set_element(type, to, i, sum[i] < least ? least : sum[i]);
            }
        }
    }
}

KERNEL void add_rows(typed_matrix out, const indexed_rows *terms, int64_t count, bool relu)
{
    FOR_TYPE(add_typed_rows, out.type, out, terms, count, relu ? 0 : -INFINITY);
}

/* The types of deactivate's matrices. */
typedef struct deactivation {
    sb_dtype out;
    sb_dtype gradient;
    sb_dtype activated;
} deactivation;

INLINE void deactivate_row(deactivation types, int64_t count, void *to, const void *gradient,
                           const void *activated, float *bias_gradient, bool relu, bool has_bias)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        float given = element(types.gradient, gradient, i);
        float passed = relu && element(types.activated, activated, i) <= 0 ? 0 : given;
        if (types.gradient == SB_BF16) {
            ((uint16_t *)to)[i] = (uint16_t)(float_bits(passed) >> 16); /* it needs no rounding */
        } else {
            set_element(types.out, to, i, passed);
        }
        if (has_bias) {
            bias_gradient[i] += passed;
        }
    }
}

INLINE void deactivate_rows(sb_dtype out_type, sb_dtype gradient_type, sb_dtype activated_type,
                            typed_matrix out, typed_matrix gradient, typed_matrix activated,
                            float *bias_gradient)
{
    const deactivation types = {out_type, gradient_type, activated_type};
    for (int64_t row = 0; row < out.rows; row++) {
        void *to = typed_at(out, row, 0);
        const void *from = typed_at(gradient, row, 0);
        if (!activated.data) {
            deactivate_row(types, out.columns, to, from, NULL, bias_gradient, false, true);
        } else if (bias_gradient) {
            deactivate_row(types, out.columns, to, from, typed_at(activated, row, 0), bias_gradient,
                           true, true);
        } else {
            deactivate_row(types, out.columns, to, from, typed_at(activated, row, 0), NULL, true,
                           false);
        }
    }
}

KERNEL void deactivate(typed_matrix out, typed_matrix gradient, typed_matrix activated,
                       float *bias_gradient)
{
    if (!activated.data && !bias_gradient) {
        if (out.data != gradient.data) {
            convert(out, gradient, NULL);
        }
    } else if (gradient.type == SB_BF16) {
        deactivate_rows(SB_BF16, SB_BF16, SB_BF16, out, gradient, activated, bias_gradient);
    } else if (out.type == SB_BF16 || activated.type == SB_BF16) {
        FOR_TYPE(deactivate_rows, out.type, SB_FP32, SB_BF16, out, gradient, activated,
                 bias_gradient);
    } else {
        deactivate_rows(SB_FP32, SB_FP32, SB_FP32, out, gradient, activated, bias_gradient);
    }
}

INLINE void drop_out_rows(sb_dtype type, typed_matrix rows, dropout_mask mask)
{
    uint32_t least_kept = (uint32_t)(mask.rate * 0x1p32);
    float scale = (float)(1 / (1 - mask.rate));
    for (int64_t row = 0; row < rows.rows; row++) {
        uint32_t first = (uint32_t)random_bits(mask.stream, (uint64_t)(mask.first_sample + row));
        void *values = typed_at(rows, row, 0);
#pragma omp simd
        for (int32_t i = 0; i < (int32_t)rows.columns; i++) {
            uint32_t is_kept = random_narrow_bits(first + (uint32_t)i) >= least_kept;
            set_element(type, values, i, element(type, values, i) * (scale * (float)(int)is_kept));
        }
    }
}

KERNEL void drop_out(typed_matrix rows, dropout_mask mask)
{
    FOR_TYPE(drop_out_rows, rows.type, rows, mask);
}

INLINE void cross_rows(sb_dtype gate_type, sb_matrix out, sb_matrix x0, typed_matrix gate,
                       sb_matrix x)
{
    for (int64_t row = 0; row < out.rows; row++) {
        float *result = matrix_row(out, row);
        const float *first = matrix_row(x0, row);
        const void *gates = typed_at(gate, row, 0);
        const float *latest = matrix_row(x, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            result[i] = first[i] * element(gate_type, gates, i) + latest[i];
        }
    }
}

KERNEL void cross(sb_matrix out, sb_matrix x0, typed_matrix gate, sb_matrix x)
{
    FOR_TYPE(cross_rows, gate.type, out, x0, gate, x);
}

INLINE void cross_row_to_gate(sb_dtype type, typed_matrix gate_gradient, sb_matrix given,
                              sb_matrix x0, int64_t row)
{
    void *to = typed_at(gate_gradient, row, 0);
    const float *from = matrix_row(given, row);
    const float *first = matrix_row(x0, row);
#pragma omp simd
    for (int64_t i = 0; i < given.columns; i++) {
        set_element(type, to, i, from[i] * first[i]);
    }
}

INLINE void cross_row_to_x0(sb_dtype gate_type, cross_gradients to, sb_matrix given,
                            typed_matrix gate, int64_t row)
{
    float *sum = indexed_row(to.x0.rows, row);
    const float *from = matrix_row(given, row);
    const void *gates = typed_at(gate, row, 0);
    float of_x = to.x_is_x0 ? 1 : 0;
    if (!to.x0.adds) {
        memset(sum, 0, (size_t)given.columns * sizeof *sum);
    }
#pragma omp simd
    for (int64_t i = 0; i < given.columns; i++) {
        sum[i] += from[i] * (element(gate_type, gates, i) + of_x);
    }
}

KERNEL void cross_backward(cross_gradients to, sb_matrix out_gradient, sb_matrix x0,
                           typed_matrix gate)
{
    for (int64_t row = 0; row < out_gradient.rows; row++) {
        if (to.x0.rows.matrix.data) {
            FOR_TYPE(cross_row_to_x0, gate.type, to, out_gradient, gate, row);
        }
        FOR_TYPE(cross_row_to_gate, to.gate.type, to.gate, out_gradient, x0, row);
    }
}

/* The members of dense_kernels that this file has. */
#define DENSE_LOOPS \
    .convert = convert, .add_rows = add_rows, .deactivate = deactivate, .drop_out = drop_out, \
    .cross = cross, .cross_backward = cross_backward

#endif
