/* The summary of a finished run. */
#ifndef SB_RUN_TRAIN_SUMMARY_H
#define SB_RUN_TRAIN_SUMMARY_H

#include "run/train/trainer.h"

/* On rank 0. Passes what deduplication saved, and the key counts, to the caller, and writes
 * report.html and summary.json. Sets the result's has_report. */
sb_status summary_write(const trainer *t, sb_train_result *result);

/* Gives an error, for the caller to warn of, if the run in that folder has not finished. */
sb_status summary_require(const char *folder);

#endif
