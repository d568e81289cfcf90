/* From the gradients in an owner's parcels to its weights, on all its threads. */
#ifndef SB_EMBED_UPDATE_H
#define SB_EMBED_UPDATE_H

#include "embed/owner.h"

/* Threads, and the scratch of each from theirs on. */
typedef struct crew {
    team team;
    const route *route;
    const owner_scratch *scratch;
} crew;

static inline crew whole_crew(const owner *o, const route *r)
{
    return (crew){r->team, r, o->scratch};
}

/* Starts a step, and makes room for it, so that no update can fail. */
sb_status update_reserve(arena *memory, owner *o, const route *r);

/* Sorts one more shard's ids before its update needs them. False if all are sorted. */
bool update_sort_ahead(owner *o, const route *r);

/* The gradients in a shard's parcels, by row. They last through the step. */
row_gradients crew_gradients(crew c, owned_shard *s);

/* The kernels of these names, with the rows shared out. */
void crew_update_rows(crew c, const parameters *p, const optimizer_step *step, row_gradients work);
void crew_square_rows(crew c, float *out, int64_t dim, row_gradients work);

/* Updates each touched row of the shards that need no other. */
void update_lone_shards(const owner *o, const route *r);

#endif
