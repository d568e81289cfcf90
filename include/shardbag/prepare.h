/* Parsing a job's data files ahead of training. */
#ifndef SHARDBAG_PREPARE_H
#define SHARDBAG_PREPARE_H

#include <shardbag/context.h>
#include <shardbag/job.h>

/* A file that has been parsed into the cache. */
typedef struct sb_parse_note {
    const char *path;
    int64_t rows;
    int64_t bytes; /* of the file, as it is stored */
    int64_t ranks; /* that parsed it together */
    double seconds;
} sb_parse_note;

typedef struct sb_prepare_options {
    size_t struct_size;
    const char *out; /* the folder that will be sb_train's `out`; NULL if the job has data.cache */
    /* Both are called on rank 0, and may be NULL. */
    void (*on_parsed)(const sb_parse_note *note, void *user);
    void (*on_warning)(const char *message, void *user);
    void *user;
} sb_prepare_options;

/* Counts of a job's rows. */
typedef struct sb_row_counts {
    int64_t train;
    int64_t eval;
    int64_t test;
    int64_t dropped; /* because of their labels */
    int64_t bad;     /* unreadable, and skipped as data.max_bad_rows allows */
    int64_t reserved[3];
} sb_row_counts;

enum { SB_CUT_BYTES = 48 };

/* The first values of data.split_by that are held out, as text for people, such as
 * "1706745600 (2024-02-01 00:00:00)". Each is empty if the job holds out no such rows by it. */
typedef struct sb_cuts {
    char eval_from[SB_CUT_BYTES];
    char test_from[SB_CUT_BYTES];
} sb_cuts;

typedef struct sb_prepare_result {
    size_t struct_size;
    sb_row_counts rows;
    sb_cuts cuts;
} sb_prepare_result;

/* Collective, with the same job on all ranks, which must share the cache's folder. Parses the files
 * that the cache lacks, as sb_train would. A later run may have any number of ranks. `result` has
 * its struct_size set. Fails with the place of a fault in the data, for data that sb_train would
 * refuse as misleading, or if the cache cannot be written. */
SB_API sb_status sb_prepare(sb_context *context, const sb_job *job,
                            const sb_prepare_options *options, sb_prepare_result *result);

#endif
