/* Vector kernels for the dot interaction. They read each vector where it lies, so none is copied
 * from its bag to its samples, and work on tiles, so that a load serves several products. Each tile
 * prefetches a little of a later row: all at once would stall the arithmetic. */
#include "kernel/vector/rows.h"

/* Lists where one row's vectors are. Beyond either end of the list are vectors that may be read. */
INLINE const float *const *find_vectors(vector_list vectors, int64_t row)
{
    const float **found = vectors.addresses + PAIR_MARGIN;
    for (int64_t i = 0; i < vectors.count; i++) {
        found[i] = indexed_row(vectors.items[i], row);
    }
    for (int64_t i = 0; row == 0 && i < PAIR_MARGIN; i++) {
        found[-1 - i] = found[vectors.count + i] = found[0];
    }
    return found;
}

INLINE int64_t row_ahead(int64_t row, int64_t row_count)
{
    return min64(row + 2, row_count - 1);
}

enum { FIRSTS = 3, SECONDS = 4, TILE_PAIRS = FIRSTS * SECONDS };

INLINE void add_pair_tile(int64_t column, int64_t count, vector *sums, const float *const *firsts,
                          const float *const *seconds)
{
    UNROLLED
    for (int64_t s = 0; s < TILE_PAIRS; s++) {
        vector *sum = &sums[s % FIRSTS * SECONDS + s / FIRSTS];
        *sum = multiply_add(load(firsts[s % FIRSTS] + column, count),
                            load(seconds[s / FIRSTS] + column, count), *sum);
    }
}

/* Tiles end at the last vector, so a tile on the diagonal also has pairs with j <= i. Those land on
 * the products of a lower i, which are written later, or in the margin. */
INLINE void dot_pairs(int64_t dim, float *products, vector_list list, int64_t row, int64_t ahead)
{
    const float *const *vectors = find_vectors(list, row);
    int64_t count = list.count;
    int64_t prefetched = 0;
    for (int64_t i = (min64(count_firsts(list), count - 1) - 1) / FIRSTS * FIRSTS; i >= 0;
         i -= FIRSTS) {
        for (int64_t j = count - divide_up(count - i - 1, SECONDS) * SECONDS; j < count;
             j += SECONDS) {
            vector sums[TILE_PAIRS];
            UNROLLED
            for (int64_t s = 0; s < TILE_PAIRS; s++) {
                sums[s] = splat(0);
            }
            if (prefetched < count) {
                prefetch_row(indexed_row(list.items[prefetched++], ahead), dim);
            }
            ACROSS_ROW(dim, add_pair_tile, sums, vectors + i, vectors + j);
            UNROLLED
            for (int64_t k = FIRSTS - 1; k >= 0; k--) {
                sum_lanes_of_four(products + pairs_of(i + k, count) + j, sums + k * SECONDS);
            }
        }
    }
}

INLINE void interact_rows(int64_t dim, sb_matrix products, vector_list vectors)
{
    float *listed = vectors.products + PAIR_MARGIN;
    for (int64_t row = 0; row < products.rows; row++) {
        dot_pairs(dim, listed, vectors, row, row_ahead(row, products.rows));
        memcpy(matrix_row(products, row), listed, (size_t)products.columns * sizeof *listed);
    }
}

KERNEL void interact(sb_matrix products, vector_list vectors)
{
    SPECIALISE(interact_rows, vectors.items->matrix.columns, products, vectors);
}

/* Vector i's gradient is the sum over j of the gradient of their product, times vector j. This is
 * that work for one row. */
typedef struct spread {
    const gradient_sink *sinks;
    vector_list list;
    int64_t row;
    int64_t ahead;
    const float *const *vectors;
    const float *factors; /* the gradients of the products */
} spread;

enum { SPREAD_VECTORS = 6, SPREAD_REGISTERS = 2 };

/* Some neighbouring vectors, whose gradients are computed together. */
typedef struct spread_strip {
    int64_t first;
    const float *own_factors[SPREAD_VECTORS]; /* of each one's products with later vectors */
    float *gradients[SPREAD_VECTORS];         /* or NULL */
    const float *ahead[2 * SPREAD_VECTORS];   /* the vectors and gradients of a later row */
} spread_strip;

/* The columns that a tile covers. `registers` is a constant. */
typedef struct spread_columns {
    int64_t first;
    int64_t registers;
    int64_t lanes; /* of each */
} spread_columns;

/* sums[k] += factor * the tile's columns of the vector. */
INLINE void add_term(vector *sums, int64_t k, float factor, const float *term, spread_columns c)
{
    UNROLLED
    for (int64_t r = 0; r < c.registers; r++) {
        vector *sum = &sums[k * SPREAD_REGISTERS + r];
        *sum = multiply_add(splat(factor), load(term + c.first + r * LANES, c.lanes), *sum);
    }
}

