/* The steps of a run, with its checkpoints and its stops. */
#ifndef SB_RUN_TRAIN_LOOP_H
#define SB_RUN_TRAIN_LOOP_H

#include "run/train/trainer.h"

/* Collective. Runs the steps that are left, and ends with a checkpoint. Gives SB_STOPPED if it was
 * asked to stop. */
sb_status loop_train(trainer *t, sb_train_result *result);

#endif
