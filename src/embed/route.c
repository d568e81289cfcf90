/* input_dist: sizes the parcels, places them in the exchanges, and sends them. */
#include "embed/route.h"

#include "batch/fit.h"
#include "embed/bucket.h"

/* A block of counts is a header, then the size of each parcel between the two ranks. */
typedef struct counts_header {
    uint32_t sample_count;
    uint32_t is_weighted;
} counts_header;

typedef struct parcel_size {
    uint32_t bag_count;
    uint32_t id_count;
} parcel_size;

#define WORDS_OF(type) ((int64_t)(sizeof(type) / sizeof(uint32_t)))

static sb_status add_parcel(arena *memory, route *r, side s, int peer, const shard *to)
{
    parcel_list *list = &r->parcels[s];
    SB_TRY(RESERVE(memory, list->items, list->count + 1));
    list->items[list->count++] = (parcel){.peer = peer, .dim = (uint32_t)range_size(to->columns)};
    exchange_claim(&r->counts, s, peer, WORDS_OF(parcel_size));
    return SB_OK;
}

static sb_status add_shard_parcels(arena *memory, route *r, const sb_table *table, const shard *s)
{
    int rank = r->context->rank;
    int owner = shard_owner(s, rank);
    range homes = shard_homes(s, rank, r->context->size);
    for (int64_t feature = 0; feature < table->feature_count; feature++) {
        SB_TRY(add_parcel(memory, r, HOME, owner, s));
        for (int64_t home = homes.begin; owner == rank && home < homes.end; home++) {
            SB_TRY(add_parcel(memory, r, OWNER, (int)home, s));
        }
    }
    return SB_OK;
}

static sb_status add_fans(arena *memory, const plan *p, route *r)
{
    parcel *strip_parcels = r->parcels[HOME].items;
    for (int64_t t = 0; t < r->tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        const lookup *first = &r->tables->lookups[r->tables->first_lookups[t]];
        int64_t feature_count = first->table->feature_count;
        for (int64_t strip = 0; strip < placement->strip_count; strip++) {
            SB_TRY(RESERVE(memory, r->fans, r->fan_count + feature_count));
            for (const lookup *l = first; l < first + feature_count; l++) {
                r->fans[r->fan_count++] =
                    (fan){l, grid_shard(placement, strip, 0), placement->block_count,
                          &r->dedup.keys[l->key_index].sent, strip_parcels + l->feature_index};
            }
            strip_parcels += placement->block_count * feature_count;
        }
    }
    return SB_OK;
}

sb_status route_init(arena *memory, sb_context *context, const plan *p, route *r)
{
    *r = (route){.context = context, .tables = &p->request->tables};
    SB_TRY(RESERVE(memory, r->is_weighted, context->size));
    SB_TRY(dedup_init(memory, r->tables, p->request->dedup, &r->dedup));
    SB_TRY(exchange_init(memory, context, &r->counts));
    SB_TRY(exchange_init(memory, context, &r->ids));
    SB_TRY(exchange_init(memory, context, &r->vectors));
    for (int peer = 0; peer < context->size; peer++) {
        exchange_claim(&r->counts, HOME, peer, WORDS_OF(counts_header));
        exchange_claim(&r->counts, OWNER, peer, WORDS_OF(counts_header));
    }
    for (int64_t t = 0; t < r->tables->count; t++) {
        const table_plan *placement = &p->placements[t];
        for (const shard *s = placement->shards; s < grid_end(placement); s++) {
            SB_TRY(add_shard_parcels(memory, r, &r->tables->tables[t], s));
        }
    }
    SB_TRY(exchange_reserve(memory, &r->counts));
    return add_fans(memory, p, r);
}

/* Equal bags have equal faults, so it is enough to check the distinct ones. An error comes from the
 * key as it was given, since the caller knows no other positions. */
