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

static sb_status reserve(sb_collection *c)
{
    SB_TRY(route_reserve(&c->memory, &c->route));
    SB_TRY(home_reserve(&c->memory, &c->route, &c->home));
    return owner_reserve(&c->memory, &c->owner, &c->route);
}

static sb_status input_dist(sb_collection *c, const sb_batch *batch, sb_matrix pooled)
{
    SB_TRY_ALL(c->context, status_at(validate(c, batch, pooled), "rank %d", c->context->rank));
    SB_TRY(route_send_counts(&c->route));
    SB_TRY_ALL(c->context, reserve(c));
    return route_send_ids(&c->route);
}

sb_status sb_collection_forward(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    route *r = &collection->route;
    collection->awaits_backward = false;
    SB_TRY(input_dist(collection, batch, pooled));
    owner_pool(&collection->owner, r);
    SB_TRY(exchange_run(&r->vectors, OWNER, "output_dist"));
    home_expand(r, &collection->home, pooled);
    collection->awaits_backward = true;
    return SB_OK;
}

sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient)
{
    route *r = &collection->route;
    SB_TRY_ALL(r->context, collection->awaits_backward
                               ? check_shape(collection, gradient, "gradient")
                               : REFUSE("backward needs a successful forward before it"));
    collection->awaits_backward = false;
    home_reduce(r, &collection->home, gradient);
    SB_TRY(exchange_run(&r->vectors, HOME, "grad_dist"));
    optimizer_step step = optimizer_step_at(&collection->optimizer, ++collection->steps);
    owner_update(&collection->owner, r, &step);
    return SB_OK;
}
