/* What may differ between the job of a checkpoint and the job that resumes from it. */
#ifndef SB_JOB_CHANGE_H
#define SB_JOB_CHANGE_H

#include "job/job.h"

/* Refuses the first difference in how rows become the model's inputs. `holder` names `saved`. */
sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job);

/* Refuses that, or the first difference in what the weights, their state and the order of samples
 * mean. */
sb_status job_check_same_model(const sb_job *saved, const sb_job *job);

/* Refuses the first difference in the labels, their values or their weights, which deserves only a
 * warning. */
sb_status job_check_same_labels(const sb_job *saved, const sb_job *job);

/* Refuses the first difference in the rates or the batch size, which deserves only a warning. */
sb_status job_check_same_rates(const sb_job *saved, const sb_job *job);

/* False if the job asks to place a table in another way than the saved one did. A table that is
 * left to the planner asks for nothing. Both jobs have the same model. */
bool job_keeps_placement(const sb_job *saved, const sb_job *job);

#endif
