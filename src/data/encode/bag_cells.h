/* Encodes the cells that hold ids: a record's keys and its bags. */
#ifndef SB_DATA_ENCODE_BAG_CELLS_H
#define SB_DATA_ENCODE_BAG_CELLS_H

#include "data/encode/encoder.h"

/* Finds out how the source writes each input's lists. */
sb_status bag_cells_start(encoder *e);

void bag_cells_encode_key(encoder *e, span cell);

/* An upper bound on the size of the row's bags. */
int64_t bag_cells_most_bytes(const encoder *e);

/* Adds the row's bags. `*column` starts as the first input's column, and ends past the last, or at
 * that of a bad cell. */
sb_status bag_cells_encode(encoder *e, int64_t *column);

#endif
