/* The arithmetic of the tables, straight from its definition: one process, doubles, sample by
 * sample, and none of the library's code. */
#ifndef SB_TESTS_REFERENCE_H
#define SB_TESTS_REFERENCE_H

#include <shardbag.h>

typedef struct reference_table {
    sb_table table;
    double *weights;
    double *means;
    double *squares;
    double *gradient;
    bool *is_touched;
} reference_table;

typedef struct reference {
    reference_table *tables;
    int64_t table_count;
    int64_t width;
    sb_optimizer optimizer;
    int64_t steps;
} reference;

/* The tables list their features. Weights start at zero. */
reference reference_create(const sb_table *tables, int64_t count, sb_optimizer optimizer);

/* Returns the pooled output, and adds `gradient` to that of the rows. */
double *reference_pass(const reference *r, const sb_batch_arrays *batch, sb_matrix gradient);

/* Steps the rows that were touched since the last update. */
void reference_update(reference *r);

#endif
