/* The labels of a sample's rows. */
#ifndef SB_STARTER_OUTCOMES_H
#define SB_STARTER_OUTCOMES_H

#include "starter/sample.h"

typedef enum __attribute__((packed)) outcome { NEGATIVE, POSITIVE, NO_OUTCOME } outcome;

/* How many rows of some set have each outcome. */
typedef struct outcome_counts {
    int64_t of[NO_OUTCOME + 1];
} outcome_counts;

typedef struct label_sample {
    const char *name;
    outcome *outcomes; /* by row; a dropped or bad row has none */
    outcome_counts total;
    bool is_guess; /* of which value is the positive one */
} label_sample;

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
sb_status outcomes_read(arena *memory, const data_sample *s, data_config *data,
                        label_sample **labels);

/* Counts the outcomes by the column's values, or by their `classes` if that is not NULL. */
void outcomes_count(const data_sample *s, const label_sample *label, const column_sample *c,
                    const int32_t *classes, outcome_counts *counts);

#endif
