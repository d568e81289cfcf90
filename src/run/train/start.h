/* The ways to begin: from the seed, a weights file, a checkpoint of the run, or one of another. */
#ifndef SB_RUN_TRAIN_START_H
#define SB_RUN_TRAIN_START_H

#include "run/train/trainer.h"

/* Collective. Reads the data and makes the network: from the newest whole checkpoint if the run
 * resumes and has one, else from the run that it continues, else afresh. */
sb_status start_run(trainer *t);

/* Collective. For --init. */
sb_status start_from_weights(trainer *t);

/* For --resume and --continue-from. Their `user` is the trainer. */
checkpoint_use start_by_resuming;
checkpoint_use start_by_continuing;

#endif
