/* How full a run's keyed tables are. */
#ifndef SB_RUN_TRAIN_OCCUPANCY_H
#define SB_RUN_TRAIN_OCCUPANCY_H

#include "comm/warner.h"
#include "embed/collection.h"

typedef struct occupancy {
    const sb_collection *tables;
    bool *was_full;        /* for each table */
    sb_key_counts *counts; /* for each keyed one */
    int64_t count;
} occupancy;

sb_status occupancy_init(arena *memory, const sb_collection *tables, occupancy *o);

/* Local. The number, from 1, of a table that is full here and has not been warned of; or 0. */
int64_t occupancy_find_full(const occupancy *o);

/* Warns of the table with that number, unless it is 0. All ranks pass the same one. */
void occupancy_warn(const occupancy *o, int64_t number, warner w);

/* Collective. Sets the counts. */
sb_status occupancy_count(occupancy *o);

/* The caller owns the reference. */
json_t *occupancy_to_json(const occupancy *o);

#endif
