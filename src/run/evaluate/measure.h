/* One pass of a model over a dataset, for its metrics. */
#ifndef SB_RUN_EVALUATE_MEASURE_H
#define SB_RUN_EVALUATE_MEASURE_H

#include "eval/metrics.h"
#include "run/feed.h"
#include "run/stored_model.h"

/* Collective, but its status still needs a vote. Called once feed_read_eval has read a batch, with
 * that call's status, which it takes over. It may point `*s` at other samples with the same
 * labels. */
typedef sb_status batch_review(void *reviewer, int64_t batch, sb_status local, const samples **s);

typedef struct measurement {
    feed *feed;
    const dataset *data;
    forward_pass *forward;
    void *model_used;
    batch_review *review;
    void *reviewer;
} measurement;

/* Collective. Fills in all of `e` but its step. */
sb_status measure(const measurement *m, sb_evaluation *e, label_details *details);

/* Names the labels of an evaluation's metrics. */
void evaluation_name_labels(const record_schema *schema, sb_evaluation *e);

/* Collective. Identifies a dataset's rows, their groups and data.eval_top: only evaluations with
 * the same digest can be compared. */
sb_status evaluation_digest(const feed *f, const dataset *data, uint64_t *digest);

/* Local. Adds a warning for each metric that the data does not allow. `stats` has each label's, and
 * `rows` names the data, as in "eval". */
sb_status evaluation_list_gaps(arena *memory, const sb_evaluation *e, const sb_label_stats *stats,
                               const char *rows, data_warnings *found);

#endif
