/* An activation: the values between two layers, with a row for each sample, and their gradient. */
#ifndef SB_KERNEL_ACTIVATION_H
#define SB_KERNEL_ACTIVATION_H

#include "base/arena.h"
#include "base/numbers.h"

/* gradient.data is NULL for an input that needs no gradient. */
typedef struct activation {
    sb_matrix value;
    sb_matrix gradient;
} activation;

static inline sb_status activation_reserve(arena *memory, activation *a, int64_t rows,
                                           int64_t columns)
{
    SB_TRY(matrix_reserve(memory, &a->value, rows, columns));
    return matrix_reserve(memory, &a->gradient, rows, columns);
}

static inline activation activation_rows(activation a, range rows)
{
    return (activation){matrix_rows(a.value, rows), matrix_rows(a.gradient, rows)};
}

static inline activation activation_columns(activation a, int64_t first, int64_t count)
{
    return (activation){matrix_columns(a.value, first, count),
                        matrix_columns(a.gradient, first, count)};
}

#endif