/* The products with vectors before the strip are neighbours in those vectors' lists. */
INLINE void add_earlier_terms(int64_t size, vector *sums, const spread *p,
                              const spread_strip *strip, spread_columns c)
{
    const float *factors = p->factors + strip->first - 1;
    int64_t end = min64(strip->first, count_firsts(p->list));
    for (int64_t j = 0, step = p->list.count - 2; j < end; factors += step--, j++) {
        UNROLLED
        for (int64_t k = 0; k < size; k++) {
            add_term(sums, k, factors[k], p->vectors[j], c);
        }
    }
}

INLINE void add_other_terms(int64_t size, vector *sums, const spread *p, const spread_strip *strip,
                            spread_columns c)
{
    UNROLLED
    for (int64_t j = 0; j < size; j++) {
        UNROLLED
        for (int64_t k = 0; k < size; k++) {
            if (k != j) {
                add_term(sums, k, strip->own_factors[min64(j, k)][strip->first + max64(j, k)],
                         p->vectors[strip->first + j], c);
            }
        }
    }
    for (int64_t j = strip->first + size; j < p->list.count; j++) {
        UNROLLED
        for (int64_t k = 0; k < size; k++) {
            add_term(sums, k, strip->own_factors[k][j], p->vectors[j], c);
        }
    }
}

INLINE void write_sums(float *to, const vector *sums, bool adds, spread_columns c)
{
    UNROLLED
    for (int64_t r = 0; r < c.registers; r++) {
        vector sum = sums[r];
        if (adds) {
            sum += load(to + c.first + r * LANES, c.lanes);
        }
        store(to + c.first + r * LANES, sum, c.lanes);
    }
}

/* `size`, the number of the strip's vectors, is a constant. */
INLINE void spread_tile(int64_t size, const spread *p, const spread_strip *strip, spread_columns c)
{
    vector sums[SPREAD_VECTORS * SPREAD_REGISTERS];
    UNROLLED
    for (int64_t s = 0; s < size * SPREAD_REGISTERS; s++) {
        sums[s] = splat(0);
        prefetch_line(strip->ahead[s] + c.first);
        if (c.registers * LANES > LINE_FLOATS) {
            prefetch_line(strip->ahead[s] + c.first + LINE_FLOATS);
        }
    }
    add_earlier_terms(size, sums, p, strip, c);
    if (strip->first < count_firsts(p->list)) {
        add_other_terms(size, sums, p, strip, c);
    }
    UNROLLED
    for (int64_t k = 0; k < size; k++) {
        if (strip->gradients[k]) {
            write_sums(strip->gradients[k], sums + k * SPREAD_REGISTERS,
                       p->sinks[strip->first + k].adds, c);
        }
    }
}

INLINE void spread_over_strip(int64_t size, const spread *p, int64_t first)
{
    spread_strip strip;
    strip.first = first;
    UNROLLED
    for (int64_t k = 0; k < size; k++) {
        indexed_rows to = p->sinks[first + k].rows;
        strip.own_factors[k] =
            p->factors + pairs_of(min64(first + k, count_firsts(p->list)), p->list.count);
        strip.gradients[k] = to.matrix.data ? indexed_row(to, p->row) : NULL;
        strip.ahead[2 * k] = indexed_row(p->list.items[first + k], p->ahead);
        strip.ahead[2 * k + 1] = to.matrix.data ? indexed_row(to, p->ahead) : strip.ahead[2 * k];
    }
    const int64_t dim = p->list.items->matrix.columns;
    const int64_t widest = (int64_t)SPREAD_REGISTERS * LANES;
    int64_t column = 0;
    for (; column + widest <= dim; column += widest) {
        spread_tile(size, p, &strip, (spread_columns){column, SPREAD_REGISTERS, LANES});
    }
    for (; column + LANES <= dim; column += LANES) {
        spread_tile(size, p, &strip, (spread_columns){column, 1, LANES});
    }
    if (column < dim) {
        spread_tile(size, p, &strip, (spread_columns){column, 1, dim % LANES});
    }
}

KERNEL void spread_over(const spread *p, range vectors)
{
    int64_t first = vectors.begin;
    for (; first + SPREAD_VECTORS <= vectors.end; first += SPREAD_VECTORS) {
        spread_over_strip(SPREAD_VECTORS, p, first);
    }
    for (; first + SPREAD_VECTORS / 2 <= vectors.end; first += SPREAD_VECTORS / 2) {
        spread_over_strip(SPREAD_VECTORS / 2, p, first);
    }
    for (; first < vectors.end; first++) {
        spread_over_strip(1, p, first);
    }
}

KERNEL void interact_backward(const gradient_sink *sinks, vector_list vectors,
                              sb_matrix product_gradient)
{
    for (int64_t row = 0; row < product_gradient.rows; row++) {
        const spread p = {sinks,
                          vectors,
                          row,
                          row_ahead(row, product_gradient.rows),
                          find_vectors(vectors, row),
                          matrix_row(product_gradient, row)};
        spread_over(&p, (range){0, count_firsts(vectors)});
        spread_over(&p, (range){count_firsts(vectors), vectors.count});
    }
}
