/* Arrays of floats, and views of them as matrices. */
#ifndef SB_BASE_MATRIX_H
#define SB_BASE_MATRIX_H

#include <shardbag/types.h>
#include <string.h>

#include "base/range.h"

/* The position of the first NaN or infinity, or -1. */
static inline int64_t floats_find_not_finite(const float *values, int64_t count)
{
    /* With no branch, the first loop vectorises. */
    int all_finite = 1;
    for (int64_t i = 0; i < count; i++) {
        all_finite &= isfinite(values[i]) != 0;
    }
    if (all_finite) {
        return -1;
    }
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return i;
        }
    }
    return -1;
}

/* A matrix with no gaps between its rows. */
static inline sb_matrix matrix_of(float *data, int64_t rows, int64_t columns)
{
    return (sb_matrix){.data = data, .rows = rows, .columns = columns, .stride = columns};
}

/* A matrix with no columns may have no data, and adding even 0 to a null pointer is undefined. The
 * sum is taken in integers, since a test for NULL would put a branch into every kernel. */
static inline float *matrix_row(sb_matrix m, int64_t row)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (float *)((uintptr_t)m.data + (uintptr_t)(row * m.stride) * sizeof(float));
}

static inline sb_matrix matrix_rows(sb_matrix m, range rows)
{
    return (sb_matrix){m.data ? matrix_row(m, rows.begin) : NULL, range_size(rows), m.columns,
                       m.stride};
}

static inline sb_matrix matrix_columns(sb_matrix m, int64_t first, int64_t count)
{
    return (sb_matrix){m.rows ? m.data + first : m.data, m.rows, count, m.stride};
}

static inline void matrix_clear(sb_matrix m)
{
    for (int64_t row = 0; row < m.rows; row++) {
        memset(matrix_row(m, row), 0, (size_t)m.columns * sizeof(float));
    }
}

#endif
