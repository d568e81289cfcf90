/* A collection's forward and backward. Whatever can fail is done, and agreed on, before the ids
 * leave home; from there on only MPI itself can fail. */
#include "embed/collection.h"

static sb_status check_shape(const sb_collection *c, sb_matrix m, const char *name)
{
    int64_t sample_count = c->route.batch.sample_count;
    if (m.rows != sample_count || m.columns != c->request.tables.width || m.stride < m.columns ||
        (m.rows > 0 && !m.data)) {
        return REFUSE("the %s is [%" PRId64 ", %" PRId64 "] with stride %" PRId64 ", but must hold "
                      "[%" PRId64 ", %" PRId64 "]",
                      name, m.rows, m.columns, m.stride, sample_count, c->request.tables.width);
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
    if (!for_backward) {
        return SB_OK;
    }
    SB_TRY(owner_reserve(&c->memory, &c->owner, &c->route));
    SB_TRY(strips_reserve(&c->memory, &c->strips, &c->route));
    return replicas_reserve(&c->memory, &c->replicas, &c->owner);
}

static sb_status look_up(sb_collection *c, const sb_batch *batch, sb_matrix pooled,
                         bool for_backward)
{
    route *r = &c->route;
    call entered = {for_backward ? "sb_collection_forward" : "sb_collection_evaluate", c->number};
    c->awaits_backward = false;
    stopwatch_reset(&r->watch);
    SB_TRY(dist_enter(c->context, entered,
                      status_at(validate(c, batch, pooled), "rank %d", c->context->rank)));
    SB_TRY(route_send_counts(r));
    SB_TRY_ALL(c->context, reserve(c, for_backward));
    stopwatch_lap(&r->watch, PHASE_EXCHANGE);
    SB_TRY(route_send_ids(r));
    owner_pool(&c->owner, r);
    stopwatch_lap(&r->watch, PHASE_OWNER);
    SB_TRY(route_exchange(r, &r->vectors, OWNER, "output_dist"));
    home_expand(r, &c->home, pooled);
    stopwatch_lap(&r->watch, PHASE_HOME);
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

static sb_status update(sb_collection *c)
{
    route *r = &c->route;
    optimizer_step step = optimizer_step_at(&c->request.optimizer, ++c->steps);
    SB_TRY(replicas_sum_begin(&c->replicas, &c->owner, r));
    owner_update(&c->owner, r, &step);
    stopwatch_lap(&r->watch, PHASE_OWNER);
    SB_TRY(strips_update(&c->memory, &c->strips, r, &step));
    return replicas_update(&c->replicas, &c->owner, r, &step);
}

sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient)
{
    route *r = &collection->route;
    SB_TRY(dist_enter(r->context, (call){__func__, collection->number},
                      collection->awaits_backward
                          ? check_shape(collection, gradient, "gradient")
                          : REFUSE("backward needs a successful forward right before it")));
    collection->awaits_backward = false;
    stopwatch_resume(&r->watch);
    home_reduce(r, &collection->home, gradient);
    stopwatch_lap(&r->watch, PHASE_HOME);
    SB_TRY(route_exchange(r, &r->vectors, HOME, "grad_dist"));
    return update(collection);
}
