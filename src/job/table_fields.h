/* The fields of a job's tables. */
#ifndef SB_JOB_TABLE_FIELDS_H
#define SB_JOB_TABLE_FIELDS_H

#include "job/job.h"
#include "job/tables.h"

extern const field_type TABLES_OF_JOB;
extern const field TABLE_FIELDS[];

/* A job, as JSON, that has just these tables and their optimizer, with ids: direct or keyed. A
 * portable one pins no table to ranks, which another run may lack. The caller owns the
 * reference. */
json_t *job_of_tables(const table_set *tables, const sb_optimizer *sparse, bool is_portable);

#endif
