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
} owned_shard;

typedef struct owner {
    owned_shard *shards;
    int64_t shard_count;
    transpose_scratch scratch;
} owner;

/* Local. Allocates this rank's shards and gives them their starting weights. */
sb_status owner_init(arena *memory, const plan *p, int rank, uint64_t seed, owner *o);

/* Makes room in the scratch for all shards but strips, so that no update can fail. */
sb_status owner_reserve(arena *memory, owner *o, const route *r);

static inline parcel_list owned_parcels(const owned_shard *s, const route *r)
{
    return (parcel_list){r->parcels[OWNER].items + s->parcels.begin, range_size(s->parcels)};
}

/* The gradients in a shard's parcels, by row. They last until `scratch` is used again. */
row_gradients owned_gradients(const owned_shard *s, const route *r,
                              const transpose_scratch *scratch);

/* Pools every parcel's bags into its vectors. */
void owner_pool(const owner *o, const route *r);

/* Updates each touched row of the shards that need no other, from the gradients in the parcels'
 * vectors. */
void owner_update(const owner *o, const route *r, const optimizer_step *step);

#endif
