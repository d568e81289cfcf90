/* The way of one batch: its ids go out to the shards' owners, vectors come home, and gradients
 * retrace the vectors' way. A route owns the buffers of its counts and ids, so that the next
 * batch's can travel during a step. Only one batch at a time has vectors.
 *
 *   counts   home -> owner   how many bags and ids each parcel has
 *   ids      home -> owner   the parcels: the ends of their bags, ids or keys, weights, uses
 *   vectors  owner -> home   a pooled vector for each bag; in backward, its gradient */
#ifndef SB_EMBED_ROUTE_H
#define SB_EMBED_ROUTE_H

#include "comm/exchange.h"
#include "embed/sequence.h"
#include "plan/plan.h"

/* The bags of one feature that pass between one home and one shard: those that a sample uses and
 * that have an id in the shard. Both ranks describe it, each in its own buffers. */
typedef struct parcel {
    const sb_table *table;
    int peer;
    uint32_t dim;
    uint32_t bag_count;
    uint32_t id_count;
    uint32_t *ends;
    uint32_t *ids;  /* counted from the shard's first row */
    float *weights; /* or NULL */
    float *vectors; /* [bag_count, dim] */

    /* For a keyed table, whose owner finds the ids. */
    char *keys;     /* eight bytes each, not aligned */
    uint32_t *uses; /* the samples that have each bag, if the table counts its ids */

    /* At home only. */
    uint32_t *bags;          /* which of the key's bags each one is; NULL if it is all of them */
    uint32_t last_bag;       /* the one that the latest id came from, while ids are dealt */
    struct parcel *at_owner; /* itself on the owner's side, if this rank is that too; or NULL */

    /* At the owner only. */
    uint32_t owned;    /* which of the rank's shards it is for */
    uint32_t first_id; /* the ids in that shard's parcels before it */
    sb_matrix output;  /* where it is pooled: its vectors, or the samples' own rows */
} parcel;

/* Both sides keep the plan's order of table, shard and feature, so they need no labels to match
 * parcels up. An owner has, for each of its own, one from every rank in a row; a replica has this
 * rank's alone. */
typedef struct parcel_list {
    parcel *items;
    int64_t count;
} parcel_list;

/* The home side of one lookup in one strip of its table: a key, and its parcel for each shard. */
typedef struct fan {
    const table_feature *lookup;
    const shard *shards;
    int64_t shard_count;
    const feature_view *key;
    parcel *first_parcel;
    const sequence *sequence; /* of an unpooled lookup, or NULL */
    uint32_t *uses;           /* of each of the key's bags, if the table counts its ids */
    bool has_fault;           /* in its ids or weights */
    double weight_bound; /* on the sum of its ids' absolute weights, each taken as at least 1 */
} fan;

typedef struct route {
    sb_context *context;
    team team;
    const table_set *tables;
    batch_view batch;
    deduplicator dedup;
    sequence *sequences; /* by lookup; only the unpooled ones are used */
    fan *fans;
    int64_t fan_count;
    parcel_list parcels[2]; /* by side */
    bool *is_weighted;      /* each rank's batch */
    bool has_weights;       /* any rank's batch */
    int64_t global_sample_count;
    int64_t first_sample; /* the samples of the ranks before this one */
    exchange counts;
    exchange ids;
    exchange *vectors;
    caching caching;       /* of vectors and the output */
    uint32_t *bag_numbers; /* behind the parcels' `bags` */
} route;

/* Local. It takes its context and team from the vectors' exchange. */
sb_status route_init(arena *memory, const plan *p, exchange *vectors, route *r);

/* Local. Lays the vectors out for this route. Ranks must agree on the status. */
sb_status route_reserve_vectors(arena *memory, route *r);

/* The ranks whose parcels come to a shard that `rank` owns. */
static inline range shard_homes(const shard *s, int rank, int rank_count)
{
    return s->rank == EVERY_RANK ? (range){rank, rank + 1} : (range){0, rank_count};
}

static inline int64_t fan_sample_count(const route *r, const fan *f)
{
    return f->sequence ? f->sequence->row_count : r->batch.sample_count;
}

static inline parcel *fan_parcel(const fan *f, int64_t shard_index)
{
    return f->first_parcel + shard_index * f->lookup->table->feature_count;
}

/* The position of the shard that has a row, among some that lie one below the other. */
static inline int64_t shard_of_row(const shard *shards, int64_t shard_count, int64_t row)
{
    int64_t first = 0;
    for (int64_t count = shard_count; count > 1; count -= count / 2) {
        first += row >= shards[first + count / 2].rows.begin ? count / 2 : 0;
    }
    return first;
}

static inline sb_matrix parcel_vectors(const parcel *p)
{
    return matrix_of(p->vectors, p->bag_count, p->dim);
}

static inline bag_list parcel_bags(const parcel *p)
{
    return (bag_list){p->bag_count, p->ends, p->ids, .weights = p->weights};
}

/* The bags that end in a task's share of the terms. The list has bags, and none is empty. */
static inline range task_bags(task t, bag_list all)
{
    range terms = task_range(t, all.ends[all.count - 1]);
    return (range){count_below(all.ends, all.count, terms.begin + 1),
                   count_below(all.ends, all.count, terms.end + 1)};
}

#endif
