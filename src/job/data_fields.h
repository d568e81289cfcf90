/* The keys of a job's data section. */
#ifndef SB_JOB_DATA_FIELDS_H
#define SB_JOB_DATA_FIELDS_H

#include "job/job.h"

extern const field DATA_FIELDS[];
extern const data_config DATA_DEFAULTS;

/* The file of a table's starting vectors. */
extern const field_type VECTORS;
extern const field VECTOR_FIELDS[];

enum { CRITEO_DENSE = 13, CRITEO_CELLS = 40 };

/* Those of format: criteo, which are label, I1 to I13, and C1 to C26. */
extern const char *const CRITEO_COLUMNS[CRITEO_CELLS];

/* The names of the job's dense columns. */
name_list data_dense_columns(const data_config *config);

/* Refuses keys that contradict each other. */
sb_status data_check(const data_config *data);

#endif
