/* A row's draw is a hash of its inputs, in which each column has a *salt*. The salt stands for the
 * column and the way in which it is read, so equal salts give equal draws. */
#ifndef SB_DATA_ENCODE_SALTS_H
#define SB_DATA_ENCODE_SALTS_H

#include "data/encode/record_schema.h"

/* Those of a run, as it stores them. */
typedef struct salt_set {
    uint64_t of_group; /* of data.group_by, or 0 */
    uint64_t *items;
    int64_t count;
} salt_set;

/* Takes the `earlier` salts if the job still has all their columns, so that its rows draw as they
 * did and new inputs do not count. Otherwise it takes the job's own. `*by_column` starts as NULL,
 * and gets a salt for each column of the job's own files, or 0 for one that does not count. */
sb_status salts_settle(arena *memory, const record_schema *r, const salt_set *earlier,
                       salt_set *made, uint64_t **by_column, bool *are_kept);

#endif
