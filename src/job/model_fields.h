/* The fields of a job's model section. */
#ifndef SB_JOB_MODEL_FIELDS_H
#define SB_JOB_MODEL_FIELDS_H

#include "job/job.h"

extern const field_type MODEL;
extern const field MODEL_FIELDS[];
extern const char *const PRECISION_NAMES[];
extern const char *const BLOCK_NAMES[];

/* Gives the model an output for each label, and checks it against the job's other sections. */
sb_status model_complete(sb_job *job);

#endif
