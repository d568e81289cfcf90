/* The route of one lookup: what goes to which rank, and the buffers that it travels in.
 *
 *   counts    home -> owner   how many bags and ids each parcel has
 *   ids       home -> owner   the parcels: the ends of their bags, ids or keys, weights, uses
 *   vectors   owner -> home   a pooled vector for each bag
 *   gradients home -> owner   in the vectors' layout
 *
 * A route owns the exchanges of its counts and ids, so any number of routes can be in flight.
 * Vectors and gradients use the collection's one exchange, which is laid out anew for each trip. */
#ifndef SB_EMBED_ROUTE_ROUTE_H
#define SB_EMBED_ROUTE_ROUTE_H

#include "comm/exchange.h"
#include "embed/route/features.h"
#include "plan/plan.h"

/* The bags of one feature that pass between one home and one shard: those that a sample uses and
 * that have an id in the shard. Both ranks describe it, each with pointers into its own buffers. */
typedef struct parcel {
    const sb_table *table;
    int peer;
    uint32_t dim;
    uint32_t bag_count;
    uint32_t id_count;
    uint32_t *ends;
    uint32_t *ids;  /* counted from the shard's first row */
    float *weights; /* or NULL */

    /* Where its [bag_count, dim] vectors, or their gradients, start in the buffer of their
     * exchange. It is not a pointer, since a later lookup may move that buffer. */
    uint32_t vector_offset;

    /* Of a keyed table. The owner translates the keys, and then sets `ids`. */
    char *keys;     /* eight bytes each, not aligned */
    uint32_t *uses; /* the samples that have each bag, if the table counts its ids */

    /* At home only. */
    uint32_t feature;        /* its number among the table features */
    uint32_t *bags;          /* the number of each in its feature; NULL if it has all, in order */
    uint32_t *positions;     /* the same for its ids; kept only for the gradients of weights */
    uint32_t last_bag;       /* the one that the latest id came from, while ids are bucketed */
    struct parcel *at_owner; /* the same parcel on the owner's side, if this rank is that too */

    /* At the owner only. */
    uint32_t owned;   /* which of the rank's shards it is for */
    sb_matrix output; /* where it is pooled: its vectors, or straight into the lookup's output */
    float *products;  /* for each id: its row times its bag's gradient; see weight_gradients.h */
} parcel;

/* Both sides keep the plan's order of table, shard and feature, so parcels need no labels. For each
 * feature of each of its shards, an owner has one parcel from every rank, side by side. A replica
 * has only this rank's. */
typedef struct parcel_list {
    parcel *items;
    int64_t count;
} parcel_list;

/* The home side of one feature in one strip of its table: a parcel for each block of rows. */
typedef struct feature_route {
    const lookup_feature *feature;
    const shard *shards;
    int64_t shard_count;
    parcel *first_parcel;
    bool has_fault;      /* in its ids or weights */
    double weight_bound; /* on the sum of its ids' absolute weights, each taken as at least 1 */
} feature_route;

typedef struct route {
    sb_context *context;
    team team;
    lookup_features features;
    feature_route *feature_routes;
    int64_t feature_route_count;
    parcel_list parcels[2]; /* by side */
    bool *is_weighted;      /* whether each rank's batch is */
    int64_t global_sample_count;
    int64_t first_sample; /* the samples of the ranks before this one */
    exchange counts;
    exchange ids;
    exchange *vectors;
    caching caching; /* of the vectors and the output */

    /* Behind the parcels' pointers. */
    uint32_t *bag_numbers;
    uint32_t *id_positions;
    uint32_t *rows_of_keys;
} route;

/* Local. It takes its context and team from the vectors' exchange. */
sb_status route_init(arena *memory, const plan *p, exchange *vectors, route *r);

/* Local. Lays the vectors' exchange out for this route. Ranks must agree on the status. */
sb_status route_reserve_vectors(arena *memory, route *r);

/* The ranks whose parcels come to a shard that `rank` owns. */
static inline range shard_homes(const shard *s, int rank, int rank_count)
{
    return s->rank == EVERY_RANK ? (range){rank, rank + 1} : (range){0, rank_count};
}

static inline parcel *parcel_for_shard(const feature_route *f, int64_t shard_index)
{
    return f->first_parcel + shard_index * f->feature->of->table->feature_count;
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

static inline sb_matrix parcel_vectors(const route *r, const parcel *p)
{
    return matrix_of(r->vectors->buffer + p->vector_offset, p->bag_count, p->dim);
}

static inline bag_list parcel_bags(const parcel *p)
{
    return (bag_list){p->bag_count, p->ends, p->ids, .weights = p->weights};
}

static inline int64_t parcels_id_count(parcel_list parcels)
{
    int64_t count = 0;
    for (int64_t i = 0; i < parcels.count; i++) {
        count += parcels.items[i].id_count;
    }
    return count;
}

/* The bags that end in a task's share of the terms. The list has bags, and none is empty. */
static inline range task_bags(task t, bag_list all)
{
    range terms = task_range(t, all.ends[all.count - 1]);
    return (range){count_below(all.ends, all.count, terms.begin + 1),
                   count_below(all.ends, all.count, terms.end + 1)};
}

#endif
