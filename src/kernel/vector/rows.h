/* What all vector kernels do with a row: walk it, prefetch it, and add rows up in registers. */
#ifndef SB_KERNEL_VECTOR_ROWS_H
#define SB_KERNEL_VECTOR_ROWS_H

#include "base/numbers.h"
#include "kernel/kernels.h"

/* A tile is the columns whose sums fit in registers. */
enum { TILE_FLOATS = 128, TILE_VECTORS = TILE_FLOATS / LANES };

/* Stands before a loop whose length is a small constant once its function is inlined, so that its
 * sums stay in registers. Given a count, clang would unroll before it knows that length. With
 * a sanitizer's checks, unrolled loops would take minutes to compile. */
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED
#elif defined __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 24")
#endif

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

/* Prefetches into L2, which can have more misses in flight than L1. On Zen 4 that nearly halves the
 * time to fetch a row from memory. Other hints, or fetching only part of a row, gain nothing. */
INLINE void prefetch_line(const void *address)
{
    __builtin_prefetch(address, 0, 2);
}

/* Prefetches at most one tile. The hardware prefetcher takes over from there. */
INLINE void prefetch_bytes(const void *row, int64_t bytes)
{
    const int64_t line = LINE_FLOATS * sizeof(float);
    for (int64_t at = 0; at < min64(bytes, TILE_FLOATS * sizeof(float)); at += line) {
        prefetch_line((const char *)row + at);
    }
    if (bytes % line != 0 && line % bytes != 0) {
        prefetch_line((const char *)row + bytes - 1); /* such rows straddle lines */
    }
}

INLINE void prefetch_row(const float *row, int64_t dim)
{
    prefetch_bytes(row, dim * (int64_t)sizeof *row);
}

/* A caller's matrix need not start on a line, as NumPy's do not. Each row then ends in one more. */
INLINE void prefetch_unaligned_row(const float *row, int64_t dim)
{
    prefetch_row(row, dim);
    prefetch_line(row + min64(dim, TILE_FLOATS) - 1);
}

INLINE bool can_stream(sb_matrix out, caching how)
{
    uintptr_t first = (uintptr_t)out.data / sizeof(float);
    return how == STREAMED &&
           (first | (uintptr_t)out.stride | (uintptr_t)out.columns) % LINE_FLOATS == 0;
}

INLINE void put(float *to, vector v, int64_t count, bool streams)
{
    if (streams) {
        stream(to, v);
    } else {
        store(to, v, count);
    }
}

/* How many rows ahead to prefetch: enough lines in flight to cover the memory's latency. */
INLINE int64_t rows_ahead(int64_t dim)
{
    return dim <= 16 ? 48 : dim <= 64 ? 24 : 16;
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

/* The rows that a list of bags adds up. Term i is at base + bags.terms[i] * stride, or with
 * `by_address` at base[i]. `type` and `by_address` are constants wherever the loops are
 * compiled. */
typedef struct bag_source {
    const void *base;
    row_type type;
    bool by_address;
    int64_t stride;
    bag_list bags;
    int64_t ahead;     /* how many terms ahead to prefetch */
    int64_t last_term; /* where prefetching stops */
    bool streams;      /* the sums are written with non-temporal stores */
} bag_source;

INLINE bag_source bag_source_of(const void *base, int64_t stride, bag_list bags, int64_t ahead)
{
    return (bag_source){base,
                        ROW_FP32,
                        .stride = stride,
                        .bags = bags,
                        .ahead = ahead,
                        .last_term = bags.count ? (int64_t)bags.ends[bags.count - 1] - 1 : 0};
}

INLINE int64_t element_bytes(const bag_source *from)
{
    return from->type == ROW_INT8 ? 1 : from->type == ROW_BF16 ? 2 : 4;
}

INLINE const void *term_at(const bag_source *from, int64_t i, int64_t column)
{
    if (from->by_address) {
        return ((const char *const *)from->base)[i] + column * element_bytes(from);
    }
    return (const char *)from->base +
           (from->bags.terms[i] * from->stride + column) * element_bytes(from);
}

INLINE vector load_term(const bag_source *from, const void *term, int64_t column, int64_t count)
{
    if (from->type == ROW_FP32) {
        return load((const float *)term + column, count);
    }
    const void *narrow = (const char *)term + column * element_bytes(from);
    uint16_t padded[LANES] = {0};
    if (count < LANES) {
        narrow = memcpy(padded, narrow, (size_t)(count * element_bytes(from)));
    }
    return from->type == ROW_BF16 ? load_bf16(narrow) : load_int8(narrow);
}

/* Sums a constant number of `vectors` from `column` on, each of `count` lanes. The tile that starts
 * a row also prefetches, across the ends of bags. */
INLINE void sum_tile(int64_t dim, float *out, const bag_source *from, range terms, int64_t column,
                     int64_t vectors, int64_t count)
{
    vector sums[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        sums[v] = splat(0);
    }
    for (int64_t i = terms.begin; i < terms.end; i++) {
        if (column == 0) {
            int64_t ahead = min64(i + from->ahead, from->last_term);
            prefetch_bytes(term_at(from, ahead, 0), dim * element_bytes(from));
        }
        const void *row = term_at(from, i, column);
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            vector term = load_term(from, row, v * LANES, count);
            if (from->bags.weights) {
                sums[v] = multiply_add(splat(from->bags.weights[i]), term, sums[v]);
            } else {
                sums[v] += term;
            }
        }
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        put(out + column + v * LANES, sums[v], count, from->streams);
    }
}

/* Sums one bag: in whole tiles, then in tiles of half the size each, and last in a partial
 * vector. */
INLINE void sum_bag(int64_t dim, float *out, const bag_source *from, range terms)
{
    int64_t column = 0;
    for (; column + TILE_FLOATS <= dim; column += TILE_FLOATS) {
        sum_tile(dim, out, from, terms, column, TILE_VECTORS, LANES);
    }
    UNROLLED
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
