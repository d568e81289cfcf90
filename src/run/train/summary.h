/* How a run ends its report. */
#ifndef SB_RUN_TRAIN_SUMMARY_H
#define SB_RUN_TRAIN_SUMMARY_H

#include "run/train/trainer.h"

/* On rank 0. Passes the dedup_stats and the key counts to the caller, and writes summary.json. */
sb_status summary_write(const trainer *t, const sb_train_result *result);

/* Refuses a run that has no summary, which deserves only a warning. */
sb_status summary_require(const char *folder);

#endif
