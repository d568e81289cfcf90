/* A collection's step in its parts, for a caller that has work to put between them. All are
 * collective. Those with a `local` take over that status of the caller's own work, and agree on it
 * along with theirs. */
#ifndef SB_EMBED_STEP_H
#define SB_EMBED_STEP_H

#include "embed/collection_private.h"

/* What a forward is for. */
typedef enum purpose { FOR_TRAINING, FOR_EVALUATION } purpose;

/* sb_collection_prefetch. */
sb_status collection_prefetch(sb_collection *c, const sb_batch *batch, sb_status local);

/* Pools, and begins output_dist. A NULL batch is the prefetched one. */
sb_status collection_forward_begin(sb_collection *c, const sb_batch *batch, sb_matrix pooled,
                                   purpose why, sb_status local);

/* Must follow a begin that succeeded, with no other call on the collection between them. */
sb_status collection_forward_end(sb_collection *c);

/* The halves of sb_collection_backward. `lr_scale` multiplies the learning rate. The first changes
 * no weight, and only MPI can fail in the second. */
sb_status collection_send_gradient(sb_collection *c, sb_matrix gradient, double lr_scale,
                                   sb_status local);
sb_status collection_update(sb_collection *c);

#endif
