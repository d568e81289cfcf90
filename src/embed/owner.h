/* The owner's side of a collection: the shards that live on this rank. */
#ifndef SB_EMBED_OWNER_H
#define SB_EMBED_OWNER_H

#include "embed/update/transpose.h"

/* Whose gradients an update needs. */
typedef enum update_kind {
    UPDATE_NONE,    /* it is frozen */
    UPDATE_ALONE,   /* those that came to this shard */
    UPDATE_STRIP,   /* also the squares of the other columns of its rows */
    UPDATE_REPLICA, /* those of every rank's copy */
} update_kind;

/* The ids of a keyed shard. */
typedef struct key_directory {
    key_map held;         /* a place is a row of the shard */
    key_map waiting;      /* keys that have yet to reach min_count; as large as `held` */
    uint32_t *counts;     /* the uses of those */
    sb_key_counts events; /* only admitted, evicted, displaced and turned_away */
} key_directory;

typedef struct owned_shard {
    int64_t table_index;
    const sb_table *table;
    const shard *shard;
    update_kind kind;
    const sb_optimizer *optimizer;
    uint64_t weight_stream; /* of the table's starting weights */
    /* A keyed shard has one spare row after its last. It stays zero, for keys that have no row. */
    parameters parameters;
    key_directory directory;
    range slots; /* one for each of its table's features; see route.h */

    /* Of the coming step. */
    optimizer_step step;
    gradient_parcels arrivals;
    row_lists lists;
    bool is_sorted; /* so `gradients` is valid */
    row_gradients gradients;
    int64_t overflowing_row; /* the first that a trial has found, or -1 */
} owned_shard;

/* A use of a key that has no row. */
typedef struct newcomer {
    uint64_t key;
    uint32_t position; /* in the route's rows_of_keys */
    uint32_t uses;
} newcomer;

typedef struct owner_scratch {
    newcomer *newcomers[2];
    transpose_scratch transpose;
    float *sum;   /* for the update kernels */
    float *trial; /* for a trial of one row */
} owner_scratch;

typedef struct owner {
    const exchange *vectors; /* which has the gradients, the context and the team */
    owned_shard *shards;
    int64_t shard_count;
    int64_t unsorted_count; /* the shards from this one on are sorted */
    owner_scratch *scratch; /* for each thread */
} owner;

/* Local. Allocates this rank's shards, and touches none of their memory. */
sb_status owner_init(arena *memory, const plan *p, const exchange *vectors, owner *o);

/* Seeds the starting weights, and the rounding of bf16 tables. */
void owner_set_seed(const owner *o, uint64_t seed);

static inline parcel_list owned_parcels(const owned_shard *s, const route *r)
{
    uint32_t first = r->slot_starts[s->slots.begin];
    return (parcel_list){r->parcels[OWNER].items + first, r->slot_starts[s->slots.end] - first};
}

static inline bool owned_is_replica(const owned_shard *s)
{
    return s->shard->rank == EVERY_RANK;
}

/* The floats of optimizer state for each of its rows. */
static inline optimizer_state owned_state(const owned_shard *s)
{
    return optimizer_state_of(table_optimizer_type(s->table, s->optimizer),
                              s->parameters.weights.columns);
}

/* Shares the bags of the owner's parcels among the threads, for work that reads each id's row. */
typedef void bag_visitor(const route *r, const parcel *p, const parameters *table, range bags);
void owner_visit_bags(const owner *o, const route *r, bag_visitor *visit);

/* Pools every parcel's bags into its output. */
void owner_pool(const owner *o, const route *r);

#endif
