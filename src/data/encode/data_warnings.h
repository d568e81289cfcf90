/* Sums the parse statistics of a job's files, and collects warnings about data that is legal but
 * probably not what its user meant. */
#ifndef SB_DATA_ENCODE_DATA_WARNINGS_H
#define SB_DATA_ENCODE_DATA_WARNINGS_H

#include "data/encode/parse_stats.h"
#include "data/encode/record_schema.h"

/* Zero is empty. */
typedef struct data_warnings {
    parse_stats sum;                     /* over all files */
    const char *first_paths[SIGN_COUNT]; /* the file that each of sum.first_lines is in */
    name_list warnings;
} data_warnings;

/* Checks a whole file's statistics, alone and against the earlier files, and adds them to the
 * sum. */
sb_status data_warnings_add_file(arena *memory, data_warnings *found, const record_schema *r,
                                 const char *path, const parse_stats *of_file);

PRINTF_LIKE(3)
sb_status data_warnings_add(arena *memory, data_warnings *found, const char *format, ...);

/* Warns of bad rows, rows of several lines, and ids like 7.0, in the files that were added. */
sb_status data_warnings_of_rows(arena *memory, data_warnings *found);

/* The same for each label that has empty cells. */
sb_status data_warnings_of_labels(arena *memory, data_warnings *found, const record_schema *r);

/* Counts of the values and join keys that were not found while making batches. */
typedef struct misses {
    int64_t rows;
    int64_t *ids;       /* for each input */
    int64_t *unknown;   /* of those, the ones that its vocabulary lacks */
    int64_t *unmatched; /* for each layout, the rows whose key its side table lacks */
} misses;

/* Warns of unmatched join keys and unknown values. `kind` names the rows, as in "eval". With
 * `must_be_known`, every value should have been in its vocabulary. */
sb_status data_warnings_of_misses(arena *memory, data_warnings *found, const record_schema *r,
                                  const misses *m, const char *kind, bool must_be_known);

/* Warns of attention's keys whose cells are not read as lists. */
sb_status data_warnings_of_keys(arena *memory, data_warnings *found, const record_schema *r);

/* Warns of dense columns whose offset hides their values. `inputs` are those of training rows. */
sb_status data_warnings_of_offsets(arena *memory, data_warnings *found, const record_schema *r,
                                   sb_matrix inputs);

#endif
