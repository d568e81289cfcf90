/* The labels of an excerpt's rows. */
#ifndef SB_STARTER_OUTCOMES_H
#define SB_STARTER_OUTCOMES_H

#include "starter/excerpt.h"

typedef enum __attribute__((packed)) outcome { NEGATIVE, POSITIVE, NO_OUTCOME } outcome;

/* How many rows of some set have each outcome. */
typedef struct outcome_counts {
    int64_t of[NO_OUTCOME + 1];
} outcome_counts;

typedef struct graded_row {
    double number; /* first, for compare_doubles */
    int64_t row;
} graded_row;

/* A label of amounts or probabilities is graded. Its outcomes say on which side of about its median
 * a row lies, so that what weighs a column against a yes or no serves for it too. */
typedef struct excerpt_label {
    const char *name;
    outcome *outcomes; /* by row; none where the label is missing, dropped or bad */
    outcome_counts total;
    graded_row *graded; /* the rows that have an outcome, in rising order; NULL unless graded */
    int64_t grades;     /* the distinct numbers among those */
    int64_t empty_rows;
    bool has_stated_loss;
    bool is_guess;     /* of which value is the positive one */
    name_list remarks; /* each completes "The label ..." */
    const char *doubt; /* one more, which is a warning too; or NULL */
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

/* Whether the outcomes say that something happened: a yes, or a graded number above 0. */
static inline bool outcomes_are_events(const excerpt_label *label)
{
    return !label->graded || (label->total.of[NEGATIVE] > 0 && label->graded[0].number == 0 &&
                              label->graded[label->total.of[NEGATIVE] - 1].number == 0);
}

/* Fills in an element of `labels` for each of the job's; the caller has set `has_stated_loss`. Adds
 * to `data` what training needs to read them: null marks, a guess at which of two unusual values is
 * positive, `empty`, or the squared loss for other numbers. Refuses labels that training would
 * refuse. */
sb_status outcomes_read(arena *memory, const data_excerpt *x, data_config *data,
                        excerpt_label *labels);

/* Counts the outcomes by the column's values, or by their `classes` if that is not NULL. */
void outcomes_count(const data_excerpt *x, const excerpt_label *label, const excerpt_column *c,
                    const int32_t *classes, outcome_counts *counts);

#endif
