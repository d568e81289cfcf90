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

/* The intersection, which may be empty. */
static inline range range_overlap(range a, range b)
{
    int64_t begin = max64(a.begin, b.begin);
    return (range){begin, max64(min64(a.end, b.end), begin)};
}

static inline bool range_holds(range r, int64_t value)
{
    return value >= r.begin && value < r.end;
}

/* One of `share_count` nearly equal shares of [0, size). It starts at floor(share * size /
 * share_count). */
static inline range range_share(int64_t size, int64_t share, int64_t share_count)
{
    int64_t whole = size / share_count;
    int64_t rest = size % share_count;
    return (range){share * whole + share * rest / share_count,
                   (share + 1) * whole + (share + 1) * rest / share_count};
}

#endif
