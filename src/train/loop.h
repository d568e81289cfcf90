/* The steps of a run, with its checkpoints and its stops. */
#ifndef SB_TRAIN_LOOP_H
#define SB_TRAIN_LOOP_H

#include "train/trainer.h"

/* Both are collective, and give SB_STOPPED if they were asked to stop. This one runs the steps that
 * are left, and ends with a checkpoint. */
sb_status loop_train(trainer *t, sb_train_result *result);

sb_status loop_evaluate(trainer *t, sb_train_result *result);

#endif
