/* The owner's side of a step: the shards that live on this rank. */
#ifndef SB_EMBED_OWNER_H
#define SB_EMBED_OWNER_H

#include "embed/transpose.h"

typedef struct owned_shard {
    int64_t table_index;
    int64_t first_row;
    parameters parameters;
    range parcels; /* among a route's parcels on the owner's side */
} owned_shard;

typedef struct owner {
    owned_shard *shards;
    int64_t shard_count;
    transpose_scratch scratch;
} owner;

/* Local. Allocates this rank's shards and gives them their starting weights. */
sb_status owner_init(arena *memory, const plan *p, int rank, sb_optimizer_type optimizer,
                     uint64_t seed, owner *o);

/* Makes room for owner_update, so that it cannot fail. */
sb_status owner_reserve(arena *memory, owner *o, const route *r);

/* Pools every parcel's bags into its vectors. */
void owner_pool(const owner *o, const route *r);

/* Updates each touched row once, from the gradients in the parcels' vectors. */
void owner_update(const owner *o, const route *r, const optimizer_step *step);

#endif
