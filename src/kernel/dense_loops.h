/* The dense kernels that are plain loops over a row. Every set compiles them for its own
 * instructions, after it has defined KERNEL and INLINE. An INLINE function gets its types and flags
 * as constants, so that its loop has no branch. */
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

INLINE void deactivate_rows(sb_dtype type, sb_dtype of_activated, bool relu, bool has_bias,
                            typed_matrix out, sb_matrix gradient, typed_matrix activated,
                            float *bias_gradient)
{
    for (int64_t row = 0; row < out.rows; row++) {
        void *to = typed_at(out, row, 0);
        const float *from = matrix_row(gradient, row);
        const void *values = relu ? typed_at(activated, row, 0) : NULL;
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            float given = from[i];
            float passed = relu && element(of_activated, values, i) <= 0 ? 0 : given;
            set_element(type, to, i, passed);
            if (has_bias) {
                bias_gradient[i] += passed;
            }
        }
    }
}

INLINE void undo_relu(sb_dtype of_activated, typed_matrix out, sb_matrix gradient,
                      typed_matrix activated, float *bias_gradient)
{
    if (bias_gradient) {
        FOR_TYPE(deactivate_rows, out.type, of_activated, true, true, out, gradient, activated,
                 bias_gradient);
    } else {
        FOR_TYPE(deactivate_rows, out.type, of_activated, true, false, out, gradient, activated,
                 NULL);
    }
}

KERNEL void deactivate(typed_matrix out, sb_matrix gradient, typed_matrix activated,
                       float *bias_gradient)
{
    if (activated.data) {
        FOR_TYPE(undo_relu, activated.type, out, gradient, activated, bias_gradient);
    } else if (bias_gradient) {
        FOR_TYPE(deactivate_rows, out.type, SB_FP32, false, true, out, gradient, activated,
                 bias_gradient);
    } else if (out.data != gradient.data) {
        convert(out, as_typed(gradient), NULL);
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

KERNEL void cross(sb_matrix out, sb_matrix x0, sb_matrix gate, sb_matrix x)
{
    for (int64_t row = 0; row < out.rows; row++) {
        float *result = matrix_row(out, row);
        const float *first = matrix_row(x0, row);
        const float *gates = matrix_row(gate, row);
        const float *latest = matrix_row(x, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            result[i] = first[i] * gates[i] + latest[i];
        }
    }
}

/* NULL factors are ones. */
INLINE void sink_products(gradient_sink sink, int64_t row, const float *given, const float *factors)
{
    if (!sink.rows.matrix.data) {
        return;
    }
    float *to = indexed_row(sink.rows, row);
    if (sink.adds) {
#pragma omp simd
        for (int64_t i = 0; i < sink.rows.matrix.columns; i++) {
            to[i] += factors ? given[i] * factors[i] : given[i];
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < sink.rows.matrix.columns; i++) {
            to[i] = factors ? given[i] * factors[i] : given[i];
        }
    }
}

KERNEL void cross_backward(const gradient_sink *sinks, sb_matrix x0, sb_matrix gate,
                           sb_matrix out_gradient)
{
    for (int64_t row = 0; row < out_gradient.rows; row++) {
        const float *given = matrix_row(out_gradient, row);
        sink_products(sinks[0], row, given, matrix_row(gate, row));
        sink_products(sinks[1], row, given, matrix_row(x0, row));
        sink_products(sinks[2], row, given, NULL);
    }
}

/* The members of dense_kernels that this file has. */
#define DENSE_LOOPS \
    .convert = convert, .add_rows = add_rows, .deactivate = deactivate, .drop_out = drop_out, \
    .cross = cross, .cross_backward = cross_backward
