/* The fields of a job's data section. */
#ifndef SB_JOB_DATA_FIELDS_H
#define SB_JOB_DATA_FIELDS_H

#include "job/job.h"

extern const field DATA_FIELDS[];
extern const data_config DATA_DEFAULTS;

/* A table's `vectors`: the file that its starting weights come from. */
extern const field_type VECTORS;
extern const field VECTOR_FIELDS[];

enum { CRITEO_DENSE = 13, CRITEO_CELLS = 40 };

/* The columns of format: criteo, which are label, I1 to I13, and C1 to C26. */
extern const char *const CRITEO_COLUMNS[CRITEO_CELLS];

/* Refuses fields that contradict each other. */
sb_status data_check(const data_config *data);

#endif
