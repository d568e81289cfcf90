/* How a record's dense values become a model's dense inputs. Each input is
 *
 *   (value - origin - mean) * scale, kept from low to high; or 0 if the value is empty
 *
 * where the value of a quantile column's input is that of its piece, from 0 to 1. */
#ifndef SB_DATA_ENCODE_DENSE_SCALING_H
#define SB_DATA_ENCODE_DENSE_SCALING_H

#include "job/dense.h"

struct record_layout;

typedef struct dense_scaling {
    dense_columns columns;
    float *means; /* this and the next four are for each input */
    float *scales;
    float *origins; /* 0 but where the values have a large offset; their residuals then count */
    float *lows;
    float *highs;
    double *edges;
    bool
        *is_kept; /* for each column: it comes from an earlier run, and only its limits may widen */
} dense_scaling;

/* Whether the job's dense inputs have means and scales. Limits come with any codebook. */
bool dense_scaling_is_learned(const data_config *data);

/* Makes a scaling that changes nothing. */
sb_status dense_scaling_init(arena *memory, const data_config *data, dense_scaling *s);

/* Whether any input has a low and a high. Those of earlier formats have none. */
bool dense_scaling_has_limits(const dense_scaling *s);

/* Keeps the `old` scaling of each column that has the same name and transform there. Edges
 * that are all equal are not kept, since their inputs would be 0 for ever. */
sb_status dense_scaling_inherit(const dense_scaling *old, const dense_scaling *s);

/* Puts a record's values into their places in a row of inputs. */
void dense_scaling_take(const dense_scaling *s, const struct record_layout *layout,
                        const uint32_t *record, float *inputs);

/* Turns rows of such values into inputs. */
void dense_scaling_finish(const dense_scaling *s, sb_matrix inputs);

#endif
