/* A view of a matrix whose elements are fp32 or bf16. */
#ifndef SB_KERNEL_TYPED_MATRIX_H
#define SB_KERNEL_TYPED_MATRIX_H

#include <assert.h>
#include <shardbag/table.h>

#include "base/numbers.h"

typedef struct typed_matrix {
    void *data;
    int64_t rows;
    int64_t columns;
    int64_t stride; /* in elements */
    sb_dtype type;
} typed_matrix;

static inline int64_t typed_bytes(sb_dtype type, int64_t count)
{
    return count * (type == SB_BF16 ? 2 : 4);
}

static inline typed_matrix as_typed(sb_matrix m)
{
    return (typed_matrix){m.data, m.rows, m.columns, m.stride, SB_FP32};
}

static inline sb_matrix as_floats(typed_matrix m)
{
    assert(m.type == SB_FP32);
    return (sb_matrix){m.data, m.rows, m.columns, m.stride};
}

static inline void *typed_at(typed_matrix m, int64_t row, int64_t column)
{
    return (char *)m.data + typed_bytes(m.type, row * m.stride + column);
}

static inline typed_matrix typed_rows(typed_matrix m, range rows)
{
    return (typed_matrix){typed_at(m, rows.begin, 0), range_size(rows), m.columns, m.stride,
                          m.type};
}

static inline typed_matrix typed_columns(typed_matrix m, int64_t first, int64_t count)
{
    return (typed_matrix){typed_at(m, 0, first), m.rows, count, m.stride, m.type};
}

/* Zeroes what lies between the columns and the stride, in this many rows. */
static inline void typed_clear_extra_columns(typed_matrix m, int64_t rows)
{
    for (int64_t row = 0; m.columns < m.stride && row < rows; row++) {
        memset(typed_at(m, row, m.columns), 0, (size_t)typed_bytes(m.type, m.stride - m.columns));
    }
}

#endif
