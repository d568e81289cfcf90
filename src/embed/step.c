/* A collection's step, which uses up the kept gradients. */
#include <assert.h>

#include "embed/keyed/translate.h"
#include "embed/update/divergence.h"
#include "embed/update/kept.h"

static sb_status update_shards(sb_collection *c, bool is_trial)
{
    const owner *o = &c->owner;
    updater all = updater_of_rank(o);
    all.is_trial = is_trial;
    kept_stop_sorting(c);
    meter_switch(&c->context->meter, DOING_UPDATE);
    SB_TRY(replicas_sum_begin(&c->replicas, o, all));
    update_independent_shards(o, all);
    SB_TRY(strips_update(&c->memory, &c->strips, all));
    if (!is_trial) {
        keyed_evict(o, c->team, (uint32_t)c->steps);
    }
    return replicas_update(&c->replicas, o, all);
}

static sb_status prepare_shards(sb_collection *c, double lr_scale, bool *is_risky)
{
    const owner *o = &c->owner;
    if (collection_awaits_backward(c, NULL)) {
        return REFUSE("a step cannot be taken while a lookup awaits its backward; give it that "
                      "first, discard it, or begin it with no_gradient");
    }
    SB_TRY(collection_check_step(c));
    SB_TRY(kept_list(c));
    for (int64_t i = 0; i < o->shard_count; i++) {
        owned_shard *s = &o->shards[i];
        s->step = optimizer_step_at(s->optimizer, c->steps + 1, lr_scale);
        s->overflowing_row = -1;
    }
    double bound = 0;
    for (const lookup *l = c->lookups; l; l = l->next) {
        bound += l->state == LOOKUP_KEPT ? l->gradient_bound : 0;
    }
    *is_risky = divergence_is_possible(o, &c->request.tables, bound);
    return SB_OK;
}

/* Agrees on the step, receives the gradients that have yet to be sent, if there are any, and then
 * has a trial if some rank cannot rule out an overflow. */
static sb_status agree_on_step(sb_collection *c, bool has_unsent, double lr_scale, call entered,
                               sb_status local)
{
    bool is_risky = false;
    sb_status status = local ? local : prepare_shards(c, lr_scale, &is_risky);
    SB_TRY(comm_enter_with_flag(c->context, entered, status, &is_risky));
    SB_TRY(has_unsent ? exchange_run(&c->vectors, HOME, DOING_GRAD_DIST) : SB_OK);
    if (is_risky) {
        SB_TRY(update_shards(c, true));
        SB_TRY_ALL(c->context, divergence_check_trial(&c->owner));
    }
    return SB_OK;
}

sb_status step_prepare(lookup *last, sb_matrix gradient, double lr_scale, call entered,
                       sb_status local)
{
    sb_status status = local ? local : lookup_reduce(last, gradient, false);
    return kept_take_back_after(agree_on_step(last->collection, true, lr_scale, entered, status),
                                last);
}

sb_status step_apply(sb_collection *c)
{
    assert(c->kept.are_listed && !collection_awaits_backward(c, NULL));
    c->steps++;
    SB_TRY(update_shards(c, false));
    kept_clear(c);
    return SB_OK;
}

sb_status sb_collection_step(sb_collection *collection)
{
    meter_switch(&collection->context->meter, DOING_UPDATE);
    SB_TRY(agree_on_step(collection, false, collection->lr_scale,
                         collection_call(collection, __func__), SB_OK));
    return step_apply(collection);
}

sb_status sb_collection_discard_gradients(sb_collection *collection)
{
    SB_TRY(collection_enter(collection, __func__, SB_OK));
    kept_clear(collection);
    return SB_OK;
}
