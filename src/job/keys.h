/* Between a job and its keys. */
#ifndef SB_JOB_KEYS_H
#define SB_JOB_KEYS_H

#include "job/job.h"
#include "job/tables.h"

/* Fills in a job that has its path, and checks it. */
sb_status job_read_keys(sb_job *job, const tree_node *root);

/* Every key that has a value, defaults included. The caller owns the reference. */
json_t *job_to_json(const sb_job *job);

/* The same for a job of these tables alone, whose ids are row numbers. A portable one pins no table
 * to ranks, which another run may lack. */
json_t *job_of_tables(const table_set *tables, const sb_optimizer *sparse, bool is_portable);

#endif
