/* A step in its parts, for the layers above, which have work of their own to put between them.
 *
 * A lookup is one batch's trip through a collection. Its states are:
 *
 *     FREE --lookup_begin--> BEGUN --lookup_pool--> POOLING --lookup_expand--> POOLED
 *      ^                       |                                                |  |
 *      +-----------------------+---------------- lookup_discard ----------------+  |
 *      |                                                                           |
 *      +--step_apply, or the gradients are discarded-- KEPT <---lookup_backward----+
 *
 * 1. A call that fails leaves the state as it was. All that can fail is done, and agreed on, before
 *    a weight changes. From there on only communication can fail.
 * 2. While a lookup is POOLING, the only call on its collection is its lookup_expand.
 * 3. No lookup that is for training is POOLED during a step. So a row does not change, nor pass to
 *    another key, between the pooling that read it and the update with its gradient.
 * 4. The gradients of the KEPT lookups lie at the start of the collection's buffer for vectors, in
 *    the order of their backwards. Later trips are laid out after them.
 * 5. A FREE lookup keeps its buffers, or passes its rows on, so a steady step allocates nothing.
 * 6. The collection's `room` is the same on all ranks, and each has buffers for a lookup of that
 *    size. So a rank that has failed can still take part in that lookup's exchanges, and its
 *    status can ride on them. A lookup that the room does not hold has a vote after each
 *    allocation.
 *
 * Functions that take a `call` are collective, and begin with a roll call on it. A NULL call skips
 * that, for a caller that has done the same on all ranks since the last one. Those that take
 * `local` take over that status of the caller's own work, and agree on it along with theirs. */
#ifndef SB_EMBED_LOOKUP_H
#define SB_EMBED_LOOKUP_H

#include <shardbag/lookup.h>

#include "batch/dedup.h"
#include "embed/collection.h"
#include "kernel/activation.h"

typedef struct lookup lookup;

typedef enum purpose { FOR_TRAINING, FOR_EVALUATION } purpose;

/* Where a lookup is pooled to, and what for. */
typedef struct lookup_output {
    sb_matrix pooled;
    purpose why;
} lookup_output;

typedef struct lookup_request {
    const sb_batch *batch;
    const sb_lookup_options *options;
    const lookup_output *output; /* if it is known already, to be checked in the same roll call */
} lookup_request;

/* Validates the batch, and begins input_dist. `*begun` is set only on success. */
sb_status lookup_begin(sb_collection *c, lookup_request request, call entered, sb_status local,
                       lookup **begun);

/* Whether the output is one matrix with a row for each sample, or lookup_rows. */
typedef enum output_form { EXPANDED, UNEXPANDED } output_form;

/* The options of a lookup of all the collection's features. */
sb_lookup_options lookup_of_all(const sb_collection *c, output_form form);

/* Pools at the owners, and begins output_dist. Without a call, a failure of this rank's may come
 * back only from lookup_expand, and other ranks may have admitted keys by then. */
sb_status lookup_pool(lookup *l, lookup_output output, const call *entered, sb_status local);

/* Collective. Ends output_dist, and completes the output that lookup_pool was given. If it
 * fails, the lookup is BEGUN again. */
sb_status lookup_expand(lookup *l);

/* A table feature's vectors in an unexpanded lookup that is POOLED. The gradient holds anything,
 * and must be set before the backward. The weights may be the batch's own. */
feature_rows lookup_rows(const lookup *l, int64_t feature);

/* Sends the gradients to the owners, who keep them. Also writes the gradients of the ids' weights,
 * unless `weight_gradient` is NULL. */
sb_status lookup_backward(lookup *l, sb_matrix gradient, float *weight_gradient, call entered);

/* Local. Accepts NULL, and does nothing to a lookup that has had its backward. It fails only if
 * communication does. */
sb_status lookup_discard(lookup *l);

/* Of a lookup's batch. It holds until the next lookup_begin after the lookup has ended. */
typedef struct batch_facts {
    int64_t sample_count;
    int64_t global_sample_count;
    int64_t first_sample; /* the samples of the ranks before this one */
    const deduplicator *dedup;
} batch_facts;

batch_facts lookup_facts(const lookup *l);

/* The backward of a step's last lookup, and the checks of the step. The vote on both rides on the
 * gradients, and also sets `*flag` on all ranks if it is set on any. No weight changes, and after
 * it step_apply cannot fail but by communication. `lr_scale` multiplies the learning rates. */
sb_status step_prepare(lookup *last, sb_matrix gradient, double lr_scale, const call *entered,
                       sb_status local, bool *flag);

/* Collective. Updates the rows. */
sb_status step_apply(sb_collection *c);

/* Local. Leaves a rank idle while it waits. Otherwise it sorts ids for the coming update. */
void collection_idle_in_waits(sb_collection *c);

#endif
