/* A collection's forward and backward. Whatever can fail is done, and agreed on, before the bags
 * are pooled or a weight changes; from there on only MPI itself can fail. */
#include "embed/step.h"

#include "base/handle.h"
#include "embed/divergence.h"
#include "embed/input_dist.h"
#include "embed/keyed/translate.h"

enum { MAX_LR_SCALE = 1000000 };

/* An output or its gradient. */
static sb_status import_pooled(const sb_collection *c, sb_matrix *m, const char *what)
{
    return matrix_import(m, c->route->batch.sample_count, c->request.tables.width, what);
}

static sb_status on_this_rank(const sb_collection *c, sb_status status)
{
    return status_at(status, "rank %d", c->context->rank);
}

/* Begins input_dist. After a `local` error the route is not touched. */
static sb_status send_batch(sb_collection *c, route *r, const sb_batch *batch, const char *name,
                            sb_status local)
{
    SB_TRY(comm_enter(c->context, (call){name, .collection = c->number},
                      local ? local : on_this_rank(c, input_dist_inspect(&c->memory, r, batch))));
    SB_TRY(input_dist_send_counts(r));
    SB_TRY_ALL(c->context, input_dist_reserve(&c->memory, r));
    return input_dist_begin(r);
}

sb_status collection_prefetch(sb_collection *c, const sb_batch *batch, sb_status local)
{
    if (!local && c->has_prefetched) {
        local =
            REFUSE("a batch is prefetched already; look it up first, by a forward with no batch");
    }
    SB_TRY(send_batch(c, c->ahead, batch, "sb_collection_prefetch", local));
    c->has_prefetched = true;
    return SB_OK;
}

static sb_status reserve(sb_collection *c, purpose why)
{
    SB_TRY(on_this_rank(c, import_pooled(c, &c->pooled, "output")));
    SB_TRY(route_reserve_vectors(&c->memory, c->route));
    SB_TRY(home_reserve(&c->memory, c->route, &c->home));
    SB_TRY(
        sequences_reserve(&c->memory, c->route->tables, why == FOR_TRAINING, c->route->sequences));
    SB_TRY(keyed_reserve(&c->memory, &c->owner, c->route, why == FOR_TRAINING));
    if (why == FOR_EVALUATION) {
        return SB_OK;
    }
    if (c->steps + 1 >= MAX_STEPS) {
        return REFUSE("the tables have had the most steps that they can count, %" PRId64
                      "; start anew from their weights",
                      c->steps);
    }
    SB_TRY(update_reserve(&c->memory, &c->owner, c->route));
    SB_TRY(strips_reserve(&c->memory, &c->strips, c->route));
    return replicas_reserve(&c->memory, &c->replicas);
}

static const char *const FORWARD_NAMES[] = {
    [FOR_TRAINING] = "sb_collection_forward", [FOR_EVALUATION] = "sb_collection_evaluate"};
static const char *const PREFETCHED_NAMES[] = {
    [FOR_TRAINING] = "sb_collection_forward of the prefetched batch",
    [FOR_EVALUATION] = "sb_collection_evaluate of the prefetched batch"};

/* The routes change places only once all ranks are known to mean the prefetched batch. */
static sb_status take_prefetched(sb_collection *c, purpose why, sb_status local)
{
    route *behind = c->route;
    c->route = c->ahead;
    sb_status status =
        comm_enter(c->context, (call){PREFETCHED_NAMES[why], .collection = c->number},
                   local ? local : reserve(c, why));
    if (status) {
        c->route = behind;
        return status;
    }
    c->ahead = behind;
    c->has_prefetched = false;
    return exchange_end(&c->route->ids, NULL);
}

static sb_status take_batch(sb_collection *c, const sb_batch *batch, purpose why, sb_status local)
{
    SB_TRY(send_batch(c, c->route, batch, FORWARD_NAMES[why], local));
    SB_TRY(exchange_end(&c->route->ids, NULL));
    return sb_context_agree(c->context, reserve(c, why));
}

static bool sort_ahead(void *collection)
{
    sb_collection *c = collection;
    return update_sort_ahead(&c->owner, c->route);
}

/* Until its backward, a rank spends its waits on sorting the ids for the update. */
sb_status collection_forward_begin(sb_collection *c, const sb_batch *batch, sb_matrix pooled,
                                   purpose why, sb_status local)
{
    c->awaits_backward = c->has_output = false;
    c->pooled = pooled;
    collection_withdraw_work(c);
    meter_switch(&c->context->meter, DOING_INPUT_DIST);
    SB_TRY(!batch && c->has_prefetched ? take_prefetched(c, why, local)
                                       : take_batch(c, batch, why, local));
    c->awaits_backward = why == FOR_TRAINING;

    meter_switch(&c->context->meter, DOING_POOL);
    keyed_translate(&c->owner, c->route, why == FOR_TRAINING ? collection_coming_step(c) : 0);
    if (c->awaits_backward && !c->idles_in_waits) {
        c->context->spare = (spare_work){sort_ahead, c};
    }
    home_offer_output(c->route, c->pooled);
    owner_pool(&c->owner, c->route);
    SB_TRY(comm_barrier_begin(c->context, &c->pooled_everywhere));
    return exchange_begin(&c->vectors, OWNER, DOING_OUTPUT_DIST);
}

