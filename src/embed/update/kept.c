/* Tracks the kept gradients, and whether the owner's lists of parcels and rows are theirs. Most
 * steps have one lookup, whose ids can be sorted long before its gradients arrive. */
#include "embed/update/kept.h"

#include <assert.h>

static bool sort_some(void *collection)
{
    return update_sort_ahead(&((sb_collection *)collection)->owner);
}

void kept_stop_sorting(sb_collection *c)
{
    if (c->context->spare.subject == c) {
        c->context->spare = (spare_work){0};
    }
}

static void forget_lists(sb_collection *c)
{
    kept_stop_sorting(c);
    c->kept.are_listed = false;
    c->kept.expected = NULL;
}

static sb_status list_routes(sb_collection *c, route *const *routes, int64_t count)
{
    SB_TRY(update_reserve(&c->memory, &c->owner, routes, count));
    SB_TRY(strips_reserve(&c->memory, &c->strips));
    return replicas_reserve(&c->replicas);
}

/* A failure to list it only loses the bet: kept_list meets it again, where it is agreed on. */
void kept_expect(lookup *l)
{
    sb_collection *c = l->collection;
    if (c->kept.count > 0 || collection_awaits_backward(c, NULL)) {
        return;
    }
    forget_lists(c);
    if (status_failed(list_routes(c, &(route *){&l->route}, 1))) {
        return;
    }
    c->kept.expected = &l->route;
    if (!c->idles_in_waits) {
        c->context->spare = (spare_work){sort_some, c};
    }
}

void kept_stop_expecting(const lookup *l)
{
    if (l->collection->kept.expected == &l->route) {
        forget_lists(l->collection);
    }
}

sb_status kept_reserve(sb_collection *c)
{
    return RESERVE(&c->memory, c->kept.routes, c->kept.count + 1);
}

void kept_add(lookup *l, double bound)
{
    sb_collection *c = l->collection;
    assert(l->state == LOOKUP_POOLED);
    if (c->kept.expected == &l->route) {
        assert(c->kept.count == 0 && c->vectors.at[OWNER]->kept_words == 0);
        c->kept.are_listed = true;
        c->kept.expected = NULL;
    } else {
        forget_lists(c);
    }
    c->kept.routes[c->kept.count++] = &l->route;
    l->state = LOOKUP_KEPT;
    l->gradient_bound = bound;
    l->words_kept_before = c->vectors.at[OWNER]->kept_words;
    c->vectors.at[OWNER]->kept_words = c->vectors.at[OWNER]->used_words;
}

sb_status kept_list(sb_collection *c)
{
    if (!c->kept.are_listed) {
        forget_lists(c);
        SB_TRY(list_routes(c, c->kept.routes, c->kept.count));
        c->kept.are_listed = true;
    }
    return SB_OK;
}

sb_status kept_take_back_after(sb_status failure, lookup *l)
{
    sb_collection *c = l->collection;
    if (!failure || l->state != LOOKUP_KEPT) {
        return failure;
    }
    assert(c->kept.routes[c->kept.count - 1] == &l->route);
    forget_lists(c);
    c->kept.count--;
    c->vectors.at[OWNER]->kept_words = l->words_kept_before;
    l->state = LOOKUP_POOLED;
    return failure;
}

void kept_clear(sb_collection *c)
{
    forget_lists(c);
    c->kept.count = c->vectors.at[OWNER]->kept_words = 0;
    for (lookup *l = c->lookups; l; l = l->next) {
        l->state = l->state == LOOKUP_KEPT ? LOOKUP_FREE : l->state;
    }
}
