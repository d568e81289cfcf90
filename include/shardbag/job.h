/* Job files: the data, tables, model and optimizers of a run. All functions here are local. A job
 * never changes, so any number of threads may use one at once. */
#ifndef SHARDBAG_JOB_H
#define SHARDBAG_JOB_H

#include <shardbag/table.h>

enum { SB_MAX_LABELS = 32 };

typedef struct sb_job sb_job;

typedef struct sb_job_options {
    size_t struct_size;
    const char *const *settings; /* each "a.b=value", overriding a key of the file */
    int64_t setting_count;
    const sb_sharding *sharding; /* if not NULL, overrides every table's own */
} sb_job_options;

/* Reads and checks a job file. `options` may be NULL. A fault is SB_ERROR_INPUT, with the
 * file and line. */
SB_API sb_status sb_job_load(const char *path, const sb_job_options *options, sb_job **job);

/* The same from a JSON object with a job file's keys. Its paths are relative to the working folder.
 * A fault's place is as in job["tables"][2]. */
SB_API sb_status sb_job_from_json(const char *json, const sb_job_options *options, sb_job **job);

/* Accepts NULL. */
SB_API void sb_job_destroy(sb_job *job);

/* Reads a time with a unit, as in 90s, 10m, 1.5h or 2d, or as H:MM:SS; fails on anything else. */
SB_API sb_status sb_duration_parse(const char *text, double *seconds);

#endif
