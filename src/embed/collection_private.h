/* The fields of a collection and of its lookups. Only src/embed includes this file. */
#ifndef SB_EMBED_COLLECTION_PRIVATE_H
#define SB_EMBED_COLLECTION_PRIVATE_H

#include <sys/types.h>

#include "embed/lookup.h"
#include "embed/route/home.h"
#include "embed/route/weight_gradients.h"
#include "embed/update/replicas.h"
#include "embed/update/strips.h"

/* MAX_LOOKUPS limits those that are not FREE. So a handle is reused only after about
 * HANDLE_COUNT - MAX_LOOKUPS others. */
enum { MAX_LOOKUPS = 4096, HANDLE_COUNT = 16384 };

/* See embed/lookup.h. */
typedef enum lookup_state {
    LOOKUP_FREE,
    LOOKUP_BEGUN,
    LOOKUP_POOLING,
    LOOKUP_POOLED,
    LOOKUP_KEPT
} lookup_state;

struct lookup {
    sb_collection *collection;
    lookup *next;     /* in the collection's list */
    int64_t position; /* in that list */
    lookup_state state;
    int64_t number; /* among those that the collection has begun, from 1 */
    route route;
    purpose why;               /* from POOLING on */
    sb_matrix pooled;          /* while POOLING */
    sb_status fault;           /* while POOLING: what this rank has voted with */
    double gradient_bound;     /* while KEPT: the divergence_bound */
    int64_t words_kept_before; /* while KEPT: where its gradients start in the buffer */
};

/* What a caller holds. Lookups are reused at once and handles are not, so that a handle that has
 * ended can be told from one that has not. */
struct sb_lookup {
    sb_collection *collection;
    lookup *lookup; /* NULL once it has ended */
};

/* The gradients that await the step. */
typedef struct kept_gradients {
    route **routes; /* of the KEPT lookups, in the order of their backwards */
    int64_t count;

    /* Whether the owner's lists are those of these routes. With none kept, they may be those of the
     * `expected` route, in the hope that its backward will be the step's only one. */
    bool are_listed;
    const route *expected;
} kept_gradients;

struct sb_collection {
    arena memory;
    sb_context *context;
    pid_t process;        /* that made it */
    int64_t number;       /* among those that the context has made, from 1 */
    plan_request request; /* with the tables and the optimizer */
    uint64_t seed;
    plan plan;
    team team;
    int64_t steps; /* so far */
    int64_t loads; /* and commits of a view, so far */
    double lr_scale;
    sb_optimizer *set_optimizers; /* room for each table's, for sb_collection_set_optimizer */

    owner owner;
    strips strips;
    replicas replicas;
    home_scratch *home;
    passage vectors;
    route_size room; /* what all ranks are known to have buffers for */
    exchange weight_gradients;
    float *row_squares; /* for the gradients' norm */
    bool idles_in_waits;

    lookup *lookups; /* a list, in any state, oldest first */
    int64_t lookups_begun;
    kept_gradients kept;
    sb_lookup *handles; /* [HANDLE_COUNT], given out in turn */
    int64_t next_handle;

    /* Of sb_collection_forward and its kin, or NULL. The latest is not reused even when FREE, since
     * its sequences last until the next forward. */
    lookup *latest;
    lookup *prefetched;
};

static inline uint32_t collection_coming_step(const sb_collection *c)
{
    return (uint32_t)c->steps + 1;
}

/* Whether a lookup for training has been pooled, and has had no backward. `ignored` may be NULL. */
static inline bool collection_awaits_backward(const sb_collection *c, const lookup *ignored)
{
    const lookup *l = c->lookups;
    while (l && (l == ignored || l->state != LOOKUP_POOLED || l->why != FOR_TRAINING)) {
        l = l->next;
    }
    return l != NULL;
}

/* Collective. The first half of making a collection, after which it has a plan and no shards. The
 * caller destroys it, also after a failure. `rates` is as in the surroundings. */
sb_status collection_plan_here(sb_context *context, const sb_collection_options *options,
                               const profile *rates, sb_collection **collection);

/* Local. The second half. The shards are zeros, and take no memory until they are written. */
sb_status collection_allocate(sb_collection *c);

/* Refuses an index that is not that of a table. */
sb_status collection_check_table(const sb_collection *c, int64_t index);

/* Refuses a step past the most that rows can count. */
sb_status collection_check_step(const sb_collection *c);

/* collection_enter, for a function whose arguments all ranks must share. */
sb_status collection_enter_with(const sb_collection *c, const char *function,
                                shared_arguments arguments, sb_status local);

/* The same for one that they must call on the same table. */
sb_status collection_enter_table(const sb_collection *c, const char *function, int64_t table,
                                 sb_status local);

/* The same for one that they must give the same scale, from 0 to `most`. `what` names it. */
sb_status collection_enter_scale(const sb_collection *c, const char *function, const char *what,
                                 double scale, double most);

typedef enum feature_kind { ANY_FEATURE, POOLED_FEATURE, UNPOOLED_FEATURE } feature_kind;

/* Gives the number of a table's feature among all table features, if it is of this kind. */
sb_status collection_find_feature(const sb_collection *c, int64_t table, int64_t feature,
                                  feature_kind kind, int64_t *index);

/* Local. The first half of a backward: lays out the trip, and unless `local` is a failure, sums the
 * gradient by bag into the parcels and makes the lookup KEPT. It takes `local` over. */
sb_status lookup_reduce(lookup *l, sb_matrix gradient, bool with_weights, sb_status local);

/* Collective. The second half: sends the gradients, and agrees on the first half's status and on
 * the ballot. After a failure the caller undoes the first half. */
sb_status lookup_send_gradients(lookup *l, const call *entered, sb_status local, ballot *b);

#endif
