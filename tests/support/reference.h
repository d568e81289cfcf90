/* The arithmetic of the tables, straight from its definition: one process, doubles, sample by
 * sample, and none of the library's code. */
#ifndef SB_TESTS_REFERENCE_H
#define SB_TESTS_REFERENCE_H

#include <shardbag.h>

#include "base/range.h"

typedef struct reference_table {
    sb_table table;
    double *weights;
    double *means;
    double *squares;
    double *gradient;
    bool *is_touched;

    /* A keyed table's ids are below its rows here, and it is never full. */
    double *start;
    int64_t *uses;
    int64_t *last_seen;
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

static inline bool reference_has_row(const reference_table *t, int64_t id)
{
    return !t->table.keyed || t->uses[id] >= (t->table.min_count ? t->table.min_count : 1);
}

/* Counts a bag's ids, if the table is keyed. All ranks' batches of a lookup come here before any of
 * them is passed. */
void reference_see_bag(const reference *r, const reference_table *t, const sb_batch_arrays *b,
                       range ids);

/* The same for every sample and feature. */
void reference_see(const reference *r, const sb_batch_arrays *batch, int64_t sample_count);

typedef struct reference_trip {
    double *pooled;          /* a vector, which the bag is added to */
    const float *gradient;   /* of that vector, or NULL if it has none */
    double *weight_gradient; /* one for each of the batch's values, to add to; or NULL */
} reference_trip;

/* Pools one bag, and adds its gradient to that of its rows. */
void reference_pass_bag(const reference_table *t, const sb_batch_arrays *b, range ids,
                        reference_trip trip);

/* The rows that an unpooled feature has for so many samples. */
int64_t reference_sequence_length(const sb_batch_arrays *batch, const char *feature,
                                  int64_t sample_count);

/* As reference_pass, for one unpooled feature. */
double *reference_sequence(const reference_table *t, const sb_batch_arrays *batch,
                           const char *feature, sb_matrix gradient);

/* Returns the pooled output, and adds `gradient` to that of the rows. */
double *reference_pass(const reference *r, const sb_batch_arrays *batch, sb_matrix gradient);

double reference_gradient_norm(const reference *r);
void reference_scale_gradients(const reference *r, double scale);
void reference_discard_gradients(const reference *r);

/* Steps the rows that were touched since the last update, and evicts. */
void reference_update(reference *r);

#endif
