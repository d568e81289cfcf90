/* Single rows of a shard, counted from its first. A function that changes a row records `step` as
 * its last change, for deltas. */
#ifndef SB_EMBED_ROW_H
#define SB_EMBED_ROW_H

#include "embed/owner.h"

/* The starting weights of an id, which depend on the seed, the table's name, the id and the column,
 * and on no plan. */
void row_draw(const owned_shard *s, int64_t row, int64_t id);

/* Zeroes its weights and its optimizer state. */
void row_clear(const owned_shard *s, int64_t row, uint32_t step);

/* Whether these weights are finite, and stay so when they are rounded to the table's dtype. */
bool weights_are_finite(const sb_table *table, const float *values, int64_t count);

/* `values` are the shard's own columns. */
void row_read(const owned_shard *s, int64_t row, float *values);
void row_write(const owned_shard *s, int64_t row, const float *values, uint32_t step);

#endif
