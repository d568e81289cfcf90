/* A collection's step, which uses up the kept gradients. */
#include <assert.h>

#include "embed/keyed/translate.h"
#include "embed/update/divergence.h"
#include "embed/update/kept.h"

/* The figures of a step's ballot. */
enum { IS_RISKY, CALLERS_FLAG };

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

static sb_status prepare_shards(sb_collection *c, double lr_scale, ballot *b)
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
    b->figures[IS_RISKY] = divergence_is_possible(o, &c->request.tables, bound);
    return SB_OK;
}

/* Has a trial if some rank cannot rule out an overflow. */
static sb_status try_if_risky(sb_collection *c, const ballot *result)
{
    if (!result->figures[IS_RISKY]) {
        return SB_OK;
    }
    SB_TRY(update_shards(c, true));
    return sb_context_agree(c->context, divergence_check_trial(&c->owner));
}

sb_status step_prepare(lookup *last, sb_matrix gradient, double lr_scale, const call *entered,
                       sb_status local, bool *flag)
{
    sb_collection *c = last->collection;
    ballot b = {.figures[CALLERS_FLAG] = *flag};
    sb_status status = lookup_reduce(last, gradient, false, local);
    status = status ? status : prepare_shards(c, lr_scale, &b);
    status = lookup_send_gradients(last, entered, status, &b);
    *flag = b.figures[CALLERS_FLAG];
    return kept_take_back_after(status ? status : try_if_risky(c, &b), last);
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
    ballot b = {0};
    sb_status local = prepare_shards(collection, collection->lr_scale, &b);
    SB_TRY(comm_enter_with(collection->context, collection_call(collection, __func__), local, &b));
    SB_TRY(try_if_risky(collection, &b));
    return step_apply(collection);
}

sb_status sb_collection_discard_gradients(sb_collection *collection)
{
    SB_TRY(collection_enter(collection, __func__, SB_OK));
    kept_clear(collection);
    return SB_OK;
}
