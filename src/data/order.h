/* Which rows are held out, and in which order the others are trained on. Both are pure functions,
 * so they depend neither on the number of ranks nor on any state. */
#ifndef SB_DATA_ORDER_H
#define SB_DATA_ORDER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct sample_order {
    int64_t row_count;
    uint64_t key;
} sample_order;

sample_order order_of_epoch(int64_t row_count, uint64_t seed, int64_t epoch);

/* The row at a position of the epoch. Blocks of rows are permuted, and the rows of a bounded window
 * of blocks are shuffled, so a reader needs only that window at a time. */
int64_t order_row(sample_order order, int64_t position);

/* Picks one row at random from each stretch of 1 / fraction rows, the same under every seed.
 * `fraction` is above 0. */
bool order_holds_out(int64_t row, double fraction);

/* A place in the order of all epochs. Both count from 0, and the position is below the rows. */
typedef struct cursor {
    int64_t epoch;
    int64_t position;
} cursor;

static inline int64_t cursor_epochs_begun(cursor c)
{
    return c.epoch + (c.position > 0);
}

#endif
