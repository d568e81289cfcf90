/* An activation: vectors that pass from the tables to a model, and their gradient. */
#ifndef SB_KERNEL_ACTIVATION_H
#define SB_KERNEL_ACTIVATION_H

#include "base/numbers.h"

typedef struct activation {
    sb_matrix value;
    sb_matrix gradient;
} activation;

/* A feature's vectors as a lookup hands them to a model: a row for each bag, and not each sample.
 */
typedef struct feature_rows {
    activation vectors;
    const uint32_t *inverse; /* the bag of each sample, or NULL for the identity */
    /* NULL if it is pooled. Otherwise it has a row for each id, and each bag's start here. */
    const int64_t *offsets;
    const float *weights; /* of those ids, whose rows have been multiplied by them; or NULL */
} feature_rows;

#endif
