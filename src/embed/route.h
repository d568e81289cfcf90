/* The way of one batch: its ids go out to the shards' owners, vectors come home, and gradients
 * retrace the vectors' way. A route owns every buffer that its batch needs.
 *
 *   counts   home -> owner   how many bags and ids each parcel has
 *   ids      home -> owner   the parcels: the ends of their bags, ids, weights
 *   vectors  owner -> home   a pooled vector for each bag; in backward, its gradient */
#ifndef SB_EMBED_ROUTE_H
#define SB_EMBED_ROUTE_H

#include "batch/dedup.h"
#include "dist/exchange.h"
#include "embed/stopwatch.h"
#include "plan/plan.h"

/* The bags of one feature that pass between one home and one shard: those that a sample uses and
 * that have an id in the shard. Both ranks describe it, each in its own buffers. */
typedef struct parcel {
    int peer;
    uint32_t dim;
    uint32_t bag_count;
    uint32_t id_count;
    uint32_t *ends;
    uint32_t *ids;  /* counted from the shard's first row */
    float *weights; /* or NULL */
    float *vectors; /* [bag_count, dim] */

    /* At home only. */
    uint32_t *bags;    /* which of the key's bags each one is; NULL if it is all of them */
    uint32_t last_bag; /* the one that the latest id came from, while ids are dealt */
} parcel;

/* Both sides keep the plan's order of table, shard and feature, so they need no labels to match
 * parcels up. An owner has, for each of its own, one from every rank in a row; a replica has this
 * rank's alone. */
typedef struct parcel_list {
    parcel *items;
    int64_t count;
} parcel_list;

/* The home side of one lookup in one strip of its table: a key, and its parcel for each shard. */
typedef struct fan {
    const lookup *lookup;
    const shard *shards;
    int64_t shard_count;
    const key_view *key;
    parcel *first_parcel;
} fan;

typedef struct route {
    sb_context *context;
    const table_set *tables;
    batch_view batch;
    deduplicator dedup;
    fan *fans;
    int64_t fan_count;
    parcel_list parcels[2]; /* by side */
    bool *is_weighted;      /* each rank's batch */
    int64_t global_sample_count;
    exchange counts;
    exchange ids;
    exchange vectors;
    uint32_t *bag_numbers; /* behind the parcels' `bags` */
    stopwatch watch;       /* of the latest step */
} route;

/* Local. */
sb_status route_init(arena *memory, sb_context *context, const plan *p, route *r);

/* Local. Validates and deduplicates the batch, and sizes its parcels. Ranks must agree on the
 * status. */
sb_status route_inspect(arena *memory, route *r, const sb_batch *batch);

/* Collective. Tells the owners those sizes. */
sb_status route_send_counts(route *r);

/* Local. Makes room for all parcels on both sides. Ranks must agree on the status. */
sb_status route_reserve(arena *memory, route *r);

/* Collective. Packs the parcels and sends them to their owners. */
sb_status route_send_ids(route *r);

/* Collective. Runs an exchange, and books its time. */
sb_status route_exchange(route *r, exchange *x, side from, const char *name);

/* The ranks whose parcels come to a shard that `rank` owns. */
static inline range shard_homes(const shard *s, int rank, int rank_count)
{
    return s->rank == EVERY_RANK ? (range){rank, rank + 1} : (range){0, rank_count};
}

static inline parcel *fan_parcel(const fan *f, int64_t shard_index)
{
    return f->first_parcel + shard_index * f->lookup->table->feature_count;
}

static inline sb_matrix parcel_vectors(const parcel *p)
{
    return matrix_of(p->vectors, p->bag_count, p->dim);
}

#endif
