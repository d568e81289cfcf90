/* In which order rows are trained on. It is a pure function, so it depends neither on the number of
 * ranks nor on any state.
 *
 * An epoch permutes blocks of rows, and shuffles within each window of blocks, so a reader needs
 * only one window at a time. */
#ifndef SB_DATA_LOAD_ORDER_H
#define SB_DATA_LOAD_ORDER_H

#include <stdbool.h>

#include "base/numbers.h"

enum { BLOCK_ROWS = 256, MAX_WINDOW_BLOCKS = 1024, MAX_WINDOW_RANGES = MAX_WINDOW_BLOCKS + 1 };

typedef struct sample_order {
    int64_t row_count;
    int64_t window_rows;
    uint64_t key;
} sample_order;

/* A window is smaller where rows take many bytes. */
sample_order order_of_epoch(int64_t row_count, int64_t row_bytes, uint64_t seed, int64_t epoch);

/* The positions in the epoch of the window that holds this one. */
range order_window(sample_order order, int64_t position);

/* The window's rows, as rising ranges. Returns how many. A slot is a place among those rows. */
int64_t order_window_rows(sample_order order, range window, range *ranges);

/* Shuffles the first slots of the window's groups, or all its slots. */
void order_shuffle(sample_order order, range window, uint32_t *slots, int64_t count);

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
