/* The labels of an excerpt's rows. */
#ifndef SB_STARTER_OUTCOMES_H
#define SB_STARTER_OUTCOMES_H

#include "starter/excerpt.h"

typedef enum __attribute__((packed)) outcome { NEGATIVE, POSITIVE, NO_OUTCOME } outcome;

/* How many rows of some set have each outcome. */
typedef struct outcome_counts {
    int64_t of[NO_OUTCOME + 1];
} outcome_counts;

typedef struct excerpt_label {
    const char *name;
    outcome *outcomes; /* by row; a dropped or bad row has none */
    outcome_counts total;
    bool is_guess; /* of which value is the positive one */
} excerpt_label;

static inline int64_t outcomes_known(outcome_counts counts)
{
    return counts.of[NEGATIVE] + counts.of[POSITIVE];
}

static inline void outcomes_add(outcome_counts *sum, outcome_counts more)
{
    sum->of[NEGATIVE] += more.of[NEGATIVE];
    sum->of[POSITIVE] += more.of[POSITIVE];
}

/* Allocates an element of `*labels` for each of the job's. If a label has two unusual values, it
 * guesses which is positive and lists both in `data`. Refuses labels that training would refuse. */
sb_status outcomes_read(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label **labels);

/* Counts the outcomes by the column's values, or by their `classes` if that is not NULL. */
void outcomes_count(const data_excerpt *x, const excerpt_label *label, const excerpt_column *c,
                    const int32_t *classes, outcome_counts *counts);

#endif
