/* Evaluations, as a run's reports and checkpoints hold them. */
#ifndef SB_STORE_CHECKPOINT_EVAL_HISTORY_H
#define SB_STORE_CHECKPOINT_EVAL_HISTORY_H

#include <shardbag/metrics.h>

#include "format/json.h"

/* Nine digits tell all floats apart. */
enum { REPORTED_DIGITS = JSON_REAL_PRECISION(9) };

/* What the evaluations so far have shown. It starts as zero. */
typedef struct eval_history {
    sb_evaluation latest;
    sb_evaluation best; /* these two only if the job has train.patience */
    int64_t misses;     /* evaluations since the best */
} eval_history;

/* Adds to an object those values of `of` whose metrics a label of the evaluation has, as json_put
 * does. */
json_t *metrics_put_values(json_t *object, const sb_evaluation *e, int64_t label,
                           const sb_metrics *of);

/* Adds what is known of one label in that way. */
typedef json_t *label_writer(json_t *object, const sb_evaluation *e, int64_t label,
                             const void *subject);

/* Adds its metrics and its counts of groups. It needs no subject. */
label_writer metrics_put;

/* Adds the first label's keys to the object, and with several labels, each one's under "labels". */
json_t *labels_put(json_t *object, const sb_evaluation *e, label_writer *put, const void *subject);

/* A new object with the keys that belong to no label. */
json_t *evaluation_heading(const sb_evaluation *e);

/* The caller owns both references. The first is null if there was no evaluation. */
json_t *evaluation_to_json(const sb_evaluation *e);
json_t *eval_history_to_json(const eval_history *history);

/* Gives false if the JSON is malformed. It leaves the labels' names NULL. */
bool eval_history_from_json(json_t *from, eval_history *history);

#endif
