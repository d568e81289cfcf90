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

/* Makes room in the scratch for all shards but strips, so that no update can fail. */
sb_status update_reserve(arena *memory, const owner *o, const route *r);

/* The gradients in a shard's parcels, by row. They last until `scratch` is used again. */
row_gradients crew_gradients(crew c, const owned_shard *s, const transpose_scratch *scratch);

/* The kernels of these names, with the rows shared out. */
void crew_update_rows(crew c, const parameters *p, const optimizer_step *step, row_gradients work);
void crew_square_rows(crew c, float *out, int64_t dim, row_gradients work);

/* Updates each touched row of the shards that need no other. */
void update_lone_shards(const owner *o, const route *r, const optimizer_step *step);

#endif
