/* The owner's side of a step: the shards that live on this rank. */
#ifndef SB_EMBED_OWNER_H
#define SB_EMBED_OWNER_H

#include "embed/transpose.h"

/* Whose gradients an update needs. */
typedef enum update_kind {
    UPDATE_ALONE,   /* those that came to this shard */
    UPDATE_STRIP,   /* also the squares of the other columns of its rows */
    UPDATE_REPLICA, /* those of every rank's copy */
} update_kind;

typedef struct owned_shard {
    int64_t table_index;
    const shard *shard;
    update_kind kind;
    parameters parameters;
    range parcels; /* among a route's parcels on the owner's side */
    row_lists lists;
    bool is_sorted; /* in this step, so that `gradients` holds */
    row_gradients gradients;
} owned_shard;

typedef struct owner_scratch {
    transpose_scratch transpose;
    float *sum; /* for the kernels */
} owner_scratch;

typedef struct owner {
    owned_shard *shards;
    int64_t shard_count;
    int64_t unsorted_count; /* the shards from this one on are sorted */
    owner_scratch *scratch; /* for each thread */
} owner;

/* Local. Allocates this rank's shards, and touches none of their memory. */
sb_status owner_init(arena *memory, const plan *p, const route *r, uint64_t seed, owner *o);

static inline parcel_list owned_parcels(const owned_shard *s, const route *r)
{
    return (parcel_list){r->parcels[OWNER].items + s->parcels.begin, range_size(s->parcels)};
}

/* Pools every parcel's bags into its output. */
void owner_pool(const owner *o, const route *r);

#endif
