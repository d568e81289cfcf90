/* Takes a lookup through its states. */
#include <assert.h>

#include "base/handle.h"
#include "embed/keyed/translate.h"
#include "embed/route/input_dist.h"
#include "embed/update/divergence.h"
#include "embed/update/kept.h"

static sb_status on_this_rank(const sb_collection *c, sb_status status)
{
    return status_at(status, "rank %d", c->context->rank);
}

static bool is_idle(const lookup *l)
{
    return l->state == LOOKUP_FREE && l != l->collection->latest;
}

/* Taking the oldest gives each lookup of a steady step the buffers that it had in the last. */
static sb_status find_free_lookup(sb_collection *c, lookup **found)
{
    lookup **link = &c->lookups;
    int64_t passed = 0;
    for (; *link && !is_idle(*link); link = &(*link)->next) {
        passed += (*link)->state != LOOKUP_FREE;
    }
    if (passed >= MAX_LOOKUPS) {
        return REFUSE(
            "%d lookups are open or await the step, which is the limit; end each with its "
            "backward or sb_lookup_discard, and take a step",
            MAX_LOOKUPS);
    }
    if (!*link) {
        lookup *made = NULL;
        SB_TRY(RESERVE(&c->memory, made, 1));
        made->collection = c;
        SB_TRY(route_init(&c->memory, &c->plan, &c->vectors, &made->route));
        SB_TRY(input_dist_init(&c->memory, &made->route));
        *link = made;
    }
    assert(c->kept.expected != &(*link)->route); /* or waits would go on sorting its old ids */
    *found = *link;
    return SB_OK;
}

static sb_status inspect(sb_collection *c, const sb_batch *batch, const sb_lookup_options *options,
                         lookup **l)
{
    SB_TRY(find_free_lookup(c, l));
    return on_this_rank(c, input_dist_inspect(&c->memory, &(*l)->route, batch, options));
}

sb_status lookup_begin(sb_collection *c, const sb_batch *batch, const sb_lookup_options *options,
                       call entered, sb_status local, lookup **begun)
{
    lookup *l = NULL;
    sb_status status = local ? local : inspect(c, batch, options, &l);
    if (status) {
        return comm_enter(c->context, entered, status);
    }
    shared_arguments choice = features_as_arguments(&l->route.features);
    entered.arguments = &choice;
    SB_TRY(comm_enter(c->context, entered, SB_OK));
    SB_TRY(input_dist_send_counts(&l->route));
    SB_TRY_ALL(c->context, input_dist_reserve(&c->memory, &l->route));
    SB_TRY(input_dist_begin(&l->route));
    l->state = LOOKUP_BEGUN;
    l->are_ids_in_flight = true;
    l->number = ++c->lookups_begun;
    *begun = l;
    return SB_OK;
}

sb_status lookup_begin_all(sb_collection *c, const sb_batch *batch, output_form form,
                           const char *function, sb_status local, lookup **begun)
{
    sb_lookup_options all = {sizeof all, c->request.tables.feature_names,
                             .feature_count = c->request.tables.name_count,
                             .unexpanded = form == UNEXPANDED};
    return lookup_begin(c, batch, &all, collection_call(c, function), local, begun);
}

static sb_status receive_ids(lookup *l)
{
    bool were_in_flight = l->are_ids_in_flight;
    l->are_ids_in_flight = false;
    return were_in_flight ? exchange_end(&l->route.ids, NULL) : SB_OK;
}

/* Checks the output or its gradient, and lays out the vectors' exchange for the trip. */
static sb_status reserve_trip(lookup *l, sb_matrix *m, const char *what)
{
    sb_collection *c = l->collection;
    const lookup_features *features = &l->route.features;
    bool is_unused = features->width == 0 && m->columns == 0 && m->rows == 0;
    if (!is_unused) {
        SB_TRY(
            on_this_rank(c, matrix_import(m, features->batch.sample_count, features->width, what)));
    }
    sb_status status = route_reserve_vectors(&c->memory, &l->route);
    if (status && c->kept.count > 0) {
        return status_at(status, "with the gradients of %" PRId64 " lookups kept for the step",
                         c->kept.count);
    }
    return status;
}

/* A lookup that is begun a step ahead is pooled only once the one before has ended. So the two can
 * pass one set of rows between them, which for unpooled features is most of their memory. */
static void take_idle_rows(lookup *l)
{
    lookup_features *own = &l->route.features;
    for (lookup *other = l->collection->lookups; other && !own->rows.values; other = other->next) {
        if (is_idle(other)) {
            own->rows = other->route.features.rows;
            other->route.features.rows = (row_buffers){0};
        }
    }
}

