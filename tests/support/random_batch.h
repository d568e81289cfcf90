/* Seeded batches of every legal form. */
#ifndef SB_TESTS_RANDOM_BATCH_H
#define SB_TESTS_RANDOM_BATCH_H

#include <shardbag.h>

#include "support/harness.h"

/* The tables list their features. The batch is plain or variable, has ids of either width, keys in
 * any order and one that no table reads, empty bags, equal bags and bags that no sample uses, and
 * may have weights unless a table pools by mean. */
sb_batch_arrays random_batch(dice *d, const sb_table *tables, int64_t table_count,
                             int64_t sample_count);

/* The same bags by their lengths, their offsets, or both. */
sb_batch_arrays in_any_form(dice *d, sb_batch_arrays b);

#endif
