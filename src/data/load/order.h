/* The order in which rows are trained on. It is a pure function of the seed and the epoch, so it
 * depends neither on the number of ranks nor on any state.
 *
 * An epoch permutes runs of BLOCK_ROWS rows, and shuffles the rows within each *window* of such
 * runs, so a reader needs only one window at a time. */
#ifndef SB_DATA_LOAD_ORDER_H
#define SB_DATA_LOAD_ORDER_H

#include <stdbool.h>

#include "base/numbers.h"

enum { BLOCK_ROWS = 256, MAX_WINDOW_BLOCKS = 1024, MAX_WINDOW_RANGES = MAX_WINDOW_BLOCKS + 1 };

typedef struct sample_order {
    int64_t row_count;
    int64_t window_rows;
    uint64_t stream_id;
} sample_order;

/* A window is smaller where rows take many bytes. */
sample_order order_of_epoch(int64_t row_count, int64_t row_bytes, uint64_t seed, int64_t epoch);

/* The window that holds a position of the epoch, as a range of positions. */
range order_window(sample_order order, int64_t position);

/* Lists the window's rows as rising ranges, and returns how many ranges. A *slot* is an index into
 * those rows. */
int64_t order_window_rows(sample_order order, range window, range *ranges);

/* Shuffles `slots`: all those of the window, or the first of each of its groups. */
void order_shuffle(sample_order order, range window, uint32_t *slots, int64_t count);

/* A place in the order of all epochs. Both members count from 0, and the position is less than the
 * number of rows. */
typedef struct cursor {
    int64_t epoch;
    int64_t position;
} cursor;

static inline int64_t cursor_epochs_begun(cursor c)
{
    return c.epoch + (c.position > 0);
}

#endif
