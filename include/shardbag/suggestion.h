/* Suggesting a job for a data file. All functions here are local, and need no MPI_Init. */
#ifndef SHARDBAG_SUGGESTION_H
#define SHARDBAG_SUGGESTION_H

#include <shardbag/status.h>

typedef struct sb_suggestion sb_suggestion;

typedef struct sb_suggestion_options {
    size_t struct_size;
    const char *data; /* a text or Parquet file; or a pattern or folder, whose first file is read */
    const char *label; /* the column to predict; default "label" */
    /* Each "data.KEY=value", for what the file cannot show. They go into the job. */
    const char *const *settings;
    int64_t setting_count;
} sb_suggestion_options;

/* Reads the start of the file, up to a million rows. Fails if the file or a setting is bad, or the
 * label is not among the columns. */
SB_API sb_status sb_suggestion_create(const sb_suggestion_options *options,
                                      sb_suggestion **suggestion);

/* A job file with comments, which lasts as long as the suggestion. */
SB_API const char *sb_suggestion_text(const sb_suggestion *suggestion);

/* Accepts NULL. */
SB_API void sb_suggestion_destroy(sb_suggestion *suggestion);

#endif
