/* A collection's forward and backward. Whatever can fail is done, and agreed on, before the ids
 * leave home; from there on only MPI itself can fail. */
#include "embed/collection.h"

static sb_status check_shape(const sb_collection *c, sb_matrix m, const char *name)
{
    int64_t sample_count = c->route.batch.sample_count;
    if (m.rows != sample_count || m.columns != c->tables.width || m.stride < m.columns ||
        (m.rows > 0 && !m.data)) {
        return REFUSE("the %s is [%" PRId64 ", %" PRId64 "] with stride %" PRId64 ", but must hold "
                      "[%" PRId64 ", %" PRId64 "]",
                      name, m.rows, m.columns, m.stride, sample_count, c->tables.width);
    }
    return SB_OK;
}

static sb_status validate(sb_collection *c, const sb_batch *batch, sb_matrix pooled)
{
    SB_TRY(route_inspect(&c->memory, &c->route, batch));
    return check_shape(c, pooled, "output");
}

static sb_status reserve(sb_collection *c, bool for_backward)
{
    SB_TRY(route_reserve(&c->memory, &c->route));
    SB_TRY(home_reserve(&c->memory, &c->route, &c->home));
    return for_backward ? owner_reserve(&c->memory, &c->owner, &c->route) : SB_OK;
}

static sb_status look_up(sb_collection *c, const sb_batch *batch, sb_matrix pooled,
                         bool for_backward)
{
    route *r = &c->route;
    call entered = {for_backward ? "sb_collection_forward" : "sb_collection_evaluate", c->number};
    c->awaits_backward = false;
    SB_TRY(dist_enter(c->context, entered,
                      status_at(validate(c, batch, pooled), "rank %d", c->context->rank)));
    SB_TRY(route_send_counts(r));
    SB_TRY_ALL(c->context, reserve(c, for_backward));
    SB_TRY(route_send_ids(r));
    owner_pool(&c->owner, r);
    SB_TRY(exchange_run(&r->vectors, OWNER, "output_dist"));
    home_expand(r, &c->home, pooled);
    c->awaits_backward = for_backward;
    return SB_OK;
}

sb_status sb_collection_forward(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    return look_up(collection, batch, pooled, true);
}

sb_status sb_collection_evaluate(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    return look_up(collection, batch, pooled, false);
}

sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient)
{
    route *r = &collection->route;
    SB_TRY(dist_enter(r->context, (call){__func__, collection->number},
                      collection->awaits_backward
                          ? check_shape(collection, gradient, "gradient")
                          : REFUSE("backward needs a successful forward right before it")));
    collection->awaits_backward = false;
    home_reduce(r, &collection->home, gradient);
    SB_TRY(exchange_run(&r->vectors, HOME, "grad_dist"));
    optimizer_step step = optimizer_step_at(&collection->optimizer, ++collection->steps);
    owner_update(&collection->owner, r, &step);
    return SB_OK;
}
