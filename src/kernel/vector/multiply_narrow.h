/* left' x right for narrow factors, which are read where they lie. A few of their rows at a time
 * add to the result, and only to its rows for the columns of `left` that are live in those. */
#include "kernel/vector/multiply_dense.h"

/* Of those few rows, so that they stay in L1 while they meet each tile of the result. */
enum { CACHED_NARROW_FLOATS = 6144 };

typedef struct narrow_tile {
    sb_matrix out;
    sb_matrix left;
    sb_matrix right;
    int64_t rows[PRODUCT_ROWS]; /* of `out`; one that is listed twice gets the same sum twice */
} narrow_tile;

/* `vectors` is a constant. The last vector has `last_count` lanes. */
INLINE void add_outer_products(int64_t vectors, int64_t last_count, const narrow_tile *t,
                               int64_t column)
{
    vector sums[PRODUCT_ROWS * PANEL_VECTORS];
    UNROLLED
    for (int64_t s = 0; s < PRODUCT_ROWS * vectors; s++) {
        sums[s] = load(matrix_row(t->out, t->rows[s / vectors]) + column + s % vectors * LANES,
                       s % vectors + 1 < vectors ? LANES : last_count);
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < t->left.rows; i++) {
        UNROLLED
        for (int64_t s = 0; s < PRODUCT_ROWS * vectors; s++) {
            vector right = load(matrix_row(t->right, i) + column + s % vectors * LANES,
                                s % vectors + 1 < vectors ? LANES : last_count);
            sums[s] =
                multiply_add(splat(matrix_row(t->left, i)[t->rows[s / vectors]]), right, sums[s]);
        }
    }
    UNROLLED
    for (int64_t s = 0; s < PRODUCT_ROWS * vectors; s++) {
        store(matrix_row(t->out, t->rows[s / vectors]) + column + s % vectors * LANES, sums[s],
              s % vectors + 1 < vectors ? LANES : last_count);
    }
}

KERNEL void add_narrow_tiles(narrow_tile t)
{
    int64_t column = 0;
    for (; column + PANEL_COLUMNS <= t.out.columns; column += PANEL_COLUMNS) {
        add_outer_products(PANEL_VECTORS, LANES, &t, column);
    }
    int64_t rest = t.out.columns - column;
    UNROLLED
    for (int64_t vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (divide_up(rest, LANES) == vectors) {
            add_outer_products(vectors, rest - (vectors - 1) * LANES, &t, column);
        }
    }
}

/* Returns their count. */
INLINE int64_t list_live_columns(int64_t *list, sb_matrix m)
{
    uint64_t live[MOST_NARROW_COLUMNS / WORD_BITS];
    find_live_columns(live, m);
    int64_t count = 0;
    for (int64_t column = 0; column < m.columns; column++) {
        list[count] = column;
        count += (int64_t)(live[column / WORD_BITS] >> column % WORD_BITS & 1);
    }
    return count;
}

KERNEL void add_narrow_product(sb_matrix out, sb_matrix left, sb_matrix right)
{
    int64_t depth = CACHED_NARROW_FLOATS / (left.columns + right.columns);
    for (int64_t first = 0; first < left.rows; first += depth) {
        range few = {first, min64(first + depth, left.rows)};
        narrow_tile t = {out, matrix_rows(left, few), .right = matrix_rows(right, few)};
        int64_t live[MOST_NARROW_COLUMNS];
        int64_t live_count = list_live_columns(live, t.left);
        for (int64_t done = 0; done < live_count; done += PRODUCT_ROWS) {
            for (int64_t i = 0; i < PRODUCT_ROWS; i++) {
                t.rows[i] = live[min64(done + i, live_count - 1)];
            }
            range ahead =
                range_share(depth, done / PRODUCT_ROWS, divide_up(live_count, PRODUCT_ROWS));
            for (int64_t row = few.end + ahead.begin; row < few.end + ahead.end; row++) {
                prefetch_row(matrix_row(right, row), right.columns);
            }
            add_narrow_tiles(t);
        }
    }
}
