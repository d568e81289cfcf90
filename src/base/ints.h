/* Arrays of integers: a caller's, which have either width, and the library's own indices. */
#ifndef SB_BASE_INTS_H
#define SB_BASE_INTS_H

#include <shardbag/types.h>

#include "base/range.h"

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
    if (signs >> 63 == 0) {
        return -1;
    }
    for (int64_t i = 0; i < ints.count; i++) {
        if (ints_at(ints, i) < 0 || ints_at(ints, i) >= limit) {
            return i;
        }
    }
    return -1;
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

/* index[i], where a NULL index is the identity. */
static inline int64_t index_at(const uint32_t *index, int64_t i)
{
    return index ? index[i] : i;
}

#endif
