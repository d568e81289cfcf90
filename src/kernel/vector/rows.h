/* What all vector kernels do with a row: walk it, prefetch it, and add rows up in registers. */
#ifndef SB_KERNEL_VECTOR_ROWS_H
#define SB_KERNEL_VECTOR_ROWS_H

#include "core/numbers.h"
#include "kernel/kernels.h"

/* A tile is the columns whose sums fit in registers. */
enum { LINE_FLOATS = 16, TILE_FLOATS = 128, TILE_VECTORS = TILE_FLOATS / LANES };

/* Calls function(dim, ...) with a constant for each common dim, so that its loops unroll. */
#define SPECIALISE(function, dim, ...) \
    ((dim) == 16    ? function(16, __VA_ARGS__) \
     : (dim) == 32  ? function(32, __VA_ARGS__) \
     : (dim) == 64  ? function(64, __VA_ARGS__) \
     : (dim) == 128 ? function(128, __VA_ARGS__) \
                    : function(dim, __VA_ARGS__))

/* Calls function(column, count, ...) on each whole vector of a row, then on what is left. */
#define ACROSS_ROW(dim, function, ...) \
    do { \
        int64_t column = 0; \
        for (; column + LANES <= (dim); column += LANES) { \
            function(column, LANES, __VA_ARGS__); \
        } \
        if (column < (dim)) { \
            function(column, (dim) % LANES, __VA_ARGS__); \
        } \
    } while (0)

/* Past a tile, the processor's own prefetcher has seen the stream. */
INLINE void prefetch_row(const float *row, int64_t dim)
{
    for (int64_t column = 0; column < min64(dim, TILE_FLOATS); column += LINE_FLOATS) {
        __builtin_prefetch(row + column);
    }
    if (dim % LINE_FLOATS != 0) {
        __builtin_prefetch(row + dim - 1); /* such rows straddle lines */
    }
}

/* How many rows ahead to prefetch: enough lines in flight to cover the memory's latency. */
INLINE int64_t rows_ahead(int64_t dim)
{
    return dim <= 16 ? 32 : dim <= 64 ? 16 : 8;
}

INLINE void add_products(int64_t column, int64_t count, vector *sum, const float *a, const float *b)
{
    *sum = multiply_add(load(a + column, count), load(b + column, count), *sum);
}

INLINE float dot(int64_t dim, const float *a, const float *b)
{
    vector sum = splat(0);
    ACROSS_ROW(dim, add_products, &sum, a, b);
    return sum_lanes(sum);
}

INLINE void add_scaled(int64_t column, int64_t count, float *sum, vector scale, const float *term)
{
    store(sum + column, multiply_add(scale, load(term + column, count), load(sum + column, count)),
          count);
}

/* The rows that a list of bags adds up: term t is at base + t * stride. */
typedef struct bag_source {
    const float *base;
    int64_t stride;
    bag_list bags;
    int64_t last_term; /* where prefetching stops */
} bag_source;

INLINE bag_source bag_source_of(const float *base, int64_t stride, bag_list bags)
{
    return (bag_source){base, stride, bags,
                        bags.count ? (int64_t)bags.ends[bags.count - 1] - 1 : 0};
}

/* Sums a constant number of `vectors` from `column` on, each of `count` lanes. The tile that starts
 * a row also prefetches, across the ends of bags. */
INLINE void sum_tile(int64_t dim, float *out, const bag_source *from, range terms, int64_t column,
                     int64_t vectors, int64_t count)
{
    vector sums[TILE_VECTORS];
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++) {
        sums[v] = splat(0);
    }
    for (int64_t i = terms.begin; i < terms.end; i++) {
        if (column == 0) {
            int64_t ahead = min64(i + rows_ahead(dim), from->last_term);
            prefetch_row(from->base + from->bags.terms[ahead] * from->stride, dim);
        }
        const float *row = from->base + from->bags.terms[i] * from->stride + column;
#pragma GCC unroll 16
        for (int64_t v = 0; v < vectors; v++) {
            vector term = load(row + v * LANES, count);
            if (from->bags.weights) {
                sums[v] = multiply_add(splat(from->bags.weights[i]), term, sums[v]);
            } else {
                sums[v] += term;
            }
        }
    }
#pragma GCC unroll 16
    for (int64_t v = 0; v < vectors; v++) {
        store(out + column + v * LANES, sums[v], count);
    }
}

/* Covers the row with whole tiles, then with tiles of half the size, down to a part of a vector. */
INLINE void sum_bag(int64_t dim, float *out, const bag_source *from, range terms)
{
    int64_t column = 0;
    for (; column + TILE_FLOATS <= dim; column += TILE_FLOATS) {
        sum_tile(dim, out, from, terms, column, TILE_VECTORS, LANES);
    }
#pragma GCC unroll 4
    for (int64_t vectors = TILE_VECTORS / 2; vectors > 0; vectors /= 2) {
        if (column + vectors * LANES <= dim) {
            sum_tile(dim, out, from, terms, column, vectors, LANES);
            column += vectors * LANES;
        }
    }
    if (column < dim) {
        sum_tile(dim, out, from, terms, column, 1, dim % LANES);
    }
}

#endif
