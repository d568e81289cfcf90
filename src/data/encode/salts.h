/* The salts of the hash that decides whether a row is held out (see content_holdout.c). Each
 * column's salt is a hash of its name and of how it is read, so two runs with equal salts hash a
 * row alike. */
#ifndef SB_DATA_ENCODE_SALTS_H
#define SB_DATA_ENCODE_SALTS_H

#include "data/encode/record_schema.h"

/* The salts of a run, as its checkpoints store them. */
typedef struct salt_set {
    uint64_t of_group; /* of data.group_by, or 0 */
    uint64_t *items;
    int64_t count;
} salt_set;

/* Chooses a run's salts. It keeps the `earlier` ones if the job still has all their columns, so
 * that rows hash as before and new inputs are ignored. Otherwise it takes the job's own.
 * `*by_column` starts as NULL, and gets a salt for each column of the job's own files, or 0 for a
 * column that is not hashed. */
sb_status salts_settle(arena *memory, const record_schema *r, const salt_set *earlier,
                       salt_set *made, uint64_t **by_column, bool *are_kept);

#endif
