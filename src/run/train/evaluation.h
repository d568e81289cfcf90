/* Evaluates a run, keeps track of its best model, and decides when the metrics end it. */
#ifndef SB_RUN_TRAIN_EVALUATION_H
#define SB_RUN_TRAIN_EVALUATION_H

#include "run/train/trainer.h"

/* Collective. Evaluates the network as it is, and fills in all of `e` but its step. A request to
 * stop cuts it short with SB_STOPPED. */
sb_status evaluate(trainer *t, const dataset *data, sb_evaluation *e);

/* Collective, after the last step. Gives the result its ending and its metrics. The network may be
 * left with the weights of the best checkpoint. */
sb_status evaluate_run(trainer *t, sb_train_result *result);

/* Adds what `evaluate` has just made of the eval data. True if the job keeps its best checkpoint,
 * and this is the best. */
bool evaluations_add(trainer *t, const sb_evaluation *e);

/* Whether the evaluations so far have reached the target, or used up the patience. */
bool evaluations_end_run(const trainer *t);

#endif
