/* Finds the steps whose learning rates are all 0. All calls are local, and come out alike on all
 * ranks. */
#ifndef SB_RUN_TRAIN_RATES_H
#define SB_RUN_TRAIN_RATES_H

#include "run/train/trainer.h"

/* For a run that begins: refuses a job whose learning rates are all 0. */
sb_status rates_check_any(const sb_job *job);

/* For a run that resumes: refuses to make it longer than the `saved` job once its rates have
 * decayed to 0. */
sb_status rates_check_extension(const trainer *t, const sb_job *saved);

/* Gives an error, for the caller to warn of, if the run's last steps have a rate of 0. */
sb_status rates_check_tail(const trainer *t);

#endif
