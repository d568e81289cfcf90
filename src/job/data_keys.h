/* The keys of a job's data section. */
#ifndef SB_JOB_DATA_KEYS_H
#define SB_JOB_DATA_KEYS_H

#include "job/job.h"

extern const field DATA_FIELDS[];
extern const data_config DATA_DEFAULTS;

/* The file of a table's starting vectors. */
extern const field_type VECTORS;
extern const field VECTOR_FIELDS[];

/* Refuses keys that contradict each other. */
sb_status data_check(const data_config *data);

#endif
