/* What the planner knows of the batches: measured on a sample, or from the tables' hints. */
#ifndef SB_PLAN_COST_STATISTICS_H
#define SB_PLAN_COST_STATISTICS_H

#include "batch/dedup.h"
#include "comm/context.h"
#include "plan/cost/row_statistics.h"

typedef struct feature_statistics {
    double bag_size;      /* ids in a sample */
    double distinct_bags; /* as a fraction of a rank's bags */
    double distinct_rows; /* as a fraction of a step's ids */

    /* For each sample, after deduplication. */
    double sent_bags; /* that are not empty; each id of an unpooled feature is one */
    double sent_ids;
    double vectors;      /* in the output */
    double repeated_ids; /* beyond sent_ids, since several of a rank's threads meet one bag */

    /* The fractions of batches in which the feature is searched for equal bags, has inverse
     * indices, and has empty bags. */
    double searched;
    double expanded;
    double with_empty_bags;
} feature_statistics;

typedef struct statistics {
    feature_statistics *features; /* for each table feature */
    table_statistics *tables;
    int64_t sample_count; /* measured, or 0 for hints */
} statistics;

/* A step's samples, and how they are deduplicated. */
typedef struct step_shape {
    int64_t sample_count;
    int rank_count;
    sb_dedup dedup;
    int thread_count;
} step_shape;

sb_status statistics_from_hints(arena *memory, const table_set *tables, step_shape step,
                                statistics *s);

/* Validates the sample, and replaces the hints if it has any samples. */
sb_status statistics_measure(const table_set *tables, step_shape step, const sb_batch *sample,
                             statistics *s);

/* Views as much of the sample as one rank has in a step. `share` starts as zero. */
sb_status statistics_first_share(arena *memory, const table_set *tables, step_shape step,
                                 const sb_batch *sample, batch_view *share);

/* Collective. Copies rank 0's statistics to all ranks. */
sb_status statistics_broadcast(sb_context *context, const table_set *tables, statistics *s);

/* The distinct rows that `sample_count` samples meet in a table. */
double statistics_rows_met(const statistics *s, const table_set *tables, int64_t table,
                           double sample_count);

#endif
