/* Fills an sb_job from a YAML tree, and writes it as JSON. */
#ifndef SB_JOB_FIELDS_H
#define SB_JOB_FIELDS_H

#include "job/table_fields.h"
#include "job/tables.h"

/* The top-level fields. Each section's own are reached through `fields`. */
extern const field JOB_FIELDS[];

/* Fills in and checks a job whose `path` is set. */
sb_status job_read_fields(sb_job *job, const tree_node *root);

/* Every field that has a value, defaults included. The caller owns the reference. */
json_t *job_to_json(const sb_job *job);

#endif
