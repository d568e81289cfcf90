/* Moves ids, vectors and gradients between the two levels of a route. */
#include "embed/route/relay.h"

#include "comm/roll_call.h"

void relay_claim_ids(const route *r)
{
    const exchange_side *homes = &r->ids.at[HOME]->sides[OWNER];
    const exchange_side *owners = &r->ids.at[OWNER]->sides[HOME];
    for (int i = 0; i < homes->peer_count; i++) {
        const roll_note *notes = roll_relayed_notes(r->context->roll, homes->peers[i]);
        for (int place = 0; place < owners->peer_count; place++) {
            exchange_claim(r->ids.at[HOME], OWNER, homes->peers[i], notes[place].block_words);
            exchange_claim(r->ids.at[OWNER], HOME, owners->peers[place], notes[place].block_words);
        }
    }
}

sb_status relay_reserve(arena *memory, route *r, int64_t words)
{
    int64_t home_count = r->ids.at[HOME]->sides[OWNER].peer_count;
    int64_t most = min64(words / LEAST_PARCEL_WORDS, home_count * r->node_slot_count);
    SB_TRY(RESERVE_KEEPING(memory, r->relayed_parcels.items, most, 0));
    return RESERVE_KEEPING(memory, r->relayed_bundles.items, most, 0);
}

/* A bundle's parcels come one after the other. Each parcel's places rise, so the highest of their
 * last ones tells the bundle's size. */
static void add_to_bundle(route *r, int home, parcel *p)
{
    parcel_list *bundles = &r->relayed_bundles;
    parcel *latest = bundles->count ? parcels_end(*bundles) - 1 : NULL;
    if (latest && latest->peer == home && latest->feature_route == p->feature_route) {
        p[-1].next = p;
    } else {
        latest = &bundles->items[bundles->count++];
        *latest = (parcel){p->table, home, p->feature_route, .dim = p->dim, .next = p};
    }
    latest->bag_count =
        (uint32_t)max64(latest->bag_count, index_at(p->places, p->bag_count - 1) + 1);
}

void relay_forward_ids(route *r)
{
    const exchange_side *homes = &r->ids.at[HOME]->sides[OWNER];
    r->relayed_parcels.count = r->relayed_bundles.count = 0;
    for (int i = 0; i < homes->peer_count; i++) {
        int home = homes->peers[i];
        uint32_t *next = exchange_block(r->ids.at[HOME], OWNER, home);
        for (const uint32_t *end = next + homes->words[home]; next < end;) {
            parcel *p = &r->relayed_parcels.items[r->relayed_parcels.count++];
            *p = route_read_parcel(r, next);
            p->peer = route_owner_of(r, p);
            add_to_bundle(r, home, p);
            int64_t words = parcel_words(p);
            memcpy(exchange_take(r->ids.at[OWNER], HOME, p->peer, words), next,
                   (size_t)words * WORD_BYTES);
            next += words;
        }
    }
}

static int64_t work_of_bundle(const void *subject, int64_t item)
{
    const route *r = subject;
    const parcel *bundle = &r->relayed_bundles.items[item];
    return bundle->table->frozen && !r->sends_frozen ? 0 : parcel_vector_words(bundle);
}

static void on_bundles(const route *r, void (*run)(const void *, task))
{
    team_run(r->team, (task_list){run, work_of_bundle, r, .item_count = r->relayed_bundles.count});
}

static void add_parcels(const void *subject, task t)
{
    const route *r = subject;
    const kernel_set *kernels = r->context->kernels;
    const parcel *bundle = &r->relayed_bundles.items[t.item];
    sb_matrix sums = parcel_vectors(r->vectors->at[HOME], bundle);
    if (!bundle->next->places) {
        kernels->gather(sums, parcel_vectors(r->vectors->at[OWNER], bundle->next), NULL, NULL,
                        CACHED);
        return;
    }
    matrix_clear(sums);
    for (const parcel *p = bundle->next; p; p = p->next) {
        kernels->scatter_add(sums, parcel_vectors(r->vectors->at[OWNER], p), p->places);
    }
}

void relay_add_vectors(const route *r)
{
    on_bundles(r, add_parcels);
}

static void copy_to_parcels(const void *subject, task t)
{
    const route *r = subject;
    const parcel *bundle = &r->relayed_bundles.items[t.item];
    for (const parcel *p = bundle->next; p; p = p->next) {
        r->context->kernels->gather(parcel_vectors(r->vectors->at[OWNER], p),
                                    parcel_vectors(r->vectors->at[HOME], bundle), p->places, NULL,
                                    CACHED);
    }
}

void relay_copy_gradients(const route *r)
{
    on_bundles(r, copy_to_parcels);
}
