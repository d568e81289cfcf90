/* Measures how a label depends on one column. */
#ifndef SB_STARTER_DEPENDENCE_H
#define SB_STARTER_DEPENDENCE_H

#include "starter/outcomes.h"
#include "starter/ranking.h"

typedef struct dependence {
    /* How much more the label's rate differs between the values than by chance, in deviations. */
    double strength;
    bool is_on_order;  /* ranges of numbers differ more than their single numbers explain */
    bool is_on_hours;  /* so do the hours of the day, if the numbers are taken for seconds */
    bool is_on_values; /* single numbers differ, and mostly not as their ranges do */
} dependence;

/* `order` is the column's, or zero; then only the strength means anything. */
sb_status dependence_measure(const data_excerpt *x, const excerpt_label *label,
                             const excerpt_column *c, const ranking *order, dependence *found);

#endif
