/* What may differ between the job of a checkpoint and a job that starts from it. */
#ifndef SB_JOB_CHANGE_H
#define SB_JOB_CHANGE_H

#include "job/job.h"

/* Each of these refuses the first difference of its kind. `holder` names `saved`. */

/* The tables' order, features, pooling and kind of ids. */
sb_status job_check_same_features(const sb_job *saved, const char *holder, const sb_job *job);

/* The dense columns, their order and their transforms. */
sb_status job_check_same_dense(const sb_job *saved, const char *holder, const sb_job *job);

/* Both of those, and the rule for ids if the job states one. */
sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job);

/* How bags are cut, which deserves only a warning. */
sb_status job_check_same_bags(const sb_job *saved, const char *holder, const sb_job *job);

/* The labels' columns, their order, and which of their values are positive. */
sb_status job_check_same_meanings(const sb_job *saved, const char *holder, const sb_job *job);

/* All that the weights, their state and the order of samples mean, as far as no digest of the rows
 * tells it. */
sb_status job_check_same_model(const sb_job *saved, const sb_job *job);

/* All keys of the labels. With the same training rows, that deserves only a warning. */
sb_status job_check_same_labels(const sb_job *saved, const sb_job *job);

/* Refuses the first difference in the rates or the batch size, which deserves only a warning. */
sb_status job_check_same_rates(const sb_job *saved, const sb_job *job);

/* False if the job asks to place a table in another way than the saved one did. A table that is
 * left to the planner asks for nothing. Both jobs have the same model. */
bool job_keeps_placement(const sb_job *saved, const sb_job *job);

#endif
