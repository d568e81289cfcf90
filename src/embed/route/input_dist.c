/* Sizes the parcels, tells the owners, and sends them. */
#include "embed/route/input_dist.h"

#include "batch/fit.h"
#include "comm/roll_call.h"
#include "embed/route/arrivals.h"
#include "embed/route/bucket.h"
#include "embed/route/bundle.h"
#include "embed/route/relay.h"
#include "kernel/magnitude.h"

/* The figures of the ballot that goes with the counts. */
enum { MOST_ID_WORDS, MOST_VECTOR_WORDS };

static int64_t work_to_check(const void *subject, int64_t item)
{
    return 1 + ((const route *)subject)->feature_routes[item].feature->bags.ids.count;
}

/* Equal bags have equal faults, so it is enough to check the distinct ones, and in one strip. */
static void check_feature(const void *subject, task t)
{
    feature_route *f = &((const route *)subject)->feature_routes[t.item];
    const feature_view *bags = &f->feature->bags;
    sb_status fault = f->shards->columns.begin ? SB_OK : fit_values(bags, f->feature->of->table);
    f->has_fault = fault != SB_OK;
    sb_status_free(fault);
    float largest = bags->weights ? largest_magnitude(bags->weights, bags->ids.count) : 1;
    f->weight_bound = (double)bags->ids.count * fmaxf(largest, 1);
}

/* The message comes from the feature as it was given, whose positions the caller knows. */
static sb_status check_values(const route *r)
{
    team_run(r->team,
             (task_list){check_feature, work_to_check, r, .item_count = r->feature_route_count});
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const lookup_feature *f = r->feature_routes[i].feature;
        SB_TRY(r->feature_routes[i].has_fault ? fit_values(f->source->given, f->of->table) : SB_OK);
    }
    return SB_OK;
}

sb_status input_dist_inspect(arena *memory, route *r, const sb_batch *batch,
                             const sb_lookup_options *options)
{
    meter *m = &r->context->meter;
    meter_switch(m, DOING_VALIDATE);
    SB_TRY(features_choose(memory, &r->features, batch, options));
    meter_switch(m, DOING_DEDUP);
    SB_TRY(features_derive(memory, &r->features));
    meter_switch(m, DOING_VALIDATE);
    SB_TRY(check_values(r));
    meter_switch(m, DOING_BUCKET);
    SB_TRY(bucket_count(memory, r));
    SB_TRY(r->ids.is_relayed ? bundles_group(memory, r) : SB_OK);
    meter_switch(m, DOING_INPUT_DIST);
    return SB_OK;
}

sb_status input_dist_make_room(arena *memory, route *r, int64_t id_words)
{
    SB_TRY(passage_make_room(memory, &r->ids, id_words));
    SB_TRY(relay_reserve(memory, r, passage_relayed_pairs(&r->ids) * id_words));
    return arrivals_reserve(memory, r, r->context->size * id_words, id_words);
}

/* A sum that stops here is past the limit of an exchange, which then refuses it. */
static uint32_t add_words(uint32_t sum, int64_t words)
{
    return (uint32_t)min64(sum + words, UINT32_MAX);
}

/* Uses the notes to add up the words for each owner, and returns the greatest sum. */
static uint32_t note_words(const route *r, int64_t (*words_of)(const parcel *))
{
    roll_note *notes = r->context->roll->sent;
    uint32_t most = 0;
    for (int rank = 0; rank < r->context->size; rank++) {
        notes[rank] = (roll_note){0, (uint32_t)r->features.batch.sample_count};
    }
    for (const parcel *p = r->parcels[HOME].items; p < parcels_end(r->parcels[HOME]); p++) {
        notes[p->peer].block_words = add_words(notes[p->peer].block_words, words_of(p));
        most = (uint32_t)max64(most, notes[p->peer].block_words);
    }
    return most;
}

static void read_notes(route *r)
{
    const roll *notes = r->context->roll;
    const passage *way = &r->ids;
    passage_reset(way);
    r->global_sample_count = 0;
    for (int rank = 0; rank < r->context->size; rank++) {
        r->first_sample = rank == r->context->rank ? r->global_sample_count : r->first_sample;
        r->global_sample_count += notes->received[rank].sample_count;
        r->arriving_words[rank] = notes->received[rank].block_words;
        exchange_claim(way->at[HOME], HOME, passage_toward_owner(way, rank),
                       notes->sent[rank].block_words);
        exchange_claim(way->at[OWNER], OWNER, passage_toward_home(way, rank),
                       r->arriving_words[rank]);
    }
    if (way->is_relayed) {
        relay_claim_ids(r);
    }
}

sb_status input_dist_send_counts(route *r, call entered, bool has_room)
{
    ballot b = {0};
    b.figures[MOST_VECTOR_WORDS] = note_words(r, parcel_vector_words);
    uint32_t id_words = note_words(r, parcel_words); /* last, since these notes are sent */
    b.figures[MOST_ID_WORDS] = has_room ? id_words : UINT32_MAX;
    SB_TRY(comm_enter_with(r->context, entered, SB_OK, &b));
    r->size = (route_size){b.figures[MOST_ID_WORDS], b.figures[MOST_VECTOR_WORDS]};
    read_notes(r);
    return SB_OK;
}

sb_status input_dist_reserve(arena *memory, route *r)
{
    SB_TRY(passage_reserve(memory, &r->ids));
    SB_TRY(relay_reserve(memory, r,
                         r->ids.is_relayed ? exchange_side_words(r->ids.at[HOME], OWNER) : 0));
    int64_t from_one = 0;
    for (int home = 0; home < r->context->size; home++) {
        from_one = max64(from_one, r->arriving_words[home]);
    }
    return arrivals_reserve(memory, r, exchange_side_words(r->ids.at[OWNER], OWNER), from_one);
}

sb_status input_dist_begin(route *r)
{
    meter_switch(&r->context->meter, DOING_BUCKET);
    bucket_pack(r);
    if (r->ids.is_relayed) {
        bundles_list_bags(r);
    }
    r->are_ids_listed = false;
    return exchange_begin(r->ids.at[HOME], HOME, DOING_INPUT_DIST);
}

sb_status input_dist_wait(route *r)
{
    exchange *x = r->ids.at[HOME];
    return x->transfer.state != TRANSFER_IDLE ? exchange_end(x) : SB_OK;
}

sb_status input_dist_end(route *r)
{
    if (r->are_ids_listed) {
        return SB_OK;
    }
    SB_TRY(input_dist_wait(r));
    if (r->ids.is_relayed) {
        relay_forward_ids(r);
        SB_TRY(exchange_run(r->ids.at[OWNER], HOME, DOING_INPUT_DIST));
    }
    arrivals_list(r);
    r->are_ids_listed = true;
    return SB_OK;
}
