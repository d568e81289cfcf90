/* Sizes the parcels, places them in the exchanges, and sends them. */
#include "embed/input_dist.h"

#include "batch/fit.h"
#include "embed/bucket.h"
#include "kernel/magnitude.h"

/* A block of counts is a header, then the size of each parcel between the two ranks. */
typedef struct counts_header {
    uint32_t sample_count;
    uint32_t is_weighted;
} counts_header;

typedef struct parcel_size {
    uint32_t bag_count;
    uint32_t id_count;
} parcel_size;

/* What an id costs at home, in floats moved. */
enum { ID_WORK = 2, DEALT_ID_WORK = 16 };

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

static int64_t work_of_fan(const void *subject, int64_t item)
{
    const fan *f = &((const route *)subject)->fans[item];
    return 1 + f->key->ids.count * (f->shard_count > 1 ? DEALT_ID_WORK : ID_WORK);
}

static void on_fans(const route *r, void (*run)(const void *, task))
{
    team_run(r->team, (task_list){run, work_of_fan, r, .item_count = r->fan_count});
}

/* Equal bags have equal faults, so it is enough to check the distinct ones, and in one strip. */
static void check_fan(const void *subject, task t)
{
    fan *f = &((const route *)subject)->fans[t.item];
    sb_status fault = f->shards->columns.begin == 0 ? fit_values(f->key, f->lookup->table) : SB_OK;
    f->has_fault = fault != SB_OK;
    sb_status_free(fault);
    int64_t id_count = f->key->ids.count;
    float largest = f->key->weights ? largest_magnitude(f->key->weights, id_count) : 1;
    f->weight_bound = (double)id_count * fmaxf(largest, 1);
}

/* An error comes from the key as it was given, since the caller knows no other positions. */
static sb_status check_values(const route *r)
{
    on_fans(r, check_fan);
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        if (f->has_fault) {
            SB_TRY(fit_values(r->dedup.features[f->lookup->name_index].given, f->lookup->table));
        }
    }
    return SB_OK;
}

static void count_fan(const void *subject, task t)
{
    bucket_count(&((const route *)subject)->fans[t.item]);
}

sb_status input_dist_inspect(arena *memory, route *r, const sb_batch *batch)
{
    meter *m = &r->context->meter;
    meter_switch(m, DOING_VALIDATE);
    SB_TRY(batch_inspect(memory, batch, &r->batch));
    SB_TRY(fit_features(&r->batch, r->tables));
    meter_switch(m, DOING_DEDUP);
    SB_TRY(dedup_batch(memory, &r->dedup, r->tables, &r->batch));
    SB_TRY(sequences_derive(memory, r->tables, &r->dedup, r->batch.sample_count, r->sequences));
    meter_switch(m, DOING_VALIDATE);
    SB_TRY(check_values(r));
    meter_switch(m, DOING_BUCKET);
    on_fans(r, count_fan);
    meter_switch(m, DOING_INPUT_DIST);
    return SB_OK;
}

static void write_counts(route *r)
{
    for (int peer = 0; peer < r->context->size; peer++) {
        counts_header *header = exchange_take(&r->counts, HOME, peer, WORDS_OF(counts_header));
        *header = (counts_header){(uint32_t)r->batch.sample_count, r->batch.is_weighted};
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
    r->has_weights = false;
    for (int peer = 0; peer < r->context->size; peer++) {
        const counts_header *header =
            exchange_take(&r->counts, OWNER, peer, WORDS_OF(counts_header));
        if (peer == r->context->rank) {
            r->first_sample = r->global_sample_count;
        }
        r->global_sample_count += header->sample_count;
        r->is_weighted[peer] = header->is_weighted;
        r->has_weights |= header->is_weighted != 0;
    }
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        parcel *p = &r->parcels[OWNER].items[i];
        const parcel_size *size = exchange_take(&r->counts, OWNER, p->peer, WORDS_OF(parcel_size));
        p->bag_count = size->bag_count;
        p->id_count = size->id_count;
        bool starts_shard = i == 0 || p[-1].owned != p->owned;
        p->first_id = starts_shard ? 0 : p[-1].first_id + p[-1].id_count;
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

static sb_status place_bag_numbers(arena *memory, route *r)
{
    const parcel_list *sent = &r->parcels[HOME];
    int64_t bag_count = 0;
    for (int64_t i = 0; i < sent->count; i++) {
        bag_count += sent->items[i].bag_count;
    }
    SB_TRY(RESERVE_AMPLY(memory, r->bag_numbers, bag_count));
    uint32_t *next = r->bag_numbers;
    for (int64_t i = 0; i < sent->count; i++) {
        sent->items[i].bags = next;
        next += sent->items[i].bag_count;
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
    for (fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        if (table_counts_ids(f->lookup->table)) {
            SB_TRY(RESERVE_AMPLY(memory, f->uses, f->key->bag_count));
        }
    }
    return place_bag_numbers(memory, r);
}

static void pack_fan(const void *subject, task t)
{
    const route *r = subject;
    bucket_pack(r, &r->fans[t.item]);
}

sb_status input_dist_begin(route *r)
{
    meter_switch(&r->context->meter, DOING_BUCKET);
    on_fans(r, pack_fan);
    return exchange_begin(&r->ids, HOME, DOING_INPUT_DIST);
}
