/* Parcels, and their form in the exchange of ids:
 *
 *     header | places, if it shares a bundle | ends, unless each bag has one id | ids or keys |
 *     uses, if the table counts its ids | weights, if its batch has any
 *
 * Only parcels that have ids exist, so their number follows the ids and not the ranks. */
#ifndef SB_EMBED_ROUTE_PARCEL_H
#define SB_EMBED_ROUTE_PARCEL_H

#include "comm/exchange.h"
#include "job/tables.h"

typedef struct parcel_header {
    uint32_t feature_route : 30;
    uint32_t is_weighted : 1;
    uint32_t has_places : 1;
    uint32_t block; /* of the table's rows */
    uint32_t bag_count;
    uint32_t id_count;
} parcel_header;

enum {
    KEY_WORDS = sizeof(uint64_t) / WORD_BYTES,
    HEADER_WORDS = sizeof(parcel_header) / WORD_BYTES,
    LEAST_PARCEL_WORDS = HEADER_WORDS + 1
};

/* The bags of one feature that pass between one home and one shard: those that a sample uses and
 * that have an id in the shard. Each rank on its way describes it, with pointers into its own
 * buffers. A bundle is described in the same way; see bundle.h. */
typedef struct parcel {
    const sb_table *table;
    int peer; /* the rank that its vectors come from or go to; at home, always a parcel's owner */
    uint32_t feature_route;
    uint32_t block;
    uint32_t dim;
    uint32_t bag_count;
    uint32_t id_count;
    bool is_weighted;
    bool has_places;

    /* Where its [bag_count, dim] vectors, or their gradients, start in the buffer of their
     * exchange. It is not a pointer, since a later lookup may move that buffer. */
    uint32_t vector_offset;

    uint32_t *places; /* the number of each bag in its bundle; NULL if it is alone there */
    uint32_t *ends;
    uint32_t *ids;  /* counted from the shard's first row */
    float *weights; /* or NULL */

    /* Of a keyed table. The owner translates the keys, and then sets `ids`. */
    char *keys;     /* eight bytes each, not aligned */
    uint32_t *uses; /* the samples that have each bag, if the table counts its ids */

    struct parcel *next; /* of a bundle, its first parcel; of that, the one after it */

    union {
        struct {                     /* at home */
            uint32_t *bags;          /* the number of each in its feature; NULL if it has all */
            uint32_t *positions;     /* the same for its ids; only for the gradients of weights */
            struct parcel *at_owner; /* the same parcel, if it goes straight to this rank */
            uint32_t last_bag;       /* that the latest id came from, while ids are bucketed */
        };
        struct { /* at the owner */
            int home;
            uint32_t owned;   /* which of the rank's shards it is for */
            sb_matrix output; /* where it is pooled: its vectors, or the lookup's output */
            float *products;  /* for each id; see weight_gradients.h */
        };
    };
} parcel;

typedef struct parcel_list {
    parcel *items;
    int64_t count;
} parcel_list;

static inline parcel *parcels_end(parcel_list parcels)
{
    return parcels.items + parcels.count;
}

/* With its header. */
int64_t parcel_words(const parcel *p);

/* Points the parcel's arrays into the words that start with its header. Those that do not travel
 * become NULL. */
void parcel_point_into(parcel *p, uint32_t *words);

void parcel_write_header(const parcel *p, uint32_t *words);

static inline int64_t parcel_vector_words(const parcel *p)
{
    return (int64_t)p->bag_count * p->dim;
}

static inline sb_matrix parcel_vectors(const exchange *x, const parcel *p)
{
    return matrix_of(x->buffer + p->vector_offset, p->bag_count, p->dim);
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

#endif
