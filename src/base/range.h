/* Half-open ranges of rows, columns or samples. */
#ifndef SB_BASE_RANGE_H
#define SB_BASE_RANGE_H

#include "base/arithmetic.h"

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
static inline range range_share(int64_t size, int64_t piece_number, int64_t piece_count)
{
    int64_t whole = size / piece_count;
    int64_t rest = size % piece_count;
    return (range){piece_number * whole + piece_number * rest / piece_count,
                   (piece_number + 1) * whole + (piece_number + 1) * rest / piece_count};
}

#endif
