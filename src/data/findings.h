/* What a job's files turned out to hold, and the signs that data is legal, yet not what its user
 * meant. */
#ifndef SB_DATA_FINDINGS_H
#define SB_DATA_FINDINGS_H

#include "data/recipe.h"
#include "data/tally.h"

/* Zero is nothing. */
typedef struct findings {
    tally sum; /* of all files; each first line is one of that sign's file */
    const char *first_paths[SIGN_COUNT]; /* those files */
    name_list warnings;
} findings;

/* Checks a whole file's tally, alone and beside those of the files before, and adds it. */
sb_status findings_add_file(arena *memory, findings *found, const recipe *r, const char *path,
                            const tally *of_file);

PRINTF_LIKE(3) sb_status findings_warn(arena *memory, findings *found, const char *format, ...);

/* Warns of what the files that were added show together. */
sb_status findings_warn_of_rows(arena *memory, findings *found);

/* What some batches could not find. */
typedef struct misses {
    int64_t rows;
    int64_t *ids;       /* for each input */
    int64_t *unknown;   /* of those, the ones that its vocabulary lacks */
    int64_t *unmatched; /* for each form, the rows whose key its side table lacks */
} misses;

/* `kind` says which rows they were, as in "eval". With `must_be_known`, every value should have
 * been in its vocabulary. */
sb_status findings_warn_of_misses(arena *memory, findings *found, const recipe *r, const misses *m,
                                  const char *kind, bool must_be_known);

#endif
