/* A right factor in bf16, as oneDNN's kernels for AMX and AVX-512 read it (its tag BA16a64b2a).
 *
 * The factor is padded with zeros to a multiple of PANEL_ROW_UNIT rows, and cut into panels of
 * PANEL_COLUMNS columns, which follow each other. A panel has a line of 32-bit words for each two
 * rows. A word holds one column's two elements, with that of the even row in its lower half. */
#ifndef SB_NN_PRODUCTS_ONEDNN_PANELS_H
#define SB_NN_PRODUCTS_ONEDNN_PANELS_H

#include "nn/products/products.h"

enum { PANEL_COLUMNS = 64, PANEL_ROW_UNIT = 32 };

static inline int64_t panel_words(int64_t rows)
{
    return divide_up(rows, PANEL_ROW_UNIT) * (PANEL_ROW_UNIT / 2) * PANEL_COLUMNS;
}

/* Rounds the factor as bf16_nearest does, and writes all its panels. It needs AVX-512F. */
void panels_pack(uint32_t *panels, sb_matrix weights, orientation of_weights);

#endif