static sb_status check_values(const route *r)
{
    for (const lookup *l = r->tables->lookups; l < r->tables->lookups + r->tables->lookup_count;
         l++) {
        const step_key *key = &r->dedup.keys[l->key_index];
        sb_status fault = fit_values(&key->sent, l->table);
        if (fault) {
            return status_first(fit_values(key->given, l->table), fault);
        }
    }
    return SB_OK;
}

sb_status route_inspect(arena *memory, route *r, const sb_batch *batch)
{
    SB_TRY(batch_inspect(memory, batch, &r->batch));
    SB_TRY(fit_keys(&r->batch, r->tables));
    stopwatch_lap(&r->watch, PHASE_VALIDATE);
    SB_TRY(dedup_batch(memory, &r->dedup, r->tables, &r->batch));
    stopwatch_lap(&r->watch, PHASE_DEDUP);
    SB_TRY(check_values(r));
    stopwatch_lap(&r->watch, PHASE_VALIDATE);

    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        bucket_count(f);
    }
    stopwatch_lap(&r->watch, PHASE_HOME);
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
    for (int peer = 0; peer < r->context->size; peer++) {
        const counts_header *header =
            exchange_take(&r->counts, OWNER, peer, WORDS_OF(counts_header));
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

sb_status route_send_counts(route *r)
{
    exchange_rewind(&r->counts);
    write_counts(r);
    SB_TRY(route_exchange(r, &r->counts, HOME, "input_dist"));
    read_counts(r);
    return SB_OK;
}

static int64_t weight_count(const route *r, side s, const parcel *p)
{
    return r->is_weighted[s == HOME ? r->context->rank : p->peer] ? p->id_count : 0;
}

static void claim_parcels(route *r, side s)
{
    for (int64_t i = 0; i < r->parcels[s].count; i++) {
        const parcel *p = &r->parcels[s].items[i];
        exchange_claim(&r->ids, s, p->peer, weight_count(r, s, p) + p->bag_count + p->id_count);
        exchange_claim(&r->vectors, s, p->peer, (int64_t)p->bag_count * p->dim);
    }
}

static void place_parcels(route *r, side s)
{
    for (int64_t i = 0; i < r->parcels[s].count; i++) {
        parcel *p = &r->parcels[s].items[i];
        int64_t weights = weight_count(r, s, p);
        p->ends = exchange_take(&r->ids, s, p->peer, p->bag_count);
        p->ids = exchange_take(&r->ids, s, p->peer, p->id_count);
        p->weights = weights ? exchange_take(&r->ids, s, p->peer, weights) : NULL;
        p->vectors = exchange_take(&r->vectors, s, p->peer, (int64_t)p->bag_count * p->dim);
    }
}

static sb_status place_bag_numbers(arena *memory, route *r)
{
    const parcel_list *sent = &r->parcels[HOME];
    int64_t bag_count = 0;
    for (int64_t i = 0; i < sent->count; i++) {
        bag_count += sent->items[i].bag_count;
    }
    SB_TRY(RESERVE(memory, r->bag_numbers, bag_count));
    uint32_t *next = r->bag_numbers;
    for (int64_t i = 0; i < sent->count; i++) {
        sent->items[i].bags = next;
        next += sent->items[i].bag_count;
    }
    return SB_OK;
}

sb_status route_reserve(arena *memory, route *r)
{
    exchange_reset(&r->ids);
    exchange_reset(&r->vectors);
    claim_parcels(r, HOME);
    claim_parcels(r, OWNER);
    SB_TRY(exchange_reserve(memory, &r->ids));
    SB_TRY(exchange_reserve(memory, &r->vectors));
    place_parcels(r, HOME);
    place_parcels(r, OWNER);
    return place_bag_numbers(memory, r);
}

sb_status route_send_ids(route *r)
{
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        bucket_pack(f);
    }
    stopwatch_lap(&r->watch, PHASE_HOME);
    return route_exchange(r, &r->ids, HOME, "input_dist");
}

sb_status route_exchange(route *r, exchange *x, side from, const char *name)
{
    SB_TRY(exchange_run(x, from, name));
    stopwatch_lap(&r->watch, PHASE_EXCHANGE);
    return SB_OK;
}
