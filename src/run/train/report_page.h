/* A run's report.html. A file of that name that is no report is a user's, and stays as it is. Both
 * calls are rank 0's. */
#ifndef SB_RUN_TRAIN_REPORT_PAGE_H
#define SB_RUN_TRAIN_REPORT_PAGE_H

#include "run/train/trainer.h"

/* For a run that takes more steps, and so outdates its report. A failure is ignored, since writing
 * the next report will tell of it. */
void report_page_remove(const run_folder *f);

/* A failure is only a warning, which also goes into the summary. Returns whether it was written. */
bool report_page_write(const trainer *t, const sb_loss_curve *curve, json_t *summary);

#endif
