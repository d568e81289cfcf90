/* What may differ between the job of a checkpoint and a job that starts from it. */
#ifndef SB_JOB_CHANGE_H
#define SB_JOB_CHANGE_H

#include "job/job.h"

/* Each check fails with the first difference in its fields. `holder` says in the message where
 * `saved` came from. The caller decides whether a failure is an error or a warning. */

/* The tables' order, features, pooling, kind of ids and number of buckets. */
sb_status job_check_same_features(const sb_job *saved, const char *holder, const sb_job *job);

/* The dense columns, their order and their transforms. */
sb_status job_check_same_dense(const sb_job *saved, const char *holder, const sb_job *job);

/* The features, the dense columns, and zero_fraction if the job states it. */
sb_status job_check_same_inputs(const sb_job *saved, const char *holder, const sb_job *job);

/* Each table's max_bag_size, bag_keeps, missing marks and weight_separator, and data.history. */
sb_status job_check_same_bags(const sb_job *saved, const char *holder, const sb_job *job);

/* The labels' columns, their order, their losses and conditions, and which of their values are
 * positive. */
sb_status job_check_same_meanings(const sb_job *saved, const char *holder, const sb_job *job);

/* The same for just one of the job's labels. */
sb_status job_check_same_meaning(const sb_job *saved, const char *holder, const sb_job *job,
                                 int64_t number);

/* The losses of as many labels as both have. They say what a model's outputs are. */
sb_status job_check_same_losses(const sb_job *saved, const char *holder, const sb_job *job);

sb_status job_check_same_model_type(const sb_job *saved, const char *holder, const sb_job *job);

/* All that a resume must keep: the inputs, the losses, the shapes of the weights and of the
 * optimizer state, and the order of samples. The training rows are compared separately, by their
 * digest. */
sb_status job_check_same_model(const sb_job *saved, const sb_job *job);

/* Every field of the labels. */
sb_status job_check_same_labels(const sb_job *saved, const sb_job *job);

sb_status job_check_same_precision(const sb_job *saved, const sb_job *job);

/* What a resume may change: the optimizers' settings (betas included), evict_after, init_range, the
 * batch size, wire_dtype and the model's precision. */
sb_status job_check_same_rates(const sb_job *saved, const sb_job *job);

/* Whether the saved plan still suits the job, which has the same model. False if the job states
 * another sharding, ranks or one_node for a table. A table that is left to the planner suits any
 * plan. */
bool job_keeps_placement(const sb_job *saved, const sb_job *job);

#endif