static sb_status reserve_for_pooling(lookup *l)
{
    sb_collection *c = l->collection;
    bool trains = l->why == FOR_TRAINING;
    SB_TRY(reserve_trip(l, &l->pooled, "output"));
    SB_TRY(home_reserve(&c->memory, &l->route, &c->home));
    take_idle_rows(l);
    SB_TRY(features_reserve_rows(&c->memory, &l->route.features, trains));
    SB_TRY(keyed_reserve(&c->memory, &c->owner, &l->route, trains));
    return trains ? status_first(collection_check_step(c), kept_expect(l)) : SB_OK;
}

sb_status lookup_pool(lookup *l, sb_matrix pooled, purpose why, call entered, sb_status local)
{
    sb_collection *c = l->collection;
    assert(l->state == LOOKUP_BEGUN);
    l->pooled = pooled;
    l->why = why;
    meter_switch(&c->context->meter, DOING_INPUT_DIST);
    sb_status status = status_first(receive_ids(l), local);
    SB_TRY(comm_enter(c->context, entered, status ? status : reserve_for_pooling(l)));

    l->state = LOOKUP_POOLING;
    meter_switch(&c->context->meter, DOING_POOL);
    keyed_translate(&c->owner, &l->route, why == FOR_TRAINING ? collection_coming_step(c) : 0);
    if (why == FOR_TRAINING) {
        kept_sort_in_waits(l);
    }
    home_offer_output(&l->route, l->pooled);
    owner_pool(&c->owner, &l->route);
    SB_TRY(comm_barrier_begin(c->context, &l->pooled_everywhere));
    return exchange_begin(&c->vectors, OWNER, DOING_OUTPUT_DIST);
}

sb_status lookup_expand(lookup *l)
{
    sb_collection *c = l->collection;
    assert(l->state == LOOKUP_POOLING);
    SB_TRY(exchange_end(&c->vectors, &l->pooled_everywhere));
    meter_switch(&c->context->meter, DOING_EXPAND);
    home_expand(&l->route, c->home, l->pooled);
    l->state = LOOKUP_POOLED;
    return SB_OK;
}

feature_rows lookup_rows(const lookup *l, int64_t feature)
{
    const lookup_feature *f = &l->route.features.items[feature];
    const feature_view *sent = &f->source->sent;
    return (feature_rows){f->own_rows, sent->inverse, f->row_offsets,
                          f->row_offsets ? sent->weights : NULL};
}

sb_status lookup_reduce(lookup *l, sb_matrix gradient, bool with_weights)
{
    sb_collection *c = l->collection;
    const route *r = &l->route;
    assert(l->state == LOOKUP_POOLED && l->why == FOR_TRAINING);
    meter_switch(&c->context->meter, DOING_REDUCE);
    SB_TRY(reserve_trip(l, &gradient, "gradient"));
    SB_TRY(kept_reserve(c));
    SB_TRY(with_weights ? weight_gradients_reserve(&c->memory, &c->weight_gradients, r) : SB_OK);
    float largest = home_reduce(r, c->home, gradient);
    meter_switch(&c->context->meter, DOING_GRAD_DIST);
    SB_TRY(isfinite(largest) ? SB_OK : on_this_rank(c, divergence_check_gradient(r, gradient)));
    kept_add(l, divergence_bound(r, largest));
    return SB_OK;
}

sb_status lookup_backward(lookup *l, sb_matrix gradient, float *weight_gradient, call entered)
{
    sb_collection *c = l->collection;
    sb_status local = lookup_reduce(l, gradient, weight_gradient != NULL);
    SB_TRY(kept_take_back_after(comm_enter(c->context, entered, local), l));
    SB_TRY(exchange_run(&c->vectors, HOME, DOING_GRAD_DIST));
    return weight_gradient
               ? weight_gradients_run(&c->weight_gradients, &c->owner, &l->route, weight_gradient)
               : SB_OK;
}

sb_status lookup_discard(lookup *l)
{
    if (!l || l->state == LOOKUP_KEPT) {
        return SB_OK;
    }
    kept_stop_expecting(l);
    l->state = LOOKUP_FREE;
    return receive_ids(l);
}

batch_facts lookup_facts(const lookup *l)
{
    const route *r = &l->route;
    return (batch_facts){r->features.batch.sample_count, r->global_sample_count, r->first_sample,
                         &r->features.dedup};
}

void collection_idle_in_waits(sb_collection *c)
{
    c->idles_in_waits = true;
}
