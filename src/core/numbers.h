/* Small arithmetic, and views of integers and matrices. */
#ifndef SB_CORE_NUMBERS_H
#define SB_CORE_NUMBERS_H

#include <inttypes.h>
#include <math.h>
#include <shardbag/types.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

/* The floats in a cache line. */
enum { LINE_FLOATS = 16 };

/* What exchanges and records are counted in. */
enum { WORD_BYTES = 4 };

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t divisor)
{
    return count / divisor + (count % divisor != 0);
}

/* Arrays of this many floats each start on a line, and threads that write them share none. */
static inline int64_t whole_lines(int64_t floats)
{
    return divide_up(floats, LINE_FLOATS) * LINE_FLOATS;
}

/* The bits that tell `count` things apart. */
static inline int bits_for(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static inline int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Sorts the values. */
static inline double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* [begin, end) */
typedef struct range {
    int64_t begin;
    int64_t end;
} range;

static inline int64_t range_size(range r)
{
    return r.end - r.begin;
}

/* What they share, which may be nothing. */
static inline range range_overlap(range a, range b)
{
    int64_t begin = max64(a.begin, b.begin);
    return (range){begin, max64(min64(a.end, b.end), begin)};
}

static inline bool range_holds(range r, int64_t value)
{
    return value >= r.begin && value < r.end;
}

/* One piece of `size` things: from floor(piece_number * size / piece_count). */
static inline range range_piece(int64_t size, int64_t piece_number, int64_t piece_count)
{
    int64_t whole = size / piece_count;
    int64_t rest = size % piece_count;
    return (range){piece_number * whole + piece_number * rest / piece_count,
                   (piece_number + 1) * whole + (piece_number + 1) * rest / piece_count};
}

static inline int64_t ints_at(sb_ints ints, int64_t i)
{
    return ints.type == SB_INT32 ? ((const int32_t *)ints.data)[i]
                                 : ((const int64_t *)ints.data)[i];
}

static inline int64_t ints_bytes(sb_int_type type, int64_t count)
{
    return count * (type == SB_INT32 ? 4 : 8);
}

static inline void ints_put(void *data, sb_int_type type, int64_t i, int64_t value)
{
    if (type == SB_INT32) {
        ((int32_t *)data)[i] = (int32_t)value;
    } else {
        ((int64_t *)data)[i] = value;
    }
}

/* How many of the rising values are below `limit`. */
static inline int64_t count_below(const uint32_t *values, int64_t count, int64_t limit)
{
    range open = {0, count};
    while (open.begin < open.end) {
        int64_t middle = open.begin + range_size(open) / 2;
        open = values[middle] < limit ? (range){middle + 1, open.end} : (range){open.begin, middle};
    }
    return open.begin;
}

/* A NULL index is the identity. */
static inline int64_t index_at(const uint32_t *index, int64_t i)
{
    return index ? index[i] : i;
}

static inline sb_ints ints_slice(sb_ints ints, int64_t first, int64_t count)
{
    if (first > 0) { /* an empty array may be NULL, to which not even 0 may be added */
        ints.data = (const char *)ints.data + ints_bytes(ints.type, first);
    }
    ints.count = count;
    return ints;
}

/* A row of a flat array, seen as a matrix of `rows`. */
static inline sb_ints ints_row(sb_ints matrix, int64_t rows, int64_t row)
{
    int64_t columns = matrix.count / rows;
    return ints_slice(matrix, row * columns, columns);
}

/* The position of the first value outside [0, limit), or -1. */
static inline int64_t ints_find_outside(sb_ints ints, int64_t limit)
{
    /* One of the two terms is negative for a value outside. With no branch, the loop vectorises. */
    uint64_t signs = 0;
    for (int64_t i = 0; i < ints.count; i++) {
        uint64_t value = (uint64_t)ints_at(ints, i);
        signs |= value | ((uint64_t)limit - 1 - value);
    }
    for (int64_t i = 0; signs >> 63 && i < ints.count; i++) {
        if (ints_at(ints, i) < 0 || ints_at(ints, i) >= limit) {
            return i;
        }
    }
    return -1;
}

/* The position of the first NaN or infinity, or -1. */
static inline int64_t floats_find_not_finite(const float *values, int64_t count)
{
    int all_finite = 1;
    for (int64_t i = 0; i < count; i++) {
        all_finite &= isfinite(values[i]) != 0;
    }
    for (int64_t i = 0; !all_finite && i < count; i++) {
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

static inline float *matrix_row(sb_matrix m, int64_t row)
{
    return m.data + row * m.stride;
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
