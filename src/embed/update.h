/* From the gradients in an owner's parcels to its weights, on all its threads. */
#ifndef SB_EMBED_UPDATE_H
#define SB_EMBED_UPDATE_H

#include "embed/owner.h"

/* The threads that update a shard: all of a rank's, or one. `scratch` has an item for each. */
typedef struct updater {
    team team;
    const route *route;
    const owner_scratch *scratch;
    bool is_trial; /* it leaves the shards as they are, and only finds their overflowing rows */
} updater;

static inline updater updater_of_rank(const owner *o, const route *r)
{
    return (updater){r->team, r, .scratch = o->scratch};
}

/* Starts a step, and makes room for it, so that no update can fail. */
sb_status update_reserve(arena *memory, owner *o, const route *r);

/* Sorts one more shard's ids before its update needs them. False if all are sorted. */
bool update_sort_ahead(owner *o, const route *r);

/* The gradients in a shard's parcels, by row. They last through the step. */
row_gradients updater_gradients(updater u, owned_shard *s);

/* The kernels of these names, with the rows shared out. */
void updater_update_rows(updater u, const parameters *p, const optimizer_step *step,
                         row_gradients work);
void updater_square_rows(updater u, float *out, int64_t dim, row_gradients work);

/* Takes the shard's step on these rows, or tries it. */
void updater_take_step(updater u, owned_shard *s, row_gradients work);

/* The same for each touched row of the shards that need no other. */
void update_independent_shards(const owner *o, updater u);

#endif
