/* The tables of data lakes: Delta, Iceberg and Hudi. Their folders keep Parquet files that later
 * versions have replaced, which would give rows twice, and deleted rows. */
#ifndef SB_SOURCE_LAKE_LAKE_H
#define SB_SOURCE_LAKE_LAKE_H

#include "base/dictionary.h"

/* What is known of the folders around some files, so that each table's log is read once. The caller
 * sets `memory`. */
typedef struct lake {
    arena *memory;
    const char *latest; /* the folder of the latest file, as it was spelt */
    const char *latest_resolved;
    dictionary folders; /* that have been looked at, by their paths with no links */
    bool *is_delta;     /* for each of those */
    dictionary live;    /* the files of the Delta tables among them, by such paths */
} lake;

/* Whether the file lies in a Delta table, and is no part of its newest version. Refuses a file of
 * any table for which that cannot be told. */
sb_status lake_is_replaced(lake *l, const char *path, bool *is_replaced);

#endif
