/* How far a run had come at a checkpoint. */
#ifndef SB_STORE_CHECKPOINT_RUN_POSITION_H
#define SB_STORE_CHECKPOINT_RUN_POSITION_H

#include "data/load/order.h"
#include "format/json_reader.h"
#include "store/checkpoint/eval_history.h"

typedef struct run_position {
    int64_t step;            /* steps done */
    int64_t origin;          /* the step of the run that this one continues, or 0 */
    int64_t schedule_origin; /* the step after which the learning rates' schedule began */
    int64_t samples;
    cursor next;       /* in the training data */
    int64_t data_rows; /* its row count and digest, so that a resume can refuse other data */
    uint64_t data_digest;
    int64_t unreported_samples; /* since the last line of metrics.jsonl */
    double unreported_loss;     /* summed over those */
    eval_history evaluations;
    uint64_t eval_digest;   /* of the eval rows that the evaluations used */
    bool awaits_evaluation; /* a stop has cut this step's evaluation short */
} run_position;

/* Adds its keys to an object, as json_put does. */
json_t *run_position_put(json_t *object, const run_position *position);

run_position run_position_read(json_reader *r, const json_t *object);

#endif
