/* Between a job and its keys. */
#ifndef SB_JOB_FIELDS_H
#define SB_JOB_FIELDS_H

#include "job/table_fields.h"
#include "job/tables.h"

/* The top-level keys, from which every other hangs by `fields`. */
extern const field JOB_FIELDS[];

/* Fills in a job that has its path, and checks it. */
sb_status job_read_fields(sb_job *job, const tree_node *root);

/* Every key that has a value, defaults included. The caller owns the reference. */
json_t *job_to_json(const sb_job *job);

#endif
