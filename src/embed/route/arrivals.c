/* Reads the parcels' headers twice: to count the parcels of each slot, and to put them there. */
#include "embed/route/arrivals.h"

static bool has_keyed_table(const table_set *tables)
{
    bool has_any = false;
    for (int64_t t = 0; t < tables->count; t++) {
        has_any |= tables->tables[t].keyed;
    }
    return has_any;
}

sb_status arrivals_reserve(arena *memory, route *r, int64_t words, int64_t from_one)
{
    int64_t most_parcels = min64(words / LEAST_PARCEL_WORDS, r->slot_count * r->context->size);
    SB_TRY(RESERVE_KEEPING(memory, r->parcels[OWNER].items, most_parcels, 0));
    SB_TRY(RESERVE_KEEPING(memory, r->arrival_order, most_parcels, 0));
    SB_TRY(RESERVE_KEEPING(memory, r->one_id_ends, from_one, r->one_id_end_count));
    return RESERVE_KEEPING(memory, r->rows_of_keys,
                           has_keyed_table(r->features.tables) ? words / KEY_WORDS : 0, 0);
}

/* Sets the parcel's shard, and returns its slot. */
static int64_t find_slot(const route *r, parcel *p)
{
    const feature_route *f = &r->feature_routes[p->feature_route];
    for (p->owned = f->first_owned; r->owned_blocks[p->owned] != p->block;) {
        p->owned++;
    }
    return f->first_slot + (p->owned - f->first_owned) * p->table->feature_count;
}

/* In the order of their homes, however they came. */
static void visit_parcels(route *r, void (*visit)(route *r, parcel *p))
{
    exchange *x = r->ids.at[OWNER];
    exchange_rewind(x);
    r->parcels[OWNER].count = 0;
    for (int home = 0; home < r->context->size; home++) {
        int peer = passage_toward_home(&r->ids, home);
        uint32_t *next = exchange_take(x, OWNER, peer, r->arriving_words[home]);
        for (const uint32_t *end = next + r->arriving_words[home]; next < end;) {
            parcel p = route_read_parcel(r, next);
            p.peer = peer;
            p.home = home;
            visit(r, &p);
            r->parcels[OWNER].count++;
            next += parcel_words(&p);
        }
    }
}

static void count_parcel(route *r, parcel *p)
{
    r->slot_starts[find_slot(r, p) + 1]++;
}

/* A slot's cursor is the entry after its start, and so ends as the start of the next slot. */
static void place_parcel(route *r, parcel *p)
{
    uint32_t position = r->slot_starts[find_slot(r, p) + 1]++;
    for (; !p->ends && r->one_id_end_count < p->bag_count; r->one_id_end_count++) {
        r->one_id_ends[r->one_id_end_count] = r->one_id_end_count + 1;
    }
    p->ends = p->ends ? p->ends : r->one_id_ends;
    r->arrival_order[r->parcels[OWNER].count] = position;
    r->parcels[OWNER].items[position] = *p;
}

static void make_room_for_rows_of_keys(const route *r)
{
    uint32_t *rows = r->rows_of_keys;
    for (parcel *p = r->parcels[OWNER].items; p < parcels_end(r->parcels[OWNER]); p++) {
        if (p->keys) {
            p->ids = rows;
            rows += p->id_count;
        }
    }
}

/* What a rank has for itself arrives in the order in which it listed it. */
static void link_own_parcels(const route *r)
{
    parcel *at_home = r->parcels[HOME].items;
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        parcel *p = &r->parcels[OWNER].items[r->arrival_order[i]];
        if (p->home == r->context->rank) {
            while (at_home->peer != r->context->rank) {
                at_home++;
            }
            (at_home++)->at_owner = p;
        }
    }
}

void arrivals_list(route *r)
{
    memset(r->slot_starts, 0, (size_t)(r->slot_count + 1) * sizeof *r->slot_starts);
    visit_parcels(r, count_parcel);
    for (uint32_t slot = 0, start = 0; slot < r->slot_count; slot++) {
        uint32_t count = r->slot_starts[slot + 1];
        r->slot_starts[slot + 1] = start;
        start += count;
    }
    visit_parcels(r, place_parcel);
    make_room_for_rows_of_keys(r);
    if (!r->ids.is_relayed) {
        link_own_parcels(r);
    }
}