sb_status collection_forward_end(sb_collection *c)
{
    SB_TRY(exchange_end(&c->vectors, &c->pooled_everywhere));
    meter_switch(&c->context->meter, DOING_EXPAND);
    home_expand(c->route, c->home, c->pooled);
    c->has_output = true;
    return SB_OK;
}

sb_status sb_collection_prefetch(sb_collection *collection, const sb_batch *batch)
{
    return collection_prefetch(collection, batch, SB_OK);
}

sb_status sb_collection_forward(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    SB_TRY(collection_forward_begin(collection, batch, pooled, FOR_TRAINING, SB_OK));
    return collection_forward_end(collection);
}

sb_status sb_collection_evaluate(sb_collection *collection, const sb_batch *batch, sb_matrix pooled)
{
    SB_TRY(collection_forward_begin(collection, batch, pooled, FOR_EVALUATION, SB_OK));
    return collection_forward_end(collection);
}

static sb_status reduce(sb_collection *c, sb_matrix gradient, double lr_scale, bool *is_risky)
{
    const owner *o = &c->owner;
    if (!c->awaits_backward) {
        return REFUSE("backward needs a successful forward right before it");
    }
    SB_TRY(import_pooled(c, &gradient, "gradient"));
    meter_switch(&c->context->meter, DOING_REDUCE);
    float largest = home_reduce(c->route, c->home, gradient);
    for (owned_shard *s = o->shards; s < o->shards + o->shard_count; s++) {
        s->step = optimizer_step_at(s->optimizer, c->steps + 1, lr_scale);
        s->overflowing_row = -1;
    }
    *is_risky = divergence_is_possible(o, c->route, largest);
    meter_switch(&c->context->meter, DOING_GRAD_DIST);
    return isfinite(largest) ? SB_OK
                             : on_this_rank(c, divergence_check_gradient(c->route, gradient));
}

static sb_status update_shards(sb_collection *c, bool is_trial)
{
    const owner *o = &c->owner;
    collection_withdraw_work(c);
    updater all = updater_of_rank(o, c->route);
    all.is_trial = is_trial;
    meter_switch(&c->context->meter, DOING_UPDATE);
    SB_TRY(replicas_sum_begin(&c->replicas, o, all));
    update_independent_shards(o, all);
    SB_TRY(strips_update(&c->memory, &c->strips, all));
    if (!is_trial) {
        keyed_evict(o, c->team, (uint32_t)c->steps);
    }
    return replicas_update(&c->replicas, o, all);
}

/* The vote comes after the reduction, which changes no weight, so that ranks meet only once. They
 * meet again only if one of them cannot rule out an overflow. */
sb_status collection_send_gradient(sb_collection *c, sb_matrix gradient, double lr_scale,
                                   sb_status local)
{
    bool is_risky = false;
    sb_status status = local ? local : reduce(c, gradient, lr_scale, &is_risky);
    SB_TRY(comm_enter_with_flag(
        c->context, (call){"sb_collection_backward", .collection = c->number}, status, &is_risky));
    SB_TRY(exchange_run(&c->vectors, HOME, DOING_GRAD_DIST));
    if (is_risky) {
        SB_TRY(update_shards(c, true));
        SB_TRY_ALL(c->context, divergence_check_trial(&c->owner));
    }
    c->awaits_backward = false;
    return SB_OK;
}

sb_status collection_update(sb_collection *c)
{
    c->steps++;
    return update_shards(c, false);
}

sb_status sb_collection_backward(sb_collection *collection, sb_matrix gradient)
{
    SB_TRY(collection_send_gradient(collection, gradient, collection->lr_scale, SB_OK));
    return collection_update(collection);
}

static sb_status check_scale(double scale)
{
    return scale >= 0 && scale <= MAX_LR_SCALE
               ? SB_OK
               : REFUSE("the learning rates' scale must be from 0 to %d, not %g", MAX_LR_SCALE,
                        scale);
}

/* A schedule calls this in every step, so the scales are compared with no allocation. */
sb_status sb_collection_set_lr_scale(sb_collection *collection, double scale)
{
    double least[] = {scale, -scale};
    SB_TRY(comm_enter(collection->context, (call){__func__, .collection = collection->number},
                      check_scale(scale)));
    SB_TRY(comm_reduce_doubles(collection->context, COMM_MIN, least, COUNT_OF(least)));
    if (least[0] != -least[1]) {
        return REFUSE("the ranks have different scales for the learning rates, from %g to %g",
                      least[0], -least[1]);
    }
    collection->lr_scale = scale;
    return SB_OK;
}
