/* Encodes the cells that hold numbers. */
#ifndef SB_DATA_ENCODE_NUMBER_CELLS_H
#define SB_DATA_ENCODE_NUMBER_CELLS_H

#include "data/encode/encoder.h"

/* Asks the source for the dense columns that it has as typed numbers. */
sb_status number_cells_start(encoder *e);

/* Reads a value that is compared with quantiles. It is NaN for an empty cell, and may be infinite.
 * The difference of two finite ones is finite. */
sb_status number_cells_read_ranked(encoder *e, span cell, double *value);

/* Adds the row's dense values and their residuals. `*column` starts as the first dense column, and
 * ends past the last, or at that of a bad cell. */
sb_status number_cells_encode(encoder *e, int64_t *column);

/* Only counts what the row's numbers show of the decimal mark. */
void number_cells_skip(encoder *e);

#endif
