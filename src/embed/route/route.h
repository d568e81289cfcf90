/* The route of one lookup: what goes to which rank, and the buffers that it travels in.
 *
 *   counts    home -> owner   the size of each block of ids, as notes of a roll call
 *   ids       home -> owner   the parcels
 *   vectors   owner -> home   a pooled vector for each bag, with ballots
 *   gradients home -> owner   in the vectors' layout, with ballots
 *
 * A route owns the passage of its ids, so any number of routes can be in flight. Vectors and
 * gradients use the collection's one passage, which is laid out anew for each trip. */
#ifndef SB_EMBED_ROUTE_ROUTE_H
#define SB_EMBED_ROUTE_ROUTE_H

#include "comm/passage.h"
#include "embed/route/features.h"
#include "embed/route/parcel.h"
#include "plan/plan.h"

/* One feature in one strip of its table. All ranks number them alike. */
typedef struct feature_route {
    const lookup_feature *feature;
    const shard *shards; /* one for each block of rows */
    int64_t shard_count;
    uint32_t dim;

    /* If this rank owns any of those shards: the first one's number among its shards, and the
     * feature's slot there. */
    uint32_t first_owned;
    uint32_t first_slot;

    /* At home, of the latest batch. */
    parcel_list parcels; /* in the order of the blocks */
    parcel_list bundles; /* the same list, unless the route is relayed */
    bool has_fault;      /* in its ids or weights */
    double weight_bound; /* on the sum of its ids' absolute weights, each taken as at least 1 */
} feature_route;

/* Bounds on the words of ids, and of vectors, that pass between any one home and any one owner. All
 * ranks know it, so all know whether any buffer has to grow. */
typedef struct route_size {
    int64_t id_words;
    int64_t vector_words;
} route_size;

typedef struct route {
    sb_context *context;
    team team;
    lookup_features features;
    feature_route *feature_routes;
    int64_t feature_route_count;
    passage ids;
    const passage *vectors;
    route_size size;
    bool are_ids_listed; /* at the owners */
    bool sends_frozen;   /* on the latest trip */
    caching caching;     /* of the vectors and the output */
    int64_t global_sample_count;
    int64_t first_sample; /* the samples of the ranks before this one */

    /* At home they are in the order of the feature routes. At the owner they are by slot, and then
     * by home. A slot is one feature of one of the rank's shards. */
    parcel_list parcels[2];

    /* At home. */
    parcel_list bundles;     /* of all feature routes */
    struct tallies *tallies; /* for each thread; see bucket.c */
    struct bundler *bundler; /* see bundle.c */
    uint32_t *home_words;    /* behind the parcels' arrays that do not travel */

    /* At the relay, in the order of their homes. */
    int64_t node_slot_count; /* of all the ranks in its node */
    parcel_list relayed_bundles;
    parcel_list relayed_parcels;

    /* At the owner. */
    uint32_t *owned_blocks; /* the block that each of the rank's shards is in its strip */
    int64_t slot_count;
    uint32_t *slot_starts;    /* [slot_count + 1], among the parcels */
    uint32_t *arrival_order;  /* the parcels as they lie in the exchanges */
    uint32_t *arriving_words; /* from each home */
    uint32_t *one_id_ends;    /* 1, 2, 3 and so on */
    uint32_t one_id_end_count;
    uint32_t *rows_of_keys;
} route;

/* Local. It takes its context, team and levels from the vectors' passage. */
sb_status route_init(arena *memory, const plan *p, const passage *vectors, route *r);

/* The parcel whose header is at `words`. Its peer is left to the caller. */
parcel route_read_parcel(const route *r, uint32_t *words);

/* The rank that pools a parcel. A replica's home is its own relay, so the relay can ask too. */
static inline int route_owner_of(const route *r, const parcel *p)
{
    return shard_owner(&r->feature_routes[p->feature_route].shards[p->block], r->context->rank);
}

/* The feature's only bundle, if that has all its bags in their order. */
static inline const parcel *whole_bundle(const feature_route *f)
{
    return f->bundles.count == 1 && !f->bundles.items->bags ? f->bundles.items : NULL;
}

/* The position of the shard that has a row, among the shards of one strip. */
static inline int64_t shard_of_row(const shard *shards, int64_t shard_count, int64_t row)
{
    int64_t first = 0;
    for (int64_t count = shard_count; count > 1; count -= count / 2) {
        first += row >= shards[first + count / 2].rows.begin ? count / 2 : 0;
    }
    return first;
}

/* The bags that end in a task's share of the terms. The list has bags, and none is empty. */
static inline range task_bags(task t, bag_list all)
{
    range terms = task_range(t, all.ends[all.count - 1]);
    return (range){count_below(all.ends, all.count, terms.begin + 1),
                   count_below(all.ends, all.count, terms.end + 1)};
}

#endif
