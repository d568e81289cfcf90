/* From the gradients that an owner has received to its weights, on all its threads. */
#ifndef SB_EMBED_UPDATE_UPDATE_H
#define SB_EMBED_UPDATE_UPDATE_H

#include "embed/owner.h"

/* The threads that update a shard: all of a rank's, or one. `scratch` has an item for each. */
typedef struct updater {
    team team;
    const exchange *vectors;
    const owner_scratch *scratch;
    bool is_trial; /* it leaves the shards as they are, and only finds their overflowing rows */
} updater;

static inline updater updater_of_rank(const owner *o)
{
    return (updater){o->vectors->team, o->vectors, .scratch = o->scratch};
}

/* Lists the parcels that these routes bring to each shard, as yet unsorted, and makes room, so that
 * no update can fail. */
sb_status update_reserve(arena *memory, owner *o, route *const *routes, int64_t route_count);

/* Sorts one more shard's ids before its update needs them. False if all are sorted. */
bool update_sort_ahead(owner *o);

/* The gradients in a shard's parcels, by row. It sorts them the first time. */
row_gradients updater_gradients(updater u, owned_shard *s);

/* The kernels update_rows and square_rows, with the rows shared among the threads. */
void updater_update_rows(updater u, const parameters *p, const optimizer_step *step,
                         row_gradients work);
void updater_square_rows(updater u, float *out, int64_t dim, row_gradients work);

/* Takes the shard's optimizer step on these rows, or in a trial, looks for one that would overflow.
 */
void updater_take_step(updater u, owned_shard *s, row_gradients work);

/* updater_take_step on every shard whose update needs nothing from other ranks. */
void update_independent_shards(const owner *o, updater u);

#endif
