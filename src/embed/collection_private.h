/* The fields of a collection. Only src/embed includes this file. */
#ifndef SB_EMBED_COLLECTION_PRIVATE_H
#define SB_EMBED_COLLECTION_PRIVATE_H

#include "embed/collection.h"
#include "embed/home.h"
#include "embed/replicas.h"
#include "embed/strips.h"

struct sb_collection {
    arena memory;
    sb_context *context;
    int64_t number;       /* among those that the context has made, from 1 */
    plan_request request; /* with the tables and the optimizer */
    uint64_t seed;
    plan plan;
    owner owner;
    strips strips;
    replicas replicas;
    team team;
    home_scratch *home;
    exchange vectors;
    route routes[2];
    route *route;        /* the one of the latest forward */
    route *ahead;        /* the other */
    bool has_prefetched; /* its ids are in flight */
    sb_matrix pooled;    /* of the forward that has begun */
    transfer pooled_everywhere;
    bool idles_in_waits;  /* instead of sorting ids for its next update */
    bool has_output;      /* the latest lookup succeeded */
    bool awaits_backward; /* the route holds a whole forward */
    int64_t steps;        /* updates so far */
    double lr_scale;
};

static inline uint32_t collection_coming_step(const sb_collection *c)
{
    return (uint32_t)c->steps + 1;
}

/* Refuses an index that is not that of a table. */
sb_status collection_check_table(const sb_collection *c, int64_t index);

/* comm_enter, for a function that all ranks must call on the same table. */
sb_status collection_enter_table(const sb_collection *c, const char *function, int64_t table,
                                 sb_status local);

/* Takes the collection's spare work back from the context. */
void collection_withdraw_work(const sb_collection *c);

#endif
