/* Lookups as objects, for steps with more than one: several towers, a lookup without gradient in
 * mid-step, or gradients that accumulate over several batches.
 *
 *   sb_lookup_begin -> sb_lookup_wait -> sb_lookup_backward      and then sb_collection_step
 *          |                 |
 *          +-----------------+---------> sb_lookup_discard
 *
 * The collection owns its lookups. Each must end, by its backward or by being discarded, and they
 * may do so in any order that all ranks share. A call that fails leaves its lookup as it was. A
 * call out of turn is an error, and so is the use of a lookup that has ended, for at least the next
 * 12,000 that begin. A NULL lookup is refused on its own rank alone. At most 4,096 lookups may be
 * open or waiting for the step. */
#ifndef SHARDBAG_LOOKUP_H
#define SHARDBAG_LOOKUP_H

#include <shardbag/collection.h>

typedef struct sb_lookup sb_lookup;

/* All ranks must pass the same. */
typedef struct sb_lookup_options {
    size_t struct_size;
    /* The features to look up, each in every table that reads it. The batch must have them all.
     * Default: every key of the batch that some table reads. */
    const char *const *features;
    int64_t feature_count;

    /* It can have no backward, changes no keyed table, and may stay open during a step. */
    bool no_gradient;

    /* Gives each feature's distinct bags once, by sb_lookup_feature, and takes their gradients in
     * that form. The lookup then has no columns. */
    bool unexpanded;

    /* Allows sb_lookup_backward_weighted. Each of the caller's weights needs a gradient of its own,
     * so the lookup does not search the batch for equal bags. */
    bool weight_gradients;

    /* The backward multiplies its gradients by this as it packs them, as for a mean over the ranks.
     * It is at most 1, which is the default, and may differ between the ranks. */
    double gradient_scale;
} sb_lookup_options;

/* What an unpooled or unexpanded feature gave. It is the lookup's own memory, and lasts until the
 * lookup ends. Sample i has bag inverse[i], or bag i if `inverse` is NULL. Bag b has row b of
 * `vectors`, or in an unpooled table the rows from offsets[b] up to offsets[b + 1]. */
typedef struct sb_feature_vectors {
    size_t struct_size;
    int64_t bag_count;
    const int32_t *inverse; /* [samples], or NULL */
    const int64_t *offsets; /* [bag_count + 1], or NULL if the table pools */
    sb_matrix vectors;      /* zeros for a bag that no sample has */
    sb_matrix gradient;     /* zeros of that shape to fill in, or empty under no_gradient */
} sb_feature_vectors;

/* Collective. Validates the batch, and begins to send its ids to the owners; see
 * sb_context_progress. No row is read yet, so it may be called any number of steps ahead. The batch
 * is not read after the call returns. Fails if any rank's batch is invalid, or the ranks would look
 * up different features. */
SB_API sb_status sb_lookup_begin(sb_collection *collection, const sb_batch *batch,
                                 sb_lookup **handle);

/* Collective. The same with options, which may be NULL. */
SB_API sb_status sb_lookup_begin_with(sb_collection *collection, const sb_batch *batch,
                                      const sb_lookup_options *options, sb_lookup **handle);

/* Local. Sets the rows and columns of `shape` to those of the lookup's pooled output, and its
 * stride and data to zero. Its features have the order that they have in the collection's. */
SB_API sb_status sb_lookup_shape(const sb_lookup *handle, sb_matrix *shape);

/* Local. sb_collection_columns, for a matrix of this lookup. Fails unless the feature has columns
 * in it. */
SB_API sb_status sb_lookup_columns(const sb_lookup *handle, int64_t table, int64_t feature,
                                   sb_matrix whole, sb_matrix *part);

/* Collective, once. Reads the rows as they are now, and pools them into `pooled`, which has the
 * lookup's shape, or may be all zero if the lookup has no columns. Keyed tables count and admit the
 * ids here, and keep them even if the lookup is discarded. */
SB_API sb_status sb_lookup_wait(sb_lookup *handle, sb_matrix pooled);

/* Local, after the wait. Fills in `description`, whose struct_size is set, for a feature of a
 * table. Fails if the lookup lacks that feature, or has written it to `pooled`. */
SB_API sb_status sb_lookup_feature(const sb_lookup *handle, int64_t table, int64_t feature,
                                   sb_feature_vectors *description);

/* Collective, after the wait. Sends the gradients of the pooled output and of the
 * sb_feature_vectors to the owners, who keep them for the step, and ends the lookup. No weight
 * changes. Fails with SB_ERROR_DIVERGED if any rank's gradient has a NaN or an infinity. */
SB_API sb_status sb_lookup_backward(sb_lookup *handle, sb_matrix gradient);

/* Collective. The same for a lookup with weight_gradients. It also writes the gradient of each id's
 * weight, in the order of the batch's values, of which there are `count`. It is summed over the
 * samples and tables that use the id, and is zero for an id that none does. */
SB_API sb_status sb_lookup_backward_weighted(sb_lookup *handle, sb_matrix gradient,
                                             float *weight_gradient, int64_t count);

/* Local, except that it waits for the lookup's ids to arrive. Ends a lookup that will have no
 * backward. Every rank must discard it, though not at the same time. Accepts NULL. */
SB_API sb_status sb_lookup_discard(sb_lookup *handle);

/* Collective. Updates each row that the backwards since the last step have reached, once, with the
 * sum of all its gradients. It counts as one step, however many backwards there were.
 *
 * Fails if a lookup has been waited for and still lacks its backward, since that gradient would
 * come too late. Fails with SB_ERROR_DIVERGED if the update would overflow a weight or its
 * optimizer state. After a failure nothing has changed, and the gradients are still kept: scale
 * them and step again, or discard them. */
SB_API sb_status sb_collection_step(sb_collection *collection);

/* Collective. The Euclidean norm of the kept gradients, summed by row as the step would sum them,
 * over all ranks and all tables that are not frozen. A row's squares may be summed in fp32, so a
 * row whose norm passes about 10^19 may make the result infinite. */
SB_API sb_status sb_collection_gradient_norm(sb_collection *collection, double *norm);

/* Collective. Multiplies the kept gradients, as for clipping or to undo a loss scale. Fails unless
 * `scale` is from 0 to 10^30, and the same on all ranks. */
SB_API sb_status sb_collection_scale_gradients(sb_collection *collection, double scale);

/* Collective. Forgets the kept gradients, and counts no step. */
SB_API sb_status sb_collection_discard_gradients(sb_collection *collection);

#endif
