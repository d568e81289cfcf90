/* Takes a lookup through its states. */
#include <assert.h>

#include "base/handle.h"
#include "embed/keyed/translate.h"
#include "embed/room.h"
#include "embed/route/input_dist.h"
#include "embed/route/trip.h"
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
    int64_t position = 0;
    for (; *link && !is_idle(*link); link = &(*link)->next, position++) {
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
        made->position = position;
        SB_TRY(route_init(&c->memory, &c->plan, &c->vectors, &made->route));
        *link = made;
    }
    assert(c->kept.expected != &(*link)->route); /* or waits would go on sorting its old ids */
    *found = *link;
    return SB_OK;
}

static sb_status check_matrix(const lookup *l, sb_matrix *m, const char *what)
{
    const lookup_features *features = &l->route.features;
    bool is_unused = features->width == 0 && m->columns == 0 && m->rows == 0;
    return is_unused ? SB_OK
                     : on_this_rank(l->collection, matrix_import(m, features->batch.sample_count,
                                                                 features->width, what));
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

static sb_status reserve_output(lookup *l, lookup_output output)
{
    sb_collection *c = l->collection;
    bool trains = output.why == FOR_TRAINING;
    l->pooled = output.pooled;
    l->why = output.why;
    SB_TRY(check_matrix(l, &l->pooled, "output"));
    SB_TRY(home_reserve(&c->memory, &l->route, &c->home));
    take_idle_rows(l);
    SB_TRY(features_reserve_rows(&c->memory, &l->route.features, trains));
    return trains ? collection_check_step(c) : SB_OK;
}

static sb_status inspect(sb_collection *c, lookup_request request, lookup **l)
{
    SB_TRY(find_free_lookup(c, l));
    SB_TRY(on_this_rank(
        c, input_dist_inspect(&c->memory, &(*l)->route, request.batch, request.options)));
    SB_TRY(request.output ? reserve_output(*l, *request.output) : SB_OK);
    return room_equip(*l);
}

sb_status lookup_begin(sb_collection *c, lookup_request request, call entered, sb_status local,
                       lookup **begun)
{
    lookup *l = NULL;
    sb_status status = local ? local : inspect(c, request, &l);
    if (status) {
        return comm_enter(c->context, entered, status);
    }
    shared_arguments choice = features_as_arguments(&l->route.features);
    entered.arguments = &choice;
    SB_TRY(input_dist_send_counts(&l->route, entered, room_is_for(l)));
    SB_TRY(room_admit(l));
    SB_TRY(input_dist_begin(&l->route));
    l->state = LOOKUP_BEGUN;
    l->number = ++c->lookups_begun;
    *begun = l;
    return SB_OK;
}

sb_lookup_options lookup_of_all(const sb_collection *c, output_form form)
{
    return (sb_lookup_options){sizeof(sb_lookup_options), c->request.tables.feature_names,
                               .feature_count = c->request.tables.name_count,
                               .unexpanded = form == UNEXPANDED};
}

static sb_status reserve_trip(lookup *l, bool with_frozen)
{
    sb_collection *c = l->collection;
    sb_status status = trip_reserve(&c->memory, &l->route, with_frozen);
    if (status && c->kept.count > 0) {
        return status_at(status, "with the gradients of %" PRId64 " lookups kept for the step",
                         c->kept.count);
    }
    return status;
}

/* Receives the ids, and lays out their vectors' trip. The room is for one trip, with none kept. */
static sb_status prepare_trip(lookup *l)
{
    sb_collection *c = l->collection;
    SB_TRY(input_dist_end(&l->route));
    sb_status status = reserve_trip(l, true);
    return room_holds(l) && c->kept.count == 0 ? status : sb_context_agree(c->context, status);
}

static void pool(lookup *l)
{
    sb_collection *c = l->collection;
    bool trains = l->why == FOR_TRAINING;
    meter_switch(&c->context->meter, DOING_POOL);
    keyed_translate(&c->owner, &l->route, trains ? collection_coming_step(c) : 0);
    if (trains) {
        kept_expect(l);
    }
    home_offer_output(&l->route, l->pooled);
    owner_pool(&c->owner, &l->route);
}

sb_status lookup_pool(lookup *l, lookup_output output, const call *entered, sb_status local)
{
    sb_context *context = l->collection->context;
    assert(l->state == LOOKUP_BEGUN);
    meter_switch(&context->meter, DOING_INPUT_DIST);
    local = local ? local : reserve_output(l, output);
    SB_TRY(entered ? comm_enter(context, *entered, local) : SB_OK);
    sb_status failure = prepare_trip(l);
    if (!failure) {
        ballot b = {0};
        ballot_note_status(&b, context, local);
        if (!local) {
            pool(l);
        }
        failure = trip_begin_vectors(&l->route, b);
    }
    SB_TRY(failure ? status_first(failure, local) : SB_OK);
    l->state = LOOKUP_POOLING;
    l->fault = local;
    return SB_OK;
}

sb_status lookup_expand(lookup *l)
{
    sb_collection *c = l->collection;
    assert(l->state == LOOKUP_POOLING);
    ballot result = {0};
    sb_status lost = trip_end_vectors(&l->route, &result);
    sb_status failure =
        lost ? status_first(lost, l->fault) : ballot_conclude(&result, c->context, l->fault);
    if (failure) {
        kept_stop_expecting(l);
        l->state = LOOKUP_BEGUN;
        return failure;
    }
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

sb_status lookup_reduce(lookup *l, sb_matrix gradient, bool with_weights, sb_status local)
{
    sb_collection *c = l->collection;
    const route *r = &l->route;
    assert(l->state == LOOKUP_POOLED && l->why == FOR_TRAINING);
    meter_switch(&c->context->meter, DOING_REDUCE);
    SB_TRY(status_first(local, reserve_trip(l, with_weights)));
    SB_TRY(check_matrix(l, &gradient, "gradient"));
    SB_TRY(kept_reserve(c));
    SB_TRY(with_weights ? weight_gradients_reserve(&c->memory, &c->weight_gradients, r) : SB_OK);
    float largest = home_reduce(r, c->home, gradient);
    meter_switch(&c->context->meter, DOING_GRAD_DIST);
    SB_TRY(isfinite(largest) ? SB_OK : on_this_rank(c, divergence_check_gradient(r, gradient)));
    kept_add(l, divergence_bound(r, largest));
    return SB_OK;
}

/* With no call, nothing may have been kept since the pooling, or the layout could have failed. */
sb_status lookup_send_gradients(lookup *l, const call *entered, sb_status local, ballot *b)
{
    sb_context *context = l->collection->context;
    SB_TRY(entered ? comm_enter(context, *entered, local) : SB_OK);
    ballot_note_status(b, context, local);
    sb_status lost = trip_send_gradients(&l->route, b);
    return lost ? status_first(lost, local) : ballot_conclude(b, context, local);
}

sb_status lookup_backward(lookup *l, sb_matrix gradient, float *weight_gradient, call entered)
{
    sb_collection *c = l->collection;
    sb_status local = lookup_reduce(l, gradient, weight_gradient != NULL, SB_OK);
    SB_TRY(kept_take_back_after(lookup_send_gradients(l, &entered, local, &(ballot){0}), l));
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
    return input_dist_wait(&l->route);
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
