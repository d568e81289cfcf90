/* The short way to do one lookup a step: sb_collection_forward and its kin. The collection holds
 * the lookup for the caller. */
#include "base/handle.h"
#include "embed/collection_private.h"

static sb_status begin(sb_collection *c, const sb_batch *batch, const lookup_output *output,
                       const char *function, sb_status local, lookup **begun)
{
    sb_lookup_options all = lookup_of_all(c, EXPANDED);
    return lookup_begin(c, (lookup_request){batch, &all, output}, collection_call(c, function),
                        local, begun);
}

sb_status sb_collection_prefetch(sb_collection *collection, const sb_batch *batch)
{
    sb_status fault =
        collection->prefetched
            ? REFUSE("a batch is prefetched already; look it up first, by a forward with no batch")
            : SB_OK;
    return begin(collection, batch, NULL, __func__, fault, &collection->prefetched);
}

static const char *const FORWARD_NAMES[] = {
    [FOR_TRAINING] = "sb_collection_forward", [FOR_EVALUATION] = "sb_collection_evaluate"};
static const char *const PREFETCHED_NAMES[] = {
    [FOR_TRAINING] = "sb_collection_forward of the prefetched batch",
    [FOR_EVALUATION] = "sb_collection_evaluate of the prefetched batch"};

static sb_status pool_and_expand(lookup *l, lookup_output output, const call *entered)
{
    SB_TRY(lookup_pool(l, output, entered, SB_OK));
    return lookup_expand(l);
}

static sb_status forward(sb_collection *c, const sb_batch *batch, sb_matrix pooled, purpose why)
{
    SB_TRY(lookup_discard(c->latest));
    c->latest = NULL;
    lookup *l = batch ? NULL : c->prefetched;
    lookup_output output = {pooled, why};
    if (l) {
        call entered = collection_call(c, PREFETCHED_NAMES[why]);
        SB_TRY(pool_and_expand(l, output, &entered));
        c->prefetched = NULL;
    } else {
        SB_TRY(begin(c, batch, &output, FORWARD_NAMES[why], SB_OK, &l));
        sb_status status = pool_and_expand(l, output, NULL);
        SB_TRY(status ? status_first(status, lookup_discard(l)) : SB_OK);
    }
    features_clear_gradients(&l->route.features);
    c->latest = l;
    return SB_OK;
}

sb_status sb_collection_forward(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    return forward(collection, batch, pooled, FOR_TRAINING);
}

sb_status sb_collection_evaluate(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    return forward(collection, batch, pooled, FOR_EVALUATION);
}

sb_status sb_collection_sequence(const sb_collection *collection, int64_t table, int64_t feature,
                                 sb_sequence *description)
{
    int64_t index = 0;
    SB_TRY(collection_find_feature(collection, table, feature, UNPOOLED_FEATURE, &index));
    if (!collection->latest) {
        return REFUSE("a sequence needs a successful forward or evaluation right before it");
    }
    const lookup_feature *f = &collection->latest->route.features.items[index];
    sb_sequence described = {
        .offsets = f->row_offsets, .vectors = f->own_rows.value, .gradient = f->own_rows.gradient};
    return STRUCT_EXPORT(description, &described);
}

sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient)
{
    lookup *l = collection->latest;
    call entered = collection_call(collection, __func__);
    if (!l || l->state != LOOKUP_POOLED || l->why != FOR_TRAINING) {
        return comm_enter(collection->context, entered,
                          REFUSE("backward needs a successful forward right before it"));
    }
    SB_TRY(step_prepare(l, gradient, collection->lr_scale, &entered, SB_OK, &(bool){false}));
    return step_apply(collection);
}
