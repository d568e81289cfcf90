/* Lays out the vectors of parcels and bundles, and moves them through one level or two. The level
 * within a node is never left in flight: its ranks' own cores copy the data. */
#include "embed/route/trip.h"

#include "embed/route/relay.h"

/* The parcels or bundles on one side of one exchange, in the order that both ends share. */
typedef struct trip_side {
    exchange *exchange;
    side side;
    parcel_list parcels;
    const uint32_t *order; /* or NULL for that of the list */
} trip_side;

/* Of the caller's matrix and of the unpooled features. A model reads other rows while in cache. */
static int64_t output_floats(const lookup_features *all)
{
    int64_t floats = all->batch.sample_count * all->width;
    for (const lookup_feature *f = all->items; f < all->items + all->tables->feature_count; f++) {
        floats += feature_pooling(f->of) == SB_POOLING_NONE ? f->row_count * f->of->table->dim : 0;
    }
    return floats;
}

static void claim_vectors(trip_side at)
{
    for (const parcel *p = at.parcels.items; p < parcels_end(at.parcels); p++) {
        exchange_claim(at.exchange, at.side, p->peer, parcel_vector_words(p));
    }
}

static void place_vectors(trip_side at, bool of_frozen)
{
    for (int64_t i = 0; i < at.parcels.count; i++) {
        parcel *p = &at.parcels.items[index_at(at.order, i)];
        if (p->table->frozen == of_frozen) {
            float *taken = exchange_take(at.exchange, at.side, p->peer, parcel_vector_words(p));
            p->vector_offset = (uint32_t)(taken - at.exchange->buffer);
        }
    }
}

/* Frozen tables come last in each block, so that the rest lie alike with them and without. */
sb_status trip_reserve(arena *memory, route *r, bool with_frozen)
{
    const passage *way = r->vectors;
    const trip_side sides[] = {{way->at[HOME], HOME, r->bundles, NULL},
                               {way->at[OWNER], OWNER, r->parcels[OWNER], r->arrival_order},
                               {way->at[HOME], OWNER, r->relayed_bundles, NULL},
                               {way->at[OWNER], HOME, r->relayed_parcels, NULL}};
    int side_count = way->is_relayed ? 4 : 2;
    r->caching = caching_for(output_floats(&r->features), r->team.size);
    r->sends_frozen = with_frozen;
    passage_reset(way);
    for (int i = 0; i < side_count; i++) {
        claim_vectors(sides[i]);
    }
    SB_TRY(passage_reserve(memory, way));
    for (int i = 0; i < side_count; i++) {
        place_vectors(sides[i], false);
        if (!with_frozen) {
            exchange_cut_short(sides[i].exchange, sides[i].side);
        }
        place_vectors(sides[i], true);
    }
    for (parcel *p = r->parcels[OWNER].items; p < parcels_end(r->parcels[OWNER]); p++) {
        p->output = parcel_vectors(way->at[OWNER], p);
    }
    return SB_OK;
}

sb_status trip_begin_vectors(const route *r, ballot b)
{
    const passage *way = r->vectors;
    way->at[OWNER]->ballot = b;
    if (way->is_relayed) {
        SB_TRY(exchange_run(way->at[OWNER], OWNER, DOING_OUTPUT_DIST));
        relay_add_vectors(r);
        way->at[HOME]->ballot = way->at[OWNER]->ballot;
    }
    return exchange_begin(way->at[HOME], OWNER, DOING_OUTPUT_DIST);
}

sb_status trip_end_vectors(const route *r, ballot *result)
{
    SB_TRY(exchange_end(r->vectors->at[HOME]));
    *result = r->vectors->at[HOME]->ballot;
    return SB_OK;
}

sb_status trip_send_gradients(const route *r, ballot *b)
{
    const passage *way = r->vectors;
    way->at[HOME]->ballot = *b;
    SB_TRY(exchange_run(way->at[HOME], HOME, DOING_GRAD_DIST));
    if (way->is_relayed) {
        relay_copy_gradients(r);
        way->at[OWNER]->ballot = way->at[HOME]->ballot;
        SB_TRY(exchange_run(way->at[OWNER], HOME, DOING_GRAD_DIST));
    }
    *b = way->at[OWNER]->ballot;
    return SB_OK;
}
