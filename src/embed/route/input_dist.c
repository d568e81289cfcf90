/* Sizes the parcels, places them in the exchanges, and sends them. */
#include "embed/route/input_dist.h"

#include "batch/fit.h"
#include "embed/route/bucket.h"
#include "kernel/magnitude.h"

/* The counts from one rank to another are a header, then the size of each parcel between the two
 * ranks. */
typedef struct counts_header {
    uint32_t sample_count;
    uint32_t is_weighted;
} counts_header;

typedef struct parcel_size {
    uint32_t bag_count;
    uint32_t id_count;
} parcel_size;

/* What an id costs at home, in floats moved: for one shard, and for several. */
enum { ID_WORK = 2, DIVIDED_ID_WORK = 16 };

#define WORDS_OF(type) ((int64_t)(sizeof(type) / sizeof(uint32_t)))

sb_status input_dist_init(arena *memory, route *r)
{
    for (side s = HOME; s <= OWNER; s++) {
        for (int peer = 0; peer < r->context->size; peer++) {
            exchange_claim(&r->counts, s, peer, WORDS_OF(counts_header));
        }
        for (int64_t i = 0; i < r->parcels[s].count; i++) {
            exchange_claim(&r->counts, s, r->parcels[s].items[i].peer, WORDS_OF(parcel_size));
        }
    }
    return exchange_reserve(memory, &r->counts);
}

static int64_t work_to_bucket(const void *subject, int64_t item)
{
    const feature_route *f = &((const route *)subject)->feature_routes[item];
    return 1 + f->feature->bags.ids.count * (f->shard_count > 1 ? DIVIDED_ID_WORK : ID_WORK);
}

static void on_features(const route *r, void (*run)(const void *, task))
{
    team_run(r->team, (task_list){run, work_to_bucket, r, .item_count = r->feature_route_count});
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
    on_features(r, check_feature);
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const lookup_feature *f = r->feature_routes[i].feature;
        SB_TRY(r->feature_routes[i].has_fault ? fit_values(f->source->given, f->of->table) : SB_OK);
    }
    return SB_OK;
}

static void count_feature(const void *subject, task t)
{
    bucket_count(&((const route *)subject)->feature_routes[t.item]);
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
    on_features(r, count_feature);
    meter_switch(m, DOING_INPUT_DIST);
    return SB_OK;
}

static void write_counts(route *r)
{
    const batch_view *batch = &r->features.batch;
    for (int peer = 0; peer < r->context->size; peer++) {
        counts_header *header = exchange_take(&r->counts, HOME, peer, WORDS_OF(counts_header));
        *header = (counts_header){(uint32_t)batch->sample_count, batch->is_weighted};
    }
    for (int64_t i = 0; i < r->parcels[HOME].count; i++) {
        const parcel *p = &r->parcels[HOME].items[i];
        parcel_size *size = exchange_take(&r->counts, HOME, p->peer, WORDS_OF(parcel_size));
        *size = (parcel_size){p->bag_count, p->id_count};
    }
}

static void read_counts(route *r)
{
    r->global_sample_count = 0;
    for (int peer = 0; peer < r->context->size; peer++) {
        const counts_header *header =
            exchange_take(&r->counts, OWNER, peer, WORDS_OF(counts_header));
        if (peer == r->context->rank) {
            r->first_sample = r->global_sample_count;
        }
        r->global_sample_count += header->sample_count;
        r->is_weighted[peer] = header->is_weighted;
    }
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        parcel *p = &r->parcels[OWNER].items[i];
        const parcel_size *size = exchange_take(&r->counts, OWNER, p->peer, WORDS_OF(parcel_size));
        p->bag_count = size->bag_count;
        p->id_count = size->id_count;
    }
}

sb_status input_dist_send_counts(route *r)
{
    exchange_rewind(&r->counts);
    write_counts(r);
    SB_TRY(exchange_run(&r->counts, HOME, DOING_INPUT_DIST));
    read_counts(r);
    return SB_OK;
}

static int64_t weight_count(const route *r, side s, const parcel *p)
{
    return r->is_weighted[s == HOME ? r->context->rank : p->peer] ? p->id_count : 0;
}

static int64_t id_words(const parcel *p)
{
    return p->id_count * (p->table->keyed ? WORDS_OF(uint64_t) : 1);
}

static int64_t use_count(const parcel *p)
{
    return table_counts_ids(p->table) ? p->bag_count : 0;
}

static void claim_ids(route *r, side s)
{
    for (int64_t i = 0; i < r->parcels[s].count; i++) {
        const parcel *p = &r->parcels[s].items[i];
        exchange_claim(&r->ids, s, p->peer,
                       weight_count(r, s, p) + p->bag_count + id_words(p) + use_count(p));
    }
}

static void place_ids(route *r, side s)
{
    for (int64_t i = 0; i < r->parcels[s].count; i++) {
        parcel *p = &r->parcels[s].items[i];
        int64_t weights = weight_count(r, s, p);
        p->ends = exchange_take(&r->ids, s, p->peer, p->bag_count);
        void *ids = exchange_take(&r->ids, s, p->peer, id_words(p));
        p->ids = p->table->keyed ? NULL : ids;
        p->keys = p->table->keyed ? ids : NULL;
        p->uses = use_count(p) ? exchange_take(&r->ids, s, p->peer, use_count(p)) : NULL;
        p->weights = weights ? exchange_take(&r->ids, s, p->peer, weights) : NULL;
    }
}

static sb_status place_home_arrays(arena *memory, route *r)
{
    const parcel_list sent = r->parcels[HOME];
    bool notes_positions = r->features.options.weight_gradients;
    int64_t bag_count = 0;
    for (int64_t i = 0; i < sent.count; i++) {
        bag_count += sent.items[i].bag_count;
    }
    SB_TRY(RESERVE_AMPLY(memory, r->bag_numbers, bag_count));
    SB_TRY(RESERVE_AMPLY(memory, r->id_positions, notes_positions ? parcels_id_count(sent) : 0));
    for (int64_t i = 0, bags = 0, ids = 0; i < sent.count; i++) {
        sent.items[i].bags = r->bag_numbers + bags;
        sent.items[i].positions = notes_positions ? r->id_positions + ids : NULL;
        bags += sent.items[i].bag_count;
        ids += sent.items[i].id_count;
    }
    return SB_OK;
}

sb_status input_dist_reserve(arena *memory, route *r)
{
    exchange_reset(&r->ids);
    claim_ids(r, HOME);
    claim_ids(r, OWNER);
    SB_TRY(exchange_reserve(memory, &r->ids));
    place_ids(r, HOME);
    place_ids(r, OWNER);
    return place_home_arrays(memory, r);
}

static void pack_feature(const void *subject, task t)
{
    bucket_pack(&((const route *)subject)->feature_routes[t.item]);
}

sb_status input_dist_begin(route *r)
{
    meter_switch(&r->context->meter, DOING_BUCKET);
    on_features(r, pack_feature);
    return exchange_begin(&r->ids, HOME, DOING_INPUT_DIST);
}
