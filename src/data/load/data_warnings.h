/* What a job's files turned out to hold, and the signs that data is legal, yet not what its user
 * meant. */
#ifndef SB_DATA_LOAD_DATA_WARNINGS_H
#define SB_DATA_LOAD_DATA_WARNINGS_H

#include "data/encode/parse_stats.h"
#include "data/encode/record_schema.h"

/* Zero is nothing. */
typedef struct data_warnings {
    parse_stats sum; /* of all files; each first line is one of that sign's file */
    const char *first_paths[SIGN_COUNT]; /* those files */
    name_list warnings;
} data_warnings;

/* Checks a whole file's parse_stats, alone and beside those of the files before, and adds it. */
sb_status data_warnings_add_file(arena *memory, data_warnings *found, const record_schema *r,
                                 const char *path, const parse_stats *of_file);

PRINTF_LIKE(3)
sb_status data_warnings_add(arena *memory, data_warnings *found, const char *format, ...);

/* Warns of what the files that were added show together. */
sb_status data_warnings_of_rows(arena *memory, data_warnings *found);

/* What some batches could not find. */
typedef struct misses {
    int64_t rows;
    int64_t *ids;       /* for each input */
    int64_t *unknown;   /* of those, the ones that its vocabulary lacks */
    int64_t *unmatched; /* for each form, the rows whose key its side table lacks */
} misses;

/* `kind` says which rows they were, as in "eval". With `must_be_known`, every value should have
 * been in its vocabulary. */
sb_status data_warnings_of_misses(arena *memory, data_warnings *found, const record_schema *r,
                                  const misses *m, const char *kind, bool must_be_known);

#endif
